"""One bound for each row (Hamerly 2010); the rows that it cannot clear are gathered into tiles.

The bound is the row's lead: how much farther its second-nearest centre is than its nearest.
"""

import numpy as np

from fastclust.geometry.centers import Centers
from fastclust.geometry.frame import Frame, highest_score, lower_bound, tolerance, upper_bound
from fastclust.geometry.labeling import Labeling, Work, relabel_lanes
from fastclust.geometry.nearest import settle
from fastclust.geometry.scoring import load_tile, score_rows, scoring_cost
from fastclust.geometry.space import Space
from fastclust.geometry.tiles import Bench, new_bench, two_lowest
from fastclust.kmeans.filters.base import Chunks, Filter
from fastclust.kmeans.filters.travel import extend, stored_lower
from fastclust.runtime.arrays import Doubles, Floats, Indices, round_up
from fastclust.runtime.cpu import LANES
from fastclust.runtime.jit import kernel
from fastclust.runtime.pool import PerWorker, spread
from fastclust.runtime.simd import bits, gather, iota, load, maximum, minimum, scatter, where
from fastclust.runtime.simd.lists import append_lanes
from fastclust.sources.rows import Rows, request_rows

_BAND = 4096


@kernel
def _follow(shifts: Doubles, scale: float, travel: Floats) -> None:
    """A lead shrinks by at most the move of its own centre plus the longest of the others."""
    longest = second = 0.0
    for j in range(shifts.shape[0]):
        longest, second = maximum(shifts[j], longest), maximum(minimum(shifts[j], longest), second)
    for j in range(shifts.shape[0]):
        other = second if shifts[j] == longest else longest
        travel[j] = extend(extend(np.float64(travel[j]), shifts[j], scale), other, scale)


@kernel
def _label_survivors(
    rows: Rows,
    frame: Frame,
    centers: Centers,
    leads: Floats,
    travel: Floats,
    survivors: Indices,
    bench: Bench,
    labeling: Labeling,
    start: int,
    stop: int,
) -> Work:
    k = centers.k
    moved = scored = rechecked = 0
    for top in range(start, stop, _BAND):
        count = 0
        for at in range(top, minimum(top + _BAND, stop), LANES):
            spent = load(leads, at, LANES) <= gather(travel, load(labeling.labels, at, LANES))
            count = append_lanes(survivors, count, at, bits(spent))
        scored += count * k
        for at in range(0, count, LANES):
            request_rows(rows, survivors, at + LANES, minimum(at + 2 * LANES, count))
            ids = where(iota(LANES) < count - at, load(survivors, at, LANES), survivors[at])
            norms = load_tile(rows, ids, frame, bench)
            score_rows(rows, frame, norms, centers, centers.everyone, k, bench)
            best, second, labels = two_lowest(bench.scores, centers.everyone, k)
            within = tolerance(centers.slack, norms)
            reach = upper_bound(best, within)
            limit = highest_score(reach, within)
            labels, pairs = settle(rows, centers, centers.everyone, k, limit, second, labels, bench)
            lead = where(second > limit, lower_bound(second, within) - reach, 0)
            scatter(leads, ids, stored_lower(lead, gather(travel, labels)))
            changed = bits((labels != gather(labeling.labels, ids)) & (iota(LANES) < count - at))
            moved += relabel_lanes(labeling, bench.ids, labels, changed, start + moved)
            rechecked += pairs
    return moved, scored, rechecked


class RowBounds(Filter):
    name = "rows"

    def __init__(self, space: Space, start: Doubles) -> None:
        super().__init__(space, start)
        self._leads = np.zeros(round_up(self.n, LANES), np.float32)
        self._leads[self.n :] = np.inf
        self._travel = np.zeros(self.k, np.float32)
        self._scratch = PerWorker(
            lambda: (
                np.empty(min(_BAND, len(self._leads)) + LANES, np.uint32),
                new_bench(space.points, len(start)),
            )
        )

    def cost(self) -> float:
        return self.n * (1.5 + self.share * (6 + scoring_cost(self.points, self.k)))

    def label(self, centers: Centers, shifts: Doubles, labeling: Labeling) -> Chunks:
        if self.passes:
            _follow(shifts, self.scale, self._travel)

        def task(start: int, stop: int, worker: int) -> tuple[int, Work]:
            return start, _label_survivors(
                self.rows,
                self.frame,
                centers,
                self._leads,
                self._travel,
                *self._scratch[worker],
                labeling,
                start,
                stop,
            )

        return spread(task, self.n, self.cost(), step=LANES)
