"""The two filters, which differ in the size of a group."""

import math

import numpy as np

from fastclust.geometry.centers import BATCH, Centers
from fastclust.geometry.labeling import Labeling, Work
from fastclust.geometry.octets import cut_centers, new_octets, pays_in_octets
from fastclust.geometry.scoring import word_scoring_cost
from fastclust.geometry.space import Space
from fastclust.geometry.tiles import new_bench
from fastclust.kmeans.filters.base import Chunks
from fastclust.kmeans.filters.bounds.band import Bounds, new_band
from fastclust.kmeans.filters.bounds.bands import Pass, label_bands
from fastclust.kmeans.filters.bounds.grouping import (
    follow_centers,
    is_uneven,
    nearby_order,
    new_groups,
)
from fastclust.kmeans.filters.bounds.visits import SLOT_BITS
from fastclust.kmeans.filters.budget import keeps_packed_rows, most_bounds
from fastclust.kmeans.filters.packed import PackedFilter
from fastclust.runtime.arrays import Array, Doubles, aligned_zeros, round_up
from fastclust.runtime.cpu import LANES, WORDS
from fastclust.runtime.pool import PerWorker, spread
from fastclust.runtime.threads import thread_count
from fastclust.sources.memory import require_memory
from fastclust.sources.points import Points

_REGROUP_AT = (0, 5)  # passes
_REGROUP_ABOVE = 0.4  # of the pairs scored
_TILES_IN_BAND = 16, 128  # the fewest and the most, for groups
_MOST_BAND_CELLS = 2**22  # shared among the threads, if each must quantise its own band
_CENTER_BAND_BYTES = 2**16


class GroupBounds(PackedFilter):
    name = "groups"

    def __init__(self, space: Space, start: Doubles) -> None:
        points, k = space.points, len(start)
        size = self._group_size(points, k)
        count = self._count = math.ceil(k / size)
        height = self._band_height(points, k, count)
        super().__init__(space, start, height)
        bands = math.ceil(self.n / height)
        require_memory(4 * self.n * count, f"algorithm={self.name!r}", "Use algorithm='auto'.")
        self._bounds = Bounds(
            np.empty(bands * height, np.float32), aligned_zeros((bands, count, height), np.float32)
        )
        self._start_afresh(nearby_order(start[:, : self.d], size), size)
        self._octets = new_octets(self.codes) if pays_in_octets(self.d, k) else None
        self._visit_cost = self._cost_of_visit(size)
        renewal = word_scoring_cost(self.d, k)
        if self._octets:  # Cutting a row costs as much as 24 centres, and leaves more to visit.
            renewal = word_scoring_cost(self.d // 2, k + 24) + 2 * self._visit_cost
        self._most_visits = (renewal + count / 4) / self._visit_cost
        visits = height * (count if size == 1 else 1)
        self._scratch = PerWorker(
            lambda: (new_band(height, visits, k), new_bench(points, max(size, WORDS)))
        )

    def _group_size(self, points: Points, k: int) -> int:
        smallest = 8 if k < 64 or points.d >= 256 else 16
        balanced = int(math.sqrt(10 * k / (points.d + 4)))  # Scanning then costs what visits do.
        affordable = math.ceil(k / most_bounds(points, k))
        return round_up(max(smallest, balanced, affordable), BATCH)

    def _band_height(self, points: Points, k: int, groups: int) -> int:
        """Each group's last tile is half empty, so more groups need more rows to share that.

        Threads get equally many bands, and an odd number of tiles spreads a row's bounds over
        the cache's sets.
        """
        fewest, most = _TILES_IN_BAND
        cells = _MOST_BAND_CELLS / (1 if keeps_packed_rows(points, k) else thread_count())
        tiles = min(max(groups, fewest), most, cells / points.width / LANES)
        bands = round_up(math.ceil(points.n / tiles / LANES), thread_count())
        return (math.ceil(points.n / bands / LANES) | 1) * LANES

    def _cost_of_visit(self, size: int) -> float:
        return word_scoring_cost(self.d, size)

    def _start_afresh(self, order: Array, size: int) -> None:
        self._groups, self._is_fresh = new_groups(order, size), True
        self._bounds.upper[: self.n] = np.inf
        self._bounds.upper[self.n :] = -np.inf  # Spare lanes never come within reach.

    def _follow(self, shifts: Doubles) -> None:
        size = self._groups.size
        # Heavy tails keep a few centres on the run, and each wears out its whole group's bounds.
        if (
            self.passes in _REGROUP_AT
            and self.share > _REGROUP_ABOVE
            and is_uneven(shifts, self._groups.members[: self.k], size)
        ):
            self._start_afresh(shifts.argsort(), size)
        moves = np.zeros(self.k) if self._is_fresh else shifts
        follow_centers(self._groups, moves, self.scale, self.codes.centers.steps)

    def cost(self) -> float:
        visits = min(self.share * self._count, self._most_visits)
        return self.n * (2 + self._count / 3 + visits * self._visit_cost)

    def label_packed(self, centers: Centers, shifts: Doubles, labeling: Labeling) -> Chunks:
        self._follow(shifts)
        most_visits = self._most_visits
        if self._octets and (self._is_fresh or 2 * self.share * self._count > most_visits):
            cut_centers(self.codes, self._octets)
        elif self._octets:
            most_visits = math.inf  # So few bands would use them that they are left stale.
        state = Pass(
            centers.exact, self.codes, self._groups, self._bounds, self._is_fresh, most_visits
        )
        shared = self.rows, self.frame, state, self._octets or self.codes

        def task(start: int, stop: int, worker: int) -> tuple[int, Work]:
            scratch = self.packings[worker], *self._scratch[worker]
            return start, label_bands(*shared, *scratch, labeling, start, stop)

        height = self._bounds.lower.shape[2]
        chunks = spread(task, round_up(self.n, LANES), self.cost(), step=height)
        self._is_fresh = False
        return chunks


class CenterBounds(GroupBounds):
    name = "centers"

    def _group_size(self, points: Points, k: int) -> int:
        return 1

    def _band_height(self, points: Points, k: int, groups: int) -> int:
        fitting = min(2**SLOT_BITS, _CENTER_BAND_BYTES // (2 * points.width + 4 * groups))
        return max(fitting // LANES, 1) * LANES

    def _cost_of_visit(self, size: int) -> float:
        return 3 + self.d / 5 / WORDS
