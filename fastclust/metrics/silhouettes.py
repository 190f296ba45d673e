"""The silhouette (Rousseeuw 1987): how much nearer a row is to its cluster than to the next."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastclust.geometry.dissimilarity.given import Given
from fastclust.geometry.dissimilarity.items import Items
from fastclust.geometry.dissimilarity.names import MetricName, as_metric
from fastclust.metrics.groups import Groups, as_label_array, is_noise, noise_note
from fastclust.metrics.moments import from_moments
from fastclust.metrics.sampled import sampled_scores
from fastclust.metrics.standings import Standings, from_matrix, from_tiles
from fastclust.runtime.arrays import Array, Doubles
from fastclust.sources.checks import is_sparse
from fastclust.sources.memory import new_distances
from fastclust.sources.settings import RandomState, as_count, as_seed
from fastclust.tables import Table, Tabular


@dataclass(frozen=True, eq=False, repr=False)
class Silhouette(Tabular):
    """
    Attributes
    ----------
    score : float
        The mean over all rows that are not noise, or its estimate.
    standard_error : float
        Of that estimate; 0 if nothing was sampled.
    rows : ndarray
        The rows that were scored, in order. The next three have an entry for each.
    values, labels, neighbors : ndarray
        Its silhouette, its cluster, and the nearest other cluster.
    clusters, sizes, cluster_scores : ndarray of shape (k,)
    n_noise : int
    """

    score: float
    standard_error: float
    rows: Array
    values: Doubles
    labels: Array
    neighbors: Array
    clusters: Array
    sizes: Array
    cluster_scores: Doubles
    n_noise: int

    @property
    def table(self) -> Table:
        return Table(cluster=self.clusters, size=self.sizes, silhouette=self.cluster_scores)

    @property
    def notes(self) -> list[str]:
        n = int(self.sizes.sum())
        basis = (
            f", from {len(self.rows):,} of {n:,} rows (standard error {self.standard_error:.2g})"
        )
        return [
            f"Mean silhouette {self.score:.3f}{basis * (len(self.rows) < n)}.",
            *noise_note(self.n_noise, n + self.n_noise),
        ]


def affordable_size(n: int) -> int | None:
    """A `sample_size` for when the silhouette is not the caller's main job."""
    return None if n <= 20_000 else 5_000


def _ratios(standings: Standings, fellows: Array) -> Doubles:
    a, b = standings.own / np.maximum(fellows, 1), standings.nearest
    larger = np.maximum(a, b)
    return np.divide(b - a, larger, out=np.zeros(len(a)), where=(fellows > 0) & (larger > 0))


def _against(
    items: Items, groups: Groups, rows: Array, members: Array, sizes: Array
) -> tuple[Doubles, Array]:
    codes = groups.codes[rows]
    standings = (
        from_matrix(items, rows, codes, members, sizes)
        if isinstance(items, Given)
        else from_tiles(items, rows, codes, members, sizes)
    )
    fellows = sizes[codes] - (rows is members or np.isin(rows, members, assume_unique=True))
    return _ratios(standings, fellows), standings.neighbors


def _of_all_rows(items: Items, groups: Groups) -> tuple[Doubles, Array]:
    if standings := from_moments(items, groups):
        return _ratios(standings, groups.sizes[groups.codes] - 1), standings.neighbors
    values, neighbors = np.empty(groups.n), np.empty(groups.n, np.uint32)
    order = groups.order
    values[order], neighbors[order] = _against(items, groups, order, order, groups.sizes)
    return values, neighbors


def silhouette_of(
    items: Items, groups: Groups, sample_size: int | None = None, random_state: RandomState = None
) -> Silhouette:
    groups.require_several()
    if sample_size is None or as_count(sample_size, "sample_size") >= groups.n:
        rows, (values, neighbors), error = np.arange(groups.n), _of_all_rows(items, groups), 0.0
    else:
        rng, score = np.random.default_rng(as_seed(random_state)), partial(_against, items, groups)
        rows, values, neighbors, error = sampled_scores(groups, sample_size, score, rng)
        order = rows.argsort()
        rows, values, neighbors = rows[order], values[order], neighbors[order]
    codes, names = groups.codes[rows], groups.names
    means = np.bincount(codes, values) / np.bincount(codes)
    mean = float((means * groups.sizes).sum()) / groups.n
    return Silhouette(
        mean, error, rows, values, names[codes], names[neighbors], names, groups.sizes, means, 0
    )


def _checked(
    X: Any, labels: ArrayLike, metric: MetricName, params: dict[str, Any]
) -> tuple[Items, Array]:
    params.pop("n_jobs", None)  # scikit-learn's
    if metric == "precomputed" and is_sparse(X):
        X = X.astype(np.float64).toarray(out=new_distances(X.shape[0], X.shape[-1], np.float64))
    items = as_metric(metric, params, {"X": X})(X, "X")
    if isinstance(items, Given) and items.matrix.diagonal().max() > 100 * np.finfo(items.dtype).eps:
        raise ValueError(
            "The precomputed distance matrix contains non-zero elements on the diagonal. "
            "Use np.fill_diagonal(X, 0)."
        )
    return items, as_label_array(labels, n=items.n)


def silhouette(
    X: Any,
    labels: ArrayLike,
    *,
    metric: MetricName = "euclidean",
    sample_size: int | None = None,
    random_state: RandomState = None,
    **params: Any,
) -> Silhouette:
    """The silhouette by row, by cluster and overall. Rows labelled -1 are noise, and left out.

    Parameters
    ----------
    X : array-like of shape (n, d) or (n, n), frame, or list of strings
    labels : array-like of shape (n,)
    metric : str or callable
        As for `fastclust.KMedoids`. A function is taken to be symmetric.
    sample_size : int, optional
        Estimate it from about this many rows. Otherwise time can grow with n squared.
    random_state : int, Generator, RandomState or None
    **params
        The metric's own.

    Examples
    --------
    >>> silhouette([[1], [2], [3], [8], [9], [10], [25]], [0, 0, 0, 1, 1, 1, -1])
    cluster  size  silhouette
          0     3      0.8065
          1     3      0.8065
    <BLANKLINE>
    Mean silhouette 0.807.
    Noise is left out: 1 of 7 rows (14.3%).
    """
    items, labels = _checked(X, labels, metric, params)
    [kept] = (~is_noise(labels)).nonzero()
    groups = Groups(labels[kept])
    groups.require_several(noise=items.n - groups.n)
    found = silhouette_of(
        items.take(kept) if groups.n < items.n else items, groups, sample_size, random_state
    )
    return replace(found, rows=kept[found.rows], n_noise=items.n - groups.n)


def silhouette_samples(
    X: Any, labels: ArrayLike, *, metric: MetricName = "euclidean", **params: Any
) -> Array:
    """Each row's silhouette, as in scikit-learn, where -1 is a cluster like any other."""
    items, labels = _checked(X, labels, metric, params)
    return silhouette_of(items, Groups(labels)).values.astype(items.dtype, copy=False)


def silhouette_score(
    X: Any,
    labels: ArrayLike,
    *,
    metric: MetricName = "euclidean",
    sample_size: int | None = None,
    random_state: RandomState = None,
    **params: Any,
) -> float:
    """The mean of `silhouette_samples`. The arguments are those of `silhouette`."""
    items, labels = _checked(X, labels, metric, params)
    return silhouette_of(items, Groups(labels), sample_size, random_state).score
