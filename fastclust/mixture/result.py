"""What a mixture's fit reports."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from fastclust.runtime.arrays import Array, Doubles

type StopReason = Literal["tolerance", "max_iter", "callback"]


@dataclass(frozen=True)
class Collapse:
    """The first time that a component was starved of rows, or that its covariance was singular."""

    iteration: int  # 0 for the start
    component: int
    kind: Literal["starved", "singular"]


@dataclass(frozen=True, eq=False)
class History:
    """The run from the start that won.

    Attributes
    ----------
    log_likelihood : ndarray of shape (n_iter,)
        For each unit of weight, under the parameters that each iteration began with.
    collapses : tuple of Collapse
    """

    log_likelihood: Doubles
    collapses: tuple[Collapse, ...]


@dataclass(frozen=True, eq=False)
class Iteration:
    """What a callback is told after each iteration."""

    run: int  # which start, from 0
    iteration: int  # from 1
    log_likelihood: float
    weights: Doubles
    means: Doubles


@dataclass(frozen=True, eq=False)
class Result:
    """The best run of a fit. Its parameters are float64, in scikit-learn's shapes.

    Attributes
    ----------
    weights, means, covariances, precisions_cholesky : ndarray
    labels : ndarray of shape (n,)
        Each row's likeliest component, as int32.
    log_likelihood : float
        The weighted total over the rows, under these parameters.
    n_iter : int
    stop_reason : {"tolerance", "max_iter", "callback"}
    history : History
    reg_covar : ndarray of shape (d,)
        What was added to each column's variances.
    seed : int
        Pass it as `random_state` to repeat the fit.
    """

    weights: Doubles
    means: Doubles = field(repr=False)
    covariances: Doubles = field(repr=False)
    precisions_cholesky: Doubles = field(repr=False)
    labels: Array = field(repr=False)
    log_likelihood: float
    n_iter: int
    stop_reason: StopReason
    history: History = field(repr=False)
    reg_covar: Doubles = field(repr=False)
    seed: int

    @property
    def converged(self) -> bool:
        return self.stop_reason == "tolerance"

    @property
    def shortfall(self) -> str | None:
        """Why the caller did not get k converged components, unless they stopped the fit."""
        if self.stop_reason == "max_iter" and self.n_iter:
            return f"EM did not converge in {self.n_iter} iterations. Raise max_iter or tol."
        if self.weights.all():
            return None
        return (
            f"Only {np.count_nonzero(self.weights)} of {len(self.weights)} components have rows: X "
            "has too few distinct rows, or the start lay far from them. Ask for fewer components."
        )
