"""Metrics that other code computes: edit distances, and the caller's own function."""

import inspect
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import lru_cache, partial
from typing import Any, Self

import numpy as np
from numba.extending import is_jitted

from fastclust.geometry.dissimilarity.items import Items
from fastclust.runtime.arrays import Array
from fastclust.runtime.jit import around_callers_code
from fastclust.runtime.pool import spread
from fastclust.sources.checks import as_matrix, is_sparse

_ROUNDING = 1e-6  # 1 - cos can fall this far below 0 in float32.


def _as_objects(X: Any, name: str) -> Array:
    """One item to an element, from a sequence or a single column."""
    if isinstance(X, str | bytes | set | dict) or is_sparse(X) or not hasattr(X, "__len__"):
        raise TypeError(f"{name} must be a list of items, not a {type(X).__name__}.")
    if not len(X):
        raise ValueError(f"{name} is empty. It needs at least one item.")
    if len(getattr(X, "shape", ())) == 2:
        table = np.asarray(X, object)
        X = table[:, 0] if table.shape[1] == 1 else table
    return np.fromiter(X.tolist() if isinstance(X, np.ndarray) and X.ndim == 1 else X, object)


class _Held(Items):
    values: Array

    def _select(self, ids: Array) -> None:
        self.values = self.values[ids]

    def originals(self, X: Any, ids: Array) -> Any:
        return self.values[ids]


class Levenshtein(_Held):
    kept_as = np.float32

    def __init__(self, X: Any, name: str) -> None:
        self.values = _as_objects(X, name)
        self.n = len(self.values)
        for row, word in enumerate(self.values):
            if not isinstance(word, str):
                raise TypeError(
                    f"metric='levenshtein' needs strings, but row {row} of {name} is {word!r:.40}."
                )

    def _fill(self, others: Self, out: Array, tolerance: float) -> None:
        from rapidfuzz.distance.Levenshtein import distance
        from rapidfuzz.process import cdist

        words = others.values.tolist()

        def task(start: int, stop: int, _: int) -> None:
            rows = self.values[start:stop].tolist()
            out[start:stop] = cdist(rows, words, scorer=distance, dtype=out.dtype.type)

        length = sum(map(len, words)) / len(words)
        spread(task, self.n, out.size * (4 + length * length / 20), step=32)


def _call_on_pairs(
    function: Any,
    extra: Any,
    rows: Any,
    others: Any,
    mirrors: bool,
    out: Array,
    start: int,
    stop: int,
) -> None:
    for i in range(start, stop):
        for j in range(i if mirrors else 0, len(others)):
            out[i, j] = function(rows[i], others[j], *extra)
            if mirrors:
                out[j, i] = out[i, j]


@lru_cache(1)
def _compiled_loop() -> Callable[..., None]:
    return around_callers_code(_call_on_pairs)


def _width_of_numbers(X: Any) -> int | None:
    with suppress(ValueError):  # Its rows differ in length.
        if (array := np.asarray(X)).ndim == 2 and array.dtype.kind in "biuf":
            return int(array.shape[1])
    return None


def takes_rows(function: Callable[..., float], tables: Iterable[Any]) -> bool:
    """Items reach it as float arrays if `tables` are equally wide matrices, else as they are."""
    widths = set(map(_width_of_numbers, tables))
    return is_jitted(function) or (len(widths) == 1 and None not in widths)


class Called(_Held):
    kept_as, may_be_invalid, is_symmetric = np.float64, True, False

    def __init__(
        self,
        X: Any,
        name: str,
        *,
        function: Callable[..., float],
        params: dict[str, Any],
        takes_rows: bool,
    ) -> None:
        if takes_rows:
            values, dtype = as_matrix(X, name)
            self.values, self.d = values.astype(dtype), values.shape[1]  # The function may write.
        else:
            self.values = _as_objects(X, name)
        self.is_thread_safe = False
        self.n, self._function, self._params = len(self.values), function, params

    def _call(self, others: Self, out: Array, *, mirrors: bool) -> None:
        function, rows, columns = self._function, self.values, others.values
        if is_jitted(function):
            bound = inspect.signature(function).bind(None, None, **self._params)
            bound.apply_defaults()
            loop = partial(_compiled_loop(), function, bound.args[2:], rows, columns, mirrors, out)
            loop(0, 0)
            began = time.perf_counter_ns()  # Only the first row can tell what the others will cost.
            loop(0, 1)
            cost = (time.perf_counter_ns() - began) * self.n
            spread(lambda start, stop, _: loop(max(start, 1), stop), self.n, cost)
        else:
            function = partial(function, **self._params) if self._params else function
            _call_on_pairs(function, (), list(rows), list(columns), mirrors, out, 0, self.n)
        if out.min() < 0:
            out[(out < 0) & (out > -_ROUNDING)] = 0

    def _fill(self, others: Self, out: Array, tolerance: float) -> None:
        self._call(others, out, mirrors=False)

    def among(self) -> Array:
        out = self._new_matrix(self, self.dtype)
        self._call(self, out, mirrors=True)
        return out
