"""Hashes that tell whether data is the same, and where it is not."""

import hashlib
import json
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastclust.geometry.dissimilarity.gower import columns_of, is_missing
from fastclust.runtime.arrays import Array
from fastclust.sources.checks import as_compressed, as_weights, is_sparse, refuse_dask

_CELLS_AT_ONCE = 2**18


def _of_json(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, default=str).encode()).hexdigest()


def _type_of(cells: Array) -> str:
    return "object" if cells.dtype.kind in "OUST" else cells.dtype.name


def digest(cells: Array) -> str:
    """The same for any memory order and byte order, and for any kind of NaN."""
    if _type_of(cells) == "object":
        flat = cells.ravel().tolist()
        return _of_json([None if np.ndim(x) == 0 and is_missing(x) else x for x in flat])
    total, height = hashlib.sha256(), 1 + _CELLS_AT_ONCE * len(cells) // max(cells.size, 1)
    for top in range(0, len(cells), height):
        block = np.ascontiguousarray(cells[top : top + height], cells.dtype.newbyteorder("<"))
        if block.dtype.kind == "f" and np.isnan(block).any():
            block = np.where(np.isnan(block), np.nan, block)
        total.update(block.view(np.uint8).data)
    return total.hexdigest()


def _as_array(X: Any) -> Array:
    try:
        array = np.asarray(X)
    except ValueError:  # Items of unlike lengths, for a metric of the caller's.
        return np.fromiter(X, object)
    return np.array(X, object) if array.dtype.kind == "U" else array


def fingerprint(X: Any, sample_weight: ArrayLike | None) -> dict[str, Any]:
    """A frame has a hash for each column. Anything else has one unnamed group of columns."""
    refuse_dask(X, "X")
    if hasattr(X, "columns"):
        shape = list(X.shape)
        parts = [
            (str(c.label), "category" if c.is_categorical else _type_of(c.cells), digest(c.cells))
            for c in columns_of(X, "X")
        ]
    elif is_sparse(X):
        matrix, shape = as_compressed(X)[0], list(X.shape)
        arrays = matrix.indptr.astype(np.int64), matrix.indices.astype(np.int64), matrix.data
        parts = [("", f"sparse {matrix.dtype}", _of_json(list(map(digest, arrays))))]
    else:
        shape = list((array := _as_array(X)).shape)
        parts = [("", _type_of(array), digest(array))]
    return {
        "shape": shape,
        "sha256": _of_json([shape, [part[2] for part in parts]]),
        "columns_sha256": _of_json([shape[1:], [part[:2] for part in parts]]),
        "columns": [dict(zip(("name", "dtype", "sha256"), part, strict=True)) for part in parts],
        "weights_sha256": None
        if sample_weight is None
        else digest(as_weights(sample_weight, shape[0])),
    }


def _column_differences(then: dict[str, Any], now: dict[str, Any]) -> list[str]:
    before, after = ({c["name"]: c for c in each["columns"]} for each in (then, now))
    if ("" in before) != ("" in after):
        return [f"The columns {'now have' if '' in before else 'have lost their'} names."]
    if "" in before and then["shape"][1:] != now["shape"][1:]:
        return [f"The columns differ: the shape was {then['shape']}, and is {now['shape']}."]
    found = []
    if lost := [name for name in before if name not in after]:
        found.append(f"The columns {lost} are missing.")
    if added := [name for name in after if name not in before]:
        found.append(f"The columns {added} are new.")
    if not found and list(before) != list(after):
        found.append(f"The columns are in another order. It was {list(before)}.")
    for name in before:
        if name in after and (old := before[name]["dtype"]) != (new := after[name]["dtype"]):
            which = f"column {name!r}" if name else "the columns"
            found.append(f"The type of {which} was {old}, and is {new}.")
    return found


def differences(then: dict[str, Any], now: dict[str, Any]) -> list[str]:
    """Between two fingerprints, in words."""
    found = (
        [] if then["columns_sha256"] == now["columns_sha256"] else _column_differences(then, now)
    )
    if then["shape"][0] != now["shape"][0]:
        found.append(f"The data had {then['shape'][0]:,} rows, and has {now['shape'][0]:,}.")
    elif not found and then["sha256"] != now["sha256"]:
        pairs = zip(then["columns"], now["columns"], strict=True)
        names = [old["name"] for old, new in pairs if old != new and old["name"]]
        found.append(f"The data's values or their order differ{f' in {names}' * bool(names)}.")
    if then["weights_sha256"] != now["weights_sha256"]:
        found.append("sample_weight differs from the recorded one.")
    return found
