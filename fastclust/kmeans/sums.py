"""Each cluster's weighted sum of rows, kept exactly as rows come and go.

A value is cut into slices on a fixed grid of bit positions, each so narrow that float64 adds
n of them without rounding (Demmel and Nguyen 2015). So the sums depend on which rows a
cluster holds, and not on their order, the threads or the rows that passed through. Integers
need one slice and most floats two or three.
"""

import math
from itertools import chain
from typing import NamedTuple

import numpy as np

from fastclust.geometry.distance import Exact, exact_centers, pair_cost
from fastclust.geometry.labeling import Labeling
from fastclust.geometry.supports import Supported, sparse_distance
from fastclust.runtime.arrays import Array, Doubles, aligned_zeros
from fastclust.runtime.exact import TERMS, condense, new_ledger, partial_sums
from fastclust.runtime.jit import generic, inline, kernel, variant
from fastclust.runtime.pool import spread
from fastclust.runtime.simd import (
    Vector,
    accumulate,
    fma,
    full,
    load,
    minimum,
    prefetch_cells,
    sum_lanes,
)
from fastclust.sources.extent import Extent
from fastclust.sources.memory import require_memory
from fastclust.sources.outline import Outline
from fastclust.sources.points import Points
from fastclust.sources.rows import COLUMNS, Rows, SparseRows, entries, read_padded

_ROWS_AHEAD, _CELLS_AHEAD = 32, 1000  # Moved rows lie anywhere, so they are requested early.
_LIFTED_EXPONENT = 900
_SPARE_TABLE_BYTES = 32e6


class Table(NamedTuple):
    slices: Doubles  # (k, len(grid), width)
    grid: Doubles  # what is added to round a value to each slice's last bit; 0 for the last


class Sums(NamedTuple):
    rows: Table  # of weight times row
    weights: Table  # of weights, the same in every column; no slices without weights
    lift: float  # a power of two that multiplies every weight, away from under- and overflow
    counts: Array  # (k,) rows of positive weight
    stale: Array  # (k,) whether the cluster changed since its mean was taken


def _grid(n: int, lift: int, *factors: Extent) -> Doubles:
    """Slices for n products of one value from each factor and 2**lift, coarsest first."""
    top = lift + sum(math.frexp(factor.magnitude)[1] for factor in factors)
    bottom = max(lift + sum(math.frexp(factor.quantum)[1] - 1 for factor in factors), -1074)
    # Of 53 bits, one is spare because a worker's table holds arrivals and departures, and one
    # because a product is two terms.
    width = 51 - n.bit_length()
    count = max(math.ceil((top - bottom) / width), 1)
    shifters = [math.ldexp(1.5, 52 + bottom + width * s) for s in range(count - 1, 0, -1)]
    return np.array([*shifters, 0.0])


def _empty_sums(k: int, width: int, row_grid: Doubles, weight_grid: Doubles, lift: float) -> Sums:
    return Sums(
        Table(aligned_zeros((k, len(row_grid), width), np.float64), row_grid),
        Table(np.zeros((k, len(weight_grid), COLUMNS)), weight_grid),
        lift,
        np.zeros(k, np.int64),
        np.zeros(k, bool),
    )


def like(sums: Sums, k: int) -> Sums:
    """Empty sums on the same grid, for k clusters."""
    return _empty_sums(k, sums.rows.slices.shape[2], sums.rows.grid, sums.weights.grid, sums.lift)


def add_sums(sums: Sums, other: Sums) -> Sums:
    """In place, and exactly."""
    sums.rows.slices[:] += other.rows.slices
    sums.weights.slices[:] += other.weights.slices
    sums.counts[:] += other.counts
    sums.stale[:] |= other.stale
    return sums


def new_sums(points: Outline, k: int) -> Sums:
    width = points.width
    weights = [points.weight_extent] if points.weighted else []
    largest = max(points.extent.magnitude, 1.0) * points.weight_extent.highest
    lift = min(_LIFTED_EXPONENT - math.frexp(largest)[1], 1000) if weights else 0
    row_grid = _grid(points.n, lift, points.extent, *weights)
    size = 8 * k * width * (len(row_grid) + 4)
    require_memory(size, f"Summing {k:,} clusters", "Ask for fewer clusters.")
    return _empty_sums(
        k, width, row_grid, _grid(points.n, lift, *weights) if weights else np.empty(0), 2.0**lift
    )


@inline
def _deposit(table: Table, joined: int, left: int, column: int, value: Vector) -> None:
    """Add `value` to cluster `joined`, and take it from cluster `left` unless that is negative."""
    slices, s = table.slices, 0
    while True:  # LLVM would unroll a counted loop, and set that up anew for each row.
        shifter = table.grid[s]
        piece = (value + shifter) - shifter
        accumulate(slices, (joined, s, column), piece)
        if left >= 0:
            accumulate(slices, (left, s, column), -piece)
        if shifter == 0:
            return
        value, s = value - piece, s + 1


@inline
def _deposit_weighted(
    table: Table, joined: int, left: int, column: int, x: Vector, weight: float
) -> None:
    if weight != 1:
        _deposit(table, joined, left, column, fma(x, weight, -(x * weight)))
        x *= weight
    _deposit(table, joined, left, column, x)


@generic
def _move_row(
    rows: Rows,
    i: np.uint32,
    upcoming: np.uint32,
    weight: float,
    joined: int,
    left: int,
    centers: Exact,
    sums: Sums,
) -> float:
    """Return the change in the row's squared distance, summed alike on every CPU.

    The row `upcoming` is requested meanwhile.
    """
    d, change, lifted = rows.values.shape[1], full(0.0, COLUMNS, 1), weight * sums.lift
    prefetch_cells(rows.values, upcoming * d, 1)
    for column in range(0, d, COLUMNS):
        prefetch_cells(rows.values, upcoming * d + minimum(column + COLUMNS, d) - 1, 1)
        x = read_padded(rows, i, column)
        difference = x - load(centers, (joined, column), COLUMNS)
        change += difference * difference
        if left >= 0:
            difference = x - load(centers, (left, column), COLUMNS)
            change -= difference * difference
        _deposit_weighted(sums.rows, joined, left, column, x, lifted)
    return float(sum_lanes(change))


@variant(_move_row, SparseRows)
def _move_sparse_row(
    rows: SparseRows,
    i: int,
    upcoming: int,
    weight: float,
    joined: int,
    left: int,
    centers: Supported,
    sums: Sums,
) -> float:
    start, stop, scale = entries(rows, i)
    for at in range(start, stop):
        x = full(rows.values[at] * scale, 1, 1)
        _deposit_weighted(sums.rows, joined, left, rows.columns[at], x, weight * sums.lift)
    return sparse_distance(rows, i, centers, joined) - (
        sparse_distance(rows, i, centers, left) if left >= 0 else 0
    )


@kernel
def _tally(
    rows: Rows,
    weights: Doubles,
    merged: bool,
    centers: Exact,
    labeling: Labeling,
    sums: Sums,
    ledger: Doubles,
    start: int,
    stop: int,
) -> int:
    """Apply entries `start:stop` of the log or, if there is none, add those rows."""
    end, batch = TERMS, TERMS >> merged
    lookahead = minimum(1 + _CELLS_AHEAD // sums.rows.slices.shape[2], _ROWS_AHEAD)
    for top in range(start, stop, batch):
        count = minimum(stop - top, batch)
        for term in range(count):
            at = i = np.uint32(top + term)
            left, upcoming = -1, np.uint32(minimum(top + term + lookahead, stop - 1))
            if labeling.moved.shape[0]:
                i, left = labeling.moved[at], labeling.former[at]
                upcoming = labeling.moved[upcoming]
                prefetch_cells(labeling.labels, upcoming, 1)
            weight, joined = weights[i] if weights.shape[0] else 1.0, labeling.labels[i]
            if weight == 0:
                ledger[term] = 0
                continue
            change, copies = _move_row(rows, i, upcoming, weight, joined, left, centers, sums), 1
            ledger[term] = weight * change
            if merged:  # The product must be exact, as the sum over the copies would be.
                ledger[count + term], copies = fma(weight, change, -ledger[term]), int(weight)
            if weights.shape[0]:
                _deposit(sums.weights, joined, left, 0, full(weight * sums.lift, COLUMNS, 1))
            sums.counts[joined] += copies
            sums.stale[joined] = True
            if left >= 0:
                sums.counts[left] -= copies
                sums.stale[left] = True
        end = condense(ledger, count << merged, end)
    return end


def tally_terms(points: Points, positions: Doubles, labeling: Labeling, sums: Sums) -> list[float]:
    """Bring `sums` up to date with the log, or add every row if there is no log.

    Returns floats whose exact sum is that of the rows' changes in inertia.
    """
    size = len(labeling.moved) or points.n
    k, slices, _ = sums.rows.slices.shape
    cost = size * pair_cost(points) * (1 + slices) * (2 if len(labeling.moved) else 1)
    spares: dict[int, Sums] = {}
    merged, centers = points.repeats is not None, exact_centers(points, positions)

    def task(start: int, stop: int, worker: int) -> list[float]:
        if worker and worker not in spares:
            spares[worker] = like(sums, k)
        ledger, table = new_ledger(stop - start << merged), spares.get(worker, sums)
        return partial_sums(
            ledger,
            _tally(
                points.rows, points.weights, merged, centers, labeling, table, ledger, start, stop
            ),
        )

    # A further thread needs a table of its own, which must be both small and worth merging.
    spare_tables = min(_SPARE_TABLE_BYTES, cost) / sums.rows.slices.nbytes
    parts = spread(task, size, cost, most_threads=1 + int(spare_tables))
    for other in spares.values():
        add_sums(sums, other)
    return parts[0] if len(parts) == 1 else list(chain.from_iterable(parts))


def tally(points: Points, positions: Doubles, labeling: Labeling, sums: Sums) -> float:
    return math.fsum(tally_terms(points, positions, labeling, sums))
