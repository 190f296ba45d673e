"""Scoring a tile of rows, dense or sparse, against centres: in float32, or in 16 bits."""

from typing import NamedTuple

import numpy as np

from fastclust.geometry.centers import BATCH, STRIP, Centers
from fastclust.geometry.frame import LARGEST_NORM, SUM_BLOCK, Frame
from fastclust.geometry.quantized import (
    Packing,
    blur_of,
    farthest_possible,
    nearest_possible,
    quantize_row,
)
from fastclust.geometry.tiles import Bench, pack, score_tile, squared_norms
from fastclust.geometry.words import Codes, Terms, load_words, score_words
from fastclust.runtime.arrays import Indices
from fastclust.runtime.cpu import LANES
from fastclust.runtime.jit import generic, inline, variant
from fastclust.runtime.simd import (
    Vector,
    full,
    iota,
    load,
    load_rows,
    minimum,
    muladd,
    prefetch_cells,
    store,
    take,
    transpose,
    where,
)
from fastclust.runtime.simd.lists import look_up
from fastclust.sources.points import Points
from fastclust.sources.rows import Rows, SparseRows, entries

_LOOKAHEAD = 16  # entries of a sparse row
_TRANSPOSED_ROWS = 8


class InWords(NamedTuple):
    """Given in place of None, it has rows scored in 16 bits instead of float32."""

    packing: Packing
    codes: Codes


def scoring_cost(points: Points, k: float) -> float:
    """Rough nanoseconds to pack one row and score it against k centres."""
    size = points.row_size
    if points.is_sparse:
        return 10 + 3 * size * (1 + k / STRIP) + k / 5
    return 4 + size / 3 + k * (size + 6) / 30


def word_scoring_cost(d: int, k: float) -> float:
    """The same for a row that is already in 16 bits."""
    return 3 + d / 12 + k * (d + 12) / 3 / LANES


@generic
def load_tile(rows: Rows, ids: Vector, frame: Frame, bench: Bench) -> Vector:
    """Put the rows `ids` on the bench, and return their |y|**2."""
    store(bench.ids, 0, ids)
    pack(rows, bench.ids, frame, bench.tile)
    return squared_norms(bench.tile, rows.values.shape[1])


@variant(load_tile, SparseRows)
def _load_sparse(rows: SparseRows, ids: Vector, frame: Frame, bench: Bench) -> Vector:
    store(bench.ids, 0, ids)
    for lane in range(LANES):
        (start, stop, scale), norm = entries(rows, bench.ids[lane]), 0.0
        for at in range(start, stop):
            y = rows.values[at] * scale * frame.scale[0]
            norm += y * y
        bench.scores[0, lane] = norm
    return load(bench.scores, (0, 0), LANES)


@generic
def score_rows(
    rows: Rows,
    frame: Frame,
    norms: Vector,
    centers: Centers,
    listed: Indices,
    count: int,
    bench: Bench,
) -> None:
    """`score_tile` for the rows on the bench. Sparse rows must list every centre."""
    score_tile(bench.tile, centers.d, norms, centers, listed, count, bench.scores)


@variant(score_rows, SparseRows)
def _score_sparse(
    rows: SparseRows,
    frame: Frame,
    norms: Vector,
    centers: Centers,
    listed: Indices,
    count: int,
    bench: Bench,
) -> None:
    for strip in range(centers.strips.shape[0]):
        for lane in range(LANES):
            start, stop, scale = entries(rows, bench.ids[lane])
            total = partial = full(np.float32(0), STRIP, 1)
            for at in range(start, stop):
                ahead = rows.columns[minimum(np.int64(at) + _LOOKAHEAD, rows.columns.shape[0] - 1)]
                prefetch_cells(centers.strips[strip], ahead * STRIP, STRIP)
                y = np.float32(rows.values[at] * scale * frame.scale[0])
                partial = muladd(
                    load(centers.strips, (strip, rows.columns[at], 0), STRIP), y, partial
                )
                if at % np.uint64(SUM_BLOCK) == 0:
                    total, partial = total + partial, full(np.float32(0), STRIP, 1)
            store(bench.tile, (lane, 0), total + partial)
        for j in range(strip * STRIP, minimum((strip + 1) * STRIP, count), BATCH):
            for lane in range(0, LANES, _TRANSPOSED_ROWS):
                block = take(bench.tile, iota(_TRANSPOSED_ROWS) + lane, j % STRIP, BATCH)
                store(bench.scores, (j, lane), transpose(block))
            totals = load_rows(bench.scores, j, LANES, BATCH) + load_rows(centers.bias, j, 1, BATCH)
            store(bench.scores, (j, 0), muladd(totals, -2, norms))


@inline
def score_rows_in_words(
    form: InWords,
    rows: Rows,
    frame: Frame,
    centers: Centers,
    bench: Bench,
    upcoming: Indices | None,
) -> tuple[Terms, tuple[Vector, Vector, Vector, Vector]]:
    """`score_words` for the rows `bench.ids` and every centre, with the rows' terms first."""
    packing, codes = form
    places = bench.ids if packing.is_resident else packing.lanes
    if packing.is_due:
        for lane in range(LANES):
            quantize_row(rows, bench.ids[lane], frame, codes.margin, packing, places[lane])
    terms = load_words(packing.rows, places, bench.tile, upcoming)
    return terms, score_words(codes, bench.tile, terms, centers.everyone, centers.k, bench.scores)


@inline
def rank_by_words(
    form: InWords,
    rows: Rows,
    frame: Frame,
    centers: Centers,
    bench: Bench,
    upcoming: Indices | None,
) -> tuple[Vector, Vector, Vector, Vector]:
    """Score the rows `bench.ids` against every centre, and request the packed rows `upcoming`.

    Returns the best centres, the least that they lead by, the highest score that a rival can
    have, and the second score. The limit is infinite for a row that does not fit the frame.
    """
    codes, margin = form.codes, form.codes.margin
    terms, (_, best, second, labels) = score_rows_in_words(
        form, rows, frame, centers, bench, upcoming
    )
    reach = farthest_possible(best, (terms[0], look_up(codes.centers.steps, labels)), margin)
    blur = blur_of((terms[0], codes.largest_step[0]), margin)
    limit = where(terms[1] < LARGEST_NORM, (reach + blur) * (reach + blur), np.inf)
    return labels, nearest_possible(second, blur) - reach, limit, second
