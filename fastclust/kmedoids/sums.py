"""What each candidate would save, and what each medoid's leaving would then cost.

Point i has a slot and two levels, low <= high. With D its dissimilarity to candidate j, it adds

    w * (low - min(D, low))             to gains[j]
    w * (min(D, high) - min(D, low))    to losses[slot, j]

If the levels are the distances to its two nearest medoids, giving that slot to j changes the
cost by losses[slot, j] - gains[j]. So one pass over the matrix prices all k(n - k) swaps
(Schubert and Rousseeuw 2019). It reads along rows, and needs no symmetry.
"""

from typing import NamedTuple

import numpy as np

from fastclust.runtime.arrays import Array, Doubles, Indices, aligned_zeros, round_up
from fastclust.runtime.jit import kernel
from fastclust.runtime.pool import spread
from fastclust.runtime.simd import (
    add_rows,
    as_column,
    gather,
    iota,
    lane_of,
    load,
    minimum,
    prefetch_cells,
    store,
    to_float64,
    where,
)
from fastclust.runtime.threads import thread_count
from fastclust.sources.rows import COLUMNS, DenseRows, read

_POINTS = 4  # that share each load and store of the sums
_STRIP = 1024  # columns whose sums stay in the nearest cache
_NARROWEST = 64


class Levels(NamedTuple):
    slots: Indices
    lows: Doubles
    highs: Doubles


class Sums(NamedTuple):
    gains: Doubles  # (candidates,), padded
    losses: Doubles  # (k, candidates), padded


def new_sums(k: int, candidates: int) -> Sums:
    width = round_up(candidates, COLUMNS)
    return Sums(aligned_zeros((width,), np.float64), aligned_zeros((k, width), np.float64))


@kernel
def _add(
    rows: DenseRows,
    offset: int,
    ids: Indices,
    weights: Doubles,
    levels: Levels,
    sums: Sums,
    start: int,
    stop: int,
) -> None:
    """Columns `start:stop` of the sums are those from `offset + start` on in `rows`."""
    count, stride = ids.shape[0], rows.values.shape[1]
    for left in range(start, stop, _STRIP):
        at = 0
        while at < count:
            points, slot = (
                gather(ids, minimum(iota(_POINTS) + at, count - 1)),
                levels.slots[ids[at]],
            )
            run = 1
            while run < _POINTS and at + run < count and levels.slots[ids[at + run]] == slot:
                run += 1
            weight = as_column(where(iota(_POINTS) < run, gather(weights, points), 0.0))
            low, high = (
                as_column(gather(levels.lows, points)),
                as_column(gather(levels.highs, points)),
            )
            at += run
            ahead = gather(ids, minimum(iota(_POINTS) + at, count - 1))
            for column in range(left, minimum(left + _STRIP, stop), COLUMNS):
                for point in range(_POINTS):
                    cell = np.int64(lane_of(ahead, point)) * stride + offset + column
                    prefetch_cells(rows.values, cell, COLUMNS)
                distances = to_float64(read(rows, points, offset + column, COLUMNS))
                kept = minimum(distances, low)
                gains = load(sums.gains, column, COLUMNS)
                losses = load(sums.losses, (slot, column), COLUMNS)
                store(sums.gains, column, add_rows(gains, (low - kept) * weight))
                lost = (minimum(distances, high) - kept) * weight
                store(sums.losses, (slot, column), add_rows(losses, lost))


def add_points(
    rows: DenseRows, offset: int, ids: Array, weights: Doubles, levels: Levels, sums: Sums
) -> None:
    """Add the terms of the points `ids`. Negative weights take them away."""
    # Sixteen bits get a radix sort. Slots that share them are only added more slowly.
    by_slot = ids[levels.slots[ids].astype(np.uint16).argsort(kind="stable")].astype(np.uint32)
    spread(
        lambda start, stop, _: _add(rows, offset, by_slot, weights, levels, sums, start, stop),
        len(sums.gains),
        len(ids) * len(sums.gains) * 0.6,
        step=max(min(round_up(len(sums.gains) // thread_count(), _NARROWEST), _STRIP), _NARROWEST),
    )
