"""The `KMeans` estimator."""

import warnings
from typing import Self

from numpy.typing import ArrayLike
from sklearn.exceptions import ConvergenceWarning

from fastclust.estimators.center_model import CenterModel
from fastclust.estimators.columns import column_names, remember_columns
from fastclust.geometry.space import Space
from fastclust.kmeans.restarts import Settings, fit_kmeans, prepare
from fastclust.kmeans.result import Result
from fastclust.kmeans.runs import Callback
from fastclust.kmeans.sharded import Spread
from fastclust.kmeans.starts import Init
from fastclust.runtime.arrays import Array
from fastclust.sources.settings import RandomState


class KMeans(CenterModel):
    """k-means clustering, with the same result on any CPU and any number of threads.

    Parameters
    ----------
    n_clusters : int, default=8
    init : {"k-means++", "k-means++-plain", "random"}, array of shape (k, d) or callable
        "k-means++" (the default) draws several rows a step and keeps the best; the plain form
        draws one. A callable is called as `init(X, n_clusters, random_state=RandomState)`.
    n_init : int or "auto", default="auto"
        How many starts to try. "auto" is 10 for "random" or a callable, else 1. An array is
        tried once.
    max_iter : int, default=300
    tol : float or "auto", default="auto"
        The fit stops when the centres' summed squared shift is at most `tol` times the mean
        variance of the columns. "auto" takes 1e-4 of the variance within clusters, which an
        outlier in a cluster of its own does not inflate.
    verbose : bool, default=0
        Show progress bars.
    random_state : int, Generator, RandomState or None, default=None
    copy_x : bool, default=True
        Accepted for scikit-learn's sake. `X` is never written to.
    algorithm : str, default="auto"
        "auto" (or "elkan") skips distances that cannot matter, and "lloyd" scores all n * k
        pairs each time. "boxes", "rows", "packed", "groups" and "centers" each force one way
        of skipping. The results are identical.
    refine : bool or "auto", default="auto"
        Search by split and merge for a lower inertia than Lloyd's algorithm stops at. `True`
        goes on while that pays. "auto" spends a small, fixed amount of work, and none if `init`
        gave the centres or the run did not converge.
    on_empty : {"farthest", "random", "raise"}, default="farthest"
        A cluster that loses all its rows is given the row with the largest error, or a
        random one; or it raises `ValueError`.
    metric : {"euclidean", "cosine"}, default="euclidean"
        "cosine" clusters the rows' directions. Centres then have length 1, and `inertia_`,
        `score` and `transform` are in cosine distances, 1 - cos.
    trace : bool, default=False
        Keep each iteration's centres in `history_.centers`.
    callback : callable, optional
        Called with a `fastclust.kmeans.Iteration` after each iteration from each start.
        `True` stops the fit.

    Attributes
    ----------
    cluster_centers_ : ndarray of shape (k, d)
    labels_ : ndarray of shape (n,)
    inertia_ : float
    n_iter_ : int
        Of the last Lloyd run that was kept, which the next two describe as well.
    converged_ : bool
    stop_reason_ : {"no_change", "tolerance", "max_iter", "callback"}
    history_ : fastclust.kmeans.History
        The steps of the run from the start that won.
    refinements_ : tuple of fastclust.kmeans.Refinement
        The rounds of splits and merges that were kept, each with the inertia after it.
    run_inertias_ : ndarray
        The result of each start.
    seed_ : int
        Pass it as `random_state` to repeat the fit.
    algorithm_ : str
        The filter that assigned the rows at the end.
    distance_share_ : float
        The share of the n * k distances of each assignment that were computed.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (d,)
        Only after a fit on a frame whose column names are strings.

    Examples
    --------
    >>> model = KMeans(2, init=[[1], [3]]).fit([[1], [2], [3], [8], [9], [10]])
    >>> model.cluster_centers_.ravel().tolist(), model.predict([[0], [7]]).tolist()
    ([2.0, 9.0], [0, 1])
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: Init = "k-means++",
        n_init: int | str = "auto",
        max_iter: int = 300,
        tol: float | str = "auto",
        verbose: int = 0,
        random_state: RandomState = None,
        copy_x: bool = True,
        algorithm: str = "auto",
        refine: bool | str = "auto",
        on_empty: str = "farthest",
        metric: str = "euclidean",
        trace: bool = False,
        callback: Callback | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.verbose = verbose
        self.random_state = random_state
        self.copy_x = copy_x
        self.algorithm = algorithm
        self.refine = refine
        self.on_empty = on_empty
        self.metric = metric
        self.trace = trace
        self.callback = callback

    def fit(self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Cluster the rows of `X` (n, d). A row of weight 0 gets a label and changes nothing."""
        return self._fit(self._prepare(X, sample_weight), column_names(X))

    def _prepare(self, X: ArrayLike, sample_weight: ArrayLike | None) -> Space | Spread:
        return prepare(X, sample_weight, self.metric)

    def _fit(self, space: Space | Spread, names: Array | None) -> Self:
        result = fit_kmeans(space, Settings(*(getattr(self, name) for name in Settings._fields)))
        if result.shortfall:
            warnings.warn(result.shortfall, ConvergenceWarning, stacklevel=3)
        return self._publish(result, names)

    def _publish(self, result: Result, names: Array | None) -> Self:
        remember_columns(self, result.centers.shape[1], names)
        self.cluster_centers_ = result.centers
        self.labels_ = result.labels
        self.inertia_ = result.inertia
        self.n_iter_ = result.n_iter
        self.converged_ = result.converged
        self.stop_reason_ = result.stop_reason
        self.history_ = result.history
        self.refinements_ = result.refinements
        self.run_inertias_ = result.run_inertias
        self.seed_ = result.seed
        self.algorithm_ = result.algorithm
        self.distance_share_ = result.distance_share
        return self
