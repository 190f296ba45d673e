"""The public functions of `fastclust.kmedoids`."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastclust.geometry.dissimilarity.given import Given
from fastclust.geometry.dissimilarity.names import MetricName
from fastclust.kmedoids.assignment import Assignment
from fastclust.kmedoids.problem import Problem, medoid_weights
from fastclust.kmedoids.result import Result
from fastclust.kmedoids.runs import Callback, Settings, fit_medoids
from fastclust.kmedoids.starts import as_medoids
from fastclust.kmedoids.sums import Levels, Sums
from fastclust.runtime.arrays import Doubles
from fastclust.runtime.outcome import ConvergenceWarning
from fastclust.sources.rows import as_rows
from fastclust.sources.settings import RandomState


def fit(
    X: Any,
    k: int,
    *,
    sample_weight: ArrayLike | None = None,
    metric: MetricName = "euclidean",
    metric_params: Mapping[str, Any] | None = None,
    method: str = "auto",
    init: str | ArrayLike = "auto",
    n_init: int = 1,
    max_iter: int = 10_000,
    refine: bool = False,
    random_state: RandomState = None,
    verbose: bool = False,
    callback: Callback | None = None,
) -> Result:
    """Choose `k` items of `X` so that the sum of dissimilarities to the nearest is least.

    Parameters
    ----------
    X : array-like of shape (n, d) or (n, n), frame, or list of strings
    k : int
    sample_weight : array-like of shape (n,), optional
        A row of weight 0 gets a label, and is never a medoid.
    metric, metric_params, method, init, n_init, max_iter, refine, random_state, verbose, callback
        As for `fastclust.KMedoids`.

    Examples
    --------
    >>> result = fit([[1], [2], [3], [8], [9], [10]], 2)
    >>> result.medoids.tolist(), result.inertia
    ([1, 4], 4.0)
    """
    settings = Settings(k, method, init, n_init, max_iter, refine, random_state, verbose, callback)
    result = fit_medoids(Problem(X, sample_weight, metric, metric_params), settings)
    if result.shortfall:
        warnings.warn(result.shortfall, ConvergenceWarning, stacklevel=2)
    return result


def swap_costs(
    D: ArrayLike, medoids: ArrayLike, *, sample_weight: ArrayLike | None = None
) -> Doubles:
    """The (k, n) total costs, with slot i of `medoids` given to point j.

    `D` is the (n, n) matrix, with a row for each point and a column for each medoid.

    >>> swap_costs([[0, 1, 5], [1, 0, 4], [5, 4, 0]], [0, 1]).tolist()
    [[4.0, 5.0, 1.0], [6.0, 4.0, 1.0]]
    """
    items = Given(D, "D")
    n, weights, rows = items.n, medoid_weights(sample_weight, items.n), as_rows(items.matrix)
    medoids = as_medoids(medoids, "medoids", weights)
    slots, _, first, second = Assignment(items, weights, items, medoids).nearest
    # Cost less gain could cancel, so what is left of the cost is summed by itself.
    left, sums = Sums(rows, weights, 0, n, 1), Sums(rows, weights, 0, n, len(medoids))
    left.follow(Levels(0 * slots, np.zeros(n), first))
    sums.follow(Levels(slots, first, second))
    return sums.losses[:, :n] + left.losses[:, :n]
