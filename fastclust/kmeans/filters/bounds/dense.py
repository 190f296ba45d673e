"""Renewing all of a tile's bounds at once, in float32."""

import numpy as np

from fastclust.geometry.centers import Centers
from fastclust.geometry.frame import Frame, lower_bound, tolerance, upper_bound
from fastclust.geometry.scoring import load_tile
from fastclust.geometry.tiles import Bench, score_tile, two_lowest
from fastclust.kmeans.filters.bounds.band import Band
from fastclust.kmeans.filters.bounds.panels import Groups
from fastclust.kmeans.filters.travel import stored_lower
from fastclust.runtime.arrays import Floats
from fastclust.runtime.cpu import LANES
from fastclust.runtime.jit import inline
from fastclust.runtime.simd import Vector, full, iota, load, minimum, store, where
from fastclust.sources.rows import Rows


@inline
def score_whole_tile(
    rows: Rows,
    frame: Frame,
    centers: Centers,
    groups: Groups,
    lower: Floats,
    band: Band,
    bench: Bench,
    top: int,
    slot: int,
    wanting: Vector,
) -> None:
    """Give the lanes in `wanting` their best centre, and a new bound for every group."""
    (n, d), travel = rows.values.shape, groups.group_travel
    places = travel.shape[0] * groups.size
    norms = load_tile(rows, minimum(iota(LANES) + (top + slot), n - 1), frame, bench)
    score_tile(bench.tile, d, norms, centers, groups.members, places, bench.scores)
    best, _, winner = two_lowest(bench.scores, centers.everyone, centers.k)
    within = tolerance(centers.slack, norms)
    own = where(wanting, winner, load(band.own, slot, LANES))
    store(band.own, slot, own)
    store(band.best, slot, own)
    store(
        band.reach, slot, where(wanting, upper_bound(best, within), load(band.reach, slot, LANES))
    )
    for g in range(travel.shape[0]):
        least = full(np.float32(np.inf), LANES, 1)
        for place in range(g * groups.size, (g + 1) * groups.size):
            least = minimum(
                where(winner == place, np.inf, load(bench.scores, (place, 0), LANES)), least
            )
        at = slot * travel.shape[0] + g * LANES
        renewed = stored_lower(lower_bound(least, within), travel[g])
        store(lower, at, where(wanting, renewed, load(lower, at, LANES)))
