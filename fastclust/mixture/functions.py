"""The public functions of `fastclust.mixture`."""

import warnings

from numpy.typing import ArrayLike

from fastclust.mixture.restarts import Callback, Settings, fit_mixture
from fastclust.mixture.result import Result
from fastclust.runtime.outcome import ConvergenceWarning
from fastclust.sources.settings import RandomState


def fit(
    X: ArrayLike,
    k: int,
    *,
    sample_weight: ArrayLike | None = None,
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
    verbose: bool = False,
    callback: Callback | None = None,
) -> Result:
    """Fit a mixture of `k` Gaussians to the rows of `X` (n, d).

    The other arguments are those of `fastclust.GaussianMixture` and its `fit`.

    Examples
    --------
    >>> result = fit([[1], [2], [3], [8], [9], [10]], 2, random_state=0)
    >>> sorted(result.means.round(6).ravel().tolist()), result.weights.round(6).tolist()
    ([2.0, 9.0], [0.5, 0.5])
    """
    starts = init_params, weights_init, means_init, precisions_init
    settings = Settings(
        k,
        covariance_type,
        tol,
        reg_covar,
        max_iter,
        n_init,
        *starts,
        random_state,
        verbose,
        callback,
    )
    result = fit_mixture(X, sample_weight, settings)
    if result.shortfall:
        warnings.warn(result.shortfall, ConvergenceWarning, stacklevel=2)
    return result
