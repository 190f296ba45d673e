"""Gathering and scattering rows, on all threads."""

from typing import Any

import numpy as np

from fastclust.runtime.arrays import Array, Indices, read_only
from fastclust.runtime.jit import kernel
from fastclust.runtime.pool import spread
from fastclust.runtime.simd import minimum, prefetch_row
from fastclust.sources.checks import is_sparse

_LOOKAHEAD = 16
_WORTH_A_KERNEL = 2**16  # cells to copy, or to miss the cache in


@kernel
def _take_rows(X: Array, order: Indices, out: Array, start: int, stop: int) -> None:
    for i in range(start, stop):
        prefetch_row(X, order[minimum(i + _LOOKAHEAD, stop - 1)])
        source, target = order[i], np.uint32(i)
        for column in range(X.shape[1]):
            out[target, column] = X[source, column]


def taken(X: Array, order: Indices) -> Array:
    """`X[order]`."""
    if len(order) * X.shape[1] < _WORTH_A_KERNEL and (len(order) < 256 or X.nbytes < 2**21):
        return X.take(order, axis=0)
    source, out = read_only(X), np.empty((len(order), X.shape[1]), X.dtype)
    spread(
        lambda start, stop, _: _take_rows(source, order, out, start, stop),
        len(out),
        3 * (len(out) + out.size),
    )
    return out


@kernel
def _put(values: Array, order: Indices, out: Array, start: int, stop: int) -> None:
    for i in range(start, stop):
        out[order[i]] = values[i]


def put_back(values: Array, order: Indices) -> Array:
    """The flat array from which `values` were taken in this `order`."""
    out = np.empty_like(values)
    spread(lambda start, stop, _: _put(values, order, out, start, stop), len(out), 5 * len(out))
    return out


def rows_at(X: Any, ids: Array) -> Any:
    """A copy of these rows of an array, a list, a frame or a sparse matrix."""
    return X.tocsr()[ids] if is_sparse(X) else np.asarray(X).take(ids, axis=0)
