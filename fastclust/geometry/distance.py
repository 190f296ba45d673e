"""The defining formula for the squared distance, four pairs at a time."""

import numpy as np

from fastclust.runtime.arrays import Doubles, Indices
from fastclust.runtime.exact import TERMS, condense, exact_total, new_ledger, partial_sums
from fastclust.runtime.jit import inline, kernel
from fastclust.runtime.pool import spread
from fastclust.runtime.simd import (
    Vector,
    add_rows,
    fma,
    full,
    gather,
    iota,
    lane_of,
    minimum,
    store,
    take,
    to_float64,
    transpose,
    where,
)
from fastclust.sources.points import Points
from fastclust.sources.rows import Rows, read

PAIRS = 4


@inline
def squared_distances(rows: Rows, ids: Vector, centers: Doubles, labels: Vector) -> Vector:
    """From rows `ids` to centres `labels`: float64 differences, squared, summed in order.

    The transposition puts one pair in each lane, so vectors leave the order of the sum alone.
    """
    d = rows.values.shape[1]
    total = full(0.0, PAIRS, 1)
    for column in range(0, d, PAIRS):
        difference = to_float64(read(rows, ids, column, PAIRS)) - take(
            centers, labels, column, PAIRS
        )
        squares = difference * difference
        if column + PAIRS > d:
            squares = where(iota(PAIRS) < d - column, squares, 0.0)
        total = add_rows(total, transpose(squares))
    return total


@inline
def recheck(rows: Rows, i: int, centers: Doubles, shortlist: Indices, count: int) -> int:
    """Of the first `count` centres in `shortlist`, the nearest to row `i` by the definition."""
    least, winner = np.inf, shortlist[0]
    for at in range(0, count, PAIRS):
        labels = gather(shortlist, minimum(iota(PAIRS) + at, count - 1))
        distances = squared_distances(rows, full(np.uint32(i), PAIRS, 1), centers, labels)
        for lane in range(PAIRS):
            distance, label = lane_of(distances, lane), lane_of(labels, lane)
            if distance < least or (distance == least and label < winner):
                least, winner = distance, label
    return int(winner)


@kernel
def _fill_errors(
    rows: Rows, centers: Doubles, labels: Indices, errors: Doubles, start: int, stop: int
) -> None:
    for at in range(start, stop, PAIRS):
        ids = minimum(iota(PAIRS) + at, stop - 1)
        store(errors, at, squared_distances(rows, ids, centers, gather(labels, ids)))


def row_errors(rows: Rows, centers: Doubles, labels: Indices, size: int = 0) -> Doubles:
    """Each row's squared distance to the centre that `labels` names, then zeros up to `size`."""
    n, d = rows.values.shape
    errors = np.empty(max(n + PAIRS, size))
    spread(
        lambda start, stop, _: _fill_errors(rows, centers, labels, errors, start, stop),
        n,
        n * (3 + d / 2),
        step=PAIRS,
    )
    errors[n:] = 0
    return errors[: max(n, size)]


@kernel
def _add_errors(
    rows: Rows,
    weights: Doubles,
    merged: bool,
    centers: Doubles,
    labels: Indices,
    ledger: Doubles,
    start: int,
    stop: int,
) -> int:
    end, batch = TERMS, TERMS >> merged
    for top in range(start, stop, batch):
        count = minimum(stop - top, batch) + PAIRS - 1 & -PAIRS
        for at in range(0, count, PAIRS):
            ids = minimum(iota(PAIRS) + (top + at), stop - 1)
            errors = squared_distances(rows, ids, centers, gather(labels, ids))
            weight = gather(weights, ids) if weights.shape[0] else full(1.0, PAIRS, 1)
            weight = where(iota(PAIRS) < stop - top - at, weight, 0)
            store(ledger, at, weight * errors)
            if merged:  # The product must be exact, as the sum over the copies would be.
                store(ledger, count + at, fma(weight, errors, -(weight * errors)))
        end = condense(ledger, count << merged, end)
    return end


def inertia_of(points: Points, centers: Doubles, labels: Indices) -> float:
    """The exact sum of weight times squared distance, rounded once."""
    merged = points.repeats is not None

    def task(start: int, stop: int, _: int) -> list[float]:
        ledger = new_ledger(stop - start << merged)
        return partial_sums(
            ledger,
            _add_errors(points.rows, points.weights, merged, centers, labels, ledger, start, stop),
        )

    return exact_total(spread(task, points.n, points.n * (4 + points.d / 2)))
