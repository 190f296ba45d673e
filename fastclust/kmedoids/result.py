"""What a k-medoids fit reports."""

from dataclasses import dataclass, field
from typing import Any, Literal

from fastclust.geometry.dissimilarity.names import Metric
from fastclust.runtime.arrays import Array, Doubles
from fastclust.runtime.outcome import too_few_clusters

type StopReason = Literal["no_change", "tolerance", "max_iter", "callback"]


@dataclass(frozen=True, eq=False)
class History:
    """The run from the start that won.

    Attributes
    ----------
    cost : ndarray
        At the start, and after each iteration that changed a medoid.
    start : ndarray of shape (k,)
        The rows that it started from.
    swaps : tuple of (slot, row)
        Each change of a medoid, in order.
    """

    cost: Doubles
    start: Array
    swaps: tuple[tuple[int, int], ...]


@dataclass(frozen=True, eq=False)
class Iteration:
    """What a callback is told after each iteration."""

    run: int  # which start, from 0
    iteration: int  # from 1
    cost: float
    medoids: Array


@dataclass(frozen=True, eq=False)
class Result:
    """The best run of a fit, after any refinement.

    Attributes
    ----------
    medoids : ndarray of shape (k,)
        Their row indices.
    centers : the rows or strings themselves; None for "precomputed"
    labels : ndarray of shape (n,)
        Each row's nearest medoid, as int32.
    counts : ndarray of shape (k,)
        Rows of positive weight in each cluster.
    inertia : float
        The weighted sum of dissimilarities to those medoids, over all rows.
    n_iter : int
    stop_reason : {"no_change", "tolerance", "max_iter", "callback"}
    history : History
    run_inertias : ndarray
        The result of each start.
    refinements : tuple of float
        The cost after each perturbation that lowered it.
    method : str
        The one that ran.
    seed : int
        Pass it as `random_state` to repeat the fit.
    """

    medoids: Array
    centers: Any = field(repr=False)
    labels: Array = field(repr=False)
    counts: Array = field(repr=False)
    inertia: float
    n_iter: int
    stop_reason: StopReason
    history: History = field(repr=False)
    run_inertias: Doubles = field(repr=False)
    refinements: tuple[float, ...]
    method: str
    seed: int
    metric: Metric = field(repr=False)
    n_features: int | None = field(repr=False)

    @property
    def converged(self) -> bool:
        return self.stop_reason in ("no_change", "tolerance")

    @property
    def shortfall(self) -> str | None:
        """Why the caller did not get k converged clusters, unless they stopped the fit."""
        if self.stop_reason == "max_iter":
            return f"k-medoids did not converge in {self.n_iter} iterations. Raise max_iter."
        return too_few_clusters(self.counts) if self.converged else None
