"""The medoids, and each point's nearest among them, by the definition."""

import copy
from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np

from fastclust.geometry.dissimilarity.items import QUICK_ERROR, Items
from fastclust.runtime.arrays import Array, Doubles, Indices
from fastclust.runtime.exact import Expansion, exact_dot
from fastclust.runtime.jit import inline, kernel
from fastclust.runtime.pool import spread

_CELLS_AT_ONCE = 2**19
_MOST_KEPT = 2**16  # distances to medoids; ranking them all is quicker than finding whom to measure


class Nearest(NamedTuple):
    slots: Indices  # of each point's nearest medoid
    runners: Indices  # of its second nearest; empty, like `second`, where no swap is priced
    first: Doubles
    second: Doubles  # infinite if there is one medoid

    def copy(self) -> Nearest:
        return Nearest(
            self.slots.copy(), self.runners.copy(), self.first.copy(), self.second.copy()
        )


def new_nearest(n: int, *, with_runners: bool = True) -> Nearest:
    m = n * with_runners
    return Nearest(np.zeros(n, np.uint32), np.zeros(m, np.uint32), np.empty(n), np.empty(m))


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
    nearest.slots[i], nearest.first[i] = best, first
    if nearest.second.shape[0]:
        nearest.runners[i], nearest.second[i] = runner, second


@kernel
def _rank_rows(distances: Doubles, ids: Array, nearest: Nearest, start: int, stop: int) -> None:
    for r in range(start, stop):
        rank(distances[r], nearest, ids[r])


def _rank_all(distances: Doubles, ids: Array, nearest: Nearest) -> None:
    spread(
        lambda start, stop, _: _rank_rows(distances, ids, nearest, start, stop),
        len(ids),
        2 * distances.size,
    )


def _fill(
    nearest: Nearest, points: Items, ids: Array | None, medoids: Items, *, quick: bool
) -> None:
    """For the points `ids`, which rise, or else all."""

    size, n = max(_CELLS_AT_ONCE // medoids.n, 64), points.n if ids is None else len(ids)
    size = min(size, max(8 * _CELLS_AT_ONCE // (points.d or 1), 64))  # A block's rows are copied.
    for top in range(0, n, size):
        block = np.arange(top, min(top + size, n)) if ids is None else ids[top : top + size]
        part = points if len(block) == points.n else points.take(block)
        _rank_all(part.valid_to(medoids, quick=quick), block, nearest)


def nearest_to(points: Items, medoids: Items, *, quick: bool = False) -> Nearest:
    nearest = new_nearest(points.n)
    _fill(nearest, points, None, medoids, quick=quick)
    return nearest


def _by_quick_values(points: Items, medoids: Items) -> Indices:
    nearest = nearest_to(points, medoids, quick=True)
    [close] = (nearest.second <= nearest.first * (1 + 4 * QUICK_ERROR)).nonzero()
    _fill(nearest, points, close, medoids, quick=False)
    return nearest.slots


def nearest_slots(points: Items, medoids: Items) -> Indices:
    """Each point's nearest medoid, with the definition applied only to near-ties."""
    if (slots := points.clearly_nearest(medoids)) is None:
        return _by_quick_values(points, medoids)
    if len(doubtful := np.flatnonzero(slots == medoids.n)):
        slots[doubtful] = _by_quick_values(points.take(doubtful), medoids)
    return slots


class Assignment:
    """`medoids` are rows of `pool`, and serve the weighted `points`: the pool or a sample of it."""

    medoids: Array

    def __init__(
        self,
        points: Items,
        weights: Doubles,
        pool: Items,
        medoids: Array,
        *,
        with_runners: bool = True,
    ) -> None:
        self.points, self.weights, self.pool = points, weights, pool
        self.swaps: list[tuple[int, int]] = []
        self.nearest = new_nearest(points.n, with_runners=with_runners)
        self._kept: Doubles | None = None
        self.relabel(np.array(medoids, np.intp))

    def relabel(self, medoids: Array, affected: Callable[[], Array] | None = None) -> None:
        """A large job measures only the `affected` points, and the others' second goes stale."""
        points = self.points
        if points.n * len(medoids) > _MOST_KEPT:
            _fill(
                self.nearest,
                points,
                affected() if affected else None,
                self.pool.take(medoids),
                quick=False,
            )
        else:
            if self._kept is not None and len(slots := (medoids != self.medoids).nonzero()[0]) == 1:
                self._kept[:, slots[0]] = points.column(self.pool, medoids[slots[0]])
            else:
                self._kept = points.valid_to(self.pool.take(medoids)).copy()
            _rank_all(self._kept, np.arange(points.n), self.nearest)
        self.medoids = medoids.copy()
        self.cost: Expansion = exact_dot(self.weights, self.nearest.first)

    def move(self, medoids: Array) -> None:
        changed = np.flatnonzero(medoids != self.medoids)
        self.swaps += zip(changed.tolist(), medoids[changed].tolist(), strict=True)
        self.relabel(medoids)

    def move_if_better(self, medoids: Array) -> Expansion:
        """Return the cost under `medoids`. It tries them in place, to spare memory."""
        before, cost, logged = self.medoids, self.cost, len(self.swaps)
        self.move(medoids)
        if (tried := self.cost) >= cost:
            self.relabel(before)
            del self.swaps[logged:]
        return tried

    def copy(self) -> Self:
        """Without the log of swaps."""
        other = copy.copy(self)
        other.swaps, other.nearest = [], self.nearest.copy()
        other._kept = copy.copy(self._kept)
        return other
