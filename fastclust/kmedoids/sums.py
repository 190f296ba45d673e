"""What each candidate would save, and what each medoid's leaving would then cost.

Point i has a slot and two levels, low <= high. With D its dissimilarity to candidate j, it adds

    w * (low - min(D, low))             to gains[j]
    w * (min(D, high) - min(D, low))    to losses[slot, j]

If the levels are the distances to its two nearest medoids, giving that slot to j changes the
cost by losses[slot, j] - gains[j]. So one pass over the matrix prices all k(n - k) swaps
(Schubert and Rousseeuw 2019). It reads along rows, and needs no symmetry. After a swap, only the
points whose levels changed are taken away and added again (Resende and Werneck 2007).
"""

from typing import NamedTuple

import numpy as np

from fastclust.runtime.arrays import Array, Doubles, Indices, aligned_zeros, round_up
from fastclust.runtime.jit import inline, kernel
from fastclust.runtime.pool import spread
from fastclust.runtime.simd import (
    add_rows,
    as_column,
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


class _Terms(NamedTuple):
    """Points to add, by slot. A negative weight takes one away."""

    ends: Array  # (k + 1,), where each slot's terms end
    ids: Indices
    weights: Doubles
    lows: Doubles
    highs: Doubles


@inline
def _differs(levels: Levels, ceiling: float, held: Levels, i: int) -> bool:
    low, high = minimum(levels.lows[i], ceiling), minimum(levels.highs[i], ceiling)
    return bool(
        (levels.slots[i] != held.slots[i]) | (low != held.lows[i]) | (high != held.highs[i])
    )


@inline
def _append(terms: _Terms, held: Levels, i: int, weight: float) -> float:
    at = terms.ends[held.slots[i]]
    terms.ids[at], terms.weights[at] = i, weight
    terms.lows[at], terms.highs[at] = held.lows[i], held.highs[i]
    terms.ends[held.slots[i]] += 1
    return float(abs(weight) * held.highs[i])


@kernel
def _list_terms(
    levels: Levels,
    weights: Doubles,
    ceiling: float,
    held: Levels,
    afresh: bool,
    ids: Indices,
    terms: _Terms,
) -> tuple[bool, float]:
    """List the changes from `held`, or all points if that is less. Say which, and the volume."""
    count, volume = 0, 0.0
    for i in range(weights.shape[0]):
        ids[count] = i
        count += (weights[i] > 0) & _differs(levels, ceiling, held, i)
    if afresh or 2 * count > weights.shape[0]:
        afresh, count = True, 0
        for i in range(weights.shape[0]):
            ids[count] = i
            count += weights[i] > 0
    for at in range(count):
        terms.ends[levels.slots[ids[at]] + 1] += 1
        terms.ends[0 if afresh else held.slots[ids[at]] + 1] += not afresh
    for slot in range(1, terms.ends.shape[0]):
        terms.ends[slot] += terms.ends[slot - 1]
    for at in range(count):
        i = ids[at]
        if not afresh:
            volume += _append(terms, held, i, -weights[i])
        held.slots[i], held.lows[i] = levels.slots[i], minimum(levels.lows[i], ceiling)
        held.highs[i] = minimum(levels.highs[i], ceiling)
        volume += _append(terms, held, i, weights[i])
    return afresh, volume


@kernel
def _add(
    rows: DenseRows,
    offset: int,
    terms: _Terms,
    gains: Doubles,
    losses: Doubles,
    start: int,
    stop: int,
) -> None:
    """Columns `start:stop` of the sums are those from `offset + start` on in `rows`."""
    for left in range(start, stop, _STRIP):
        for slot in range(losses.shape[0]):
            end = terms.ends[slot]
            for at in range(terms.ends[slot - 1] if slot else 0, end, _POINTS):
                is_live = iota(_POINTS) < end - at
                points = where(is_live, load(terms.ids, at, _POINTS), terms.ids[at])
                weight = as_column(where(is_live, load(terms.weights, at, _POINTS), 0.0))
                low = as_column(where(is_live, load(terms.lows, at, _POINTS), 0.0))
                high = as_column(where(is_live, load(terms.highs, at, _POINTS), 0.0))
                ahead = load(terms.ids, minimum(at + _POINTS, end), _POINTS)
                for column in range(left, minimum(left + _STRIP, stop), COLUMNS):
                    for point in range(_POINTS):
                        first = np.int64(lane_of(ahead, point)) * rows.values.shape[1] + offset
                        prefetch_cells(rows.values, first + column, COLUMNS)
                    distances = to_float64(read(rows, points, offset + column, COLUMNS))
                    kept = minimum(distances, low)
                    saved, lost = (low - kept) * weight, (minimum(distances, high) - kept) * weight
                    store(gains, column, add_rows(load(gains, column, COLUMNS), saved))
                    store(
                        losses,
                        (slot, column),
                        add_rows(load(losses, (slot, column), COLUMNS), lost),
                    )


class Sums:
    """For `width` columns of `rows`, from `offset` on.

    Attributes
    ----------
    gains, losses : of shapes (width,) and (k, width), padded
    volume, additions : the sum of weight times high, and the number of terms, since the sums
        were last made afresh
    """

    def __init__(self, rows: DenseRows, weights: Doubles, offset: int, width: int, k: int) -> None:
        self._rows, self._weights, self._offset, n = rows, weights, offset, len(weights)
        sums = aligned_zeros((k + 1, round_up(width, COLUMNS)), np.float64)
        self.gains, self.losses = sums[0], sums[1:]
        self._held = Levels(np.zeros(n, np.uint32), np.zeros(n), np.zeros(n))
        self.volume, self.additions = 0.0, 0

    def follow(self, levels: Levels, ceiling: float = np.inf, *, afresh: bool = True) -> None:
        """Take up `levels`, with none above `ceiling`."""
        (k, width), size = self.losses.shape, len(self._weights) + _POINTS
        ids, doubles = np.empty((2, size), np.uint32), np.empty((3, size))
        terms = _Terms(np.zeros(k + 1, np.int64), ids[0], doubles[0], doubles[1], doubles[2])
        afresh, volume = _list_terms(
            levels, self._weights, ceiling, self._held, afresh, ids[1], terms
        )
        if afresh:
            self.gains[:] = self.losses[:] = self.volume = self.additions = 0
        if count := terms.ends.item(k):
            self.volume, self.additions = self.volume + volume, self.additions + count
            spread(
                lambda start, stop, _: _add(
                    self._rows, self._offset, terms, self.gains, self.losses, start, stop
                ),
                width,
                count * width * 0.7,
                step=min(round_up(width // thread_count() or 1, _NARROWEST), _STRIP),
            )
