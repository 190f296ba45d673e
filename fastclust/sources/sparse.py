"""Rows in a SciPy sparse matrix, which is never made dense."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastclust.runtime.arrays import Array, Doubles, Indices
from fastclust.runtime.jit import kernel
from fastclust.sources.checks import MOST_SPARSE_COLUMNS, as_compressed, is_sparse, not_finite
from fastclust.sources.extent import Extent, measure
from fastclust.sources.memory import require_memory
from fastclust.sources.points import Points
from fastclust.sources.rows import Rows, add_row, as_sparse_rows


@kernel
def _spell_out(rows: Rows, ids: Array, out: Doubles) -> None:
    for at in range(ids.shape[0]):
        add_row(rows, ids[at], 1.0, out, at)


class SparsePoints(Points):
    """`X` is a CSR array, and so is what `at` returns."""

    is_sparse = True

    def _check(self, X: ArrayLike, name: str, most_columns: int) -> tuple[Any, np.dtype[Any]]:
        return as_compressed(X, name)

    def _as_rows(self) -> Rows:
        return as_sparse_rows(self.X.data, self.X.indices, self.X.indptr, self.scales)

    def _finite_extent(self) -> Extent:
        extent = measure(self.rows.values)
        if not extent.is_finite:
            at = int(np.isfinite(self.X.data).argmin())
            row = self.X.indptr.searchsorted(at, side="right") - 1
            raise not_finite(self._name, self.X.data[at], row, self.X.indices[at])
        return extent

    def _copy_rows(self, ids: Indices) -> Any:
        return self.X[ids]

    @property
    def longest_row(self) -> int:
        return int(np.diff(self.X.indptr).max())

    def at(self, ids: Array | slice) -> Any:
        values = self.X[ids].astype(np.float64)
        if self.on_sphere:
            values.data *= self.scales[ids].repeat(np.diff(values.indptr))
        return values

    def as_centers(self, ids: Array | slice) -> Doubles:
        rows = np.arange(*ids.indices(self.n)) if isinstance(ids, slice) else ids
        k = len(rows)
        require_memory(8 * k * self.width, f"Holding {k:,} dense centres", "Use fewer columns.")
        _spell_out(self.rows, rows.astype(np.int64), centers := np.zeros((k, self.width)))
        return centers

    def _differ(self, ids: Array, row: int) -> Array:
        mask: Array = np.diff((self.at(ids) != self.at(np.full(len(ids), row))).indptr) > 0
        return mask


def as_sparse(points: Points) -> Points:
    """The same rows, compressed."""
    if points.is_sparse:
        return points
    from scipy.sparse import csr_array

    sparse = SparsePoints(csr_array(points.X.astype(np.float64)))
    return sparse.scaled(points.scales) if points.on_sphere else sparse


def center_points(centers: Any, name: str, *, lazy: bool = False) -> Points:
    """Checked centres. They are dense, but may be as wide as sparse rows."""
    dense = centers.toarray() if is_sparse(centers) else centers
    return Points(dense, name=name, lazy=lazy, most_columns=MOST_SPARSE_COLUMNS)
