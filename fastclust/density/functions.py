"""The public functions of `fastclust.density`."""

import math
import numbers
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from fastclust.density.cores import find_cores
from fastclust.density.neighbors import Neighbors
from fastclust.geometry.dissimilarity.names import Metric, MetricName, as_metric
from fastclust.runtime.arrays import Array, Doubles
from fastclust.runtime.progress import progress_bar
from fastclust.sources.checks import as_weights
from fastclust.sources.settings import as_count

_MOST_MIN_SAMPLES = 10**13  # A weight of 1 must still be a whole number of units.
_OUTLYING = 0.005  # of the rows, whose distances would flatten the rest of the curve
_ROUNDING = 1 + 2.0**-38  # of a quick distance, so that the rows at the knee count as within it


@dataclass(frozen=True, eq=False)
class Result:
    """
    Attributes
    ----------
    labels : ndarray of shape (n,)
        Clusters are numbered by their first core rows, and noise is -1. A row that borders several
        takes the lowest.
    core_indices : ndarray
        The core rows, in order.
    n_clusters : int
    """

    labels: Array = field(repr=False)
    core_indices: Array = field(repr=False)
    n_clusters: int


class Clustering(NamedTuple):
    """A result, with what a model needs to label new rows."""

    result: Result
    X: Any
    metric: Metric
    search: Any  # It holds the checked items.


def cluster(
    X: Any,
    sample_weight: ArrayLike | None,
    eps: float,
    min_samples: int,
    metric: MetricName,
    metric_params: Mapping[str, Any] | None = None,
    verbose: bool = False,
) -> Clustering:
    """DBSCAN (Ester et al. 1996)."""
    learnt = as_metric(metric, metric_params, {"X": X}, sample_weight)
    if isinstance(eps, bool) or not isinstance(eps, numbers.Real) or not 0 < eps < math.inf:
        raise ValueError(f"eps must be a finite number above 0, not {eps!r}.")
    min_samples = as_count(min_samples, "min_samples")
    if min_samples > _MOST_MIN_SAMPLES:
        raise ValueError(
            f"min_samples must be at most {_MOST_MIN_SAMPLES:,}. Scale the weights down."
        )
    with progress_bar("DBSCAN", 3, shown=verbose) as advance:
        around = Neighbors(learnt).around(X, float(eps))
        weights = None if sample_weight is None else as_weights(sample_weight, around.n)
        advance()
        is_core, is_alone = find_cores(around, weights, min_samples)
        advance()
        labels = around.labels(is_core, is_alone)
        advance()
    result = Result(labels, np.flatnonzero(is_core), int(labels.max()) + 1)
    return Clustering(result, X, learnt, around)


def dbscan(
    X: Any,
    eps: float = 0.5,
    min_samples: int = 5,
    *,
    sample_weight: ArrayLike | None = None,
    metric: MetricName = "euclidean",
    metric_params: Mapping[str, Any] | None = None,
    verbose: bool = False,
) -> Result:
    """Cluster the items of `X` by density. The arguments are those of `fastclust.DBSCAN`.

    >>> dbscan([[1], [2], [3], [8], [9], [25]], 1, 2).labels.tolist()
    [0, 0, 0, 1, 1, -1]
    """
    return cluster(X, sample_weight, eps, min_samples, metric, metric_params, verbose).result


def k_distances(
    X: Any,
    k: int,
    *,
    metric: MetricName = "euclidean",
    metric_params: Mapping[str, Any] | None = None,
) -> Doubles:
    """Each row's distance to its k-th nearest row, with itself as the first, in the rows' order.

    It is the least `eps` at which that row is core for `min_samples=k`.

    >>> k_distances([[1], [2], [4], [9]], 2).tolist()
    [1.0, 1.0, 2.0, 5.0]
    """
    return Neighbors(as_metric(metric, metric_params, {"X": X})).kth_distances(X, k)


def knee(distances: ArrayLike) -> float:
    """Where the sorted `k_distances` bend upwards: the point farthest below their chord.

    >>> round(knee([1, 1, 1.1, 1.2, 6, 9]), 6)
    1.2
    """
    curve = np.sort(np.asarray(distances, np.float64), axis=None)
    curve = curve[(curve > 0) & np.isfinite(curve)]
    if not len(curve):
        raise ValueError(
            "No k-distance is above 0 and finite, so none suggests an eps. Use a larger k if most "
            "rows are duplicates, or a smaller one if they have few neighbours."
        )
    curve = curve[: len(curve) - int(_OUTLYING * len(curve))]
    chord = np.linspace(curve[0], curve[-1], len(curve))
    return float(curve[(chord - curve).argmax()] * _ROUNDING)


def suggest_eps(
    X: Any,
    min_samples: int = 5,
    *,
    metric: MetricName = "euclidean",
    metric_params: Mapping[str, Any] | None = None,
) -> float:
    """The `knee` of the `k_distances`, with k = `min_samples` but at least 2."""
    k = max(as_count(min_samples, "min_samples"), 2)
    return knee(k_distances(X, k, metric=metric, metric_params=metric_params))
