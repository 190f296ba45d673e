"""A fitted model's answers for the rows of a Dask collection."""

import copy
from functools import partial
from typing import Any, cast

import numpy as np
from numpy.typing import DTypeLike
from sklearn import get_config

from fastclust.estimators.columns import check_columns, stand_in
from fastclust.runtime.arrays import Array
from fastclust.sources.checks import center_dtype
from fastclust.sources.dask_rows import map_rows, sum_rows


def _light(model: Any, X: Any) -> Any:
    """A copy to send: no later fit changes it, and it leaves the training rows' labels behind."""
    check_columns(model, stand_in(X))
    light = copy.copy(model)
    vars(light).update(callback=None, _sklearn_output_config={"transform": "default"})
    for name in (
        "history_",
        "_fitted",
        *["labels_"] * (not hasattr(model, "core_sample_indices_")),
    ):
        vars(light).pop(name, None)
    return light


def lazily(model: Any, method: str, X: Any, dtype: DTypeLike, width: int | None = None) -> Array:
    """A Dask array, which stands where a NumPy one would."""
    container = getattr(model, "_sklearn_output_config", {}).get(
        "transform", get_config()["transform_output"]
    )
    if method == "transform" and container != "default":
        raise TypeError(
            f"A {container} frame would gather the distances of all Dask rows. Call "
            "set_output(transform='default') for a lazy array."
        )
    return cast(Array, map_rows(partial(_call, _light(model, X), method, dtype), X, dtype, width))


def summed(model: Any, method: str, X: Any, sample_weight: Any) -> Any:
    """Of a method that takes rows and weights."""
    return sum_rows(partial(_call, _light(model, X), method, np.float64), X, sample_weight)


def _call(model: Any, method: str, dtype: DTypeLike, rows: Any, *weights: Any) -> Any:
    weighted = {"sample_weight": weights[0]} if weights else {}
    return np.asarray(getattr(model, method)(rows, **weighted), dtype)


def float_dtype(X: Any) -> np.dtype[Any]:
    """Of distances or probabilities from the rows of `X`."""
    return center_dtype(np.asarray(X._meta).dtype)
