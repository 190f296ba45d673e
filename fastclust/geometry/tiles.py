"""The tile: `LANES` rows transposed, one to a lane, and scored against a list of centres."""

from typing import NamedTuple, Protocol

import numpy as np

from fastclust.geometry.centers import BATCH, STRIP, Centers
from fastclust.geometry.frame import SUM_BLOCK, Frame, Slack, rival_limit, tolerance
from fastclust.runtime.arrays import Floats, Indices, aligned_zeros
from fastclust.runtime.cpu import LANES, WORDS
from fastclust.runtime.jit import inline
from fastclust.runtime.simd import (
    Vector,
    add_squared_difference,
    bits,
    full,
    greatest_of_columns,
    load,
    load_rows,
    maximum,
    minimum,
    muladd,
    prefetch_cells,
    reinterpret,
    store,
    take,
    to_float32,
    transpose,
    where,
)
from fastclust.runtime.simd.lists import is_run
from fastclust.sources.points import Points
from fastclust.sources.rows import Rows, read

_PACKED_ROWS, _PACKED_COLUMNS = WORDS, 4
_PACKED_CELLS = _PACKED_ROWS * _PACKED_COLUMNS


class Scorable(Protocol):
    """What a tile is scored against: `Centers`, or a named tuple with these of its fields."""

    @property
    def narrow(self) -> Floats: ...

    @property
    def bias(self) -> Floats: ...

    @property
    def slack(self) -> Slack: ...


class Bench(NamedTuple):
    """One worker's scratch space."""

    ids: Indices  # (LANES,), the row in each lane
    tile: Floats  # (width, LANES); for sparse rows, their products with one strip
    scores: Floats  # (k + BATCH, LANES)
    contenders: Indices  # (k + BATCH,), centres to score
    shortlist: Indices  # (k + BATCH,), centres to recheck


def new_bench(points: Points, k: int) -> Bench:
    return Bench(
        np.zeros(LANES, np.uint32),
        aligned_zeros((LANES, STRIP) if points.is_sparse else (points.width, LANES), np.float32),
        aligned_zeros((k + BATCH, LANES), np.float32),
        np.zeros(k + BATCH, np.uint32),
        np.zeros(k + BATCH, np.uint32),
    )


@inline
def pack(rows: Rows, ids: Indices, frame: Frame, tile: Floats) -> None:
    """Fill `tile` with the rows `ids`, in the frame.

    The hardware cannot follow so many rows at once, so a run of rows requests the next run.
    """
    d, first = rows.values.shape[1], np.int64(ids[0])
    requests = is_run(ids)
    for lane in range(0, ids.shape[0], _PACKED_ROWS):
        block_ids, ahead = load(ids, lane, _PACKED_ROWS), (first + LANES + lane) * d
        for column in range(0, d, _PACKED_COLUMNS):
            if requests:
                prefetch_cells(rows.values, ahead + column * _PACKED_ROWS, _PACKED_CELLS)
            scale = load(frame.scale, column, _PACKED_COLUMNS)
            shift = load(frame.shift, column, _PACKED_COLUMNS)
            block = muladd(read(rows, block_ids, column, _PACKED_COLUMNS), scale, shift)
            store(tile, (column, lane), transpose(to_float32(block)))


@inline
def squared_norms(tile: Floats, d: int) -> Vector:
    """|y|**2 for each lane."""
    total = full(np.float32(0), LANES, 1)
    for block in range(0, d, SUM_BLOCK):
        partial = full(np.float32(0), LANES, 1)
        for column in range(block, minimum(block + SUM_BLOCK, d)):
            y = load(tile, (column, 0), LANES)
            partial = muladd(y, y, partial)
        total += partial
    return total


@inline
def _add_products(
    total: Vector, tile: Floats, centers: Floats, batch: Vector, column: int, end: int
) -> Vector:
    """The loop tests at its foot: a path around it would make LLVM shuffle the sums' registers."""
    while True:
        y = load(tile, (column, 0), LANES)
        total = muladd(y, take(centers, batch, column, 1), total)
        column += 1
        if column == end:
            return total


@inline
def score_tile(
    tile: Floats,
    d: int,
    norms: Vector,
    centers: Scorable,
    listed: Indices,
    count: int,
    scores: Floats,
) -> None:
    """Fill `scores[:count]` with squared distances to the centres `listed[:count]`.

    Later blocks of columns are added in memory, which leaves all registers to the inner loops.
    """
    for at in range(0, count, BATCH):
        batch = load(listed, at, BATCH)
        # Adding to -0.0 only broadcasts, and compiles to nothing.
        total = full(np.float32(-0.0), LANES, BATCH) + take(centers.bias, batch, 0, 1)
        if centers.slack.cancellation > 0:
            total = _add_products(total, tile, centers.narrow, batch, 0, minimum(d, SUM_BLOCK))
            store(scores, (at, 0), muladd(total, -2, norms))
            for block in range(SUM_BLOCK, d, SUM_BLOCK):
                total = full(np.float32(0), LANES, BATCH)
                total = _add_products(
                    total, tile, centers.narrow, batch, block, minimum(d, block + SUM_BLOCK)
                )
                store(scores, (at, 0), muladd(total, -2, load_rows(scores, at, LANES, BATCH)))
        else:
            for block in range(0, d, SUM_BLOCK):
                for column in range(block, minimum(d, block + SUM_BLOCK)):
                    y = load(tile, (column, 0), LANES)
                    total = add_squared_difference(total, y, take(centers.narrow, batch, column, 1))
                store(
                    scores, (at, 0), total + load_rows(scores, at, LANES, BATCH) if block else total
                )
                total = full(np.float32(0), LANES, BATCH)


@inline
def list_contenders(norms: Vector, centers: Centers, bench: Bench) -> int:
    """Score every centre, but keep only each batch's lowest. List the batches that may win a lane.

    With few columns, finding the winner costs more than the scores; this leaves few to search.
    For scores by products, within one block of columns.
    """
    k, d, best = centers.k, centers.d, full(np.float32(np.inf), LANES, 1)
    for j in range(0, k, BATCH):
        total = full(np.float32(-0.0), LANES, BATCH) + load_rows(centers.bias, j, 1, BATCH)
        total = _add_products(total, bench.tile, centers.narrow, (j, j + 1, j + 2, j + 3), 0, d)
        lowest = muladd(greatest_of_columns(total), -2, norms)
        store(bench.scores, (j // BATCH, 0), lowest)
        best = minimum(lowest, best)
    count, limit = 0, rival_limit(maximum(best, 0), tolerance(centers.slack, norms))
    for j in range(0, k, BATCH):
        store(bench.contenders, count, load(centers.everyone, j, BATCH))
        count += BATCH * (bits(load(bench.scores, (j // BATCH, 0), LANES) <= limit) != 0)
    return count


@inline
def two_lowest(scores: Floats, listed: Indices, count: int) -> tuple[Vector, Vector, Vector]:
    """For each lane: the lowest of `scores[:count]`, the next, and the lowest's centre.

    Scores are compared as integers, which more ports can do. That misorders only two scores
    below zero, and those are in doubt anyway.
    """
    best = second = reinterpret(full(np.float32(np.inf), LANES, 1))
    winner = full(listed[0], LANES, 1)
    for at in range(count):
        score = reinterpret(load(scores, (at, 0), LANES))
        winner = maximum(where(score < best, listed[at], 0), winner)  # `listed` rises.
        best, second = minimum(score, best), minimum(maximum(score, best), second)
    return maximum(reinterpret(best), 0), reinterpret(second), winner
