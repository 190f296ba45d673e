"""A formula for one pair at a time: for rechecks, and for sparse rows."""

from functools import partial
from typing import Any, NamedTuple, cast

import numpy as np

from fastclust.geometry.dissimilarity.formulas import Formula, Squares, finish, fold
from fastclust.geometry.dissimilarity.products import doubt
from fastclust.geometry.supports import sparse_norms
from fastclust.runtime.arrays import Array, Doubles
from fastclust.runtime.jit import generic, inline, kernel, variant
from fastclust.runtime.pool import spread
from fastclust.runtime.simd import full, lane_of, minimum, to_float64
from fastclust.sources.points import NONE, Points
from fastclust.sources.rows import PAST_THE_END, Rows, SparseRows, as_sparse_rows, entries, read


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
def _fill(formula: Formula, rows: Rows, others: Rows, out: Array, start: int, stop: int) -> None:
    for i in range(start, stop):
        for j in range(out.shape[1]):
            out[i, j] = pair_value(rows, i, others, j, formula)


def fill_sparse_pairs(formula: Formula, points: Points, others: Points, out: Array) -> None:
    spread(
        lambda start, stop, _: _fill(formula, points.rows, others.rows, out, start, stop),
        points.n,
        out.size * (10 + 4 * (points.row_size + others.row_size)),
    )


class ByColumn(NamedTuple):
    """Sparse rows as the right side of a product."""

    columns: SparseRows  # their transpose, in float64
    norms: Doubles  # squared


def by_column(points: Points) -> ByColumn:
    flipped = points.at(slice(None)).T.tocsr()
    columns = as_sparse_rows(flipped.data, flipped.indices, flipped.indptr, NONE)
    return ByColumn(columns, sparse_norms(cast(SparseRows, points.rows)))


@kernel
def _fill_by_products(
    formula: Squares,
    rows: SparseRows,
    others: SparseRows,
    norms: Doubles,
    right: ByColumn,
    share: float,
    products: Doubles,
    out: Array,
    start: int,
    stop: int,
) -> None:
    """`products` is scratch space that starts, and ends, as zeros."""
    columns = right.columns
    for i in range(start, stop):
        first, end, scale = entries(rows, i)
        for at in range(first, end):
            x, (top, bottom, _) = rows.values[at] * scale, entries(columns, rows.columns[at])
            for place in range(top, bottom):
                products[columns.columns[place]] += x * columns.values[place]
        for j in range(out.shape[1]):
            size = norms[i] + right.norms[j]
            square, products[j] = full(size - 2 * products[j], 1, 1), 0
            if lane_of(square, 0) > size * share + 2.0**-960:
                out[i, j] = lane_of(finish(formula, square, square), 0)
            else:
                out[i, j] = pair_value(rows, i, others, j, formula)


def fill_by_sparse_products(
    formula: Squares, points: Points, others: Points, right: ByColumn, out: Array
) -> None:
    """Quick: a product meets only the columns that two rows share. `right` is of `others`."""
    share = doubt(max(points.longest_row, others.longest_row), formula.takes_root)
    rows, other_rows = (cast(SparseRows, side.rows) for side in (points, others))
    fill = partial(_fill_by_products, formula, rows, other_rows, sparse_norms(rows), right, share)
    spread(
        lambda start, stop, _: fill(np.zeros(others.n), out, start, stop),
        points.n,
        out.size * (3 + points.row_size / 4),
    )
