"""Every row's Euclidean distance to every centre."""

from typing import Any, cast

import numpy as np

from fastclust.geometry.dissimilarity.blocks import fill_pairs
from fastclust.geometry.dissimilarity.formulas import Squares
from fastclust.geometry.dissimilarity.products import doubt, panels_for, quick_squares
from fastclust.geometry.distance import row_errors
from fastclust.geometry.supports import sparse_norms, with_supports
from fastclust.runtime.arrays import Array, Doubles
from fastclust.runtime.pool import spread
from fastclust.sources.memory import new_distances
from fastclust.sources.points import Points
from fastclust.sources.rows import SparseRows, padded


def _fill_from_sparse(points: Points, positions: Doubles, out: Array) -> None:
    centers, columns = with_supports(positions), positions[:, : points.d].T.copy()
    norms = sparse_norms(cast(SparseRows, points.rows))

    def task(start: int, stop: int, _: int) -> None:
        rows = points.at(slice(start, stop))
        size = norms[start:stop, None] + centers.norms.sum(axis=1)
        squares = size - 2 * (rows @ columns)
        doubts = doubt(np.diff(rows.indptr)[:, None], takes_root=True)
        cells = np.flatnonzero(squares <= size * doubts)
        ids, labels = np.array(np.divmod(cells, len(positions)), np.uint32)
        if len(ids):
            squares[ids, labels] = row_errors(points.subset(ids + start), centers, labels)
        out[start:stop] = np.sqrt(squares)

    spread(task, points.n, out.size * (10 + points.row_size))


def distances_to(points: Points, centers: Points, dtype: np.dtype[Any]) -> Array:
    """The (n, k) Euclidean distances to the dense `centers`, within 1e-12 before rounding."""
    out = new_distances(points.n, centers.n, dtype)
    if points.is_sparse:
        _fill_from_sparse(points, padded(centers.X), out)
    else:
        formula = quick_squares(Squares(takes_root=True, on_sphere=False), centers.n, points.d)
        fill_pairs(formula, points, panels_for(formula, centers), out)
    return out
