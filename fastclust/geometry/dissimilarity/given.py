"""Dissimilarities that the caller has computed. A row is a point, and a column a medoid."""

import hashlib
from collections.abc import Hashable, Iterable
from typing import Any, Self

import numpy as np

from fastclust.geometry.dissimilarity.items import LARGEST, Items
from fastclust.runtime.arrays import Array
from fastclust.sources.checks import as_matrix, require_finite
from fastclust.sources.extent import measure


def _row_major(D: Any) -> Any:
    """A symmetric column-major matrix, as frames hold, is its own row-major form."""
    D = np.asarray(D) if hasattr(D, "columns") else D
    if isinstance(D, np.ndarray) and D.ndim == 2 and D.flags.fnc and D.dtype.char in "fd":
        from scipy.linalg import issymmetric

        return D.T if D.shape[0] == D.shape[1] and issymmetric(D.T) else D
    return D


class Given(Items):
    """`columns` is the number of training items, or None if the rows are those."""

    kept_as, is_symmetric = np.float64, False

    def __init__(self, D: Any, name: str, columns: int | None = None) -> None:
        if getattr(D, "ndim", 2) == 1:
            raise ValueError(
                f"{name} must be a 2D array. For pdist's result, use squareform({name})."
            )
        self.matrix, self.dtype = as_matrix(_row_major(D), name)
        self.n, self.d = self.matrix.shape
        if self.d != (columns or self.n):
            wanted = f"a column for each of {columns} training rows" if columns else "to be square"
            raise ValueError(
                f"With metric='precomputed', {name} needs {wanted}, "
                f"but has shape {self.matrix.shape}."
            )
        extent = measure(self.matrix)
        if not extent.is_finite:
            require_finite(self.matrix, name)
        if extent.lowest < 0 or extent.highest > LARGEST:
            at = self.matrix.argmin() if extent.lowest < 0 else self.matrix.argmax()
            row, column = divmod(int(at), self.d)
            raise ValueError(
                f"{'Negative' if extent.lowest < 0 else 'Huge'} values in data: {name} has "
                f"{self.matrix[row, column]} in row {row}, column {column}. Dissimilarities must "
                f"not be negative or above {LARGEST}."
            )
        self.quantum = extent.quantum
        self._digests: dict[int, bytes] = {}

    def _select(self, ids: Array) -> None:
        """`self.ids` is all that is needed."""

    def _block(self, others: Self) -> Array:
        rows = self.row_numbers(np.arange(self.n))
        if others.ids is None:
            return self.matrix[rows]
        first, stop = others.ids[0], others.ids[-1] + 1
        if 64 < others.n <= stop - first < 8 * others.n and (np.diff(others.ids) > 0).all():
            span = self.matrix[rows, first:stop]  # Whole runs are copied far faster than cells.
            return span if stop - first == others.n else span.take(others.ids - first, axis=1)
        return self.matrix[rows[:, None], others.ids]

    def _fill(self, others: Self, out: Array, tolerance: float) -> None:
        out[:] = self._block(others)

    def within(self, others: Self, limit: float) -> Array:
        return self._block(others) <= np.float64(limit)

    def _keys(self, ids: Array) -> Iterable[Hashable]:
        columns = self.row_numbers(ids).tolist()
        for column in set(columns) - self._digests.keys():
            self._digests[column] = hashlib.sha256(self.matrix[:, column].tobytes()).digest()
        return map(self._digests.__getitem__, columns)

    def originals(self, X: Any, ids: Array) -> Any:
        return None
