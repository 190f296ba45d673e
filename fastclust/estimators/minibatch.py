"""The `MiniBatchKMeans` estimator."""

import warnings
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from fastclust.estimators.center_model import CenterModel
from fastclust.estimators.columns import check_columns, column_names, remember_columns
from fastclust.kmeans.minibatch.fit import Fitted, Settings, fit_minibatch, fit_part
from fastclust.kmeans.minibatch.log import BatchHistory
from fastclust.kmeans.runs import Callback
from fastclust.kmeans.starts import Init
from fastclust.runtime.arrays import Array
from fastclust.sources.settings import RandomState


class MiniBatchKMeans(CenterModel):
    """k-means from small random batches, or from data that arrives in parts.

    Each centre is the mean of all the rows that it has been given.

    Parameters
    ----------
    n_clusters : int, default=8
    init : {"k-means++", "k-means++-plain", "random"}, array of shape (k, d) or callable
        As for `KMeans`. A named method is followed by a few Lloyd iterations on `init_size` rows.
    max_iter : int, default=100
        The most batches are this times n / `batch_size`.
    batch_size : int, default=1024
    verbose : bool, default=0
        Show a progress bar.
    compute_labels : bool, default=True
        End with a pass over all rows, which sets `labels_` and `inertia_` and leaves no cluster
        empty. Without it, `inertia_` is estimated from the batches.
    random_state : int, Generator, RandomState or None, default=None
    tol : float, default=0.0
        If above 0, the fit stops when a batch's summed squared shift is at most `tol` times
        the mean variance of the columns.
    max_no_improvement : int or None, default=10
        The fit stops after this many batches in a row without a new lowest smoothed error.
    init_size : int, optional
        Rows to find the start on: 3 * `batch_size` by default, and 3 * k if it is below k.
    n_init : int or "auto", default="auto"
        How many starts to try on those rows. "auto" is 3 for "random" or a callable, else 1.
    reassignment_ratio : float, default=0.01
        0 turns reassignment off. With any other value, a centre moves to a far row where that
        lowers the inertia, and never just because its cluster is small.
    metric : {"euclidean", "cosine"}, default="euclidean"
        As for `KMeans`.
    trace : bool, default=False
        Keep the start and each batch's row numbers in `history_`.
    callback : callable, optional
        Called by `fit` with a `fastclust.kmeans.Iteration` after each batch. `True` stops it.

    Attributes
    ----------
    cluster_centers_ : ndarray of shape (k, d)
    labels_ : ndarray of shape (n,)
        After `partial_fit`, of the last part. So is `inertia_`.
    inertia_ : float
    n_steps_ : int
        The number of batches.
    n_iter_ : int
        The batches of `fit` times `batch_size` / n, rounded up.
    converged_ : bool
    stop_reason_ : {"no_improvement", "tolerance", "max_iter", "callback", "partial_fit"}
    history_ : fastclust.kmeans.BatchHistory
    seed_ : int
        Pass it as `random_state` to repeat the start and the order of batches.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (d,)
        Only after a fit on a frame whose column names are strings.

    Examples
    --------
    >>> model = MiniBatchKMeans(2, init=[[0], [9]])
    >>> for part in ([[1], [8]], [[3], [10]]):
    ...     model = model.partial_fit(part)
    >>> model.cluster_centers_.ravel().tolist()
    [2.0, 9.0]
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: Init = "k-means++",
        max_iter: int = 100,
        batch_size: int = 1024,
        verbose: int = 0,
        compute_labels: bool = True,
        random_state: RandomState = None,
        tol: float = 0.0,
        max_no_improvement: int | None = 10,
        init_size: int | None = None,
        n_init: int | str = "auto",
        reassignment_ratio: float = 0.01,
        metric: str = "euclidean",
        trace: bool = False,
        callback: Callback | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.max_iter = max_iter
        self.batch_size = batch_size
        self.verbose = verbose
        self.compute_labels = compute_labels
        self.random_state = random_state
        self.tol = tol
        self.max_no_improvement = max_no_improvement
        self.init_size = init_size
        self.n_init = n_init
        self.reassignment_ratio = reassignment_ratio
        self.metric = metric
        self.trace = trace
        self.callback = callback

    def fit(self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Cluster the rows of `X` (n, d) from batches, which are drawn by weight."""
        names, fitted = column_names(X), fit_minibatch(X, sample_weight, self._settings())
        if fitted.shortfall:
            warnings.warn(fitted.shortfall, ConvergenceWarning, stacklevel=2)
        return self._publish(fitted, names)

    def partial_fit(
        self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Learn from `X` (n, d) as one batch. The first needs at least `n_clusters` rows."""
        if hasattr(self, "_fitted"):
            check_columns(self, X)
            return self._take_over(
                fit_part(X, sample_weight, self._settings(), self._fitted, self.cluster_centers_)
            )
        names, fitted = column_names(X), fit_part(X, sample_weight, self._settings())
        return self._publish(fitted, names)

    def fit_predict(
        self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None
    ) -> Array:
        """Fit, and return each row's label."""
        self.fit(X, sample_weight=sample_weight)
        return self.labels_ if self.compute_labels else self.predict(X)

    @property
    def history_(self) -> BatchHistory:
        check_is_fitted(self)
        return self._fitted.log.history()

    def _settings(self) -> Settings:
        return Settings(**{name: getattr(self, name) for name in Settings._fields})

    def _publish(self, fitted: Fitted, names: Array | None) -> Self:
        remember_columns(self, fitted.d, names)
        return self._take_over(fitted)

    def _take_over(self, fitted: Fitted) -> Self:
        self._fitted: Fitted = fitted
        self.cluster_centers_ = fitted.stream.public_centers(fitted.d)
        self.__dict__.pop("labels_", None)
        if fitted.labels is not None:
            self.labels_ = fitted.labels.view(np.int32)
        self.inertia_ = fitted.inertia
        self.n_steps_ = fitted.log.count
        self.n_iter_ = fitted.n_iter
        self.converged_ = fitted.converged
        self.stop_reason_ = fitted.stop_reason
        self.seed_ = fitted.seed
        return self
