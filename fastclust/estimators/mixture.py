"""The `GaussianMixture` estimator."""

import math
import warnings
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, DensityMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from fastclust.estimators.clusterer import LabelsMixin
from fastclust.estimators.columns import check_columns, column_names, remember_columns, stand_in
from fastclust.estimators.lazy import float_dtype, lazily, summed
from fastclust.mixture.densities import model_of
from fastclust.mixture.given import as_parameter
from fastclust.mixture.parameters import Mixture, covariance_shape, parameter_count, squares_of
from fastclust.mixture.restarts import Callback, Earlier, Settings, fit_mixture
from fastclust.mixture.result import Result
from fastclust.mixture.sweep import Answers, Sweeper
from fastclust.runtime.arrays import Array, Doubles
from fastclust.sources.checks import as_weights, is_dask
from fastclust.sources.points import Points
from fastclust.sources.settings import RandomState, as_count, as_flag, as_seed


class GaussianMixture(LabelsMixin, DensityMixin, BaseEstimator):
    """A mixture of Gaussians fitted by EM, whose defaults do not depend on the columns' units.

    Parameters
    ----------
    n_components : int, default=1
    covariance_type : {"full", "tied", "diag", "spherical"}, default="full"
    tol : float, default=1e-3
        The fit stops when the mean log-likelihood changes by less.
    reg_covar : float or "auto", default="auto"
        Added to every variance. "auto" is 1e-6 of each column's least variance within the
        clusters that the fit starts from.
    max_iter : int, default=100
    n_init : int, default=1
        How many starts to try. Given means are tried once.
    init_params : {"kmeans", "k-means++", "random", "random_from_data"}, default="kmeans"
        How the rows are first divided: by k-means under a few rescalings of the columns, by the
        nearest of rows that k-means++ or chance picks, or at random.
    weights_init, means_init, precisions_init : array-like, optional
        These replace their parts of the start. Given means also decide the first division.
    random_state : int, Generator, RandomState or None, default=None
    warm_start : bool, default=False
        Go on from the last fit.
    verbose : bool, default=0
        Show a progress bar.
    verbose_interval : int, default=10
        Accepted for scikit-learn's sake.
    callback : callable, optional
        Called with a `fastclust.mixture.Iteration` after each iteration from each start.
        `True` stops the fit.

    Attributes
    ----------
    weights_, means_, covariances_, precisions_, precisions_cholesky_ : ndarray
        In scikit-learn's shapes, and always float64.
    labels_ : ndarray of shape (n,)
    lower_bound_ : float
        The last of `lower_bounds_`.
    lower_bounds_ : list of float
        The mean log-likelihood that each iteration began with.
    history_ : fastclust.mixture.History
        The same figures as `log_likelihood`, and the components that collapsed.
    n_iter_ : int
    converged_ : bool
    stop_reason_ : {"tolerance", "max_iter", "callback"}
    reg_covar_ : ndarray of shape (d,)
        What was added to each column's variances.
    seed_ : int
        Pass it as `random_state` to repeat the fit.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (d,)
        Only after a fit on a frame whose column names are strings.

    Examples
    --------
    >>> model = GaussianMixture(2, means_init=[[0], [9]]).fit([[1], [2], [3], [8], [9], [10]])
    >>> model.predict_proba([[5.5], [9]]).round(3).tolist()
    [[0.5, 0.5], [0.0, 1.0]]
    """

    def __init__(
        self,
        n_components: int = 1,
        *,
        covariance_type: str = "full",
        tol: float = 1e-3,
        reg_covar: float | str = "auto",
        max_iter: int = 100,
        n_init: int = 1,
        init_params: str = "kmeans",
        weights_init: ArrayLike | None = None,
        means_init: ArrayLike | None = None,
        precisions_init: ArrayLike | None = None,
        random_state: RandomState = None,
        warm_start: bool = False,
        verbose: int = 0,
        verbose_interval: int = 10,
        callback: Callback | None = None,
    ) -> None:
        self.n_components = n_components
        self.covariance_type = covariance_type
        self.tol = tol
        self.reg_covar = reg_covar
        self.max_iter = max_iter
        self.n_init = n_init
        self.init_params = init_params
        self.weights_init = weights_init
        self.means_init = means_init
        self.precisions_init = precisions_init
        self.random_state = random_state
        self.warm_start = warm_start
        self.verbose = verbose
        self.verbose_interval = verbose_interval
        self.callback = callback

    def fit(self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Fit to the rows of `X` (n, d). A row of weight 0 gets a label and changes nothing."""
        names, earlier = column_names(X), None
        if as_flag(self.warm_start, "warm_start") and hasattr(self, "converged_"):
            check_columns(self, stand_in(X))
            earlier = Earlier(self._mixture(), self._auto_floor, self.lower_bound_)
        settings = Settings(*(getattr(self, name) for name in Settings._fields))
        result = fit_mixture(X, sample_weight, settings, earlier)
        if result.shortfall:
            warnings.warn(result.shortfall, ConvergenceWarning, stacklevel=2)
        return self._publish(result, names)

    def _publish(self, result: Result, names: Array | None) -> Self:
        remember_columns(self, result.means.shape[1], names)
        self._kind = self.covariance_type
        self._auto_floor: Doubles | None = result.reg_covar if self.reg_covar == "auto" else None
        self.weights_ = result.weights
        self.means_ = result.means
        self.covariances_ = result.covariances
        self.precisions_cholesky_ = result.precisions_cholesky
        self.precisions_ = squares_of(self._kind, result.precisions_cholesky)
        self.labels_ = result.labels
        self.history_ = result.history
        self.lower_bounds_: list[float] = result.history.log_likelihood.tolist()
        self.lower_bound_: float = self.lower_bounds_[-1] if result.n_iter else -math.inf
        self.n_iter_ = result.n_iter
        self.converged_ = result.converged
        self.stop_reason_ = result.stop_reason
        self.reg_covar_: Doubles = result.reg_covar
        self.seed_ = result.seed
        return self

    def predict(self, X: ArrayLike) -> Array:
        """The likeliest component of each row, as an array of shape (n,)."""
        if is_dask(X):
            return lazily(self, "predict", X, np.int32)
        return self._answers(X, labels=True).labels.view(np.int32)

    def predict_proba(self, X: ArrayLike) -> Array:
        """Each component's responsibility for each row, as an array of shape (n, k)."""
        if is_dask(X):
            return lazily(self, "predict_proba", X, float_dtype(X), self.n_components)
        return self._answers(X, probabilities=True).probabilities

    def score_samples(self, X: ArrayLike) -> Doubles:
        """The log-likelihood of each row."""
        if is_dask(X):
            return lazily(self, "score_samples", X, np.float64)
        return self._answers(X, scores=True).scores

    def score(
        self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None
    ) -> float:
        """The mean log-likelihood."""
        total, n = self._total(X, sample_weight)
        return total / n

    def bic(self, X: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The Bayesian information criterion; lower is better. Weights count as rows."""
        total, n = self._total(X, sample_weight)
        return -2 * total + self._n_parameters() * math.log(n)

    def aic(self, X: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Akaike's information criterion; lower is better."""
        return -2 * self._total(X, sample_weight)[0] + 2 * self._n_parameters()

    def sample(self, n_samples: int = 1) -> tuple[Doubles, Array]:
        """Random rows (n, d) in the order of their components, and those components (n,)."""
        rng = np.random.default_rng(as_seed(self.random_state))
        return self._mixture().sample(as_count(n_samples, "n_samples"), rng)

    def _n_parameters(self) -> int:
        mixture = self._mixture(with_covariances=False)
        return parameter_count(mixture.kind, *mixture.means.shape)

    def _mixture(self, *, with_covariances: bool = True) -> Mixture:
        """From the attributes as they are now, since callers set them by hand."""
        check_is_fitted(self, "means_")
        (k, d), kind = np.shape(self.means_), getattr(self, "_kind", self.covariance_type)

        def checked(name: str, *shape: int) -> Doubles:
            return as_parameter(getattr(self, name), name, shape or covariance_shape(kind, k, d))

        weights, means = checked("weights_", k), checked("means_", k, d)
        covariances = checked("covariances_") if with_covariances else np.empty(0)
        return Mixture(kind, weights, means, covariances, checked("precisions_cholesky_"))

    def _answers(self, X: ArrayLike, **wanted: bool) -> Answers:
        mixture = self._mixture(with_covariances=False)
        check_columns(self, X)
        points, (k, d) = Points(X), mixture.means.shape
        if points.d != d:
            raise ValueError(f"X has {points.d} features, but the means have {d}.")
        return Sweeper(points, k).answers(model_of(mixture), **wanted)

    def _total(self, X: ArrayLike, sample_weight: ArrayLike | None) -> tuple[float, float]:
        """The log-likelihood, and the rows' weight."""
        if is_dask(X):
            total, weight = summed(self, "_total", X, sample_weight).tolist()
            return total, weight
        scores = self.score_samples(X)
        if sample_weight is None:
            return float(scores.sum()), len(scores)
        weights = as_weights(sample_weight, len(scores))
        return float((scores * weights).sum()), float(weights.sum())
