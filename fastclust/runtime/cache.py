"""A disk cache for compiled kernels that cannot go stale.

Numba's own cache misses a change to a callee in another file, ignores bounds checking, and
keeps an index that two processes can corrupt. Here each entry is one file, written
atomically and named by everything that its machine code depends on.
"""

import contextlib
import hashlib
import pickle
import sys
import uuid
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
from numba.core import config, serialize
from numba.core.caching import CompileResultCacheImpl, NullCache

from fastclust.runtime.cpu import LANES


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


# Taken at import, so that it describes the code in memory even if the files change later.
_SOURCE = _digest([path.read_bytes() for path in sorted(Path(__file__).parents[1].rglob("*.py"))])
_TOOLS = (sys.version, numba.__version__, llvmlite.__version__, np.__version__)


class KernelCache(NullCache):
    """The cache of one kernel. Without a writable folder it holds nothing."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    @cached_property
    def _store(self) -> Any:
        try:
            return CompileResultCacheImpl(self._function)
        except RuntimeError:  # Numba found no folder that it can write to.
            return None

    def _path(self, signature: Any, codegen: Any) -> Path:
        options = (LANES, config.BOUNDSCHECK, config.OPT, codegen.magic_tuple())
        name = f"{self._function.__module__}.{self._function.__name__}"
        variant = _digest(str(signature), options, _TOOLS)
        return Path(self._store.locator.get_cache_path(), f"{name}.{variant}.{_SOURCE}.kernel")

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        if self._store is None:
            return None
        try:
            entry = pickle.loads(self._path(sig, target_context.codegen()).read_bytes())
        except OSError, EOFError, pickle.UnpicklingError:
            return None
        return self._store.rebuild(target_context, entry)

    def save_overload(self, sig: Any, cres: Any) -> None:
        if self._store is None or not self._store.check_cachable(cres):
            return
        path = self._path(sig, cres.codegen)
        draft = path.with_suffix(f".{uuid.uuid4().hex}")
        with contextlib.suppress(OSError):  # A full disk costs only the next compilation.
            try:
                draft.write_bytes(serialize.dumps(self._store.reduce(cres)))
                draft.replace(path)
            finally:
                draft.unlink(missing_ok=True)
            for entry in path.parent.glob("*.kernel"):
                if _SOURCE not in entry.name:
                    entry.unlink(missing_ok=True)
