"""The nearest centre of each row, by filter and recheck."""

from functools import partial
from typing import cast

import numpy as np

from fastclust.geometry.centers import WIDEST_BY_DIFFERENCES, Centers, centers_at, move_centers
from fastclust.geometry.distance import fill_errors, pair_cost
from fastclust.geometry.doubts import settle
from fastclust.geometry.frame import (
    LARGEST_NORM,
    SUM_BLOCK,
    Frame,
    frame_for,
    rival_limit,
    tolerance,
)
from fastclust.geometry.labeling import Labeling, Work, new_labeling, relabel_tile
from fastclust.geometry.quantized import new_packing
from fastclust.geometry.scoring import InWords, load_tile, rank_by_words, score_rows, scoring_cost
from fastclust.geometry.tiles import Bench, list_contenders, new_bench, two_lowest
from fastclust.geometry.words import encode, new_codes
from fastclust.runtime.arrays import Doubles, Indices
from fastclust.runtime.cpu import LANES
from fastclust.runtime.jit import kernel
from fastclust.runtime.pool import PerWorker, spread
from fastclust.runtime.simd import bits, iota, minimum, store, where
from fastclust.sources.points import Points
from fastclust.sources.rows import Rows

_OUT_OF_FRAME = -1
_SEARCH_COST = 8  # of finding the lowest two among stored scores, in columns
_TILES_OF_REST = 32  # before a shortlist that did not pay is tried again
_ROWS_ON_TRIAL = 8 * LANES
# A pair in doubt costs about k + 2d cycles, and 16 bits save a row k * d / 64.
_RECHECK_COST, _WORDS_SAVING = 2, 64
_ORDINARY = (1e-100, 1e100)  # Rows within reach of such centres cannot overflow float64.


@kernel
def label_rows(
    rows: Rows,
    frame: Frame,
    centers: Centers,
    bench: Bench,
    labeling: Labeling,
    start: int,
    stop: int,
) -> Work:
    """Score rows `start:stop` against every centre, and label them.

    Gives up at a row that is not finite or does not fit the frame.
    """
    k, d = centers.k, centers.d
    can_shortlist = centers.slack.cancellation > 0 and d <= SUM_BLOCK and not centers.strips.size
    moved = rechecked = rest = 0
    for at in range(start, stop, LANES):
        norms = load_tile(rows, minimum(iota(LANES) + at, stop - 1), frame, bench)
        if bits(~(norms < LARGEST_NORM)):
            return _OUT_OF_FRAME, 0, 0
        listed, count, rest = centers.everyone, k, rest - 1
        if can_shortlist and rest < 0:
            listed, count = bench.contenders, list_contenders(norms, centers, bench)
            # Scoring the contenders again must cost less than the search that was saved.
            rest = 0 if count * (d + _SEARCH_COST) < k * (_SEARCH_COST - 2) else _TILES_OF_REST
        score_rows(rows, frame, norms, centers, listed, count, bench)
        best, second, labels = two_lowest(bench.scores, listed, count)
        limit = rival_limit(best, tolerance(centers.slack, norms))
        labels, pairs = settle(rows, centers, listed, count, limit, second, labels, bench)
        moved += relabel_tile(labeling, bench.ids, labels, start + moved)
        rechecked += pairs
    return moved, (stop - start) * k, rechecked


@kernel
def _label_by_words(
    rows: Rows,
    frame: Frame,
    centers: Centers,
    bench: Bench,
    labeling: Labeling,
    form: InWords,
    start: int,
    stop: int,
) -> int:
    """The same in 16 bits, for as long as they tell the centres apart. Return where it stopped."""
    k, rechecked = centers.k, 0
    for at in range(start, stop, LANES):
        store(bench.ids, 0, minimum(iota(LANES) + at, stop - 1))
        labels, _, limit, second = rank_by_words(form, rows, frame, centers, bench, None)
        if bits(limit == np.inf):
            return at
        labels, pairs = settle(rows, centers, centers.everyone, k, limit, second, labels, bench)
        store(labeling.labels, at, labels)
        rechecked += pairs * (k + _RECHECK_COST * centers.d)
        if rechecked > (at - start + _ROWS_ON_TRIAL) * k * centers.d // _WORDS_SAVING:
            return int(minimum(at + LANES, stop))
    return stop


def pays_in_words(points: Points, k: int) -> bool:
    """Whether halving the products repays quantising rows that are read only once."""
    return not points.is_sparse and k >= 48 + 2000 / points.d and points.n >= 4 * LANES


class Labeler:
    """Labels rows like `points`, by the padded `positions`, in a frame of this `magnitude`.

    It keeps `positions`, and `move` writes to them.
    """

    def __init__(self, points: Points, positions: Doubles, magnitude: float) -> None:
        k = len(positions)
        self.frame = frame_for(points, magnitude, around=positions)
        self.centers = centers_at(points, positions, self.frame, by_products=True)
        self._benches = PerWorker(lambda: new_bench(points, k))
        self._packings = PerWorker(lambda: new_packing(LANES, points.width))
        self._codes = new_codes(k, points.d) if pays_in_words(points, k) else None
        self._encode(np.ones(k))

    def _encode(self, shifts: Doubles) -> None:
        if self._codes:
            encode(self.centers.narrow, shifts, self._codes)

    def move(self, positions: Doubles) -> float:
        """Return the summed squared shift."""
        shifts = np.empty(len(positions))
        move_centers(self.centers, positions, self.frame, shifts)
        self._encode(shifts)
        return float(shifts.sum())

    def _label(self, rows: Rows, labeling: Labeling, start: int, stop: int, worker: int) -> bool:
        held = rows, self.frame, self.centers, self._benches[worker], labeling
        if codes := self._codes:
            start = _label_by_words(*held, InWords(self._packings[worker], codes), start, stop)
            if start == stop:
                return True
            self._codes = None
        return label_rows(*held, start, stop)[0] != _OUT_OF_FRAME

    def labels(self, points: Points) -> Indices | None:
        """None if some row does not fit the frame."""
        labeling, cost = new_labeling(points.n), points.n * scoring_cost(points, self.centers.k)
        fit = spread(partial(self._label, points.rows, labeling), points.n, cost, step=LANES)
        return labeling.labels[: points.n] if all(fit) else None

    def assignment(self, points: Points) -> tuple[Indices, Doubles]:
        """Labels and squared distances of rows that fit the frame. One thread reads a row twice."""
        n, labeling = points.n, new_labeling(points.n)
        errors = np.empty(len(labeling.labels))

        def task(start: int, stop: int, worker: int) -> None:
            self._label(points.rows, labeling, start, stop, worker)
            fill_errors(points.rows, self.centers.exact, labeling.labels, errors, start, stop)

        spread(task, n, n * (scoring_cost(points, self.centers.k) + pair_cost(points)), step=LANES)
        return labeling.labels[:n], errors[:n]


def nearest(points: Points, positions: Doubles, magnitude: float) -> Indices:
    """Each row's nearest among the padded `positions`, which are at most `magnitude`.

    Rows nearly always fit the centres' frame, and then need no pass of their own to check them.
    """
    labels = None
    if _ORDINARY[0] < magnitude < _ORDINARY[1]:
        labels = Labeler(points, positions, magnitude).labels(points)
    if labels is None:
        magnitude = max(points.extent.magnitude, magnitude)
        points.require_summable(magnitude)
        labels = Labeler(points, positions, magnitude).labels(points)
    return cast(Indices, labels)


@kernel
def _label_if_clear(
    rows: Rows, frame: Frame, centers: Centers, bench: Bench, labels: Indices, start: int, stop: int
) -> None:
    k = centers.k
    for at in range(start, stop, LANES):
        norms = load_tile(rows, minimum(iota(LANES) + at, stop - 1), frame, bench)
        score_rows(rows, frame, norms, centers, centers.everyone, k, bench)
        best, second, winners = two_lowest(bench.scores, centers.everyone, k)
        is_clear = second > rival_limit(best, tolerance(centers.slack, norms))
        store(labels, at, where(is_clear, winners, k))


def clearly_nearest(points: Points, others: Points) -> Indices:
    """Each row's nearest of `others`, or their number where float32 leaves a doubt.

    A winner leads by too much for the rounding of a root to make a tie of it.
    """
    positions, magnitude = others.as_centers(slice(None)), others.extent.magnitude
    frame = frame_for(points, max(points.extent.magnitude, magnitude), around=positions)
    centers = centers_at(points, positions, frame, by_products=points.d > WIDEST_BY_DIFFERENCES)
    labels, benches = new_labeling(points.n).labels, PerWorker(lambda: new_bench(points, others.n))
    spread(
        lambda start, stop, worker: _label_if_clear(
            points.rows, frame, centers, benches[worker], labels, start, stop
        ),
        points.n,
        points.n * scoring_cost(points, others.n),
        step=LANES,
    )
    return labels[: points.n]
