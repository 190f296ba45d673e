"""The last sieve: float64, for rows whose bounds still overlap."""

import numpy as np

from fastclust.geometry.distance import recheck
from fastclust.geometry.frame import ROUNDOFF
from fastclust.kmeans.filters.bounds.band import Band
from fastclust.kmeans.filters.bounds.grouping import Groups
from fastclust.kmeans.filters.travel import stored_lower
from fastclust.runtime.arrays import Doubles, Floats
from fastclust.runtime.jit import inline
from fastclust.runtime.simd import (
    add_squared_difference,
    full,
    load,
    maximum,
    minimum,
    sqrt,
    sum_lanes,
)
from fastclust.sources.rows import COLUMNS, Rows, read_padded


@inline
def _measure(rows: Rows, i: int, centers: Doubles, j: int) -> float:
    """The squared distance in float64, summed in any order: within d * 2**-52 of the definition."""
    d, total = rows.values.shape[1], full(0.0, COLUMNS, 1)
    for column in range(0, d, COLUMNS):
        x = read_padded(rows, i, column)
        total = add_squared_difference(total, x, load(centers, (j, column), COLUMNS))
    return float(sum_lanes(total))


@inline
def settle_doubt(
    rows: Rows,
    i: int,
    centers: Doubles,
    scale: float,
    groups: Groups,
    lower: Floats,
    band: Band,
    slot: int,
) -> int:
    """Find the nearest centre of a row in doubt and renew its bounds. Return the pairs measured."""
    k, travel, count, least = centers.shape[0], groups.group_travel, 0, np.inf
    for g in range(travel.shape[0]):
        if g == groups.homes[band.own[slot]] or lower[g, slot] - travel[g] <= band.reach[slot]:
            lower[g, slot] = np.inf
            for place in range(g * groups.size, minimum((g + 1) * groups.size, k)):
                band.visits[count] = groups.members[place]
                band.squares[count] = _measure(rows, i, centers, band.visits[count])
                least, count = minimum(band.squares[count], least), count + 1
    rivals = 0
    for at in range(count):
        band.shortlist[rivals] = band.visits[at]
        rivals += band.squares[at] <= least * (1 + ROUNDOFF) + 2.0**-1000
    winner = recheck(rows, i, centers, band.shortlist, rivals) if rivals > 1 else band.shortlist[0]
    band.own[slot] = winner
    band.reach[slot] = sqrt(least) * scale * (1 + 4 * ROUNDOFF) + 2.0**-40
    for at in range(count):
        if band.visits[at] != winner:
            g = groups.homes[band.visits[at]]
            near = np.float32(
                maximum(sqrt(band.squares[at]) * scale * (1 - 4 * ROUNDOFF) - 2.0**-40, 0)
            )
            lower[g, slot] = minimum(stored_lower(near, travel[g]), lower[g, slot])
    return count
