"""Checks of the arrays that callers pass. Each error names the cause and the way out."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastclust.runtime.arrays import Array, Doubles, read_only
from fastclust.runtime.jit import kernel
from fastclust.runtime.pool import spread
from fastclust.runtime.simd import maximum, minimum
from fastclust.sources.memory import require_memory

MOST_ROWS = 2**31 - 2**10  # Labels and row numbers are 32 bits wide.
MOST_COLUMNS = 2**20  # The 16-bit filters' error bounds hold up to here.
MOST_SPARSE_COLUMNS = 2**26  # Each centre is dense, and then takes half a gigabyte.
_READ_IN_PLACE = tuple(map(np.dtype, (np.float64, np.float32, np.uint8, np.float16)))
_ROWS_SEARCHED_AT_ONCE = 4096
_COLUMNS_AT_ONCE, _CELLS_AT_ONCE = 64, 2**16  # in a copy


def is_sparse(values: object) -> bool:
    return hasattr(values, "tocsr")


def is_dask(values: object) -> bool:
    return hasattr(type(values), "__dask_graph__")


def refuse_dask(values: object, name: str) -> None:
    if is_dask(values):
        raise TypeError(
            f"{name} is a Dask collection, but this needs all rows in one process. Pass "
            f"{name}.compute() or a sample. Only X and its weights can stay on Dask, in a fit of "
            "KMeans or GaussianMixture."
        )


def _as_floats(cells: Array, name: str) -> Doubles:
    try:
        return cells.astype(np.float64)
    except TypeError, ValueError, OverflowError:
        for index, cell in np.ndenumerate(cells):
            try:
                np.nan if cell is None else float(cell)
            except (TypeError, ValueError, OverflowError) as error:
                place = ", ".join(
                    f"{axis} {at}" for axis, at in zip(("row", "column"), index, strict=False)
                )
                kind = TypeError if isinstance(error, TypeError) else ValueError
                raise kind(
                    f"{name} must hold only numbers, but has {str(cell)[:40]!r} in "
                    f"{place or 'it'} ({error}). Drop, fill or encode such values first."
                ) from None
        raise


def _as_real_array(values: ArrayLike, name: str) -> Array:
    refuse_dask(values, name)
    if is_sparse(values):
        raise TypeError(
            f"{name} is a sparse matrix, but dense data is required. Use {name}.toarray()."
        )
    if isinstance(values, np.ma.MaskedArray) and np.ma.is_masked(values):
        raise ValueError(f"{name} has masked values. Drop or fill them first.")
    try:
        array = np.asarray(values)
    except ValueError:
        raise ValueError(f"The rows of {name} must all have the same length.") from None
    if array.dtype.kind in "OUS":
        array = _as_floats(array, name)
    if array.dtype.kind == "c":
        raise ValueError(
            f"Complex data not supported: split {name} into real and imaginary columns."
        )
    if array.dtype.kind not in "biuf":
        raise TypeError(f"{name} has dtype {array.dtype}. Convert it to numbers first.")
    return array


def _require_shape(shape: tuple[int, ...], name: str, most_columns: int) -> None:
    if len(shape) != 2:
        raise ValueError(
            f"{name} must be a 2D array with one row for each point, but has shape {shape}. "
            f"Reshape your data: .reshape(-1, 1) is one column, and .reshape(1, -1) one row."
        )
    for size, unit, limit in zip(
        shape, ("sample", "feature"), (MOST_ROWS, most_columns), strict=True
    ):
        if not 1 <= size <= limit:
            bound = f"a maximum of {limit:,} is allowed" if size else "a minimum of 1 is required"
            raise ValueError(f"{name} has {size} {unit}(s) (shape={shape}) while {bound}.")


def center_dtype(dtype: np.dtype[Any]) -> np.dtype[Any]:
    return np.dtype(np.float32 if dtype.kind == "f" and dtype.itemsize <= 4 else np.float64)


@kernel
def _count_falls(columns: Array, starts: Array) -> int:
    """The entries whose column is not above that of the one before, in the same row."""
    falls, last = 0, np.int64(columns.shape[0] - 1)
    for at in range(last):
        falls += columns[np.uint64(at + 1)] <= columns[np.uint64(at)]
    for i in range(starts.shape[0] - 1 if last > 0 else 0):
        first = minimum(maximum(np.int64(starts[i]), 1), last)
        opens_row = (first == starts[i]) & (first < starts[i + 1])
        falls -= opens_row & (columns[np.uint64(first)] <= columns[np.uint64(first - 1)])
    return falls


def _columns_rise(matrix: Any) -> bool:
    """`has_canonical_format`, without the branch for each row that outlasts a `predict`."""
    parts = (read_only(np.ascontiguousarray(part)) for part in (matrix.indices, matrix.indptr))
    return not _count_falls(*parts)


def as_compressed(values: Any, name: str = "X") -> tuple[Any, np.dtype[Any]]:
    """A CSR array of floats with sorted, distinct columns, and the dtype of its centres.

    It shares the caller's memory if it can, and never writes to it.
    """
    from scipy.sparse import csr_array

    _require_shape(values.shape, name, MOST_SPARSE_COLUMNS)
    matrix = csr_array(values)
    matrix.check_format()
    dtype = center_dtype(_as_real_array(matrix.data, name).dtype)
    if matrix.dtype != dtype or not _columns_rise(matrix):
        matrix = matrix.astype(dtype)
        matrix.sum_duplicates()
    return matrix, dtype


def _row_major_copy(array: Array, dtype: np.dtype[Any]) -> Array:
    """On all threads. A frame's columns are read in blocks, whose lines stay in the cache."""
    out, (n, d) = np.empty(array.shape, dtype), array.shape
    width = _COLUMNS_AT_ONCE if array.flags.f_contiguous else d

    def task(start: int, stop: int, _: int) -> None:
        for top in range(start, stop, height := 1 + _CELLS_AT_ONCE // min(width, d)):
            rows = slice(top, min(top + height, stop))
            for left in range(0, d, width):
                out[rows, left : left + width] = array[rows, left : left + width]

    spread(task, n, array.size)
    return out


def as_matrix(
    values: ArrayLike, name: str = "X", most_columns: int = MOST_COLUMNS
) -> tuple[Array, np.dtype[Any]]:
    """A C-contiguous matrix that kernels can read, and the dtype of its centres."""
    array = _as_real_array(values, name)
    _require_shape(array.shape, name, most_columns)
    dtype = stored = array.dtype.newbyteorder("=")
    if dtype not in _READ_IN_PLACE:
        narrowest = (
            np.uint8 if dtype.kind == "b" else np.float32 if dtype.itemsize <= 2 else np.float64
        )
        stored = np.dtype(narrowest)
    if stored != array.dtype or not (array.flags.c_contiguous and array.flags.aligned):
        require_memory(
            array.size * stored.itemsize,
            f"A row-major {stored} copy of {name}",
            "Pass a C-contiguous float or uint8 array, which is read in place.",
        )
        array = _row_major_copy(array, stored)
    return array, center_dtype(dtype)


def not_finite(name: str, value: float, row: int, column: int) -> ValueError:
    found = "NaN" if np.isnan(value) else "infinity"
    return ValueError(
        f"{name} contains {found} in row {row}, column {column}. Drop or fill such values first."
    )


def require_finite(X: Array, name: str = "X") -> None:
    """Name the first value that is NaN or infinite, if there is one."""
    for start in range(0, len(X), _ROWS_SEARCHED_AT_ONCE):
        finite = np.isfinite(X[start : start + _ROWS_SEARCHED_AT_ONCE])
        if not finite.all():
            row, column = divmod(int(finite.argmin()), X.shape[1])
            raise not_finite(name, X[start + row, column], start + row, column)


def as_weights(values: ArrayLike, n: int, *, may_be_zero: bool = False) -> Doubles:
    array = _as_real_array(values, "sample_weight")
    weights = (
        np.full(n, array, np.float64)
        if array.ndim == 0
        else np.ascontiguousarray(array, np.float64)
    )
    if weights.shape != (n,):
        raise ValueError(
            f"sample_weight has shape {array.shape}; it needs one weight for each row, ({n},)."
        )
    valid = (weights >= 0) & (weights < np.inf)
    if not valid.all():
        row = valid.argmin()
        raise ValueError(
            f"sample_weight must be finite and not negative, but is {weights[row]} in row {row}."
        )
    if not (may_be_zero or weights.any()):
        raise ValueError(
            "sample_weight is zero in every row. At least one weight must be above zero."
        )
    return weights


def as_labels(values: ArrayLike, n: int, k: int) -> Array:
    labels = _as_real_array(values, "labels")
    if labels.shape != (n,):
        raise ValueError(
            f"labels has shape {labels.shape}; it needs one label for each row, ({n},)."
        )
    valid = (labels >= 0) & (labels < k)
    if labels.dtype.kind == "f":
        valid &= labels == np.floor(labels)
    if not valid.all():
        row = valid.argmin()
        raise ValueError(
            f"labels must be whole numbers from 0 to {k - 1}, but row {row} has {labels[row]}."
        )
    return labels
