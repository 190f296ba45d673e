"""The medoids, and each point's nearest among them, by the definition."""

import copy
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

    def copy(self) -> "Nearest":
        return Nearest(
            self.slots.copy(), self.runners.copy(), self.first.copy(), self.second.copy()
        )


def new_nearest(n: int) -> Nearest:
    return Nearest(np.zeros(n, np.uint32), np.zeros(n, np.uint32), np.empty(n), np.empty(n))


@inline
def rank(distances: Doubles, nearest: Nearest, i: int) -> None:
    """From point i's distance to each medoid. The lowest slot wins a tie."""
    first = second = np.inf
    best = runner = 0
    for slot in range(distances.shape[0]):
        distance = distances[slot]
        if distance < second:
            runner, second = (best, first) if distance < first else (slot, distance)
            best, first = (slot, distance) if distance < first else (best, first)
    nearest.slots[i], nearest.runners[i] = best, runner
    nearest.first[i], nearest.second[i] = first, second


@kernel
def _rank_rows(distances: Doubles, ids: Array, nearest: Nearest, start: int, stop: int) -> None:
    for r in range(start, stop):
        rank(distances[r], nearest, ids[r])


def _fill(nearest: Nearest, points: Items, ids: Array, medoids: Items, *, quick: bool) -> None:
    def fill_block(block: Array) -> None:
        distances = points.take(block).valid_to(medoids, quick=quick)
        spread(
            lambda start, stop, _: _rank_rows(distances, block, nearest, start, stop),
            len(block),
            2 * distances.size,
        )

    size = max(_CELLS_AT_ONCE // medoids.n, 64)
    for top in range(0, len(ids), size):
        fill_block(ids[top : top + size])


def nearest_slots(points: Items, medoids: Items) -> Indices:
    """Each point's nearest medoid, with the definition applied only to near-ties."""
    nearest = new_nearest(points.n)
    _fill(nearest, points, np.arange(points.n), medoids, quick=True)
    [close] = (nearest.second <= nearest.first * (1 + 4 * QUICK_ERROR)).nonzero()
    _fill(nearest, points, close, medoids, quick=False)
    return nearest.slots


def column_to(points: Items, pool: Items, row: int) -> Doubles:
    """Every point's dissimilarity to one row of the pool."""
    return points.valid_to(pool.take(np.array([row]))).reshape(-1)


class Assignment:
    """`medoids` are rows of `pool`, and serve the weighted `points`: the pool or a sample of it."""

    def __init__(self, points: Items, weights: Doubles, pool: Items, medoids: Array) -> None:
        self.points, self.weights, self.pool = points, weights, pool
        self.swaps: list[tuple[int, int]] = []
        self.nearest = new_nearest(points.n)
        self.relabel(np.array(medoids, np.intp), np.arange(points.n))

    def relabel(self, medoids: Array, ids: Array) -> None:
        """Only the points `ids` may have another nearest now. The others' second goes stale."""
        self.medoids = medoids.copy()
        _fill(self.nearest, self.points, ids, self.pool.take(medoids), quick=False)
        self.cost: Expansion = exact_dot(self.weights, self.nearest.first)

    def move(self, medoids: Array) -> None:
        changed = np.flatnonzero(medoids != self.medoids)
        self.swaps += zip(changed.tolist(), medoids[changed].tolist(), strict=True)
        self.relabel(medoids, np.arange(self.points.n))

    def take_over(self, trial: Self) -> None:
        """Go on from a copy."""
        self.medoids, self.nearest, self.cost = trial.medoids, trial.nearest, trial.cost
        self.swaps += trial.swaps

    def copy(self) -> Self:
        """Without the log of swaps."""
        other = copy.copy(self)
        other.swaps, other.nearest = [], self.nearest.copy()
        return other
