"""The third sieve: scoring each row against the groups within its reach, in 16 bits."""

import numpy as np

from fastclust.geometry.quantized import Quantized, blur_of, farthest_possible, nearest_possible
from fastclust.geometry.tiles import Bench
from fastclust.geometry.words import Codes, load_words, score_pairs, score_words
from fastclust.kmeans.filters.bounds.band import Band, listed_words, within_reach
from fastclust.kmeans.filters.bounds.grouping import Groups
from fastclust.kmeans.filters.travel import stored_lower
from fastclust.runtime.arrays import Floats
from fastclust.runtime.cpu import LANES, WORDS
from fastclust.runtime.jit import inline
from fastclust.runtime.simd import (
    bits,
    gather,
    iota,
    lane_of,
    load,
    minimum,
    pop_bit,
    scatter,
    store,
    where,
)
from fastclust.runtime.simd.lists import append_lanes, listed_lanes, look_up

SLOT_BITS = 8  # A pair is one integer: a centre, above a row's slot in the band.
_SLOT_MASK = 2**SLOT_BITS - 1


@inline
def _challenge(
    groups: Groups,
    lower: Floats,
    band: Band,
    slot: int,
    j: int,
    distances: tuple[np.float32, np.float32, np.float32],
) -> None:
    """Centre `j` came within reach. `distances` bound it both ways, then the rest of its group."""
    (near, far, rest), own, travel = distances, band.own[slot], groups.group_travel
    if j != own and far < band.reach[slot]:
        old, new = groups.homes[own], groups.homes[j]
        lower[old, slot] = minimum(stored_lower(band.near[slot], travel[old]), lower[old, slot])
        lower[new, slot] = stored_lower(rest, travel[new])
        band.own[slot], band.reach[slot] = j, far
        band.near[slot], near = near, minimum(band.near[slot], rest)
    band.rival[slot] = minimum(near, band.rival[slot])


@inline
def visit_groups(
    packed: Quantized,
    first: int,
    codes: Codes,
    groups: Groups,
    lower: Floats,
    band: Band,
    bench: Bench,
    height: int,
) -> int:
    """Gather the rows that want each group into tiles. Return the pairs scored."""
    margin, travel, pairs = codes.margin, groups.group_travel, 0
    for g in range(travel.shape[0]):
        listed, count = groups.members[g * groups.size :][: groups.size + WORDS - 1 & -WORDS], 0
        size = minimum(groups.size, groups.homes.shape[0] - g * groups.size)
        for slot in range(0, height, LANES):
            count = append_lanes(
                band.visits, count, slot, within_reach(lower, travel, band, g, slot)
            )
        pairs += count * size
        for at in range(0, count, LANES):
            live = iota(LANES) < count - at
            store(band.visits, at, listed_lanes(band.visits, at, count))
            store(bench.ids, 0, load(band.visits, at, LANES) + first)
            terms = load_words(packed, bench.ids, bench.tile, None)
            best, most, second, winner = score_words(
                codes, bench.tile, terms, listed, size, bench.scores
            )
            winner = look_up(listed, winner)
            slots = load(band.visits, at, LANES)
            own, reach = gather(band.own, slots), gather(band.reach, slots)
            blur = blur_of((terms[0], groups.largest_steps[g]), margin)
            near = nearest_possible(where(winner == own, second, best), blur)
            scatter(lower[g], slots, stored_lower(near, travel[g]))
            threats = bits((near <= reach) & live)
            while threats:
                lane, threats = pop_bit(threats)
                j = lane_of(winner, lane)
                both = lane_of(terms[0], lane), codes.centers.steps[j]
                far = farthest_possible(lane_of(most, lane), both, margin)
                rest = nearest_possible(lane_of(second, lane), lane_of(blur, lane))
                distances = lane_of(near, lane), far, rest
                _challenge(groups, lower, band, band.visits[at + lane], j, distances)
    return pairs


@inline
def visit_centers(
    packed: Quantized,
    first: int,
    codes: Codes,
    groups: Groups,
    lower: Floats,
    band: Band,
    height: int,
) -> int:
    """The same for groups of one, pair by pair."""
    travel, count = groups.group_travel, 0
    for slot in range(0, height, LANES):
        if band.masks[slot // LANES]:
            for j in range(travel.shape[0]):
                mask = within_reach(lower, travel, band, j, slot)
                count = append_lanes(band.visits, count, j << SLOT_BITS | slot, mask)
    for at in range(0, count, WORDS):
        visits, live = listed_words(band.visits, at, count), minimum(count - at, WORDS)
        labels, slots = visits >> SLOT_BITS, visits & _SLOT_MASK
        near, far = score_pairs(
            packed, slots + first, codes, labels, live, band.pairs, slots, False
        )
        bounds = stored_lower(near, gather(travel, labels))
        positions = labels * lower.shape[1] + slots
        scatter(lower, positions, where(iota(WORDS) < live, bounds, lane_of(bounds, 0)))
        threats = bits((near <= gather(band.reach, slots)) & (iota(WORDS) < live))
        while threats:
            lane, threats = pop_bit(threats)
            distances = lane_of(near, lane), lane_of(far, lane), np.float32(np.inf)
            _challenge(groups, lower, band, lane_of(slots, lane), lane_of(labels, lane), distances)
    return count
