"""Each cluster's weighted sum of rows, kept exactly as rows come and go.

A value is cut into slices on a fixed grid of bit positions, each so narrow that float64 adds
n of them without rounding (Demmel and Nguyen 2015). So the sums depend on which rows a
cluster holds, and not on their order, the threads or the rows that passed through. Integers
need one slice and most floats two or three.
"""

import math
from typing import NamedTuple

import numpy as np

from fastclust.geometry.distance import PAIRS, squared_distances
from fastclust.geometry.labeling import NO_ROWS, Labeling
from fastclust.runtime.arrays import Array, Doubles, aligned_zeros
from fastclust.runtime.exact import add_exactly, as_float, as_integer, new_total
from fastclust.runtime.jit import inline, kernel
from fastclust.runtime.pool import PerWorker, spread
from fastclust.runtime.simd import (
    Vector,
    fma,
    full,
    gather,
    iota,
    lane_of,
    load,
    minimum,
    reinterpret,
    store,
    to_float64,
)
from fastclust.sources.checks import require_memory
from fastclust.sources.extent import Extent
from fastclust.sources.points import Points
from fastclust.sources.rows import COLUMNS, Rows, prefetch_row, read

_LOOKAHEAD = 8  # Moved rows lie anywhere, so they are requested this far ahead.
_SPARE_TABLE_BYTES = 32e6


class Table(NamedTuple):
    slices: Doubles  # (k, len(grid), width)
    grid: Doubles  # for each slice, the constant whose addition rounds a value to its last bit


class Sums(NamedTuple):
    rows: Table  # of weight times row
    weights: Table  # of weights, the same in every column; no slices without weights
    counts: Array  # (k,) rows of positive weight
    stale: Array  # (k,) whether the cluster changed since its mean was taken


def _grid(n: int, *factors: Extent) -> Doubles:
    """Slices for n products of one value from each factor, coarsest first."""
    top = sum(math.frexp(factor.magnitude)[1] for factor in factors)
    bottom = max(sum(math.frexp(factor.quantum)[1] - 1 for factor in factors), -1074)
    # Of 53 bits, one is spare because a worker's table holds arrivals and departures, and one
    # because a product is two terms.
    width = 51 - n.bit_length()
    count = max(math.ceil((top - bottom) / width), 1)
    return np.array([math.ldexp(1.5, 52 + bottom + width * s) for s in reversed(range(count))])


def _empty_sums(k: int, width: int, row_grid: Doubles, weight_grid: Doubles) -> Sums:
    return Sums(
        Table(aligned_zeros((k, len(row_grid), width), np.float64), row_grid),
        Table(np.zeros((k, len(weight_grid), COLUMNS)), weight_grid),
        np.zeros(k, np.int64),
        np.zeros(k, bool),
    )


def new_sums(points: Points, k: int) -> Sums:
    width = points.rows.tail.shape[1]
    weights = [points.weight_extent] if points.weighted else []
    row_grid = _grid(points.n, points.extent, *weights)
    require_memory(
        8 * k * width * (len(row_grid) + 4), f"Summing {k:,} clusters", "Ask for fewer clusters."
    )
    return _empty_sums(k, width, row_grid, _grid(points.n, *weights) if weights else np.empty(0))


_NO_SUMS = _empty_sums(0, COLUMNS, np.empty(0), np.empty(0))


@inline
def _deposit(table: Table, joined: int, left: int, column: int, value: Vector) -> None:
    """Add `value` to cluster `joined`, and take it from cluster `left` unless that is negative."""
    for s in range(table.grid.shape[0]):
        piece = (value + table.grid[s]) - table.grid[s]
        value -= piece
        store(
            table.slices,
            (joined, s, column),
            load(table.slices, (joined, s, column), COLUMNS) + piece,
        )
        if left >= 0:
            store(
                table.slices,
                (left, s, column),
                load(table.slices, (left, s, column), COLUMNS) - piece,
            )


@inline
def _move_row(rows: Rows, i: int, weight: float, joined: int, left: int, sums: Sums) -> None:
    sums.counts[joined] += 1
    sums.stale[joined] = True
    if left >= 0:
        sums.counts[left] -= 1
        sums.stale[left] = True
    _deposit(sums.weights, joined, left, 0, full(weight, COLUMNS, 1))
    for column in range(0, rows.values.shape[1], COLUMNS):
        x = to_float64(read(rows, i, column, COLUMNS))
        product = x * weight
        _deposit(sums.rows, joined, left, column, product)
        if weight != 1:
            _deposit(sums.rows, joined, left, column, fma(x, weight, -product))


@kernel
def _tally(
    rows: Rows,
    weights: Doubles,
    centers: Doubles,
    labeling: Labeling,
    sums: Sums,
    inertia: Array,
    start: int,
    stop: int,
) -> None:
    """Apply entries `start:stop` of the log or, if there is none, add those rows."""
    logged = labeling.moved.shape[0] > 0
    for at in range(start, stop, PAIRS):
        ids = entries = minimum(iota(PAIRS) + at, stop - 1)
        live = minimum(stop - at, PAIRS)
        if logged:
            ids = gather(labeling.moved, entries)
            for ahead in range(at + _LOOKAHEAD, minimum(at + _LOOKAHEAD + PAIRS, stop)):
                prefetch_row(rows, labeling.moved[ahead])
        weight = gather(weights, ids) if weights.shape[0] else full(1.0, PAIRS, 1)
        joined = gather(labeling.labels, ids)
        for side in range(1 + logged):
            labels = gather(labeling.former, entries) if side else joined
            errors = reinterpret(weight * squared_distances(rows, ids, centers, labels))
            for lane in range(live):
                add_exactly(inertia, lane_of(errors, lane), 1 - 2 * side)
        for lane in range(live if sums.counts.shape[0] else 0):
            left = labeling.former[at + lane] if logged else -1
            if lane_of(weight, lane) > 0:
                _move_row(
                    rows,
                    lane_of(ids, lane),
                    lane_of(weight, lane),
                    lane_of(joined, lane),
                    left,
                    sums,
                )


def tally(points: Points, centers: Doubles, labeling: Labeling, sums: Sums = _NO_SUMS) -> float:
    """Bring `sums` up to date with the log, or add every row if there is no log.

    Returns the change in inertia: the exact sum of the rows' changes, rounded once.
    """
    size = len(labeling.moved) or points.n
    k, slices, width = sums.rows.slices.shape
    cost = size * (8 + width * (1 + slices) / 2) * (2 if len(labeling.moved) else 1)
    tables = PerWorker(lambda: _empty_sums(k, width, sums.rows.grid, sums.weights.grid))
    tables[0] = sums
    totals = PerWorker(new_total)
    spread(
        lambda start, stop, worker: _tally(
            points.rows,
            points.weights,
            centers,
            labeling,
            tables[worker],
            totals[worker],
            start,
            stop,
        ),
        size,
        cost,
        step=PAIRS,
        most_threads=1 + int(min(_SPARE_TABLE_BYTES, cost) / (sums.rows.slices.nbytes + 1)),
    )
    del tables[0]
    for other in tables.values():
        sums.rows.slices[:] += other.rows.slices
        sums.weights.slices[:] += other.weights.slices
        sums.counts[:] += other.counts
        sums.stale[:] |= other.stale
    return as_float(sum(map(as_integer, totals.values())))


def inertia_of(points: Points, centers: Doubles, labels: Array) -> float:
    """The exact sum of weight times squared distance, rounded once."""
    return tally(points, centers, Labeling(labels, NO_ROWS, NO_ROWS))
