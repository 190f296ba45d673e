"""The second sieve: renewing all of a tile's lower bounds at once, in 16 bits or 8."""

import numpy as np

from fastclust.geometry.octets import Octets, cut_to_octets
from fastclust.geometry.quantized import Margin, Quantized, blur_of, nearest_possible
from fastclust.geometry.tiles import Bench
from fastclust.geometry.words import Codes, Terms, load_words, score_words
from fastclust.kmeans.filters.bounds.band import Band
from fastclust.kmeans.filters.bounds.grouping import Groups
from fastclust.kmeans.filters.travel import stored_lower
from fastclust.runtime.arrays import Floats
from fastclust.runtime.cpu import LANES, WORDS
from fastclust.runtime.jit import generic, inline, variant
from fastclust.runtime.simd import full, gather, iota, load, minimum, scatter, store, where


@generic
def _in_form(codes: Codes | Octets, tile: Floats, terms: Terms, margin: Margin) -> Terms:
    """Put a tile of 16-bit rows in the form of `codes`."""
    return terms


@variant(_in_form, Octets)
def _in_octets(octets: Octets, tile: Floats, terms: Terms, margin: Margin) -> Terms:
    return cut_to_octets(tile, octets.words.shape[1], terms, margin)


@inline
def renew_tile(
    packed: Quantized,
    codes: Codes | Octets,
    margin: Margin,
    groups: Groups,
    lower: Floats,
    band: Band,
    bench: Bench,
    slot: int,
) -> None:
    """For the rows at the places `bench.ids`. Each goes to the centre that scores lowest."""
    k, travel = groups.homes.shape[0], groups.group_travel
    terms = load_words(packed, bench.ids, bench.tile, None)
    steps, terms = terms[0], _in_form(codes, bench.tile, terms, margin)
    least = rest = full(np.float32(np.inf), LANES, 1)
    own, run = full(np.uint32(0), LANES, 1), groups.size if groups.size > 1 else WORDS
    for place in range(0, k, run):
        listed, count = groups.members[place:], minimum(run, k - place)
        best, _, second, winner = score_words(codes, bench.tile, terms, listed, count, bench.scores)
        if groups.size > 1:
            store(bench.scores, (0, 0), best)
            rest = where(best < least, second, rest)
        own, least = where(best < least, winner + place, own), minimum(best, least)
        for at in range(1 if groups.size > 1 else count):
            g = place // groups.size + at
            blur = blur_of((steps, groups.largest_steps[g]), margin)
            near = nearest_possible(load(bench.scores, (at, 0), LANES), blur)
            store(lower, (g, slot), stored_lower(near, travel[g]))
    own = gather(groups.members, own)
    homes = gather(groups.homes, own)
    blur = blur_of((steps, gather(groups.largest_steps, homes)), margin)
    scatter(
        lower,
        homes * lower.shape[1] + (iota(LANES) + slot),
        stored_lower(nearest_possible(rest, blur), gather(travel, homes)),
    )
    reach = load(band.reach, slot, LANES)
    stays = (own == load(band.own, slot, LANES)) | (reach == -np.inf)
    store(band.reach, slot, where(stays, reach, np.inf))
    store(band.own, slot, own)
