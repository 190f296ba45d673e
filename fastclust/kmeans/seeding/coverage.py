"""How well the centres chosen so far cover the rows, and what one more would gain.

What a screening says of a candidate stays true as more centres are chosen. So one pass serves
many steps, and only the marked rows of promising candidates are ever measured.
"""

from typing import NamedTuple

import numpy as np

from fastclust.geometry.distance import PAIRS, Exact, pair_cost, row_errors, squared_distances
from fastclust.geometry.space import Space
from fastclust.kmeans.seeding.sampling import BLOCK
from fastclust.kmeans.seeding.screening import Cover, Screen
from fastclust.runtime.arrays import Array, Doubles, Indices, round_up
from fastclust.runtime.cpu import LANES
from fastclust.runtime.exact import TERMS, condense, exact_total, new_ledger, partial_sums
from fastclust.runtime.jit import kernel
from fastclust.runtime.pool import spread
from fastclust.runtime.simd import (
    full,
    gather,
    iota,
    lane_of,
    maximum,
    minimum,
    pop_bit,
    store,
    where,
)
from fastclust.sources.rows import Rows, request_rows

_LOOKAHEAD = 8


class Capture(NamedTuple):
    """The rows that a candidate would take, as lists of rows and of their new errors."""

    gain: float
    parts: list[tuple[Indices, Doubles]]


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
    """The state of a seeding of k centres that began with row `first`."""

    def __init__(self, space: Space, first: int, k: int) -> None:
        points = self.points = space.points
        self._screen, self.chosen = Screen(space, k), [first]
        size = round_up(points.n, BLOCK)
        owners = np.zeros(size, np.uint32)
        errors = row_errors(points, points.as_centers(np.array([first])), owners, size)
        self._cover = Cover(errors, owners, np.empty(size, np.uint32))
        self.errors, self.weights = errors, np.zeros(size)  # padded with zeros to whole blocks
        self.weights[: points.n] = points.weights_of(slice(None))

    def screen(self, rows: Array) -> list[float]:
        """Make `rows` the candidates. Return an upper bound on the gain of each."""
        self._candidates, self._marks, most_gains = self._screen.run(rows, self._cover, self.chosen)
        return most_gains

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
