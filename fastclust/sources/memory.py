"""Refusing a job that this process's memory cannot hold."""

import math
import os
from contextlib import suppress
from pathlib import Path

import numpy as np
from numpy.typing import DTypeLike

from fastclust.runtime.arrays import Array

_CONTROL_GROUP = Path("/sys/fs/cgroup")
_SURELY_FITS = 50e6  # bytes


def _limit() -> float:
    """The least of the machine's memory, the container's share of it, and `ulimit -v`."""
    if os.name != "posix":
        return math.inf
    import resource

    installed = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    limits = [installed, resource.getrlimit(resource.RLIMIT_AS)[0]]
    for name in ("memory.max", "memory/memory.limit_in_bytes"):  # Versions 2 and 1.
        with suppress(OSError, ValueError):
            limits.append(int((_CONTROL_GROUP / name).read_text()))
    return min(limit for limit in limits if limit > 0)


def require_memory(size: float, what: str, way_out: str) -> None:
    """Refuse at once an allocation that would fail, or get the process killed."""
    if size > _SURELY_FITS and size > (limit := _limit()):
        raise MemoryError(
            f"{what} needs {size / 1e9:,.1f} GB, "
            f"and this process may use {limit / 1e9:,.1f} GB. {way_out}"
        )


def new_distances(n: int, m: int, dtype: DTypeLike) -> Array:
    """Room for an (n, m) matrix, if there is any."""
    size, what = n * m * np.dtype(dtype).itemsize, f"A {n:,} x {m:,} matrix of distances"
    require_memory(size, what, "Pass fewer rows at a time.")
    return np.empty((n, m), dtype)
