"""A whole fit: a run of EM from each start, and the best of them."""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from fastclust.mixture.densities import model_of
from fastclust.mixture.em import Run
from fastclust.mixture.given import Given, as_given
from fastclust.mixture.holders import Membership, likeliest
from fastclust.mixture.parameters import KINDS, Mixture, has_matrices
from fastclust.mixture.result import Iteration, Result, StopReason
from fastclust.mixture.starts import METHODS, first_partition, nearest_means
from fastclust.mixture.statistics import Observations
from fastclust.runtime.arrays import Doubles
from fastclust.runtime.outcome import says_stop
from fastclust.runtime.progress import progress_bar
from fastclust.sources.checks import is_dask
from fastclust.sources.dask_rows import Shards
from fastclust.sources.memory import require_memory
from fastclust.sources.points import Points
from fastclust.sources.sampling import generator
from fastclust.sources.settings import (
    RandomState,
    as_amount,
    as_callback,
    as_choice,
    as_cluster_count,
    as_count,
    as_seed,
)

type Callback = Callable[[Iteration], object]
_BYTES_PER_CELL = 100  # of the covariances: their copies, factors and sums


class Settings(NamedTuple):
    """The arguments of `fastclust.GaussianMixture`, unchecked."""

    n_components: int
    covariance_type: str
    tol: float
    reg_covar: float | str
    max_iter: int
    n_init: int
    init_params: str
    weights_init: ArrayLike | None
    means_init: ArrayLike | None
    precisions_init: ArrayLike | None
    random_state: RandomState
    verbose: int
    callback: Callback | None


class Earlier(NamedTuple):
    """A fit to go on from."""

    mixture: Mixture
    floor: Doubles | None  # if it was automatic
    log_likelihood: float


def _observations(
    X: ArrayLike, sample_weight: ArrayLike | None, settings: Settings
) -> Observations:
    kind = as_choice(settings.covariance_type, "covariance_type", KINDS)
    points = Shards(X, sample_weight, Points) if is_dask(X) else Points(X, sample_weight)
    points.require_summable()
    k = as_cluster_count(settings.n_components, points.n_present, points.n, "n_components")
    require_memory(
        _BYTES_PER_CELL * k * points.width ** (1 + has_matrices(kind)),
        f"A mixture of {k:,} components in {points.d:,} columns",
        "Use covariance_type='diag', or fewer components or columns.",
    )
    return Observations(points, k, X)


def _begin(
    data: Observations,
    settings: Settings,
    given: Given,
    floor: Doubles | None,
    rng: np.random.Generator,
) -> Run:
    kind, parts = settings.covariance_type, given.parts()

    def partition() -> Membership:
        if len(parts) == len(given):
            return data.holder.settle(partial(likeliest, model_of(Mixture(kind, **parts)), data.k))
        if given.means is None:
            return first_partition(data, kind, settings.init_params, rng)
        return nearest_means(data, kind, given.means, rng)

    return Run(data, kind, floor, partition, parts)


def _iterate(run: Run, number: int, settings: Settings, before: float) -> StopReason:
    def should_stop(iteration: int, score: float) -> bool:
        advance(log_likelihood=score)
        if settings.callback is None:
            return False
        state = Iteration(
            number, iteration, score, run.mixture.weights.copy(), run.mixture.means.copy()
        )
        return says_stop(settings.callback, state)

    with progress_bar("EM", settings.max_iter, shown=bool(settings.verbose)) as advance:
        return run.iterate(settings.max_iter, settings.tol, should_stop, before)


def fit_mixture(
    X: ArrayLike,
    sample_weight: ArrayLike | None,
    settings: Settings,
    earlier: Earlier | None = None,
) -> Result:
    """Check the settings and fit. The caller warns of any shortfall."""
    as_amount(settings.tol, "tol")
    as_count(settings.max_iter, "max_iter", least=0)
    as_choice(settings.init_params, "init_params", METHODS)
    as_callback(settings.callback)
    data, seed = _observations(X, sample_weight, settings), as_seed(settings.random_state)
    kind, d, floor = settings.covariance_type, data.points.d, earlier and earlier.floor
    if not (isinstance(settings.reg_covar, str) and settings.reg_covar == "auto"):
        floor = np.full(d, as_amount(settings.reg_covar, "reg_covar, unless 'auto',"))
    given = as_given(
        settings.weights_init, settings.means_init, settings.precisions_init, kind, data.k, d
    )
    if earlier:
        if (earlier.mixture.kind, earlier.mixture.means.shape) != (kind, (data.k, d)):
            raise ValueError(
                "A warm start cannot change n_components, covariance_type or the columns."
            )
        given = Given(*(getattr(earlier.mixture, name) for name in Given._fields))
    count, best = as_count(settings.n_init, "n_init"), None
    for number in range(count if given.means is None else 1):
        run = _begin(data, settings, given, floor, generator(seed, number))
        floor = run.floor  # Likelihoods compare only under the same one.
        reason = _iterate(run, number, settings, earlier.log_likelihood if earlier else -math.inf)
        if best is None or run.log_likelihood > best[0].log_likelihood:
            best = run, reason
        if reason == "callback":
            break
    assert best
    run, own_reason = best
    mixture, history = run.mixture, run.history
    labels, log_likelihood = data.holder.outcome(model_of(mixture))
    return Result(
        weights=mixture.weights,
        means=mixture.means,
        covariances=mixture.covariances,
        precisions_cholesky=mixture.factors,
        labels=labels,
        log_likelihood=log_likelihood,
        n_iter=len(history.log_likelihood),
        stop_reason=reason if reason == "callback" else own_reason,
        history=history,
        reg_covar=run.floor,
        seed=seed,
    )
