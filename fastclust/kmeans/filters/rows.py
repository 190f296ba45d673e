"""One bound for each row (Hamerly 2010); the rows that it cannot clear are gathered into tiles.

The bound is the row's lead: how much farther its second-nearest centre is than its nearest.
"""

from collections.abc import Callable

import numpy as np

from fastclust.geometry.centers import Centers
from fastclust.geometry.doubts import BACKLOG, catch_up, new_backlog, postpone
from fastclust.geometry.frame import Frame, highest_score, lower_bound, tolerance, upper_bound
from fastclust.geometry.labeling import Labeling, Work, relabel_lanes
from fastclust.geometry.scoring import (
    InWords,
    load_tile,
    rank_by_words,
    score_rows,
    scoring_cost,
    word_scoring_cost,
)
from fastclust.geometry.space import Space
from fastclust.geometry.tiles import Bench, new_bench, two_lowest
from fastclust.kmeans.filters.base import Chunks, Filter
from fastclust.kmeans.filters.packed import PackedFilter
from fastclust.kmeans.filters.travel import extend, stored_lower
from fastclust.runtime.arrays import Doubles, Floats, Indices, round_up
from fastclust.runtime.cpu import LANES, WORDS
from fastclust.runtime.jit import generic, kernel, variant
from fastclust.runtime.pool import PerWorker, spread
from fastclust.runtime.simd import Vector, bits, iota, load, maximum, minimum, store, where
from fastclust.runtime.simd.lists import (
    append_lanes,
    gather_listed,
    listed_lanes,
    look_up,
    scatter_listed,
)
from fastclust.sources.rows import Rows, request_rows

_BAND = 4096
_WORTH_SIFTING = 0.9  # of a band; if more rows survive, scoring all in runs is quicker


@kernel
def _follow(shifts: Doubles, scale: float, travel: Floats) -> None:
    """A lead shrinks by at most the move of its own centre plus the longest of the others."""
    longest = second = 0.0
    for j in range(shifts.shape[0]):
        longest, second = maximum(shifts[j], longest), maximum(minimum(shifts[j], longest), second)
    for j in range(shifts.shape[0]):
        other = second if shifts[j] == longest else longest
        travel[j] = extend(extend(np.float64(travel[j]), shifts[j], scale), other, scale)


@generic
def _rank(
    form: InWords | None,
    rows: Rows,
    frame: Frame,
    centers: Centers,
    upcoming: Indices,
    bench: Bench,
) -> tuple[Vector, Vector, Vector, Vector]:
    """For the rows `bench.ids`: best centres, leads, the limit for rivals, and second scores."""
    request_rows(rows, upcoming, 0, upcoming.shape[0])
    norms = load_tile(rows, load(bench.ids, 0, LANES), frame, bench)
    score_rows(rows, frame, norms, centers, centers.everyone, centers.k, bench)
    best, second, labels = two_lowest(bench.scores, centers.everyone, centers.k)
    within = tolerance(centers.slack, norms)
    reach = upper_bound(best, within)
    return labels, lower_bound(second, within) - reach, highest_score(reach, within), second


@variant(_rank, InWords)
def _rank_in_words(
    form: InWords, rows: Rows, frame: Frame, centers: Centers, upcoming: Indices, bench: Bench
) -> tuple[Vector, Vector, Vector, Vector]:
    if form.packing.is_due:
        request_rows(rows, upcoming, 0, upcoming.shape[0])
        upcoming = upcoming[:0]
    return rank_by_words(form, rows, frame, centers, bench, upcoming)


@kernel
def _label_survivors(
    form: InWords | None,
    rows: Rows,
    frame: Frame,
    centers: Centers,
    leads: Floats,
    travel: Floats,
    survivors: Indices,
    backlog: Indices,
    bench: Bench,
    labeling: Labeling,
    start: int,
    stop: int,
) -> Work:
    k = centers.k
    moved = scored = rechecked = end = 0
    for top in range(start, stop, _BAND):
        count, height = 0, minimum(stop - top, _BAND)
        for at in range(top, top + height, LANES):
            spent = load(leads, at, LANES) <= look_up(travel, load(labeling.labels, at, LANES))
            count = append_lanes(survivors, count, at, bits(spent))
        is_whole = count > _WORTH_SIFTING * height
        if is_whole:
            count = height
            for at in range(0, height, LANES):
                store(survivors, at, iota(LANES) + (top + at))
        scored += count * k
        for at in range(0, count, LANES):
            ids, live = listed_lanes(survivors, at, count), iota(LANES) < count - at
            store(bench.ids, 0, ids)
            # The hardware foresees a run.
            upcoming = survivors[at + LANES : 0 if is_whole else minimum(at + 2 * LANES, count)]
            labels, lead, limit, second = _rank(form, rows, frame, centers, upcoming, bench)
            stored = stored_lower(maximum(lead, 0), look_up(travel, labels))
            # A row in doubt may yet change its label, so its lead must be spent under any.
            scatter_listed(leads, bench.ids, where(second > limit, stored, 0))
            doubtful = bits((second <= limit) & live)
            changed = bits((labels != gather_listed(labeling.labels, bench.ids)) & live) & ~doubtful
            moved += relabel_lanes(labeling, bench.ids, labels, changed, start + moved)
            end = postpone(rows, centers, doubtful, limit, bench, backlog, end)
            if end > BACKLOG or at + LANES >= count:
                late, pairs = catch_up(rows, centers, backlog, end, labeling, start + moved)
                moved, rechecked, end = moved + late, rechecked + pairs, 0
    return moved, scored, rechecked


class _Leads:
    def __init__(self, space: Space, k: int) -> None:
        n = space.points.n
        self._leads = leads = np.zeros(round_up(n, LANES), np.float32)
        leads[n:] = np.inf
        self._travel = np.zeros(round_up(k, WORDS), np.float32)
        self._scratch = PerWorker(
            lambda: (
                np.empty(min(_BAND, len(leads)) + LANES, np.uint32),
                new_backlog(k),
                new_bench(space.points, k),
            )
        )

    def label(
        self,
        owner: Filter,
        form: Callable[[int], InWords | None],
        centers: Centers,
        shifts: Doubles,
        labeling: Labeling,
    ) -> Chunks:
        if owner.passes:
            _follow(shifts, owner.scale, self._travel)
        shared = owner.rows, owner.frame, centers, self._leads, self._travel

        def task(start: int, stop: int, worker: int) -> tuple[int, Work]:
            scratch = self._scratch[worker]
            return start, _label_survivors(form(worker), *shared, *scratch, labeling, start, stop)

        return spread(task, owner.n, owner.cost(), step=LANES)


class RowBounds(Filter):
    name = "rows"

    def __init__(self, space: Space, start: Doubles) -> None:
        super().__init__(space, start)
        self._leads = _Leads(space, self.k)

    def cost(self) -> float:
        return self.n * (0.5 + self.share * (4 + scoring_cost(self.points, self.k)))

    def label(self, centers: Centers, shifts: Doubles, labeling: Labeling) -> Chunks:
        return self._leads.label(self, lambda _: None, centers, shifts, labeling)


class PackedRowBounds(PackedFilter):
    name = "packed"

    def __init__(self, space: Space, start: Doubles) -> None:
        super().__init__(space, start, LANES)
        self._leads = _Leads(space, self.k)

    def cost(self) -> float:
        return self.n * (0.5 + self.share * word_scoring_cost(self.d, self.k))

    def label_packed(self, centers: Centers, shifts: Doubles, labeling: Labeling) -> Chunks:
        return self._leads.label(
            self,
            lambda worker: InWords(self.packings[worker], self.codes),
            centers,
            shifts,
            labeling,
        )
