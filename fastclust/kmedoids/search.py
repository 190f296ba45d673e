"""Medoids that are being swapped, with each point's two nearest by the stored matrix."""

import copy
from collections.abc import Iterable
from functools import reduce
from operator import or_
from typing import Self

import numpy as np

from fastclust.kmedoids.assignment import Assignment, Nearest, nearest_to, new_nearest, rank
from fastclust.kmedoids.matrix import Matrix
from fastclust.kmedoids.prices import Move, prices_at
from fastclust.kmedoids.sums import Levels
from fastclust.kmedoids.table import Table
from fastclust.runtime.arrays import Array, Doubles
from fastclust.runtime.exact import ZERO, Expansion
from fastclust.runtime.jit import inline, kernel
from fastclust.runtime.simd import lane_of, to_float64
from fastclust.sources.rows import DenseRows, read

_MARGIN = 3  # Two stored values may each be off by the matrix's error.
_ROUNDING = 2.0**-40  # of NumPy's pairwise sum


@inline
def _cell(rows: DenseRows, i: int, column: int) -> float:
    return float(lane_of(to_float64(read(rows, i, column, 1)), 0))


@kernel
def _read_column(rows: DenseRows, is_symmetric: bool, column: int, out: Doubles) -> None:
    for i in range(out.shape[0]):
        out[i] = _cell(rows, column, i) if is_symmetric else _cell(rows, i, column)


@kernel
def _replace(
    rows: DenseRows,
    columns: Array,
    slot: int,
    distances: Doubles,
    nearest: Nearest,
    scratch: Doubles,
) -> None:
    """`slot` has a new medoid at these `distances`. With none, rank every point anew."""
    for i in range(nearest.first.shape[0]):
        was_near = nearest.slots[i] == slot or nearest.runners[i] == slot
        if distances.shape[0] == 0 or (was_near and distances[i] > nearest.second[i]):
            for other in range(columns.shape[0]):
                scratch[other] = _cell(rows, i, columns[other])
            rank(scratch, nearest, i)
        elif was_near or distances[i] < nearest.second[i]:
            was_first = nearest.slots[i] == slot
            rival = nearest.runners[i] if was_first else nearest.slots[i]
            own, other_distance = distances[i], nearest.second[i] if was_first else nearest.first[i]
            wins = own < other_distance
            nearest.slots[i], nearest.runners[i] = (
                (slot, np.int64(rival)) if wins else (np.int64(rival), slot)
            )
            nearest.first[i], nearest.second[i] = (
                (own, other_distance) if wins else (other_distance, own)
            )


class Search:
    """It logs its swaps in `assignment`, and `commit` brings the rest of that up to date."""

    def __init__(self, matrix: Matrix, assignment: Assignment) -> None:
        self.matrix, self.assignment, self.medoids = matrix, assignment, assignment.medoids.copy()
        self._columns = matrix.candidates.searchsorted(self.medoids)
        self.is_free = np.ones(len(matrix.candidates), bool)
        self.is_free[self._columns] = False
        self._nearest = new_nearest(matrix.points.n)
        self._serve(0, np.empty(0))

    def _serve(self, slot: int, distances: Doubles) -> None:
        scratch = np.empty(len(self.medoids))
        _replace(self.matrix.rows, self._columns, slot, distances, self._nearest, scratch)
        self._rough_cost = float((self.matrix.weights * self._nearest.first).sum())

    def _column(self, row: int) -> Doubles:
        matrix, out = self.matrix, np.empty(self.matrix.points.n)
        _read_column(
            matrix.rows, matrix.is_symmetric, matrix.candidates.searchsorted(row).item(), out
        )
        return out

    def _may_serve(self, row: int) -> Array:
        """A mask of the points to which `row` may be as near as any medoid."""
        relative, absolute = _MARGIN * self.matrix.relative, _MARGIN * self.matrix.absolute
        return self._column(row) <= self._nearest.first * (1 + relative) + absolute

    def _prices(self, moves: list[Move]) -> Iterable[Expansion]:
        """Only the points that some arriving or leaving medoid may serve are measured."""
        points, weights, pool = self.matrix.points, self.matrix.weights, self.matrix.pool
        rows = {row for move in moves for row in (move.row, self.medoids.item(move.slot))}
        if 2 * len(rows) < len(self.medoids):
            [ids] = reduce(or_, map(self._may_serve, rows)).nonzero()
            if not len(ids):
                return [ZERO] * len(moves)
            points, weights = points.take(ids), weights[ids]
        slots, _, first, second = nearest_to(points, pool.take(self.medoids))
        return prices_at(points, weights, pool, Levels(slots, first, second), moves)

    def swap(self, move: Move) -> None:
        column = self.matrix.candidates.searchsorted(move.row)
        self.is_free[self._columns[move.slot]], self.is_free[column] = True, False
        self.medoids[move.slot], self._columns[move.slot] = move.row, column
        self.assignment.swaps.append((move.slot, move.row))
        self._serve(move.slot, self._column(move.row))

    def swap_best(self, table: Table) -> bool:
        """Make the table's best swap, if it lowers the cost."""
        if self._rough_cost == 0 and self.commit() == ZERO:
            return False
        slots, _, first, second = self._nearest
        table.follow(Levels(slots, first, second), self._rough_cost)
        is_open, every_slot = self.is_free[table.columns], slice(0, len(self.medoids))
        if move := table.best(is_open, every_slot, self._prices, must_gain=True):
            self.swap(move)
        return move is not None

    def costs_more_than(self, cost: float) -> bool:
        """True only if it surely does."""
        blur = (
            cost * (self.matrix.relative + _ROUNDING)
            + self.matrix.absolute * self.matrix.total_weight
        )
        return self._rough_cost > cost + _MARGIN * blur

    def _affected(self) -> Array:
        """The points whose nearest medoid may not be the one that was last committed."""
        is_changed = self.medoids != self.assignment.medoids
        rows = self.medoids[is_changed].tolist()
        is_due = is_changed[self.assignment.nearest.slots] | (4 * len(rows) > len(self.medoids))
        for row in rows if not is_due.all() else ():
            is_due |= self._may_serve(row)
        return np.flatnonzero(is_due)

    def commit(self) -> Expansion:
        """Return the exact cost."""
        if np.count_nonzero(self.medoids != self.assignment.medoids):
            self.assignment.relabel(self.medoids, self._affected)
        return self.assignment.cost

    def copy(self) -> Self:
        other = copy.copy(self)
        other.assignment, other._nearest = self.assignment.copy(), self._nearest.copy()
        other.medoids, other._columns, other.is_free = (
            each.copy() for each in (self.medoids, self._columns, self.is_free)
        )
        return other
