"""A pass over the rows, band by band, and the two filters that differ in the size of a group."""

import math
from typing import NamedTuple

import numpy as np

from fastclust.geometry.centers import Centers
from fastclust.geometry.frame import Frame
from fastclust.geometry.labeling import Labeling, Work, relabel
from fastclust.geometry.quantized import Margin, Quantized, margin_for, new_quantized, quantize_rows
from fastclust.geometry.scoring import scoring_cost
from fastclust.geometry.space import Space
from fastclust.geometry.tiles import Bench, new_bench
from fastclust.kmeans.filters.base import Chunks, Filter
from fastclust.kmeans.filters.bounds.band import SLOT_BITS, Band, Bounds, new_band
from fastclust.kmeans.filters.bounds.budget import keeps_packed_rows, most_bounds
from fastclust.kmeans.filters.bounds.dense import score_whole_tile
from fastclust.kmeans.filters.bounds.doubts import settle_doubt
from fastclust.kmeans.filters.bounds.grouping import is_uneven, nearby_order
from fastclust.kmeans.filters.bounds.panels import PANEL, Groups, follow_centers, new_groups
from fastclust.kmeans.filters.bounds.sieves import (
    list_overlaps,
    list_visits,
    switch,
    tighten,
    visit,
)
from fastclust.kmeans.filters.travel import stored_upper
from fastclust.runtime.arrays import Array, Doubles, aligned_zeros, round_up
from fastclust.runtime.cpu import LANES
from fastclust.runtime.jit import kernel
from fastclust.runtime.pool import PerWorker, spread
from fastclust.runtime.simd import bits, count_bits, gather, iota, load, minimum, store
from fastclust.sources.memory import require_memory
from fastclust.sources.rows import Rows

_BAND_BYTES = 2**16
_BUSY_TILE = 4  # rows
_REGROUP_AT = (0, 5)  # passes
_REGROUP_ABOVE = 0.4  # of the pairs scored


class Packing(NamedTuple):
    rows: Quantized
    is_resident: bool  # whether it has room for all rows, or only for a band
    is_due: bool  # whether rows must be quantised before they are read
    margin: Margin


@kernel
def _label_bands(
    rows: Rows,
    frame: Frame,
    packing: Packing,
    centers: Centers,
    groups: Groups,
    bounds: Bounds,
    most_visits: int,
    band: Band,
    bench: Bench,
    labeling: Labeling,
    start: int,
    stop: int,
) -> Work:
    """A tile with more than `most_visits` is scored whole."""
    travel = groups.group_travel
    k = centers.k
    packed = packing.rows
    margin = packing.margin
    moved = pairs = rechecked = 0
    for top in range(start, stop, band.reach.shape[0]):
        height = minimum(stop - top, band.reach.shape[0])
        lower = bounds.lower[top * travel.shape[0] :]
        for slot in range(0, height, LANES):
            own_travel = gather(groups.travel, load(labeling.labels, top + slot, LANES))
            store(band.reach, slot, load(bounds.upper, top + slot, LANES) + own_travel)
        active = list_overlaps(lower, travel, band.reach, height, band.slots)
        if active == 0:
            continue
        first = top if packing.is_resident else 0
        if packing.is_due:
            quantize_rows(rows, top, band.slots, active, frame, band.row, packed, first)
        tighten(packed, first, groups, labeling.labels[top:], margin, band, active)
        at = count = 0
        while at < active:
            slot = band.slots[at] & -LANES
            peers = count_bits(
                bits((load(band.slots, at, LANES) < slot + LANES) & (iota(LANES) < active - at))
            )
            listed, wanting = list_visits(lower, travel, band, slot, peers >= _BUSY_TILE, count)
            if listed - count > most_visits:
                score_whole_tile(
                    rows, frame, centers, groups, lower, band, bench, top, slot, wanting
                )
                pairs += peers * k
            else:
                pairs, count = pairs + peers + (listed - count) * k // travel.shape[0], listed
            at += peers
        while count:
            visit(packed, first, groups, lower, margin, band, count)
            count = switch(groups, lower, band, active)
        for at in range(list_overlaps(lower, travel, band.reach, height, band.doubts)):
            slot, scale = band.doubts[at], np.float64(frame.scale[0])
            rechecked += settle_doubt(
                rows, top + slot, centers.exact, scale, groups, lower, band, slot
            )
        for at in range(active):
            slot = band.slots[at]
            i, label = np.uint32(top + slot), groups.members[band.own[slot]]
            bounds.upper[i] = stored_upper(band.reach[slot], groups.travel[label])
            if label != labeling.labels[i]:
                relabel(labeling, top + slot, label, start + moved)
                moved += 1
    return moved, pairs, rechecked


class GroupBounds(Filter):
    name = "groups"

    def __init__(self, space: Space, start: Doubles) -> None:
        super().__init__(space, start)
        n, (k, width), size = round_up(self.n, LANES), start.shape, self._group_size(space)
        count: int = math.ceil(k / size)
        self._count = count
        require_memory(4 * n * count, f"algorithm={self.name!r}", "Use algorithm='auto'.")
        self._copy = space.packed_copy if keeps_packed_rows(space.points, k) else None
        self._bounds = Bounds(np.empty(n, np.float32), aligned_zeros((n * count,), np.float32))
        self._start_afresh(nearby_order(start[:, : self.d], size), size)
        self._visit_cost: float = 14 + size * self.d / (20 if LANES == 16 else 40)
        whole_row_cost = 1.7 * scoring_cost(self.points, self.k) + 0.7 * count  # with its bounds
        self._most_visits = int(LANES * whole_row_cost / self._visit_cost)
        height = max(min(2**SLOT_BITS, _BAND_BYTES // (2 * width + 4 * count)) // LANES, 1) * LANES
        packed = self._copy.rows if self._copy else None
        self._scratch = PerWorker(
            lambda: (
                packed or new_quantized(height, width),
                new_band(height, count, k, width),
                new_bench(space.points, count * size),
            )
        )

    def _group_size(self, space: Space) -> int:
        balanced = math.sqrt(10 * self.k / (self.d + 4))  # Scanning then costs what visits do.
        affordable = math.ceil(self.k / most_bounds(space.points, self.k))
        return max(PANEL * int(balanced / PANEL), round_up(affordable, PANEL))

    def _start_afresh(self, order: Array, size: int) -> None:
        if self.passes:
            self._bounds.lower.fill(0)
        self._groups, self._is_fresh = new_groups(order, self.d, size), True
        self._bounds.upper[: self.n] = np.inf
        self._bounds.upper[self.n :] = -np.inf  # Spare lanes never come within reach.

    def cost(self) -> float:
        visits = min(self.share * self._count, self._most_visits / LANES)
        return self.n * (2 + self._count / 3 + visits * self._visit_cost)

    def label(self, centers: Centers, shifts: Doubles, labeling: Labeling) -> Chunks:
        size, margin = self._groups.size, margin_for(self.d)
        # Heavy tails keep a few centres on the run, and each wears out its whole group's bounds.
        if (
            self.passes in _REGROUP_AT
            and self.share > _REGROUP_ABOVE
            and is_uneven(shifts, self._groups.members[: self.k], size)
        ):
            self._start_afresh(shifts.argsort(), size)
        follow_centers(self._groups, centers.narrow, shifts, self.scale, margin, self._is_fresh)
        must_pack = not (self._copy and self._copy.is_filled)

        def task(start: int, stop: int, worker: int) -> tuple[int, Work]:
            packed, band, bench = self._scratch[worker]
            return start, _label_bands(
                self.rows,
                self.frame,
                Packing(packed, self._copy is not None, must_pack, margin),
                centers,
                self._groups,
                self._bounds,
                self._most_visits,
                band,
                bench,
                labeling,
                start,
                stop,
            )

        chunks = spread(task, len(self._bounds.upper), self.cost(), step=LANES)
        if self._copy:
            self._copy.is_filled = True  # A fresh pass packs every row.
        self._is_fresh = False
        return chunks


class CenterBounds(GroupBounds):
    name = "centers"

    def _group_size(self, space: Space) -> int:
        return 1
