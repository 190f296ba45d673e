"""The defining formula for the squared distance, four pairs at a time."""

import math
from itertools import chain
from typing import Any, cast

import numpy as np

from fastclust.geometry.supports import Supported, sparse_distance, walk, with_supports
from fastclust.runtime.arrays import Doubles, Indices
from fastclust.runtime.exact import TERMS, condense, new_ledger, partial_sums
from fastclust.runtime.jit import generic, kernel, variant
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
    with_lane,
)
from fastclust.sources.points import Points
from fastclust.sources.rows import Rows, SparseRows, read, request_whole_row

PAIRS = 4
INDISTINCT = 2.0**-24  # over twice the rounding of a sum of 2**26 terms


type Exact = Any  # centres as `squared_distances` reads them: see `exact_centers`


def pair_cost(points: Points) -> float:
    """Rough nanoseconds for one squared distance."""
    return 4 + points.row_size * (4 if points.is_sparse else 0.5)


def exact_centers(points: Points, positions: Doubles | Supported) -> Exact:
    needs_supports = points.is_sparse and not isinstance(positions, Supported)
    return with_supports(cast(Doubles, positions)) if needs_supports else positions


@generic
def squared_distances(rows: Rows, ids: Vector, centers: Exact, labels: Vector) -> Vector:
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


@variant(squared_distances, SparseRows)
def _sparse_distances(rows: SparseRows, ids: Vector, centers: Supported, labels: Vector) -> Vector:
    total = full(0.0, PAIRS, 1)
    for lane in range(PAIRS):
        distance = sparse_distance(rows, lane_of(ids, lane), centers, lane_of(labels, lane))
        total = with_lane(total, lane, distance)
    return total


@generic
def recheck(rows: Rows, i: int, centers: Exact, shortlist: Indices, count: int) -> int:
    """Of the first `count` centres in `shortlist`, the nearest to row `i` by the definition."""
    request_whole_row(rows, i)
    least, winner = np.inf, shortlist[0]
    for at in range(0, count, PAIRS):
        labels = gather(shortlist, minimum(iota(PAIRS) + at, count - 1))
        distances = squared_distances(rows, full(np.uint32(i), PAIRS, 1), centers, labels)
        for lane in range(PAIRS):
            distance, label = lane_of(distances, lane), lane_of(labels, lane)
            if distance < least or (distance == least and label < winner):
                least, winner = distance, label
    return int(winner)


@variant(recheck, SparseRows)
def _recheck_sparse(
    rows: SparseRows, i: int, centers: Supported, shortlist: Indices, count: int
) -> int:
    """A walk is long, so it is left for pairs that the shortcut cannot tell apart."""
    winner = shortlist[0]
    least = sparse_distance(rows, i, centers, winner)
    for at in range(1, count):
        distance = sparse_distance(rows, i, centers, shortlist[at])
        if abs(distance - least) <= least * INDISTINCT:
            least, distance = walk(rows, i, centers, winner), walk(rows, i, centers, shortlist[at])
        if distance < least:  # `shortlist` rises.
            least, winner = distance, shortlist[at]
    return int(winner)


@kernel
def fill_errors(
    rows: Rows, centers: Exact, labels: Indices, errors: Doubles, start: int, stop: int
) -> None:
    """It writes whole runs of `PAIRS`."""
    for at in range(start, stop, PAIRS):
        ids = minimum(iota(PAIRS) + at, stop - 1)
        store(errors, at, squared_distances(rows, ids, centers, gather(labels, ids)))


def row_errors(points: Points, positions: Exact, labels: Indices, size: int = 0) -> Doubles:
    """Each row's squared distance to the centre that `labels` names, then zeros up to `size`."""
    n, rows, centers = points.n, points.rows, exact_centers(points, positions)
    errors = np.empty(max(n + PAIRS, size))
    spread(
        lambda start, stop, _: fill_errors(rows, centers, labels, errors, start, stop),
        n,
        n * pair_cost(points),
        step=PAIRS,
    )
    errors[n:] = 0
    return errors[: max(n, size)]


def defined_errors(points: Points, positions: Doubles, labels: Indices) -> Doubles:
    """`row_errors` with no shortcut for sparse rows, for errors that are `INDISTINCT`."""
    centers = with_supports(positions, always_walk=True) if points.is_sparse else positions
    return row_errors(points, centers, labels)


@kernel
def _add_errors(
    rows: Rows,
    weights: Doubles,
    merged: bool,
    centers: Exact,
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


def inertia_terms(points: Points, positions: Exact, labels: Indices) -> list[float]:
    """Floats whose exact sum is that of weight times squared distance."""
    merged, centers = points.repeats is not None, exact_centers(points, positions)

    def task(start: int, stop: int, _: int) -> list[float]:
        ledger = new_ledger(stop - start << merged)
        return partial_sums(
            ledger,
            _add_errors(points.rows, points.weights, merged, centers, labels, ledger, start, stop),
        )

    return list(chain.from_iterable(spread(task, points.n, points.n * pair_cost(points))))


def inertia_of(points: Points, positions: Exact, labels: Indices) -> float:
    return math.fsum(inertia_terms(points, positions, labels))
