"""The medoids, and each point's two nearest among them, by the definition."""

import copy
from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np

from fastclust.geometry.dissimilarity.items import QUICK_ERROR, Items
from fastclust.runtime.arrays import Array, Doubles, Indices
from fastclust.runtime.exact import Expansion, exact_dot
from fastclust.runtime.jit import inline, kernel
from fastclust.runtime.pool import spread

_CELLS_AT_ONCE = 2**19


class Nearest(NamedTuple):
    slots: Indices  # of each point's nearest medoid
    runners: Indices  # of its second nearest
    first: Doubles
    second: Doubles  # infinite if there is one medoid


@inline
def _offer(nearest: Nearest, i: int, slot: int, distance: float) -> None:
    if distance < nearest.first[i]:
        nearest.runners[i], nearest.second[i] = nearest.slots[i], nearest.first[i]
        nearest.slots[i], nearest.first[i] = slot, distance
    elif distance < nearest.second[i]:
        nearest.runners[i], nearest.second[i] = slot, distance


@kernel
def _rank(distances: Doubles, ids: Array, nearest: Nearest, start: int, stop: int) -> None:
    """Row r of `distances` belongs to point `ids[r]`. The lowest slot wins a tie."""
    for r in range(start, stop):
        first = second = np.inf
        best = runner = 0
        for slot in range(distances.shape[1]):
            distance = distances[r, slot]
            if distance < second:
                runner, second = (best, first) if distance < first else (slot, distance)
                best, first = (slot, distance) if distance < first else (best, first)
        i = ids[r]
        nearest.slots[i], nearest.runners[i] = best, runner
        nearest.first[i], nearest.second[i] = first, second


@kernel
def _replace(nearest: Nearest, slot: int, column: Doubles, orphans: Array) -> int:
    """List the points whose second nearest is now unknown, and bring the rest up to date."""
    count = 0
    for i in range(column.shape[0]):
        if nearest.slots[i] == slot or nearest.runners[i] == slot:
            if column[i] > nearest.second[i]:
                orphans[count] = i
                count += 1
                continue
            if nearest.slots[i] == slot:
                nearest.slots[i], nearest.first[i] = nearest.runners[i], nearest.second[i]
            nearest.second[i] = np.inf
        _offer(nearest, i, slot, column[i])
    return count


def _blocks(ids: Array, k: int) -> Iterator[Array]:
    size = max(_CELLS_AT_ONCE // k, 64)
    return (ids[top : top + size] for top in range(0, len(ids), size))


def _fill(nearest: Nearest, points: Items, ids: Array, medoids: Items, *, quick: bool) -> None:
    def rank(block: Array) -> None:
        distances = points.take(block).valid_to(medoids, quick=quick)
        spread(
            lambda start, stop, _: _rank(distances, block, nearest, start, stop),
            len(block),
            2 * distances.size,
        )

    for block in _blocks(ids, medoids.n):
        rank(block)


def _nearest(points: Items, medoids: Items, *, quick: bool) -> Nearest:
    nearest = Nearest(*np.empty((2, points.n), np.uint32), *np.empty((2, points.n)))
    _fill(nearest, points, np.arange(points.n), medoids, quick=quick)
    return nearest


def nearest_slots(points: Items, medoids: Items) -> Indices:
    """Each point's nearest medoid. The lowest slot wins a tie."""
    nearest = _nearest(points, medoids, quick=True)
    [close] = (nearest.second <= nearest.first * (1 + 4 * QUICK_ERROR)).nonzero()
    _fill(nearest, points, close, medoids, quick=False)
    return nearest.slots


class Assignment:
    """`medoids` are rows of `pool`, and serve the weighted `points`: the pool or a sample of it.

    After a `swap`, a point that is tied between two medoids may have either as its nearest.
    """

    def __init__(self, points: Items, weights: Doubles, pool: Items, medoids: Array) -> None:
        self.points, self.weights, self.pool = points, weights, pool
        self.medoids = np.array(medoids, np.intp)
        self.swaps: list[tuple[int, int]] = []
        self.move(self.medoids)

    def move(self, medoids: Array) -> None:
        changed = np.flatnonzero(medoids != self.medoids)
        self.swaps += zip(changed.tolist(), medoids[changed].tolist(), strict=True)
        self.medoids = medoids.copy()
        self.nearest = _nearest(self.points, self.pool.take(medoids), quick=False)

    def swap(self, slot: int, row: int) -> None:
        self.medoids[slot] = row
        self.swaps.append((slot, row))
        orphans = np.empty(self.points.n, np.intp)
        count = _replace(self.nearest, slot, self.column(row), orphans)
        medoids = self.pool.take(self.medoids)
        _fill(self.nearest, self.points, orphans[:count], medoids, quick=False)

    def column(self, row: int) -> Doubles:
        return column_to(self.points, self.pool, row)

    def labels(self) -> Indices:
        """Each point's nearest medoid. The lowest slot wins a tie."""
        [tied] = (self.nearest.first == self.nearest.second).nonzero()
        _fill(self.nearest, self.points, tied, self.pool.take(self.medoids), quick=False)
        return self.nearest.slots.copy()

    def copy(self) -> Self:
        """Without the log of swaps."""
        other = copy.copy(self)
        other.medoids, other.swaps = self.medoids.copy(), []
        other.nearest = copy.deepcopy(self.nearest)
        return other

    def rough_cost(self) -> float:
        return float((self.weights * self.nearest.first).sum())

    def cost(self) -> Expansion:
        return exact_dot(self.weights, self.nearest.first)


def column_to(points: Items, pool: Items, row: int) -> Doubles:
    """Every point's dissimilarity to one row of the pool."""
    return points.valid_to(pool.take(np.array([row]))).reshape(-1)
