"""Array types, and allocation that suits vector loads."""

import math
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

type Array = NDArray[Any]
type Floats = NDArray[np.float32]
type Doubles = NDArray[np.float64]
type Indices = NDArray[np.uint32]  # Unsigned, so that Numba emits no test for negative indices.

CACHE_LINE = 64
_WORTH_ALIGNING = 4096


def round_up(size: int, step: int) -> int:
    return size + -size % step


def aligned_zeros(shape: tuple[int, ...], dtype: DTypeLike) -> Array:
    """Zeros that start on a cache line: a load that straddles two lines costs double."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    if size < _WORTH_ALIGNING:
        return np.zeros(shape, dtype)
    raw = np.zeros(size + CACHE_LINE, np.uint8)
    return np.ndarray(shape, dtype, raw, -raw.ctypes.data % CACHE_LINE)


def read_only(array: Array) -> Array:
    """A view that cannot be written, so that Numba compiles one signature for all inputs."""
    view = array.view()
    view.setflags(write=False)
    return view


def in_panels(matrix: Array, lanes: int, size: int = 0) -> Array:
    """(n, d) as (n / lanes, d, lanes). The last row fills the last panel, or up to `size` rows."""
    (n, d), whole = matrix.shape, len(matrix) // lanes
    panels = aligned_zeros((round_up(max(n, size), lanes) // lanes, d, lanes), matrix.dtype)
    by_row = panels.swapaxes(1, 2)
    by_row[:whole], by_row[whole:] = matrix[: whole * lanes].reshape(whole, lanes, d), matrix[-1]
    by_row[whole : whole + 1, : n % lanes] = matrix[whole * lanes :]
    return panels
