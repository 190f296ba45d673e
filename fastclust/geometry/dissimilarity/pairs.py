"""A formula for one pair at a time: for rechecks, and for sparse rows."""

from functools import cached_property
from typing import Any

import numpy as np

from fastclust.geometry.dissimilarity.formulas import Formula, Squares, finish, fold
from fastclust.geometry.dissimilarity.products import doubt
from fastclust.runtime.arrays import Array
from fastclust.runtime.jit import generic, inline, kernel, variant
from fastclust.runtime.pool import spread
from fastclust.runtime.simd import full, lane_of, minimum, to_float64
from fastclust.sources.points import Points
from fastclust.sources.rows import PAST_THE_END, Rows, SparseRows, entries, read


@generic
def pair_value(rows: Rows, i: int, others: Any, j: int, formula: Formula) -> float:
    """The definition, bit for bit."""
    running = full(0.0, 1, 1), full(0.0, 1, 1)
    for column in range(rows.values.shape[1]):
        x, z = to_float64(read(rows, i, column, 1)), to_float64(read(others, j, column, 1))
        running = fold(formula, running, x, z, column)
    return float(lane_of(finish(formula, running[0], running[1]), 0))


@inline
def _column_at(rows: SparseRows, at: np.uint64, stop: np.uint64) -> int:
    return int(rows.columns[at] if at < stop else PAST_THE_END)


@variant(pair_value, SparseRows)
def _sparse_value(rows: SparseRows, i: int, others: SparseRows, j: int, formula: Formula) -> float:
    """For the formulas to which a column that is zero on both sides adds nothing."""
    (at, stop, scale), (place, end, other_scale) = entries(rows, i), entries(others, j)
    running = full(0.0, 1, 1), full(0.0, 1, 1)
    while at < stop or place < end:
        own, other = _column_at(rows, at, stop), _column_at(others, place, end)
        x = full(rows.values[at] * scale if own <= other else 0.0, 1, 1)
        z = full(others.values[place] * other_scale if other <= own else 0.0, 1, 1)
        running = fold(formula, running, x, z, minimum(own, other))
        at, place = at + np.uint64(own <= other), place + np.uint64(other <= own)
    return float(lane_of(finish(formula, running[0], running[1]), 0))


@kernel
def _fill(
    formula: Formula, rows: Rows, others: Rows, wanted: Array, out: Array, start: int, stop: int
) -> None:
    """`wanted` is a mask for rows `start:stop`, or empty for all pairs."""
    for i in range(start, stop):
        for j in range(out.shape[1]):
            if wanted.shape[0] == 0 or wanted[i - start, j]:
                out[i, j] = pair_value(rows, i, others, j, formula)


def fill_sparse_pairs(formula: Formula, points: Points, others: Points, out: Array) -> None:
    everything = np.empty((0, 0), bool)
    spread(
        lambda start, stop, _: _fill(
            formula, points.rows, others.rows, everything, out, start, stop
        ),
        points.n,
        out.size * (10 + 4 * (points.row_size + others.row_size)),
    )


class Columns:
    """Sparse rows as the right side of a product."""

    def __init__(self, points: Points) -> None:
        self.points = points

    @cached_property
    def norms_and_transpose(self) -> tuple[Array, Any]:
        values = self.points.at(slice(None))
        return values.power(2).sum(axis=1), values.T.tocsr()


def fill_by_sparse_products(formula: Squares, points: Points, right: Columns, out: Array) -> None:
    """Quick: SciPy's product meets only the columns that two rows share."""
    others, (norms, columns) = right.points, right.norms_and_transpose
    share = doubt(max(points.longest_row, others.longest_row), formula.takes_root)

    def task(start: int, stop: int, _: int) -> None:
        rows = points.at(slice(start, stop))
        size, squares = rows.power(2).sum(axis=1)[:, None] + norms, (rows @ columns).toarray()
        squares *= -2
        squares += size
        size *= share
        is_doubtful = squares <= size + 2.0**-960
        np.maximum(squares, 0, out=squares)
        if formula.takes_root:
            np.sqrt(squares, out=squares)
        out[start:stop] = np.minimum(squares / 2, 2) if formula.on_sphere else squares
        _fill(formula, points.rows, others.rows, is_doubtful, out, start, stop)

    spread(task, points.n, out.size * (20 + points.row_size))
