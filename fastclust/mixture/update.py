"""The M step: parameters from statistics, with the policy for components that collapse."""

from collections.abc import Callable
from typing import Any

import numpy as np

from fastclust.mixture.parameters import Mixture, factors_of
from fastclust.mixture.statistics import Statistics
from fastclust.runtime.arrays import Array, Doubles

AUTO_SHARE = 1e-6  # of a column's variance within clusters
_LEAST_FLOOR = 1e-300  # Its inverse must fit float64.
_STARVED = 1e-15  # of the lightest row's weight
_ROUNDING = 2.0**-48  # A standard deviation below this share of the mean is only its rounding.
_INFLATION = 1e-10  # of a singular covariance's own diagonal


def variances_within(found: Statistics) -> Doubles:
    """Each column's least variance within a cluster, so that no wide one swamps a tight one.

    Variances of 0 do not count. If all are, it is the variance between clusters, or else 0.
    """
    shares, means = found.masses / found.masses.sum(), found.means
    least = found.variances.min(axis=0, where=found.variances > 0, initial=np.inf)
    between = (shares[:, None] * (means - means[shares.argmax()]) ** 2).sum(axis=0)
    variances: Doubles = np.where(least < np.inf, least, between)
    return variances


def auto_floor(kind: str, found: Statistics) -> Doubles:
    """What `reg_covar="auto"` adds to each column's variance."""
    variances = variances_within(found)
    if kind == "spherical":  # One variance serves all columns, so a constant one needs nothing.
        variances[:] = variances.mean()
    variances[variances == 0] = 1
    return np.maximum(AUTO_SHARE * variances, _LEAST_FLOOR, out=variances)


def _with_floor(kind: str, found: Statistics, floor: Doubles) -> Doubles:
    """`floor` has a row for each component, or one for all."""
    if found.covariances is not None:
        return found.covariances + (floor[..., None] * np.eye(floor.shape[-1])).reshape(
            (*floor.shape, -1)[-found.covariances.ndim :]
        )
    variances: Doubles = found.variances + floor
    return variances if kind == "diag" else np.add.reduce(variances, 1) / variances.shape[1]


def _is_only_rounding(kind: str, found: Statistics) -> Array:
    is_nil: Any = found.variances <= (found.means * _ROUNDING) ** 2
    if kind == "tied":
        is_nil = is_nil.all(axis=0, keepdims=True)
    return np.asarray(is_nil.all(axis=1) if kind == "spherical" else is_nil.any(axis=1))


def maximize(
    kind: str,
    found: Statistics,
    before: Mixture | None,
    floor: Doubles,
    lightest: float,
    rescue: Callable[[], Doubles],
) -> tuple[Mixture, Array, Array]:
    """The new mixture, and masks of the components that are starved, and that were singular.

    A starved one gets weight 0 and stays as it was `before`. A singular covariance gets `rescue`,
    the automatic floor, added.
    """
    is_starved = found.masses <= _STARVED * lightest
    masses, means = np.where(is_starved, 0, found.masses), found.means
    covariances = _with_floor(kind, found, floor[None])
    factors, is_sound = factors_of(kind, covariances)
    is_singular = (
        ~is_sound if np.count_nonzero(floor) else ~is_sound | _is_only_rounding(kind, found)
    )
    if np.count_nonzero(is_singular):
        own = found.variances if kind != "tied" else covariances.diagonal()[None]
        extra = np.where(is_singular[:, None], rescue() + _INFLATION * own, 0)
        covariances = _with_floor(kind, found, floor + extra)
        factors, is_sound = factors_of(kind, covariances)
        if not is_sound.all():
            raise ValueError("A covariance does not fit float64. Scale the data to about 1.")
    if before and np.count_nonzero(is_starved):
        means[is_starved] = before.means[is_starved]
        if kind != "tied":
            covariances[is_starved] = before.covariances[is_starved]
            factors[is_starved] = before.factors[is_starved]
    return (
        Mixture(kind, masses / masses.sum(), means, covariances, factors),
        is_starved,
        is_singular & ~is_starved,
    )
