"""The public functions of `fastclust.kmeans`."""

import warnings
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from fastclust.geometry.metric import as_points
from fastclust.geometry.space import Space
from fastclust.kmeans.codebook import Codebook
from fastclust.kmeans.means import means_of
from fastclust.kmeans.restarts import Settings, fit_kmeans, prepare
from fastclust.kmeans.result import Result
from fastclust.kmeans.runs import Callback
from fastclust.kmeans.seeding import default_trials, plusplus_rows
from fastclust.kmeans.starts import Init, as_center_count
from fastclust.runtime.arrays import Array, Doubles
from fastclust.runtime.outcome import ConvergenceWarning
from fastclust.sources.checks import as_labels
from fastclust.sources.sampling import generator
from fastclust.sources.settings import RandomState, as_count, as_seed


class Seeds(NamedTuple):
    centers: Array
    indices: Array


class Assignment(NamedTuple):
    labels: Array
    squared_distances: Doubles


class Means(NamedTuple):
    centers: Array
    counts: Array


def fit(
    X: ArrayLike,
    k: int,
    *,
    sample_weight: ArrayLike | None = None,
    init: Init = "k-means++",
    n_init: int | str = "auto",
    max_iter: int = 300,
    tol: float | str = "auto",
    algorithm: str = "auto",
    refine: bool | str = "auto",
    on_empty: str = "farthest",
    metric: str = "euclidean",
    random_state: RandomState = None,
    trace: bool = False,
    verbose: bool = False,
    callback: Callback | None = None,
) -> Result:
    """Cluster the rows of `X` around `k` centres.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n, d)
    k : int
    sample_weight : array-like of shape (n,), optional
        A row of weight 0 gets a label and changes nothing else.
    init, n_init, max_iter, tol, algorithm, refine, on_empty, metric
        As for `fastclust.KMeans`.
    random_state, trace, verbose, callback
        Likewise.

    Examples
    --------
    >>> result = fit([[1], [2], [3], [8], [9], [10]], 2, init=[[1], [3]])
    >>> result.centers.ravel().tolist(), result.inertia
    ([2.0, 9.0], 4.0)
    """
    settings = Settings(
        k,
        init,
        n_init,
        max_iter,
        tol,
        algorithm,
        refine,
        on_empty,
        random_state,
        trace,
        verbose,
        callback,
    )
    result = fit_kmeans(prepare(X, sample_weight, metric), settings)
    if result.shortfall:
        warnings.warn(result.shortfall, ConvergenceWarning, stacklevel=2)
    return result


def plusplus(
    X: ArrayLike,
    k: int,
    *,
    sample_weight: ArrayLike | None = None,
    n_trials: int | None = None,
    metric: str = "euclidean",
    random_state: RandomState = None,
) -> Seeds:
    """Choose `k` rows by k-means++. Returns the centres (k, d) and their row indices (k,).

    Each step draws `n_trials` rows and keeps the best: 2 + ln k by default, and 1 in the plain
    form. With the same seed, these are the centres that `fit` starts from.
    """
    points = as_points(X, sample_weight, metric)
    k = as_center_count(k, points)
    trials = default_trials(k) if n_trials is None else as_count(n_trials, "n_trials")
    rows = plusplus_rows(Space(points), k, trials, generator(as_seed(random_state), 0))
    return Seeds(points.as_centers(rows)[:, : points.d].astype(points.dtype), rows)


def assign(X: ArrayLike, centers: ArrayLike, *, metric: str = "euclidean") -> Assignment:
    """Each row's nearest centre (n,) and its squared distance (n,). The first wins a tie.

    With `metric="cosine"` the second array holds cosine distances.

    >>> assign([[0], [2], [3]], [[0], [4]]).labels.tolist()
    [0, 0, 1]
    """
    codebook = Codebook(as_points(X, None, metric, lazy=True), centers)
    labels = codebook.labels()
    return Assignment(labels.view(np.int32), codebook.errors(labels))


def update(
    X: ArrayLike,
    labels: ArrayLike,
    k: int,
    *,
    sample_weight: ArrayLike | None = None,
    metric: str = "euclidean",
) -> Means:
    """Each cluster's correctly rounded mean (k, d) and its number of rows (k,).

    Rows of weight 0 are not counted. The centre of an empty cluster is NaN.

    >>> update([[0], [2], [3]], [0, 0, 1], 2).centers.tolist()
    [[1.0], [3.0]]
    """
    points, k = as_points(X, sample_weight, metric), as_count(k, "k")
    means, counts = means_of(points, as_labels(labels, points.n, k), k, as_centers=True)
    centers = means[:, : points.d].astype(points.dtype)
    centers[counts == 0] = np.nan
    return Means(centers, counts)
