"""From a metric's name to its code."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastclust.geometry.dissimilarity import vectors
from fastclust.geometry.dissimilarity.foreign import Called, Levenshtein, takes_rows
from fastclust.geometry.dissimilarity.given import Given
from fastclust.geometry.dissimilarity.gower import Gower, learn_gower
from fastclust.geometry.dissimilarity.items import Items
from fastclust.runtime.arrays import Array
from fastclust.sources.checks import refuse_dask
from fastclust.sources.settings import as_choice

type MetricName = str | Callable[..., float]
_METRICS: dict[str, Callable[..., Any]] = {
    **dict.fromkeys(("euclidean", "l2"), vectors.euclidean),
    "sqeuclidean": vectors.sqeuclidean,
    **dict.fromkeys(("manhattan", "cityblock", "l1"), vectors.manhattan),
    **dict.fromkeys(("chebyshev", "infinity"), vectors.chebyshev),
    **dict.fromkeys(("minkowski", "p"), vectors.minkowski),
    "cosine": vectors.cosine,
    "correlation": vectors.correlation,
    **dict.fromkeys(("hamming", "matching"), vectors.hamming),
    "jaccard": vectors.jaccard,
    "haversine": vectors.haversine,
    "nan_euclidean": vectors.nan_euclidean,
    "gower": learn_gower,
    "levenshtein": Levenshtein,
    "precomputed": Given,
}


@dataclass(frozen=True, eq=False)
class Metric:
    """Called with an argument and its name, it gives checked `Items`."""

    name: MetricName
    params: dict[str, Any]
    gower: Gower | None = None
    takes_rows: bool = False  # for a function

    def __call__(self, X: Any, name: str) -> Items:
        if callable(self.name):
            return Called(
                X, name, function=self.name, params=self.params, takes_rows=self.takes_rows
            )
        read: Callable[..., Items] = self.gower or partial(_METRICS[self.name], **self.params)
        return read(X, name)


def as_metric(
    metric: MetricName,
    params: Mapping[str, Any] | None,
    tables: dict[str, Any],
    sample_weight: ArrayLike | None = None,
) -> Metric:
    """Gower's is learnt from the weighted rows of `tables`, which are named as arguments are."""
    for name, table in tables.items():
        refuse_dask(table, name)
    if not isinstance(params, Mapping | None):
        raise TypeError(f"metric_params must be a dict or None, not {params!r}.")
    params = dict(params or {})
    if callable(metric):
        return Metric(metric, params, takes_rows=takes_rows(metric, tables.values()))
    read = _METRICS[as_choice(metric, "metric, unless it is a function,", _METRICS)]
    known = list(inspect.signature(read).parameters)[2:] if params and read is not Given else []
    if unknown := sorted(params.keys() - known):
        raise TypeError(f"metric={metric!r} takes {known or 'no parameters'}, not {unknown}.")
    gower = learn_gower(tables, sample_weight, **params) if read is learn_gower else None
    return Metric(metric, params, gower)


def pairwise_distances(
    X: Any, Y: Any = None, metric: MetricName = "euclidean", **params: Any
) -> Array:
    """The dissimilarity from each item of `X` to each of `Y`, or to each of `X` without it.

    Parameters
    ----------
    X, Y : arrays of shape (n, d) and (m, d), frames, or lists of strings
    metric : str or callable
        As for `fastclust.KMedoids`. Without `Y`, a function is taken to be symmetric.
    **params
        The metric's own, such as `p` for "minkowski".

    Returns
    -------
    ndarray of shape (n, m)
        Within 1e-12 of the definition, and exactly 0 between equal rows. Without `Y` it is
        exactly symmetric. From float32 or float16 input it is float32 and within 1e-5, except
        for "sqeuclidean", "haversine", "gower" and functions.

    Examples
    --------
    >>> pairwise_distances([[0, 0], [3, 4]]).tolist()
    [[0.0, 5.0], [5.0, 0.0]]
    >>> pairwise_distances(["mining"], ["dining", "date"], "levenshtein").tolist()
    [[1.0, 6.0]]
    """
    read = as_metric(metric, params, {"X": X} if Y is None else {"X": X, "Y": Y})
    if metric == "precomputed":
        return Given(X, "X", None if Y is None else len(Y)).matrix
    items = read(X, "X")
    if Y is None or (Y is X and not callable(metric)):
        return items.among()
    others = read(Y, "Y")
    return items.for_caller(others, np.promote_types(items.dtype, others.dtype))
