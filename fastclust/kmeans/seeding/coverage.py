"""How well the centres chosen so far cover the rows, and what one more would gain.

A float32 pass screens many candidate centres at once. For each it marks the rows that it might
take and bounds its gain from above. Both stay true as more centres are chosen, so one pass
serves many steps, and only the marked rows of promising candidates are ever measured.
"""

from typing import NamedTuple

import numpy as np

from fastclust.geometry.centers import Centers, centers_at
from fastclust.geometry.distance import PAIRS, Exact, pair_cost, row_errors, squared_distances
from fastclust.geometry.frame import ROUNDOFF, Frame, highest_score, tolerance
from fastclust.geometry.scoring import load_tile, score_rows, scoring_cost
from fastclust.geometry.space import Space
from fastclust.geometry.tiles import Bench, new_bench
from fastclust.kmeans.seeding.sampling import BLOCK
from fastclust.runtime.arrays import Array, Doubles, Floats, Indices, aligned_zeros, round_up
from fastclust.runtime.cpu import LANES
from fastclust.runtime.exact import TERMS, condense, exact_total, new_ledger, partial_sums
from fastclust.runtime.jit import kernel
from fastclust.runtime.pool import PerWorker, spread
from fastclust.runtime.simd import (
    bits,
    full,
    gather,
    iota,
    lane_of,
    load,
    maximum,
    minimum,
    muladd,
    pop_bit,
    sqrt,
    store,
    to_float32,
    where,
)
from fastclust.sources.rows import Rows, request_rows

MOST_CANDIDATES = 64
_ROWS_PER_CENTER_TO_PRUNE = 50
# Bounds use no smaller share of the heaviest weight, to stay clear of underflow.
_LIGHTEST_WEIGHT = 2.0**-20
_LOOKAHEAD = 8
_MARK = np.dtype(f"uint{LANES}")


class Cover(NamedTuple):
    errors: Doubles  # each row's squared distance to the nearest chosen centre
    owners: Indices  # which centre that is
    screened: Indices  # the rows of the last pass; each chunk's are packed from its own start


class Capture(NamedTuple):
    """The rows that a candidate would take, as lists of rows and of their new errors."""

    gain: float
    parts: list[tuple[Indices, Doubles]]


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


@kernel
def _screen(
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
        norms = load_tile(rows, ids, frame, bench)
        score_rows(rows, frame, norms, candidates, candidates.everyone, count, bench)
        radius = sqrt(to_float32(gather(cover.errors, ids) * frame.scale[0] * frame.scale[0]))
        limit = where(live, highest_score(radius, tolerance(candidates.slack, norms)), -np.inf)
        weight = full(np.float32(1), LANES, 1)
        if weights.shape[0]:
            weight = maximum(to_float32(gather(weights, ids) / heaviest), _LIGHTEST_WEIGHT)
        for c in range(count):
            gain = limit - load(bench.scores, (c, 0), LANES)
            marks[c, at // LANES] = bits(gain >= 0)
            store(gains, (c, 0), muladd(maximum(gain, 0), weight, load(gains, (c, 0), LANES)))


@kernel
def _measure(
    rows: Rows,
    weights: Doubles,
    candidates: Exact,
    c: int,
    cover: Cover,
    marks: Array,
    taken: Indices,
    errors: Doubles,
    ledger: Doubles,
    start: int,
    stop: int,
) -> tuple[int, int]:
    """List the marked rows of tiles `start:stop` that candidate `c` takes.

    Returns their number, and the end of the ledger that sums their savings.
    """
    marked, kept, end = 0, 0, TERMS
    for tile in range(start, stop):
        mark = np.int64(marks[c, tile])
        while mark:
            lane, mark = pop_bit(mark)
            taken[marked] = cover.screened[tile * LANES + lane]
            marked += 1
    for top in range(0, marked, TERMS):
        count = minimum(marked - top, TERMS)
        for at in range(top, top + count, PAIRS):
            request_rows(rows, taken, at + _LOOKAHEAD, minimum(at + _LOOKAHEAD + PAIRS, marked))
            ids = gather(taken, minimum(iota(PAIRS) + at, marked - 1))
            distances = squared_distances(rows, ids, candidates, full(np.uint32(c), PAIRS, 1))
            savings = where(
                iota(PAIRS) < marked - at, maximum(gather(cover.errors, ids) - distances, 0), 0
            )
            store(ledger, at - top, savings * gather(weights, ids) if weights.shape[0] else savings)
            for lane in range(PAIRS):
                if lane_of(savings, lane) > 0:
                    taken[kept], errors[kept] = lane_of(ids, lane), lane_of(distances, lane)
                    kept += 1
        end = condense(ledger, count, end)
    return kept, end


@kernel
def _hand_over(cover: Cover, taken: Indices, errors: Doubles, owner: int) -> None:
    for at in range(taken.shape[0]):
        cover.errors[taken[at]], cover.owners[taken[at]] = errors[at], owner


class Coverage:
    """The state of a seeding that began with row `first`."""

    def __init__(self, space: Space, first: int) -> None:
        points = self.points = space.points
        self.frame, self.chosen = space.frame, [first]
        size = round_up(points.n, BLOCK)
        owners = np.zeros(size, np.uint32)
        errors = row_errors(points, points.as_centers(np.array([first])), owners, size)
        self._cover = Cover(errors, owners, np.empty(size, np.uint32))
        self._benches = PerWorker(lambda: new_bench(points, MOST_CANDIDATES))
        self.errors, self.weights = errors, np.zeros(size)  # padded with zeros to whole blocks
        self.weights[: points.n] = points.weights_of(slice(None))

    def screen(self, rows: Array) -> list[float]:
        """Make `rows` the candidates. Return an upper bound on the gain of each."""
        points, count = self.points, len(rows)
        candidates = centers_at(points, points.as_centers(rows), self.frame, by_products=True)
        self._candidates = candidates.exact
        safe = np.zeros(len(self.chosen) + PAIRS)
        if len(self.chosen) * _ROWS_PER_CENTER_TO_PRUNE < points.n:
            _fill_safe_errors(points.rows, np.array(self.chosen, np.uint32), candidates, safe)
        marks = self._marks = np.zeros((count, len(self.errors) // LANES), _MARK)
        heaviest = points.weight_extent.highest

        def task(start: int, stop: int, worker: int) -> Doubles:
            gains = aligned_zeros((count, LANES), np.float32)
            _screen(
                points.rows,
                points.weights,
                heaviest,
                self.frame,
                candidates,
                self._cover,
                safe,
                marks,
                self._benches[worker],
                gains,
                start,
                stop,
            )
            rounding = (1 + 2 * ROUNDOFF) ** ((stop - start) / LANES + 8)  # once for each tile
            bounds: Doubles = gains.sum(axis=1, dtype=np.float64) + (stop - start) * 2.0**-126
            return bounds * float(rounding)

        parts = spread(task, points.n, points.n * scoring_cost(points, count), step=LANES)
        unit = heaviest / float(self.frame.scale[0]) ** 2
        return [gain * unit for gain in np.sum(parts, axis=0).tolist()]

    def measure(self, candidate: int) -> Capture:
        """What this candidate would take now, by the definition."""
        points, marks, sums = self.points, self._marks, []
        marked, tiles_per_word = np.bitwise_count(marks[candidate].view(np.uint64)), 64 // LANES

        def task(start: int, stop: int, _: int) -> tuple[Indices, Doubles]:
            size = int(np.add.reduce(marked[start:stop], dtype=np.intp))
            taken, errors, ledger = np.empty(size, np.uint32), np.empty(size), new_ledger(size)
            kept, end = _measure(
                points.rows,
                points.weights,
                self._candidates,
                candidate,
                self._cover,
                marks,
                taken,
                errors,
                ledger,
                start * tiles_per_word,
                stop * tiles_per_word,
            )
            sums.append(partial_sums(ledger, end))
            return taken[:kept], errors[:kept]

        parts = spread(
            task, len(marked), points.n / len(self.chosen) * (20 + 2 * pair_cost(points))
        )
        return Capture(exact_total(sums), parts)

    def add(self, row: int, capture: Capture) -> None:
        """Choose `row` as the next centre."""
        parts, owner = capture.parts, len(self.chosen)

        def task(start: int, stop: int, _: int) -> None:
            for taken, errors in parts[start:stop]:
                _hand_over(self._cover, taken, errors, owner)

        spread(task, len(parts), 5 * sum(len(taken) for taken, _ in parts))
        self.chosen.append(row)
