"""One pass in float32 or 16 bits that screens many candidate centres at once.

For each it marks the rows that it might take, and bounds its gain from above.
"""

from typing import NamedTuple

import numpy as np

from fastclust.geometry.centers import Centers, centers_at
from fastclust.geometry.distance import PAIRS, Exact, squared_distances
from fastclust.geometry.frame import ROUNDOFF, Frame, highest_score, tolerance
from fastclust.geometry.quantized import as_slack
from fastclust.geometry.scoring import (
    InWords,
    load_tile,
    score_rows,
    score_rows_in_words,
    scoring_cost,
)
from fastclust.geometry.space import Space
from fastclust.geometry.tiles import Bench, new_bench
from fastclust.geometry.words import Codes, encode, new_codes
from fastclust.kmeans.filters.budget import keeps_packed_rows
from fastclust.runtime.arrays import Array, Doubles, Floats, Indices, aligned_zeros
from fastclust.runtime.cpu import LANES
from fastclust.runtime.jit import generic, kernel, variant
from fastclust.runtime.pool import PerWorker, spread
from fastclust.runtime.simd import (
    Vector,
    bits,
    full,
    gather,
    iota,
    load,
    maximum,
    minimum,
    muladd,
    sqrt,
    store,
    to_float32,
    where,
)
from fastclust.sources.points import Points
from fastclust.sources.rows import Rows

MOST_CANDIDATES = 64
_ROWS_PER_CENTER_TO_PRUNE = 50
# Bounds use no smaller share of the heaviest weight, to stay clear of underflow.
_LIGHTEST_WEIGHT = 2.0**-20
_MARK = np.dtype(f"uint{LANES}")


class Cover(NamedTuple):
    errors: Doubles  # each row's squared distance to the nearest chosen centre
    owners: Indices  # which centre that is
    screened: Indices  # the rows of the last pass; each chunk's are packed from its own start


class Screened(NamedTuple):
    candidates: Exact
    marks: Array  # (candidates, tiles of `Cover.screened`), the lanes that each might take
    most_gains: list[float]


def pays_to_pack(points: Points, k: int) -> bool:
    """Whether there are enough passes, and enough products in each, to repay a 16-bit copy."""
    has_room = not (points.is_sparse or points.is_mapped) and keeps_packed_rows(points, k)
    return has_room and points.d >= 32 and k >= 64


@kernel
def _fill_safe_errors(rows: Rows, chosen: Indices, candidates: Centers, safe: Doubles) -> None:
    """No candidate takes a row that is within half their distance of its centre."""
    for at in range(0, chosen.shape[0], PAIRS):
        ids = gather(chosen, minimum(iota(PAIRS) + at, chosen.shape[0] - 1))
        least = full(np.inf, PAIRS, 1)
        for c in range(candidates.k):
            least = minimum(
                squared_distances(rows, ids, candidates.exact, full(np.uint32(c), PAIRS, 1)), least
            )
        store(safe, at, least * (0.25 - ROUNDOFF))


@generic
def _score(
    form: InWords | None, rows: Rows, ids: Vector, frame: Frame, candidates: Centers, bench: Bench
) -> Vector:
    """Fill the bench's scores, and return the rows' |y|**2."""
    norms = load_tile(rows, ids, frame, bench)
    score_rows(rows, frame, norms, candidates, candidates.everyone, candidates.k, bench)
    return norms


@variant(_score, InWords)
def _score_in_words(
    form: InWords, rows: Rows, ids: Vector, frame: Frame, candidates: Centers, bench: Bench
) -> Vector:
    store(bench.ids, 0, ids)
    return score_rows_in_words(form, rows, frame, candidates, bench, None)[0][1]


@kernel
def _screen(
    form: InWords | None,
    rows: Rows,
    weights: Doubles,
    heaviest: float,
    frame: Frame,
    candidates: Centers,
    cover: Cover,
    safe: Doubles,
    marks: Array,
    bench: Bench,
    gains: Floats,
    start: int,
    stop: int,
) -> None:
    """Fill `marks` (candidates, tiles) and add to `gains` (candidates, LANES).

    If S(t) is the highest score at distance t, then S(r) - S(t) >= r**2 - t**2.
    """
    count, end = candidates.k, start
    for i in range(start, stop):
        cover.screened[end] = i
        end += cover.errors[i] > safe[cover.owners[i]]
    for at in range(start, end, LANES):
        live = iota(LANES) < end - at
        ids = where(live, load(cover.screened, at, LANES), start)
        norms = _score(form, rows, ids, frame, candidates, bench)
        radius = sqrt(to_float32(gather(cover.errors, ids) * frame.scale[0] * frame.scale[0]))
        limit = where(live, highest_score(radius, tolerance(candidates.slack, norms)), -np.inf)
        weight = full(np.float32(1), LANES, 1)
        if weights.shape[0]:
            weight = maximum(to_float32(gather(weights, ids) / heaviest), _LIGHTEST_WEIGHT)
        for c in range(count):
            gain = limit - load(bench.scores, (c, 0), LANES)
            marks[c, at // LANES] = bits(gain >= 0)
            store(gains, (c, 0), muladd(maximum(gain, 0), weight, load(gains, (c, 0), LANES)))


class Screen:
    """For a seeding of k centres. Any 16-bit copy that it makes also serves the Lloyd run."""

    def __init__(self, space: Space, k: int) -> None:
        points = self._points = space.points
        self._frame = space.frame
        self._copy = space.packed_copy if pays_to_pack(points, k) else None
        self._benches = PerWorker(lambda: new_bench(points, MOST_CANDIDATES))

    def _safe_errors(self, chosen: list[int], candidates: Centers) -> Doubles:
        safe = np.zeros(len(chosen) + PAIRS)
        if self._copy and not self._copy.is_filled:
            safe[:] = -1  # This pass must read every row.
        elif len(chosen) * _ROWS_PER_CENTER_TO_PRUNE < self._points.n:
            _fill_safe_errors(self._points.rows, np.array(chosen, np.uint32), candidates, safe)
        return safe

    def _form(self, codes: Codes | None) -> InWords | None:
        return InWords(self._copy.new_packing(), codes) if self._copy and codes else None

    def run(self, rows: Array, cover: Cover, chosen: list[int]) -> Screened:
        """With these `rows` as the candidates."""
        points, count, codes = self._points, len(rows), None
        candidates = centers_at(points, points.as_centers(rows), self._frame, by_products=True)
        safe = self._safe_errors(chosen, candidates)
        if self._copy:
            encode(candidates.narrow, np.ones(count), codes := new_codes(count, points.d))
            candidates = candidates._replace(slack=as_slack(codes.margin))
        marks = np.zeros((count, len(cover.errors) // LANES), _MARK)
        heaviest = points.weight_extent.highest
        shared = points.rows, points.weights, heaviest, self._frame, candidates, cover, safe, marks

        def task(start: int, stop: int, worker: int) -> Doubles:
            gains = aligned_zeros((count, LANES), np.float32)
            _screen(self._form(codes), *shared, self._benches[worker], gains, start, stop)
            rounding = (1 + 2 * ROUNDOFF) ** ((stop - start) / LANES + 8)  # once for each tile
            bounds: Doubles = gains.sum(axis=1, dtype=np.float64) + (stop - start) * 2.0**-126
            return bounds * float(rounding)

        parts = spread(task, points.n, points.n * scoring_cost(points, count), step=LANES)
        if self._copy:
            self._copy.is_filled = True
        unit = heaviest / float(self._frame.scale[0]) ** 2
        most_gains = [gain * unit for gain in np.sum(parts, axis=0).tolist()]
        return Screened(candidates.exact, marks, most_gains)
