"""The one place where compiler options are set."""

import functools
import gc
import inspect
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeAliasType, cast, get_origin

import numba
from numba._dispatcher import compute_fingerprint
from numba.core import config
from numba.core.types import unliteral
from numba.extending import overload

from fastclust.runtime.cache import KernelCache

# Kernels fill arrays that they are handed and never allocate, so reference counting is off.
# `fastmath` stays off too: the error bounds count every rounding.
_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


def _dispatcher(function: Callable[..., Any], **options: Any) -> Any:
    dispatcher = numba.njit(**_OPTIONS, **options)(function)
    # Numba would compile a callee once more for each constant that a caller passes it.
    resolve = dispatcher.get_call_template
    dispatcher.get_call_template = lambda args, kws: resolve(tuple(map(unliteral, args)), kws)
    return dispatcher


@contextmanager
def _ctrl_c_deferred() -> Iterator[None]:
    """LLVM calls back into Python through ctypes, which would swallow a `KeyboardInterrupt`."""
    if threading.current_thread() is not threading.main_thread() or not callable(
        signal.getsignal(signal.SIGINT)
    ):
        yield
        return
    caught: list[int] = []
    handler = signal.signal(signal.SIGINT, lambda number, _: caught.append(number))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
        if caught:
            signal.raise_signal(signal.SIGINT)


def _compile(dispatcher: Any, arguments: tuple[Any, ...]) -> Any:
    was_collecting = gc.isenabled()
    gc.disable()  # The compiler makes so many objects that collecting takes a sixth of its time.
    try:
        with _ctrl_c_deferred():
            return dispatcher.compile(tuple(map(numba.typeof, arguments)))
    finally:
        if was_collecting:
            gc.enable()


def _has_dtype(annotation: Any) -> bool:
    """True of `NDArray[...]`, of unions, and of named tuples whose arrays vary in dtype."""
    if isinstance(annotation, TypeAliasType):
        return _has_dtype(annotation.__value__)
    return get_origin(annotation) is not None or hasattr(annotation, "dtype")


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile `function` when it is first called, to run without the GIL, and cache it.

    Numba's dispatch on named tuples takes longer than a small kernel runs. So only the `dtype`
    of each argument, or else its class, picks the machine code: ranks, layouts and scalar types
    must not vary from call to call. With bounds checking on, every call checks that.
    """
    dispatcher = _dispatcher(function)
    dispatcher._cache = KernelCache(function)
    kinds = list(inspect.get_annotations(function).values())[: function.__code__.co_argcount]
    typed = [at for at, kind in enumerate(kinds) if _has_dtype(kind)]
    compiled: dict[tuple[Any, ...], Callable[..., Any]] = {}
    fingerprints: dict[tuple[Any, ...], bytes] = {}

    @functools.wraps(function)
    def call(*arguments: Any) -> Any:
        key = tuple([getattr(arguments[at], "dtype", type(arguments[at])) for at in typed])
        if key not in compiled:
            compiled[key] = _compile(dispatcher, arguments)
        if config.BOUNDSCHECK:
            fingerprint = compute_fingerprint(arguments)
            if fingerprints.setdefault(key, fingerprint) != fingerprint:
                raise TypeError(f"The types of {function.__name__}'s arguments have changed.")
        return compiled[key](*arguments)

    vars(call)["dispatcher"] = dispatcher  # for `inspect_asm` and the like
    return cast(Function, call)


def inline[Function: Callable[..., Any]](function: Function) -> Function:
    """Make `function` a part of each kernel that calls it. Python cannot call it."""
    return cast(Function, _dispatcher(function, forceinline=True, no_cpython_wrapper=True))


def around_callers_code[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a loop that is handed a jitted function. That may allocate, and defeats caching."""
    return cast(Function, numba.njit(nogil=True)(function))


def generic[Function: Callable[..., Any]](function: Function) -> Function:
    """An `inline` function that `variant` can replace for some kind of first argument."""
    variants = vars(function)["variants"] = {}

    @overload(function, jit_options=_OPTIONS | {"forceinline": True}, strict=False)
    def choose(*kinds: Any) -> Any:
        return variants.get(getattr(kinds[0], "instance_class", None), function)

    return function


def variant(function: Callable[..., Any], kind: type) -> Callable[[Any], Any]:
    """Stand in for the `generic` function when its first argument is the named tuple `kind`."""
    return lambda replacement: vars(function)["variants"].setdefault(kind, replacement)
