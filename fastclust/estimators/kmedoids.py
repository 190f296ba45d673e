"""The `KMedoids` estimator."""

import warnings
from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import ConvergenceWarning

from fastclust.estimators.clusterer import DistanceTransformer
from fastclust.estimators.columns import check_columns, column_names, remember_columns
from fastclust.estimators.lazy import lazily, summed
from fastclust.geometry.dissimilarity.given import Given
from fastclust.geometry.dissimilarity.items import Items
from fastclust.geometry.dissimilarity.names import MetricName
from fastclust.kmedoids.assignment import Assignment, nearest_slots
from fastclust.kmedoids.problem import Problem, medoid_weights
from fastclust.kmedoids.result import Result
from fastclust.kmedoids.runs import Callback, Settings, fit_medoids
from fastclust.runtime.arrays import Array
from fastclust.sources.checks import is_dask
from fastclust.sources.settings import RandomState


class KMedoids(DistanceTransformer):
    """k-medoids clustering: each centre is one of the items, under any dissimilarity.

    Parameters
    ----------
    n_clusters : int, default=8
    metric : str or callable, default="euclidean"
        For numbers: "euclidean", "sqeuclidean", "manhattan", "chebyshev", "minkowski", "cosine",
        "correlation", "hamming", "jaccard", "haversine" or "nan_euclidean". "gower" takes a table
        of numbers, categories and missing values, and "levenshtein" a list of strings.
        "precomputed" takes a matrix with a row for each point and a column for each medoid. A
        function is called as `metric(point, medoid)`, and runs compiled if Numba has jitted it.
    metric_params : dict, optional
        Such as `{"p": 3}` for "minkowski".
    method : {"auto", "pam", "fasterpam", "alternate", "sample"}, default="auto"
        "pam" makes the best of all swaps each time, and "fasterpam" swaps eagerly; both end where
        no swap helps. "alternate" recentres each cluster in turn. Only "sample" needs no n x n
        matrix. "auto" is "pam" up to 2,000 rows, "fasterpam" up to 20,000 or for any larger
        precomputed matrix, and "sample" beyond.
    init : {"auto", "build", "k-medoids++", "random"} or row indices, default="auto"
        "auto" is BUILD for the first start of "pam", and otherwise "k-medoids++".
    n_init : int, default=1
        How many starts to try. One that is not random is tried once.
    max_iter : int, default=10000
        An iteration is a swap for "pam", a pass for "fasterpam" and "alternate", and a sample
        for "sample".
    refine : bool, default=False
        Perturb the best result and search again, until that keeps failing.
    random_state : int, Generator, RandomState or None, default=None
    verbose : bool, default=False
        Show progress bars.
    callback : callable, optional
        Called with a `fastclust.kmedoids.Iteration` after each iteration from each start.
        `True` stops the fit.

    Attributes
    ----------
    medoid_indices_ : ndarray of shape (k,)
    cluster_centers_ : the rows or strings themselves; None for "precomputed"
    labels_ : ndarray of shape (n,)
    inertia_ : float
        The weighted sum of dissimilarities to the nearest medoid, over all rows.
    history_ : fastclust.kmedoids.History
        The costs and swaps of the run from the start that won, which the next three describe too.
    n_iter_ : int
    converged_ : bool
    stop_reason_ : {"no_change", "tolerance", "max_iter", "callback"}
    run_inertias_ : ndarray
        The result of each start.
    refinements_ : tuple of float
        The cost after each perturbation that lowered it.
    method_ : str
        The method that ran.
    seed_ : int
        Pass it as `random_state` to repeat the fit.
    n_features_in_ : int
        Unless the items are strings or other objects.
    feature_names_in_ : ndarray of shape (d,)
        Only after a fit on a frame whose column names are strings.

    Examples
    --------
    >>> words = ["data", "date", "dated", "mining", "minning", "dining"]
    >>> model = KMedoids(2, metric="levenshtein").fit(words)
    >>> model.cluster_centers_.tolist(), model.predict(["dates"]).tolist()
    (['mining', 'date'], [1])
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        metric: MetricName = "euclidean",
        metric_params: Mapping[str, Any] | None = None,
        method: str = "auto",
        init: str | ArrayLike = "auto",
        n_init: int = 1,
        max_iter: int = 10_000,
        refine: bool = False,
        random_state: RandomState = None,
        verbose: int = False,
        callback: Callback | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.metric = metric
        self.metric_params = metric_params
        self.method = method
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.refine = refine
        self.random_state = random_state
        self.verbose = verbose
        self.callback = callback

    def fit(self, X: Any, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Cluster the items of `X`. One of weight 0 gets a label, and is never a medoid."""
        return self._fit(self._prepare(X, sample_weight), column_names(X))

    def _prepare(self, X: Any, sample_weight: ArrayLike | None) -> Problem:
        return Problem(X, sample_weight, self.metric, self.metric_params)

    def _fit(self, problem: Problem, names: Array | None) -> Self:
        result = fit_medoids(problem, Settings(*(getattr(self, name) for name in Settings._fields)))
        if result.shortfall:
            warnings.warn(result.shortfall, ConvergenceWarning, stacklevel=3)
        return self._publish(result, names)

    def _publish(self, result: Result, names: Array | None) -> Self:
        remember_columns(self, result.n_features, names)
        self._metric = result.metric
        self.medoid_indices_ = result.medoids
        self.cluster_centers_ = result.centers
        self.labels_ = result.labels
        self.inertia_ = result.inertia
        self.history_ = result.history
        self.n_iter_ = result.n_iter
        self.converged_ = result.converged
        self.stop_reason_ = result.stop_reason
        self.run_inertias_ = result.run_inertias
        self.refinements_ = result.refinements
        self.method_ = result.method
        self.seed_ = result.seed
        return self

    def predict(self, X: Any) -> Array:
        """Each item's nearest medoid. "precomputed" takes dissimilarities to the training rows."""
        if is_dask(X):
            return lazily(self, "predict", X, np.int32)
        return nearest_slots(*self._with_medoids(X)).view(np.int32)

    def transform(self, X: Any) -> Array:
        """Each item's dissimilarity to each medoid, as an array of shape (n, k)."""
        if is_dask(X):
            return lazily(self, "transform", X, np.float64, len(self.medoid_indices_))
        items, medoids = self._with_medoids(X)
        return items.for_caller(medoids, items.dtype)

    def score(self, X: Any, y: object = None, sample_weight: ArrayLike | None = None) -> float:
        """The inertia of `X` under these medoids, negated so that higher is better."""
        if is_dask(X):
            return float(summed(self, "score", X, sample_weight))
        items, medoids = self._with_medoids(X)
        weights = medoid_weights(sample_weight, items.n)
        return -Assignment(items, weights, medoids, np.arange(medoids.n)).cost[0]

    def _with_medoids(self, X: Any) -> tuple[Items, Items]:
        check_columns(self, X)
        if self.cluster_centers_ is None:
            given = Given(X, "X", self.n_features_in_)
            return given, given.take(self.medoid_indices_)
        return self._metric(X, "X"), self._metric(self.cluster_centers_, "cluster_centers_")

    @property
    def _n_features_out(self) -> int:
        return len(self.medoid_indices_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = tags.input_tags.positive_only = self.metric == "precomputed"
        tags.input_tags.allow_nan = self.metric in ("nan_euclidean", "gower")
        tags.input_tags.sparse = self.metric != "precomputed"
        return tags
