"""How many threads a job may use, and threadpoolctl's handle on that number."""

import contextlib
import functools
import math
import os
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import llvmlite.binding
import threadpoolctl


def _container_quota() -> float:
    """CPUs that the control group allows (version 2, then version 1)."""
    root = Path("/sys/fs/cgroup")
    for files in (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]):
        with contextlib.suppress(OSError, ValueError):
            quota, period = map(int, " ".join((root / f).read_text() for f in files).split())
            if quota > 0:
                return math.ceil(quota / period)
    return math.inf


def default_thread_count() -> int:
    """The count that the environment asks for, or else the CPUs that this process may use."""
    for variable in ("NUMBA_NUM_THREADS", "OMP_NUM_THREADS"):
        outermost = os.environ.get(variable, "").split(",")[0].strip()
        if outermost.isdecimal() and int(outermost) > 0:
            return int(outermost)
    return int(min(os.process_cpu_count() or 1, _container_quota()))


class _Controller(threadpoolctl.LibController):
    """threadpoolctl finds pools by shared library, so ours stands behind Numba's compiler."""

    user_api = internal_api = "fastclust"
    filename_prefixes = ("libllvmlite", "llvmlite")
    limit = default_thread_count()

    def get_num_threads(self) -> int:
        return _Controller.limit

    def set_num_threads(self, num_threads: int) -> None:
        _Controller.limit = max(1, num_threads)

    def get_version(self) -> str:
        return str(llvmlite.__version__)


threadpoolctl.register(_Controller)


def thread_count() -> int:
    """The number of threads that a job may use now."""
    return _Controller.limit


_blas_lock = threading.Lock()


def _renew_blas_lock() -> None:
    """The thread that held it may not exist in a forked child."""
    global _blas_lock
    _blas_lock = threading.Lock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_renew_blas_lock)


@contextlib.contextmanager
def single_threaded_blas() -> Iterator[None]:
    """BLAS's idle threads spin, and would take the cores from ours. The limit is process-wide."""
    with _blas_lock, _blas().limit(limits=1):
        yield


@functools.cache
def _blas() -> Any:
    return threadpoolctl.ThreadpoolController().select(user_api="blas")
