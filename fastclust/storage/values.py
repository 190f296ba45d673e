"""Values as JSON, and back. Nothing that is read is ever imported or run.

JSON's own values stand for themselves. Any other is an object with the key "type".
"""

import dataclasses
import datetime
import decimal
import io
import math
import uuid
from collections.abc import Callable
from importlib import import_module
from typing import Any

import numpy as np

from fastclust import kmeans, kmedoids, mixture
from fastclust.geometry.dissimilarity.gower import Gower, is_missing
from fastclust.geometry.dissimilarity.names import Metric
from fastclust.mixture.result import Collapse
from fastclust.prepare.recipe import Recipe
from fastclust.runtime.arrays import Array
from fastclust.sources.checks import is_sparse

type Json = Any
# These names, and the classes' fields, are part of the saved format.
_STRUCTURES: dict[str, type] = {
    "kmeans history": kmeans.History,
    "repair": kmeans.Repair,
    "refinement": kmeans.Refinement,
    "batch history": kmeans.BatchHistory,
    "kmedoids history": kmedoids.History,
    "mixture history": mixture.History,
    "collapse": Collapse,
    "metric": Metric,
    "gower": Gower,
    "recipe": Recipe,
}
_NAMES = {kind: name for name, kind in _STRUCTURES.items()}
_AS_TEXT: dict[str, tuple[type, Callable[[str], Any]]] = {
    "float": (float, float),
    "decimal": (decimal.Decimal, decimal.Decimal),
    "uuid": (uuid.UUID, uuid.UUID),
    "datetime": (datetime.datetime, datetime.datetime.fromisoformat),
    "date": (datetime.date, datetime.date.fromisoformat),
    "time": (datetime.time, datetime.time.fromisoformat),
}


@dataclasses.dataclass(frozen=True)
class AbsentFunction:
    """It stands for a function, of which only the name was kept."""

    name: str

    def __call__(self, *_: Any, **__: Any) -> Any:
        raise ValueError(
            f"The function {self.name} was not saved. Pass it to load or replay, by the name of "
            "its argument: metric=..., or init=..."
        )


def _column(series: Any) -> dict[str, Any]:
    """Of a pandas frame."""
    if str(series.dtype) == "category":
        levels = series.cat.categories.tolist()
        return {
            "cells": series.cat.codes.to_numpy(),
            "levels": levels,
            "ordered": series.cat.ordered,
        }
    is_plain = isinstance(series.dtype, np.dtype) and series.dtype.kind != "O"
    cells = series.to_numpy() if is_plain else [None if is_missing(x) else x for x in series]
    return {"cells": cells, "dtype": str(series.dtype)}


def _frame(names: list[Any], index: list[Any], columns: list[dict[str, Any]]) -> Any:
    import pandas as pd

    series = [
        pd.Series(pd.Categorical.from_codes(each["cells"], each["levels"], each["ordered"]))
        if "levels" in each
        else pd.Series(each["cells"], dtype=each["dtype"])
        for each in columns
    ]
    return pd.concat(series, axis=1).set_axis(names, axis=1).set_axis(index)


def _polars_frame(ipc: Array) -> Any:
    import polars as pl

    return pl.read_ipc(io.BytesIO(ipc.tobytes()))


def _sparse(shape: list[int], is_array: bool, **parts: Array) -> Any:
    from scipy.sparse import csr_array, csr_matrix

    kind = csr_array if is_array else csr_matrix
    matrix = kind((parts["data"], parts["indices"], parts["indptr"]), tuple(shape))
    matrix.check_format()
    return matrix


_READERS: dict[str, Callable[..., Any]] = {
    "tuple": lambda items: tuple(items),
    "dict": lambda keys, values: dict(zip(keys, values, strict=True)),
    "array": lambda dtype, shape, cells: np.array(cells, dtype).reshape(shape),
    "objects": lambda shape, cells: np.fromiter(cells, object, len(cells)).reshape(shape),
    "duration": lambda microseconds: datetime.timedelta(microseconds=microseconds),
    "bytes": lambda text: bytes.fromhex(text),
    "interval": lambda left, right, closed: import_module("pandas").Interval(left, right, closed),
    "period": lambda text, freq: import_module("pandas").Period(text, freq),
    "function": AbsentFunction,
    "sparse": _sparse,
    "pandas frame": _frame,
    "polars frame": _polars_frame,
    **{name: lambda text, read=read: read(text) for name, (_, read) in _AS_TEXT.items()},
    **_STRUCTURES,
}


def _parts(value: Any) -> tuple[str, dict[str, Any]]:
    """The name of its reader, and the reader's arguments."""
    if type(value) in _NAMES:
        fields = dataclasses.fields(value)
        return _NAMES[type(value)], {field.name: getattr(value, field.name) for field in fields}
    if isinstance(value, tuple | set | frozenset | range):
        return "tuple", {"items": list(value)}
    if isinstance(value, dict):
        return "dict", {"keys": list(value), "values": list(value.values())}
    for name, (kind, _) in _AS_TEXT.items():
        if isinstance(value, kind):
            return name, {"text": str(value)}
    if isinstance(value, bytes):
        return "bytes", {"text": value.hex()}
    if hasattr(value, "closed_left"):
        return "interval", {"left": value.left, "right": value.right, "closed": value.closed}
    if hasattr(value, "freqstr"):
        return "period", {"text": str(value), "freq": value.freqstr}
    if isinstance(value, datetime.timedelta):
        return "duration", {"microseconds": value // datetime.timedelta(microseconds=1)}
    if isinstance(value, np.ndarray):
        cells = {"shape": list(value.shape), "cells": value.ravel().tolist()}
        return (
            ("objects", cells)
            if value.dtype == object
            else ("array", cells | {"dtype": value.dtype.str})
        )
    if is_sparse(value):
        from scipy.sparse import sparray

        matrix = value.tocsr()
        arrays = {name: getattr(matrix, name) for name in ("data", "indices", "indptr")}
        return "sparse", {
            "shape": list(matrix.shape),
            "is_array": isinstance(matrix, sparray),
            **arrays,
        }
    if hasattr(value, "write_ipc"):
        return "polars frame", {"ipc": np.frombuffer(value.write_ipc(None).getvalue(), np.uint8)}
    if hasattr(value, "iloc") and value.ndim == 2:
        columns = [_column(series) for _, series in value.items()]
        return "pandas frame", {
            "names": list(value.columns),
            "index": list(value.index),
            "columns": columns,
        }
    if callable(value):
        return "function", {"name": getattr(value, "__qualname__", getattr(value, "name", "?"))}
    raise TypeError(
        f"The {type(value).__name__} {value!r:.40} cannot be kept. Use strings or numbers."
    )


def encode(value: Any, arrays: list[Array] | None = None) -> Json:
    """Arrays of plain values are appended to `arrays`, if it is given, and only named here."""
    if isinstance(value, np.datetime64 | np.timedelta64):
        value = value.astype(f"{value.dtype.kind}8[us]").item()
    elif isinstance(value, np.generic):
        value = value.item()
    elif hasattr(value, "__array__") and not hasattr(value, "columns"):
        value = np.asarray(value)
    if (
        value is None
        or isinstance(value, str | int)
        or (isinstance(value, float) and math.isfinite(value))
    ):
        return value
    if isinstance(value, list):
        return [encode(each, arrays) for each in value]
    if isinstance(value, np.ndarray) and not value.dtype.hasobject and arrays is not None:
        arrays.append(value)
        return {"type": "stored array", "number": len(arrays) - 1}
    if isinstance(value, dict) and "type" not in value and all(isinstance(k, str) for k in value):
        return {key: encode(each, arrays) for key, each in value.items()}
    name, parts = _parts(value)
    return {"type": name, **encode(parts, arrays)}


def decode(value: Json, stored_array: Callable[..., Array] | None = None) -> Any:
    if isinstance(value, list):
        return [decode(each, stored_array) for each in value]
    if not isinstance(value, dict):
        return value
    parts = {key: decode(each, stored_array) for key, each in value.items() if key != "type"}
    if value.get("type") == "stored array" and stored_array:
        return stored_array(**parts)
    return _READERS[value["type"]](**parts) if "type" in value else parts
