"""What merging two clusters adds to the sum of squares (Ward 1963)."""

import math
from typing import NamedTuple

import numpy as np

from fastclust.geometry.distance import INDISTINCT
from fastclust.runtime.arrays import Array, Doubles, in_panels
from fastclust.runtime.cpu import WORDS
from fastclust.runtime.jit import kernel
from fastclust.runtime.pool import spread
from fastclust.runtime.simd import full, iota, load, maximum, store, sum_lanes, where
from fastclust.sources.rows import COLUMNS

_PANEL = 2 * WORDS  # clusters side by side: four independent sums


class Merge(NamedTuple):
    cost: float  # infinite if fewer than two clusters have rows
    later: int
    earlier: int


@kernel
def _find_partners(
    panels: Doubles,
    masses: Doubles,
    k: int,
    only_later: bool,
    partners: Array,
    costs: Doubles,
    start: int,
    stop: int,
) -> None:
    """Early and late panels take turns, so that any range is equally much work."""
    for turn in range(start, stop):
        panel = panels.shape[0] - 1 - turn // 2 if turn % 2 else turn // 2
        first = panel * _PANEL
        own, least = load(masses, first, _PANEL), full(np.inf, _PANEL, 1)
        ids, best = iota(_PANEL) + first, full(np.uint32(0), _PANEL, 1)
        for j in range(first if only_later else 0, k):
            other, squares = panels[j // _PANEL], full(0.0, _PANEL, 1)
            for column in range(panels.shape[1]):
                difference = load(panels, (panel, column, 0), _PANEL) - other[column, j % _PANEL]
                squares += difference * difference
            mass = masses[j] / (own + masses[j]) * own
            wins = (ids < j if only_later else ids != j) & (mass > 0) & (mass * squares < least)
            least, best = where(wins, mass * squares, least), where(wins, j, best)
        store(partners, first, best)
        store(costs, first, least)


def cheapest_partners(
    centers: Doubles, masses: Doubles, *, only_later: bool = False
) -> tuple[Array, Doubles]:
    """For each cluster, the first of those that are cheapest to merge it with, and that cost."""
    k, panels = len(centers), in_panels(centers, _PANEL)
    size = len(panels) * _PANEL
    partners, costs, padded = np.empty(size, np.uint32), np.empty(size), np.zeros(size)
    padded[:k] = masses
    spread(
        lambda start, stop, _: _find_partners(
            panels, padded, k, only_later, partners, costs, start, stop
        ),
        len(panels),
        k * k * (centers.shape[1] + 4) / (40 if only_later else 20),
    )
    return partners[:k], costs[:k]


def cheapest_merge(centers: Doubles, masses: Doubles) -> Merge:
    """Among equals, the pair whose later cluster comes first."""
    partners, costs = cheapest_partners(centers, masses, only_later=True)
    [ties] = (costs == costs.min()).nonzero()
    earlier = int(ties[partners[ties].argmin()])
    return Merge(costs.item(earlier), partners.item(earlier), earlier)


@kernel
def _largest_drift(before: Doubles, masses: Doubles, centers: Doubles, grown: Doubles) -> float:
    """Of mass times squared move, for padded centres; infinite if a cluster has lost mass."""
    largest = 0.0
    for j in range(masses.shape[0]):
        squares = full(0.0, COLUMNS, 1)
        for column in range(0, centers.shape[1], COLUMNS):
            step = load(centers, (j, column), COLUMNS) - load(before, (j, column), COLUMNS)
            squares += step * step
        drift = masses[j] * sum_lanes(squares) if grown[j] >= masses[j] > 0 else np.inf
        largest = maximum(drift, largest)
    return largest


class MergeFloor:
    """Answers from its last search, while the clusters have only grown and moved a little.

    A merge costs w * t**2 at distance t, where w is below both masses and rises with each. So
    its root falls by at most twice the root of the largest drift.
    """

    def __init__(self) -> None:
        self._searched: tuple[Doubles, Doubles] | None = None
        self._root = 0.0

    def exceeds(self, limit: float, centers: Doubles, d: int, masses: Doubles) -> bool:
        """Whether every merge of the padded `centers` costs more than `limit`."""
        if self._searched:
            fall = 2 * math.sqrt(_largest_drift(*self._searched, centers, masses))
            if self._root > (math.sqrt(limit) + fall) * (1 + INDISTINCT):
                return True
        cost = cheapest_merge(centers[:, :d], masses).cost
        self._searched, self._root = (centers.copy(), masses.copy()), math.sqrt(cost)
        return cost > limit
