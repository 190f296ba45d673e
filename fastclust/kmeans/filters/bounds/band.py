"""The stored bounds, and the first sieve for one band of rows."""

from typing import NamedTuple

import numpy as np

from fastclust.geometry.quantized import Quantized
from fastclust.geometry.words import Codes, score_pairs
from fastclust.runtime.arrays import Array, Doubles, Floats, Indices, aligned_zeros
from fastclust.runtime.cpu import LANES, WORDS
from fastclust.runtime.jit import inline
from fastclust.runtime.simd import (
    Vector,
    bits,
    count_bits,
    gather,
    iota,
    load,
    minimum,
    scatter,
    where,
)
from fastclust.runtime.simd.lists import append_lanes


class Bounds(NamedTuple):
    upper: Floats  # (bands * height,)
    lower: Floats  # (bands, groups, height)


class Band(NamedTuple):
    """One worker's scratch space. A row's slot is its position in the band."""

    own: Indices  # the row's centre
    near: Floats  # a lower bound for that centre
    reach: Floats  # and the upper bound
    rival: Floats  # the least lower bound for others that was found within reach
    masks: Array  # for each tile, the lanes with a group within reach
    slots: Indices  # those rows, as a list
    visits: Indices  # a list of rows for one group, or of pairs
    pairs: Indices  # (3, WORDS), for `score_pairs`
    squares: Doubles  # (k,), for one row in doubt
    shortlist: Indices


def new_band(height: int, visits: int, k: int) -> Band:
    """Its last slot is spare."""
    near, reach, rival = aligned_zeros((3, height + LANES), np.float32)
    return Band(
        aligned_zeros((height + LANES,), np.uint32),
        near,
        reach,
        rival,
        masks=np.zeros(height // LANES, np.int64),
        slots=np.zeros(height + 2 * LANES, np.uint32),
        visits=np.zeros(max(visits, k) + LANES, np.uint32),
        pairs=np.zeros((3, WORDS), np.uint32),
        squares=np.zeros(k),
        shortlist=np.zeros(k + 1, np.uint32),
    )


@inline
def within_reach(lower: Floats, travel: Floats, band: Band, g: int, slot: int) -> int:
    """The lanes of a tile whose bound for group `g` does not rule it out."""
    return int(bits(load(lower, (g, slot), LANES) - travel[g] <= load(band.reach, slot, LANES)))


@inline
def list_overlaps(lower: Floats, travel: Floats, band: Band, height: int) -> tuple[int, int]:
    """List the rows with a group within reach. Return their number, and that of such groups."""
    masks, rows, visits = band.masks, 0, 0
    for tile in range(height // LANES):
        masks[np.uint32(tile)] = 0
    for g in range(lower.shape[0]):
        for tile in range(height // LANES):
            mask = within_reach(lower, travel, band, g, tile * LANES)
            masks[np.uint32(tile)] |= mask
            visits += count_bits(mask)
    for tile in range(height // LANES):
        rows = append_lanes(band.slots, rows, tile * LANES, masks[tile])
    return rows, visits


@inline
def listed_words(listed: Indices, at: int, count: int) -> Vector:
    """`WORDS` entries of a list; any past its end repeat the first."""
    return where(iota(WORDS) < count - at, load(listed, at, WORDS), listed[at])


@inline
def tighten(packed: Quantized, first: int, codes: Codes, band: Band, count: int) -> None:
    """Score the listed rows against their own centres. The band starts at place `first`."""
    for at in range(0, count, WORDS):
        slots, upcoming = listed_words(band.slots, at, count), load(band.slots, at + WORDS, WORDS)
        own, live = gather(band.own, slots), minimum(count - at, WORDS)
        near, far = score_pairs(
            packed, slots + first, codes, own, live, band.pairs, upcoming + first, True
        )
        slots = where(iota(WORDS) < live, slots, band.own.shape[0] - 1)  # a spare slot
        scatter(band.near, slots, near)
        scatter(band.reach, slots, minimum(far, gather(band.reach, slots)))
