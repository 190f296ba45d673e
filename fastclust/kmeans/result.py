"""What a k-means fit returns."""

from dataclasses import dataclass, field

from fastclust.kmeans.history import History, Refinement
from fastclust.kmeans.lloyd import StopReason
from fastclust.runtime.arrays import Array, Doubles
from fastclust.runtime.outcome import too_few_clusters


@dataclass(frozen=True, eq=False)
class Result:
    """The best run of a fit, after any refinement.

    Attributes
    ----------
    centers : ndarray of shape (k, d)
        float32 for float32 or float16 data, else float64.
    labels : ndarray of shape (n,)
        Each row's nearest centre, as int32.
    counts : ndarray of shape (k,)
        Rows of positive weight in each cluster.
    inertia : float
        The weighted sum of squared distances to those centres, or of cosine distances.
    n_iter : int
        Of the last Lloyd run that was kept, which `stop_reason` describes too.
    stop_reason : {"no_change", "tolerance", "max_iter", "callback"}
    history : History
        The Lloyd run from the start that won.
    run_inertias : ndarray
        The result of each start.
    seed : int
        Pass it as `random_state` to repeat the fit.
    algorithm : str
        The filter that assigned the rows at the end.
    distance_share : float
        The share of the n * k distances of each assignment that were computed.
    refinements : tuple of Refinement
        The rounds of splits and merges that were kept. The last one's inertia is the result's.
    """

    centers: Array = field(repr=False)
    labels: Array = field(repr=False)
    counts: Array = field(repr=False)
    inertia: float
    n_iter: int
    stop_reason: StopReason
    history: History = field(repr=False)
    run_inertias: Doubles = field(repr=False)
    seed: int
    algorithm: str
    distance_share: float
    refinements: tuple[Refinement, ...] = ()

    @property
    def converged(self) -> bool:
        return self.stop_reason in ("no_change", "tolerance")

    @property
    def shortfall(self) -> str | None:
        """Why the caller did not get k converged clusters, unless they stopped the fit."""
        if self.stop_reason == "max_iter":
            return f"k-means did not converge in {self.n_iter} iterations. Raise max_iter or tol."
        return too_few_clusters(self.counts) if self.converged else None
