"""The sieves that work on 16-bit rows, four pairs at a time."""

import numpy as np

from fastclust.geometry.quantized import (
    QUAD,
    Margin,
    Quantized,
    farthest_possible,
    least_squares,
    nearest_possible,
)
from fastclust.kmeans.filters.bounds.band import SLOT_BITS, SLOT_MASK, Band, position_of
from fastclust.kmeans.filters.bounds.panels import Groups, least_in_groups
from fastclust.kmeans.filters.travel import stored_lower
from fastclust.runtime.arrays import CACHE_LINE, Floats, Indices
from fastclust.runtime.cpu import LANES
from fastclust.runtime.jit import inline
from fastclust.runtime.simd import (
    Vector,
    bits,
    full,
    gather,
    iota,
    lane_of,
    load,
    minimum,
    prefetch_cells,
    prefetch_row,
    scatter,
    where,
)
from fastclust.runtime.simd.lists import append_lanes

_LOOKAHEAD = 8
_LINE = CACHE_LINE // 2  # in 16-bit cells


@inline
def _quad(listed: Indices, at: int, count: int) -> Vector:
    return where(iota(QUAD) < count - at, load(listed, at, QUAD), listed[at])


@inline
def list_overlaps(lower: Floats, travel: Floats, reach: Floats, height: int, slots: Indices) -> int:
    """List the rows that have a lower bound within their reach."""
    count, groups = 0, travel.shape[0]
    for slot in range(0, height, LANES):
        least = full(np.float32(np.inf), LANES, 1)
        for g in range(groups):
            least = minimum(load(lower, slot * groups + g * LANES, LANES) - travel[g], least)
        count = append_lanes(slots, count, slot, bits(least <= load(reach, slot, LANES)))
    return count


@inline
def list_visits(
    lower: Floats, travel: Floats, band: Band, slot: int, is_busy: bool, count: int
) -> tuple[int, Vector]:
    """Append the groups within reach of a tile's rows. Return the count, and the lanes with any."""
    groups, reach = travel.shape[0], load(band.reach, slot, LANES)
    wanting = reach < reach
    for g in range(groups):
        within_reach = load(lower, slot * groups + g * LANES, LANES) - travel[g] <= reach
        wanting |= within_reach
        if bits(within_reach) | is_busy:  # In a busy tile, a branch would only be mispredicted.
            count = append_lanes(band.visits, count, g << SLOT_BITS | slot, bits(within_reach))
    return count, wanting


@inline
def tighten(
    packed: Quantized,
    first: int,
    groups: Groups,
    labels: Indices,
    margin: Margin,
    band: Band,
    count: int,
) -> None:
    """Score the listed rows against their own centres."""
    for at in range(0, count, QUAD):
        for ahead in range(at + _LOOKAHEAD, minimum(at + _LOOKAHEAD + QUAD, count)):
            prefetch_row(packed.values, first + band.slots[ahead])
        slots = _quad(band.slots, at, count)
        own = gather(labels, slots)
        steps = gather(packed.steps, slots + first), gather(groups.centers.steps, own)
        squares = least_squares(packed, slots + first, groups.centers, own, steps, margin)
        places = gather(groups.places, own)
        scatter(band.near, slots, nearest_possible(squares, margin))
        scatter(
            band.reach,
            slots,
            minimum(farthest_possible(squares, steps, margin), gather(band.reach, slots)),
        )
        scatter(band.own, slots, places)
        scatter(band.best, slots, places)


@inline
def visit(
    packed: Quantized,
    first: int,
    groups: Groups,
    lower: Floats,
    margin: Margin,
    band: Band,
    count: int,
) -> None:
    """Renew the bounds of the listed visits, and note any centre that shortens a row's reach.

    A busy band has a busy successor, whose rows are requested meanwhile.
    """
    height, width = band.reach.shape[0], packed.values.shape[1]
    cell = (first + height) * width
    share = height * width * QUAD // count if 2 * count > height else 0
    for at in range(0, count, QUAD):
        for ahead in range(cell, cell + share, _LINE):
            prefetch_cells(packed.values, ahead, _LINE)
        cell += share
        visits = _quad(band.visits, at, count)
        g, slots = visits >> SLOT_BITS, visits & SLOT_MASK
        steps, own = gather(packed.steps, slots + first), gather(band.own, slots)
        if groups.size == 1:
            both = steps, gather(groups.centers.steps, g)
            squares = least_squares(packed, slots + first, groups.centers, g, both, margin)
            squares, places = where(g == own, np.inf, squares), g
        else:
            squares, places = least_in_groups(packed, slots + first, steps, groups, g, own, margin)
        near = nearest_possible(squares, margin)
        positions = position_of(slots, g, groups.group_travel.shape[0])
        scatter(lower, positions, stored_lower(near, gather(groups.group_travel, g)))
        threats = near < gather(band.reach, slots)
        if bits(threats):
            rivals = gather(groups.members, where(threats, places, own))
            far = farthest_possible(squares, (steps, gather(groups.centers.steps, rivals)), margin)
            for lane in range(QUAD):
                slot = lane_of(slots, lane)
                wins = lane_of(far, lane) < band.reach[slot]
                band.best[slot] = lane_of(places, lane) if wins else band.best[slot]
                band.reach[slot] = minimum(lane_of(far, lane), band.reach[slot])


@inline
def switch(groups: Groups, lower: Floats, band: Band, active: int) -> int:
    """Give rows to their best centres, and list a visit to each new group."""
    count, total = 0, groups.group_travel.shape[0]
    for at in range(active):
        slot = band.slots[at]
        if band.best[slot] != band.own[slot]:
            g = band.own[slot] // np.uint32(groups.size)
            position = position_of(slot, g, total)
            lower[position] = minimum(
                stored_lower(band.near[slot], groups.group_travel[g]), lower[position]
            )
            band.own[slot] = band.best[slot]
            band.visits[count] = band.best[slot] // np.uint32(groups.size) << SLOT_BITS | slot
            count += 1
    return count
