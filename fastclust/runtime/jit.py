"""The one place where compiler options are set."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core.types import unliteral

from fastclust.runtime.cache import KernelCache

Function = TypeVar("Function", bound=Callable[..., Any])

# Kernels fill arrays that they are handed and never allocate, so reference counting is off.
# `fastmath` stays off too: the error bounds count every rounding.
_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


def _dispatcher(function: Callable[..., Any], **options: bool) -> Any:
    dispatcher = numba.njit(**_OPTIONS, **options)(function)
    # Numba would compile a callee once more for each constant that a caller passes it.
    resolve = dispatcher.get_call_template
    dispatcher.get_call_template = lambda args, kws: resolve(tuple(map(unliteral, args)), kws)
    return dispatcher


def kernel(function: Function) -> Function:
    """Compile `function` when it is first called, to run without the GIL, and cache it."""
    dispatcher = _dispatcher(function)
    dispatcher._cache = KernelCache(function)
    return cast(Function, dispatcher)


def inline(function: Function) -> Function:
    """Make `function` a part of each kernel that calls it. Python cannot call it."""
    return cast(Function, _dispatcher(function, forceinline=True, no_cpython_wrapper=True))
