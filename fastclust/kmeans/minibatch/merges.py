"""The two clusters whose union raises the inertia least (Ward 1963)."""

from typing import NamedTuple

import numpy as np

from fastclust.geometry.distance import PAIRS, squared_distances
from fastclust.runtime.arrays import Doubles
from fastclust.runtime.jit import kernel
from fastclust.runtime.pool import spread
from fastclust.runtime.simd import full, iota, lane_of, minimum
from fastclust.sources.rows import Rows, as_rows


class Merge(NamedTuple):
    cost: float  # infinite if fewer than two clusters have rows
    later: int
    earlier: int


@kernel
def _cheapest(
    rows: Rows, centers: Doubles, masses: Doubles, start: int, stop: int
) -> tuple[float, int, int]:
    least, later, earlier = np.inf, 0, 0
    for j in range(start, stop):
        for first in range(0, j, PAIRS):
            others = minimum(iota(PAIRS) + first, j)
            distances = squared_distances(rows, full(np.uint32(j), PAIRS, 1), centers, others)
            for other in range(first, minimum(first + PAIRS, j)):
                mass = masses[j] / (masses[j] + masses[other]) * masses[other]
                cost = mass * lane_of(distances, other - first)
                if mass > 0 and cost < least:
                    least, later, earlier = cost, j, other
    return least, later, earlier


def cheapest_merge(centers: Doubles, masses: Doubles) -> Merge:
    rows, k = as_rows(centers), len(centers)
    parts = spread(
        lambda start, stop, _: _cheapest(rows, centers, masses, start, stop),
        k,
        k * centers.size / 3,
    )
    return Merge(*min(parts))
