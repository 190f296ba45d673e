"""Bounds on each row's distance to each centre (Elkan 2003) or group (Ding et al. 2015).

A row keeps an upper bound for its own centre and, for each group, a lower bound for the other
centres in it. A pass takes a band of rows through four sieves:

1. rows with a lower bound within their reach are scored against their own centre;
2. the groups that are still within reach are scored, and the best centre takes the row;
3. a row that moved scores its new group again, to bound the rest of that group;
4. rows whose bounds still overlap are measured in float64.
"""

import math
from typing import NamedTuple

import numpy as np

from fastclust.geometry.centers import Centers
from fastclust.geometry.distance import recheck
from fastclust.geometry.frame import ROUNDOFF, Frame
from fastclust.geometry.labeling import Labeling, Work, relabel
from fastclust.geometry.quantized import (
    QUAD,
    Margin,
    Quantized,
    farthest_possible,
    least_squares,
    margin_for,
    nearest_possible,
    new_quantized,
    quantize,
)
from fastclust.geometry.space import Space
from fastclust.kmeans.filters.base import Chunks, Filter
from fastclust.kmeans.filters.budget import keeps_packed_rows, most_bounds
from fastclust.kmeans.filters.panels import (
    PANEL,
    Groups,
    follow_centers,
    least_in_groups,
    new_groups,
)
from fastclust.kmeans.filters.travel import stored_lower, stored_upper
from fastclust.runtime.arrays import Doubles, Floats, Indices, aligned_zeros, round_up
from fastclust.runtime.cpu import LANES
from fastclust.runtime.jit import inline, kernel
from fastclust.runtime.pool import PerWorker, spread
from fastclust.runtime.simd import (
    Vector,
    add_squared_difference,
    bits,
    count_bits,
    full,
    gather,
    iota,
    lane_of,
    load,
    maximum,
    minimum,
    muladd,
    prefetch_row,
    scatter,
    sqrt,
    store,
    sum_lanes,
    to_float64,
    where,
)
from fastclust.runtime.simd.lists import append_lanes
from fastclust.sources.checks import require_memory
from fastclust.sources.rows import COLUMNS, Rows, read

_SLOT_BITS = 8  # A visit is one integer: a group, above a row's slot in the band.
_SLOT_MASK = 2**_SLOT_BITS - 1
_LOOKAHEAD = 8
_BAND_BYTES = 2**16


class Bounds(NamedTuple):
    upper: Floats  # (tiles * LANES,)
    lower: Floats  # (tiles * groups * LANES,), by tile, then group, then lane


class Band(NamedTuple):
    """One worker's scratch space, by slot."""

    reach: Floats  # the upper bound, read back
    near: Floats  # a lower bound for the row's own centre
    own: Indices  # the place of that centre
    best: Indices  # the place of the centre that gave the reach
    slots: Indices  # a list of rows
    doubts: Indices  # another
    visits: Indices
    row: Floats  # (1, width)
    squares: Doubles  # (k,), by place, for one row in doubt
    shortlist: Indices


@inline
def _position(slot: Vector, g: Vector, groups: int) -> Vector:
    """Where the bound of this slot for group `g` is."""
    return (slot & -LANES) * groups + g * LANES + (slot & LANES - 1)


@inline
def _quad(listed: Indices, at: int, count: int) -> Vector:
    return where(iota(QUAD) < count - at, load(listed, at, QUAD), listed[at])


@inline
def _list_overlaps(
    lower: Floats, travel: Floats, reach: Floats, height: int, slots: Indices
) -> int:
    """List the rows that have a lower bound within their reach."""
    count, groups = 0, travel.shape[0]
    for slot in range(0, height, LANES):
        least = full(np.float32(np.inf), LANES, 1)
        for g in range(groups):
            least = minimum(load(lower, slot * groups + g * LANES, LANES) - travel[g], least)
        count = append_lanes(slots, count, slot, bits(least <= load(reach, slot, LANES)))
    return count


@inline
def _list_visits(lower: Floats, travel: Floats, band: Band, active: int) -> int:
    """List the groups within reach, for the tiles of the `active` listed rows."""
    count, groups, at = 0, travel.shape[0], 0
    while at < active:
        slot = band.slots[at] & -LANES
        reach = load(band.reach, slot, LANES)
        peers = count_bits(
            bits((load(band.slots, at, LANES) < slot + LANES) & (iota(LANES) < active - at))
        )
        at += peers
        for g in range(groups):
            mask = bits(load(lower, slot * groups + g * LANES, LANES) - travel[g] <= reach)
            if mask | (peers > 3):  # In a busy tile, a branch would only be mispredicted.
                count = append_lanes(band.visits, count, g << _SLOT_BITS | slot, mask)
    return count


@inline
def _tighten(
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
def _visit(
    packed: Quantized,
    first: int,
    groups: Groups,
    lower: Floats,
    margin: Margin,
    band: Band,
    count: int,
) -> None:
    """Renew the bounds of the listed visits, and note any centre that shortens a row's reach."""
    for at in range(0, count, QUAD):
        visits = _quad(band.visits, at, count)
        g, slots = visits >> _SLOT_BITS, visits & _SLOT_MASK
        steps, own = gather(packed.steps, slots + first), gather(band.own, slots)
        if groups.size == 1:
            both = steps, gather(groups.centers.steps, g)
            squares = least_squares(packed, slots + first, groups.centers, g, both, margin)
            squares, places = where(g == own, np.inf, squares), g
        else:
            squares, places = least_in_groups(packed, slots + first, steps, groups, g, own, margin)
        near = nearest_possible(squares, margin)
        positions = _position(slots, g, groups.group_travel.shape[0])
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
def _switch(groups: Groups, lower: Floats, band: Band, active: int) -> int:
    """Give rows to their best centres, and list a visit to each new group."""
    count, total = 0, groups.group_travel.shape[0]
    for at in range(active):
        slot = band.slots[at]
        if band.best[slot] != band.own[slot]:
            g = band.own[slot] // np.uint32(groups.size)
            position = _position(slot, g, total)
            lower[position] = minimum(
                stored_lower(band.near[slot], groups.group_travel[g]), lower[position]
            )
            band.own[slot] = band.best[slot]
            band.visits[count] = band.best[slot] // np.uint32(groups.size) << _SLOT_BITS | slot
            count += 1
    return count


@inline
def _measure(rows: Rows, i: int, centers: Doubles, j: int) -> float:
    """The squared distance in float64, summed in any order: within d * 2**-52 of the definition."""
    d, total = rows.values.shape[1], full(0.0, COLUMNS, 1)
    for column in range(0, d, COLUMNS):
        x = to_float64(read(rows, i, column, COLUMNS))
        if column + COLUMNS > d:
            x = where(iota(COLUMNS) < d - column, x, 0.0)
        total = add_squared_difference(total, x, load(centers, (j, column), COLUMNS))
    return float(sum_lanes(total))


@inline
def _settle(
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
    home = band.own[slot] // np.uint32(groups.size)
    for g in range(travel.shape[0]):
        position = _position(slot, g, travel.shape[0])
        if g == home or lower[position] - travel[g] <= band.reach[slot]:
            lower[position] = np.inf
            for place in range(g * groups.size, minimum((g + 1) * groups.size, k)):
                band.visits[count], band.squares[count] = (
                    place,
                    _measure(rows, i, centers, groups.members[place]),
                )
                least, count = minimum(band.squares[count], least), count + 1
    rivals = 0
    for at in range(count):
        band.shortlist[rivals] = groups.members[band.visits[at]]
        rivals += band.squares[at] <= least * (1 + ROUNDOFF) + 2.0**-1000
    winner = recheck(rows, i, centers, band.shortlist, rivals) if rivals > 1 else band.shortlist[0]
    band.own[slot] = groups.places[winner]
    band.reach[slot] = sqrt(least) * scale * (1 + 4 * ROUNDOFF) + 2.0**-40
    for at in range(count):
        if band.visits[at] != band.own[slot]:
            g = band.visits[at] // np.uint32(groups.size)
            near = np.float32(
                maximum(sqrt(band.squares[at]) * scale * (1 - 4 * ROUNDOFF) - 2.0**-40, 0)
            )
            position = _position(slot, g, travel.shape[0])
            lower[position] = minimum(stored_lower(near, travel[g]), lower[position])
    return count


@kernel
def _label_bands(
    rows: Rows,
    frame: Frame,
    packed: Quantized,
    must_pack: bool,
    centers: Doubles,
    groups: Groups,
    bounds: Bounds,
    margin: Margin,
    band: Band,
    labeling: Labeling,
    start: int,
    stop: int,
) -> Work:
    travel, moved, pairs, rechecked = groups.group_travel, 0, 0, 0
    for top in range(start, stop, band.reach.shape[0]):
        height = minimum(stop - top, band.reach.shape[0])
        labels, upper, lower = (
            labeling.labels[top:],
            bounds.upper[top:],
            bounds.lower[top * travel.shape[0] :],
        )
        for slot in range(height):
            band.reach[slot] = upper[slot] + groups.travel[labels[slot]]
        active = _list_overlaps(lower, travel, band.reach, height, band.slots)
        if active == 0:
            continue
        first = top if packed.steps.shape[0] > rows.values.shape[0] else 0
        for at in range(active if must_pack else 0):
            slot = band.slots[at]
            for column in range(0, band.row.shape[1], COLUMNS):
                scale, shift = (
                    load(frame.scale, column, COLUMNS),
                    load(frame.shift, column, COLUMNS),
                )
                store(
                    band.row,
                    (0, column),
                    muladd(read(rows, top + slot, column, COLUMNS), scale, shift),
                )
            quantize(band.row, 0, packed, first + slot)
        _tighten(packed, first, groups, labels, margin, band, active)
        count = _list_visits(lower, travel, band, active)
        pairs += active + count * centers.shape[0] // travel.shape[0]
        while count:
            _visit(packed, first, groups, lower, margin, band, count)
            count = _switch(groups, lower, band, active)
        for at in range(_list_overlaps(lower, travel, band.reach, height, band.doubts)):
            slot = band.doubts[at]
            rechecked += _settle(
                rows, top + slot, centers, np.float64(frame.scale[0]), groups, lower, band, slot
            )
        for at in range(active):
            slot = band.slots[at]
            label = groups.members[band.own[slot]]
            upper[slot] = stored_upper(band.reach[slot], groups.travel[label])
            if label != labels[slot]:
                relabel(labeling, top + slot, label, start + moved)
                moved += 1
    return moved, pairs, rechecked


class GroupBounds(Filter):
    name = "groups"

    def __init__(self, space: Space, start: Doubles) -> None:
        super().__init__(space, start)
        n, (k, width) = round_up(self.n, LANES), start.shape
        size = self._group_size(space)
        require_memory(4 * n * k / size, f"algorithm={self.name!r}", "Use algorithm='auto'.")
        self._groups = new_groups(start, self.d, size)
        count = len(self._groups.group_travel)
        self._bounds = Bounds(
            np.full(n, np.inf, np.float32), aligned_zeros((n * count,), np.float32)
        )
        self._bounds.upper[self.n :] = -np.inf  # Spare lanes never come within reach.
        height = max(min(2**_SLOT_BITS, _BAND_BYTES // (2 * width + 4 * count)) // LANES, 1) * LANES
        self._space, self._resident = space, keeps_packed_rows(space.points, k)
        packed = space.quantized if self._resident else None
        self._scratch = PerWorker(
            lambda: (packed or new_quantized(height, width), _new_band(height, count, k, width))
        )

    def _group_size(self, space: Space) -> int:
        balanced = math.sqrt(
            10 * self.k / (self.d + 4)
        )  # Scanning bounds then costs what visits do.
        affordable = math.ceil(self.k / most_bounds(space.points, self.k))
        return max(PANEL * int(balanced / PANEL), round_up(affordable, PANEL))

    def cost(self) -> float:
        size = self._groups.size
        visits = self.share * self.k / size
        return self.n * (2 + self.k / size / 3 + visits * (16 + size * (self.d + 8) / 20))

    def label(self, centers: Centers, shifts: Doubles, labeling: Labeling) -> Chunks:
        groups, margin, fresh = self._groups, margin_for(self.d), not self.passes
        follow_centers(groups, centers.narrow, shifts, self.scale, margin, fresh)
        must_pack = not (self._resident and self._space.is_quantized)

        def task(start: int, stop: int, worker: int) -> tuple[int, Work]:
            packed, band = self._scratch[worker]
            return start, _label_bands(
                self.rows,
                self.frame,
                packed,
                must_pack,
                centers.exact,
                groups,
                self._bounds,
                margin,
                band,
                labeling,
                start,
                stop,
            )

        chunks = spread(task, len(self._bounds.upper), self.cost(), step=LANES)
        self._space.is_quantized |= self._resident  # The first pass packs every row.
        return chunks


class CenterBounds(GroupBounds):
    name = "centers"

    def _group_size(self, space: Space) -> int:
        return 1


def _new_band(height: int, groups: int, k: int, width: int) -> Band:
    return Band(
        reach=np.zeros(height, np.float32),
        near=np.zeros(height, np.float32),
        own=np.zeros(height, np.uint32),
        best=np.zeros(height, np.uint32),
        slots=np.zeros(height + LANES, np.uint32),
        doubts=np.zeros(height + LANES, np.uint32),
        visits=np.zeros(max(height * groups, k) + LANES, np.uint32),
        row=aligned_zeros((1, width), np.float32),
        squares=np.zeros(k),
        shortlist=np.zeros(k + 1, np.uint32),
    )
