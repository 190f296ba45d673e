"""Every row's Euclidean distance to every centre."""

from typing import Any, cast

import numpy as np

from fastclust.geometry.dissimilarity.blocks import fill_pairs
from fastclust.geometry.dissimilarity.formulas import Squares
from fastclust.geometry.dissimilarity.products import doubt, panels_for, quick_squares
from fastclust.geometry.supports import Supported, sparse_distance, with_supports
from fastclust.runtime.arrays import Array, Doubles
from fastclust.runtime.jit import kernel
from fastclust.runtime.pool import spread
from fastclust.runtime.simd import bits, full, iota, load, pop_bit, sqrt, with_lane
from fastclust.sources.memory import new_distances
from fastclust.sources.points import Points
from fastclust.sources.rows import COLUMNS, SparseRows, entries, padded, write_within


@kernel
def _fill_from_columns(
    rows: SparseRows,
    columns: Doubles,
    norms: Doubles,
    centers: Supported,
    shares: tuple[float, float],
    out: Array,
    start: int,
    stop: int,
) -> None:
    """`columns` are the centres transposed. `shares` give a row's `doubt` from its entries."""
    for i in range(start, stop):
        first, end, scale = entries(rows, i)
        for j in range(0, out.shape[1], COLUMNS):
            products, norm = full(0.0, COLUMNS, 1), 0.0
            for at in range(first, end):
                x = rows.values[at] * scale
                products += load(columns, (rows.columns[at], j), COLUMNS) * x
                norm += x * x
            size = load(norms, j, COLUMNS) + norm
            squares, share = size - (products + products), shares[0] + shares[1] * (end - first)
            doubts = bits((squares <= size * share) & (iota(COLUMNS) < out.shape[1] - j))
            while doubts:
                lane, doubts = pop_bit(doubts)
                squares = with_lane(squares, lane, sparse_distance(rows, i, centers, j + lane))
            write_within(out, i, j, sqrt(squares))


def _fill_from_sparse(points: Points, positions: Doubles, out: Array) -> None:
    rows, centers = cast(SparseRows, points.rows), with_supports(positions)
    columns, [norms] = padded(positions.T), padded(centers.norms.sum(axis=1)[None])
    shares = (least := doubt(0, takes_root=True)), doubt(1, takes_root=True) - least
    spread(
        lambda start, stop, _: _fill_from_columns(
            rows, columns, norms, centers, shares, out, start, stop
        ),
        points.n,
        out.size * (2 + points.row_size / 4),
    )


def distances_to(points: Points, centers: Points, dtype: np.dtype[Any]) -> Array:
    """The (n, k) Euclidean distances to the dense `centers`, within 1e-12 before rounding."""
    out = new_distances(points.n, centers.n, dtype)
    if points.is_sparse:
        _fill_from_sparse(points, padded(centers.X), out)
    else:
        formula = quick_squares(Squares(takes_root=True, on_sphere=False), centers.n, points.d)
        fill_pairs(formula, points, panels_for(formula, centers), out)
    return out
