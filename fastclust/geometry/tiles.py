"""The tile: `LANES` rows transposed, one to a lane, and scored against a list of centres."""

from typing import NamedTuple

import numpy as np

from fastclust.geometry.centers import BATCH, Centers
from fastclust.geometry.frame import SUM_BLOCK, Frame
from fastclust.runtime.arrays import Floats, Indices, aligned_zeros
from fastclust.runtime.cpu import LANES
from fastclust.runtime.jit import inline
from fastclust.runtime.simd import (
    Vector,
    add_squared_difference,
    full,
    least_row,
    load,
    load_rows,
    maximum,
    minimum,
    muladd,
    reinterpret,
    row_of,
    store,
    take,
    to_float32,
    transpose,
    where,
)
from fastclust.sources.rows import COLUMNS, Rows, read


class Bench(NamedTuple):
    """One worker's scratch space."""

    ids: Indices  # (LANES,), the row in each lane
    tile: Floats  # (width, LANES)
    scores: Floats  # (k + BATCH, LANES)
    shortlist: Indices  # (k,), centres to recheck


def new_bench(k: int, width: int) -> Bench:
    return Bench(
        np.zeros(LANES, np.uint32),
        aligned_zeros((width, LANES), np.float32),
        aligned_zeros((k + BATCH, LANES), np.float32),
        np.zeros(k, np.uint32),
    )


def scoring_cost(k: float, d: int) -> float:
    """Rough nanoseconds to pack one row and score it against k centres."""
    return 4 + d / 3 + k * (d + 6) / 30


@inline
def pack(rows: Rows, ids: Indices, frame: Frame, tile: Floats) -> None:
    """Fill `tile` with the rows `ids`, in the frame."""
    for lane in range(0, ids.shape[0], COLUMNS):
        block_ids = load(ids, lane, COLUMNS)
        for column in range(0, tile.shape[0], COLUMNS):
            scale, shift = load(frame.scale, column, COLUMNS), load(frame.shift, column, COLUMNS)
            block = muladd(read(rows, block_ids, column, COLUMNS), scale, shift)
            store(tile, (column, lane), transpose(to_float32(block)))


@inline
def squared_norms(tile: Floats, first: int, d: int) -> Vector:
    """|y|**2 for the tile that starts at row `first` of `tile`."""
    total = full(np.float32(0), LANES, 1)
    for block in range(0, d, SUM_BLOCK):
        partial = full(np.float32(0), LANES, 1)
        for column in range(block, minimum(block + SUM_BLOCK, d)):
            y = load(tile, (first + column, 0), LANES)
            partial = muladd(y, y, partial)
        total += partial
    return total


@inline
def _add_products(
    total: Vector, tile: Floats, first: int, centers: Floats, batch: Vector, column: int, end: int
) -> Vector:
    while True:
        y = load(tile, (first + column, 0), LANES)
        total = muladd(y, take(centers, batch, column, 1), total)
        column += 1
        if column == end:
            return total


@inline
def score_tile(
    tile: Floats,
    first: int,
    d: int,
    norms: Vector,
    centers: Centers,
    listed: Indices,
    start: int,
    stop: int,
    scores: Floats,
) -> None:
    """Fill `scores[start:stop]` with squared distances to the centres `listed[start:stop]`.

    Later blocks of columns are added in memory, which leaves all registers to the inner loops.
    """
    for at in range(start, stop, BATCH):
        batch = load(listed, at, BATCH)
        total = full(np.float32(-0.0), LANES, BATCH) + take(centers.bias, batch, 0, 1)
        if centers.slack.cancellation > 0:
            total = _add_products(
                total, tile, first, centers.narrow, batch, 0, minimum(d, SUM_BLOCK)
            )
            store(scores, (at, 0), muladd(total, -2, norms))
            for block in range(SUM_BLOCK, d, SUM_BLOCK):
                total = full(np.float32(0), LANES, BATCH)
                total = _add_products(
                    total, tile, first, centers.narrow, batch, block, minimum(d, block + SUM_BLOCK)
                )
                store(scores, (at, 0), muladd(total, -2, load_rows(scores, at, LANES, BATCH)))
        else:
            for block in range(0, d, SUM_BLOCK):
                for column in range(block, minimum(d, block + SUM_BLOCK)):
                    y = load(tile, (first + column, 0), LANES)
                    total = add_squared_difference(total, y, take(centers.narrow, batch, column, 1))
                store(
                    scores, (at, 0), total + load_rows(scores, at, LANES, BATCH) if block else total
                )
                total = full(np.float32(0), LANES, BATCH)


@inline
def two_lowest(scores: Floats, start: int, stop: int) -> tuple[Vector, Vector, Vector]:
    """For each lane: the lowest of `scores[start:stop]`, the next, and the lowest's position.

    Seen as a grid of batches by slots, the runner-up is in another batch or another slot. So
    only the minima of those need ranking. Scores are compared as integers, which more ports
    can do; that misorders only two scores below zero, and those are in doubt anyway.
    """
    infinity = reinterpret(full(np.float32(np.inf), LANES, 1))
    slots = reinterpret(full(np.float32(np.inf), LANES, BATCH))
    best = second = infinity
    batch = slot = full(np.uint32(0), LANES, 1)
    for at in range(start, stop, BATCH):
        block = reinterpret(load_rows(scores, at, LANES, BATCH))
        slots = minimum(block, slots)
        score = least_row(block)
        batch = where(score < best, at, batch)
        best, second = minimum(score, best), minimum(maximum(score, best), second)
    best = infinity
    for at in range(BATCH):
        score = row_of(slots, at)
        slot = where(score < best, at, slot)
        best, second = minimum(score, best), minimum(maximum(score, best), second)
    return maximum(reinterpret(best), 0), reinterpret(second), batch + slot
