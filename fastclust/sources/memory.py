"""Refusing a job that the machine's memory cannot hold."""

import os

import numpy as np
from numpy.typing import DTypeLike

from fastclust.runtime.arrays import Array


def require_memory(size: float, what: str, way_out: str) -> None:
    """Refuse at once an allocation that exceeds the machine's memory."""
    if hasattr(os, "sysconf"):
        installed = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
        if size > installed:
            raise MemoryError(
                f"{what} needs {size / 1e9:,.1f} GB, "
                f"and this machine has {installed / 1e9:,.1f} GB. {way_out}"
            )


def new_distances(n: int, m: int, dtype: DTypeLike) -> Array:
    """Room for an (n, m) matrix, if the machine has it."""
    size, what = n * m * np.dtype(dtype).itemsize, f"A {n:,} x {m:,} matrix of distances"
    require_memory(size, what, "Pass fewer rows at a time.")
    return np.empty((n, m), dtype)
