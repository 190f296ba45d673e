"""The `DBSCAN` estimator."""

from collections.abc import Mapping
from typing import Any, Self
from weakref import WeakKeyDictionary

from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClusterMixin

from fastclust.density.functions import Clustering, cluster
from fastclust.density.prediction import Cores, Predictor
from fastclust.estimators.clusterer import LabelsMixin
from fastclust.estimators.columns import check_columns, column_names, remember_columns
from fastclust.estimators.lazy import lazily
from fastclust.geometry.dissimilarity.names import MetricName
from fastclust.runtime.arrays import Array
from fastclust.sources.checks import is_dask
from fastclust.sources.reorder import rows_at

# Beside the models, so that `predict` leaves them unchanged and no tree is pickled.
_PREDICTORS: WeakKeyDictionary[DBSCAN, Predictor] = WeakKeyDictionary()


class DBSCAN(LabelsMixin, ClusterMixin, BaseEstimator):
    """Clustering by density, with scikit-learn's labels, in memory linear in the rows.

    Parameters
    ----------
    eps : float, default=0.5
        Rows at most this far apart are neighbours.
    min_samples : int, default=5
        A row is core if its neighbours, itself included, have this much weight.
    metric : str or callable, default="euclidean"
        Any of `fastclust.KMedoids`'s. A "precomputed" matrix may be sparse, and then its missing
        entries are far.
    metric_params : dict, optional
    algorithm, leaf_size, n_jobs
        Accepted for scikit-learn's sake. threadpoolctl limits the threads.
    p : float, optional
        The power of "minkowski".
    verbose : bool, default=False
        Show a progress bar.

    Attributes
    ----------
    labels_ : ndarray of shape (n,)
        Clusters are numbered by their first core rows, and noise is -1. A row that borders several
        takes the lowest.
    core_sample_indices_ : ndarray
    components_ : a copy of the core rows
    n_features_in_ : int
        Unless the items are strings or other objects.
    feature_names_in_ : ndarray of shape (d,)
        Only after a fit on a frame whose column names are strings.

    Examples
    --------
    >>> model = DBSCAN(1, min_samples=2).fit([[1], [2], [3], [8], [9], [25]])
    >>> model.labels_.tolist(), model.predict([[7], [5]]).tolist()
    ([0, 0, 0, 1, 1, -1], [1, -1])
    """

    def __init__(
        self,
        eps: float = 0.5,
        *,
        min_samples: int = 5,
        metric: MetricName = "euclidean",
        metric_params: Mapping[str, Any] | None = None,
        algorithm: str = "auto",
        leaf_size: int = 30,
        p: float | None = None,
        n_jobs: int | None = None,
        verbose: int = False,
    ) -> None:
        self.eps = eps
        self.min_samples = min_samples
        self.metric = metric
        self.metric_params = metric_params
        self.algorithm = algorithm
        self.leaf_size = leaf_size
        self.p = p
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: Any, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Cluster the items of `X`. One of weight 0 gets a label, and changes nothing else."""
        names, params = column_names(X), self.metric_params
        if self.p is not None and self.metric in ("minkowski", "p"):
            params = {"p": self.p, **(params or {})}
        settings = self.eps, self.min_samples, self.metric, params, bool(self.verbose)
        return self._publish(cluster(X, sample_weight, *settings), names)

    def _publish(self, found: Clustering, names: Array | None) -> Self:
        result, X, metric, around = found
        ids = result.core_indices
        if self.metric == "precomputed":
            components, d = rows_at(X, ids), around.n
        else:
            components, d = around.items.originals(X, ids), around.items.d
        remember_columns(self, d, names)
        self._metric, self._eps = metric, float(self.eps)
        _PREDICTORS.pop(self, None)
        self.labels_ = result.labels
        self.core_sample_indices_ = ids
        self.components_ = components
        return self

    def predict(self, X: Any) -> Array:
        """The lowest label among the core rows within `eps` of each item, else -1.

        "precomputed" takes dissimilarities to the training rows.
        """
        if is_dask(X):
            return lazily(self, "predict", X, "intp")
        check_columns(self, X)
        predictor = _PREDICTORS.setdefault(self, Predictor(self._metric, self._eps))
        cores = Cores(self.components_, self.core_sample_indices_, self.labels_)
        return predictor.lowest_labels(X, cores)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = tags.input_tags.positive_only = self.metric == "precomputed"
        tags.input_tags.allow_nan = self.metric in ("nan_euclidean", "gower")
        tags.input_tags.sparse = True
        return tags
