"""Neighbourhoods from a sparse matrix of distances, whose missing entries are far."""

from typing import Any

import numpy as np

from fastclust.runtime.arrays import Array, Doubles
from fastclust.runtime.jit import kernel
from fastclust.sources.sparse import SparsePoints


def as_distances(D: Any, columns: int | None = None) -> Any:
    """`columns` is the number of training rows, or None if the rows are those."""
    points = SparsePoints(D)
    if points.d != (columns or points.n):
        raise ValueError(
            f"With metric='precomputed', X needs {columns or points.n} columns, one for each "
            f"training row, but has shape {points.X.shape}."
        )
    if points.extent.lowest < 0:
        raise ValueError("Negative values in data: X has a negative distance.")
    return points.X


def _rows_of(D: Any) -> Array:
    return np.arange(D.shape[0], dtype=D.indices.dtype).repeat(np.diff(D.indptr))


@kernel
def _grow(starts: Array, columns: Array, is_core: Array, stack: Array, labels: Array) -> None:
    label = 0
    for seed in range(labels.shape[0]):
        if is_core[seed] and labels[seed] < 0:
            labels[seed], stack[0], depth = label, seed, 1
            while depth:
                depth -= 1
                row = stack[depth]
                for at in range(starts[row], starts[row + 1]):
                    if labels[columns[at]] < 0:
                        labels[columns[at]], stack[depth] = label, columns[at]
                        depth += is_core[columns[at]]
            label += 1


class Graph:
    """As `Blockwise`."""

    def __init__(self, D: Any, limit: float) -> None:
        D = as_distances(D)
        self.n: int = D.shape[0]
        is_edge = (D.data <= np.float64(limit)) & (D.indices != _rows_of(D))
        self._edges = type(D)((is_edge, D.indices.copy(), D.indptr.copy()), D.shape)
        self._edges.eliminate_zeros()

    def neighbors_of(self, row: int) -> Array:
        return np.append(self._edges[[row]].indices, row)

    def totals(self, weights: Doubles | None, enough: float) -> Doubles:
        if weights is None:
            return np.asarray(np.diff(self._edges.indptr) + 1.0)
        return np.where(weights > 0, self._edges @ weights + weights, 0)

    def labels(self, is_core: Array, is_alone: Array) -> Array:
        labels = np.full(self.n, -1)
        _grow(
            self._edges.indptr, self._edges.indices, is_core, np.empty(self.n + 1, np.intp), labels
        )
        return labels


def lowest_in_graph(D: Any, n: int, cores: Array, labels: Array, limit: float) -> Array:
    D, by_column = as_distances(D, n), np.full(n, n)
    by_column[cores] = labels
    found = np.full(D.shape[0], n)
    np.minimum.at(
        found, _rows_of(D), np.where(D.data <= np.float64(limit), by_column[D.indices], n)
    )
    return np.where(found == n, -1, found)


def kth_in_graph(D: Any, k: int) -> Doubles:
    """Infinite for a row with too few entries."""
    D = as_distances(D)
    rows, n = _rows_of(D), D.shape[0]
    is_other = D.indices != rows
    rows, values = np.r_[np.arange(n), rows[is_other]], np.r_[np.zeros(n), D.data[is_other]]
    counts = np.bincount(rows)
    places = counts.cumsum() - counts + np.minimum(k, counts) - 1
    return np.where(counts >= k, values[np.lexsort((values, rows))][places], np.inf)
