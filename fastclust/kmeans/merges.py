"""What merging two clusters adds to the sum of squares (Ward 1963)."""

from typing import NamedTuple

import numpy as np

from fastclust.runtime.arrays import Array, Doubles, in_panels
from fastclust.runtime.cpu import WORDS
from fastclust.runtime.jit import kernel
from fastclust.runtime.pool import spread
from fastclust.runtime.simd import full, iota, load, store, where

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
