"""One pass over the rows, band by band."""

from typing import NamedTuple

import numpy as np

from fastclust.geometry.frame import Frame
from fastclust.geometry.labeling import Labeling, Work, relabel_tile
from fastclust.geometry.octets import Octets
from fastclust.geometry.quantized import Packing, quantize_row
from fastclust.geometry.tiles import Bench
from fastclust.geometry.words import Codes
from fastclust.kmeans.filters.bounds.band import Band, Bounds, list_overlaps, tighten
from fastclust.kmeans.filters.bounds.dense import renew_tile
from fastclust.kmeans.filters.bounds.doubts import settle_doubt
from fastclust.kmeans.filters.bounds.grouping import Groups
from fastclust.kmeans.filters.bounds.visits import visit_centers, visit_groups
from fastclust.kmeans.filters.travel import stored_upper
from fastclust.runtime.arrays import Doubles, Floats
from fastclust.runtime.cpu import LANES
from fastclust.runtime.jit import inline, kernel
from fastclust.runtime.simd import bits, full, iota, load, minimum, store
from fastclust.runtime.simd.lists import append_lanes, look_up
from fastclust.sources.rows import Rows, request_whole_row


class Pass(NamedTuple):
    centers: Doubles
    codes: Codes
    groups: Groups
    bounds: Bounds
    is_fresh: bool  # whether the lower bounds hold nothing yet
    most_visits: float  # for each row; a band that wants more has all its bounds renewed


@inline
def _open_band(state: Pass, labeling: Labeling, band: Band, top: int, height: int) -> None:
    for slot in range(0, height, LANES):
        own = load(labeling.labels, top + slot, LANES)
        upper = load(state.bounds.upper, top + slot, LANES)
        store(band.own, slot, own)
        store(band.reach, slot, upper + look_up(state.groups.travel, own))
        store(band.rival, slot, full(np.float32(np.inf), LANES, 1))


@inline
def _close_band(
    rows: Rows,
    frame: Frame,
    state: Pass,
    lower: Floats,
    band: Band,
    bench: Bench,
    labeling: Labeling,
    extent: tuple[int, int],
    position: int,
) -> tuple[int, int]:
    """Settle its doubts, and keep its labels and reaches. Return rows moved and pairs measured."""
    (top, height), groups, scale = extent, state.groups, np.float64(frame.scale[0])
    moved = measured = count = 0
    for slot in range(0, height, LANES):
        doubts = bits(load(band.rival, slot, LANES) <= load(band.reach, slot, LANES))
        count = append_lanes(band.slots, count, slot, doubts)
    for at in range(-1, count):
        if at + 1 < count:
            request_whole_row(rows, top + band.slots[at + 1])
        if at >= 0:
            slot = int(band.slots[at])
            measured += settle_doubt(
                rows, top + slot, state.centers, scale, groups, lower, band, slot
            )
    for slot in range(0, height, LANES):
        own = load(band.own, slot, LANES)
        upper = stored_upper(load(band.reach, slot, LANES), look_up(groups.travel, own))
        store(state.bounds.upper, top + slot, upper)
        store(bench.ids, 0, minimum(iota(LANES) + (top + slot), rows.values.shape[0] - 1))
        moved += relabel_tile(labeling, bench.ids, own, position + moved)
    return moved, measured


@kernel
def label_bands(
    rows: Rows,
    frame: Frame,
    state: Pass,
    dense: Codes | Octets,
    packing: Packing,
    band: Band,
    bench: Bench,
    labeling: Labeling,
    start: int,
    stop: int,
) -> Work:
    """`dense` are the centres as whole tiles are scored against them."""
    (n, _), packed, codes, groups = rows.values.shape, packing.rows, state.codes, state.groups
    travel, full_height = groups.group_travel, state.bounds.lower.shape[2]
    moved = pairs = rechecked = 0
    for top in range(start, stop, full_height):
        height, lower = minimum(stop - top, full_height), state.bounds.lower[top // full_height]
        first, count = top if packing.is_resident else 0, minimum(n - top, height)
        _open_band(state, labeling, band, top, height)
        active, visits = (0, 0) if state.is_fresh else list_overlaps(lower, travel, band, height)
        is_busy = state.is_fresh or visits > state.most_visits * count
        if not (active or is_busy):
            continue
        if packing.is_due:
            for at in range(count if is_busy else active):
                slot = at if is_busy else int(band.slots[at])
                quantize_row(rows, top + slot, frame, codes.margin, packing, first + slot)
        while True:  # once, or twice around a renewal
            tighten(packed, first, codes, band, active)
            pairs += active
            if is_busy and not state.is_fresh:
                is_busy = list_overlaps(lower, travel, band, height)[1] > state.most_visits * count
            if not is_busy:
                break
            for slot in range(0, height, LANES):
                store(bench.ids, 0, minimum(iota(LANES) + slot, count - 1) + first)
                renew_tile(packed, dense, codes.margin, groups, lower, band, bench, slot)
            is_busy, pairs = False, pairs + count * groups.homes.shape[0]
            active = list_overlaps(lower, travel, band, height)[0]
        if groups.size == 1:
            pairs += visit_centers(packed, first, codes, groups, lower, band, height)
        else:
            pairs += visit_groups(packed, first, codes, groups, lower, band, bench, height)
        relabelled, measured = _close_band(
            rows, frame, state, lower, band, bench, labeling, (top, height), start + moved
        )
        moved, rechecked = moved + relabelled, rechecked + measured
    return moved, pairs, rechecked
