"""What a cluster's moments say of a row's mean distance to its members.

Let u be the row and v a member, both relative to the cluster's mean, and Y = |u - v|**2. Then

    E[Y] = |u|**2 + E|v|**2,
    Var[Y] = 4 u'Cov[v]u - 4 u.E[v |v|**2] + Var|v|**2.

The first is the answer for squared and cosine distances. For the Euclidean one, Jensen's
inequality gives |u| <= E[sqrt Y] <= sqrt E[Y], and Hoelder's gives
E[sqrt Y] >= sqrt(E[Y] / (1 + Var[Y] / E[Y]**2)), which stays tight in many dimensions. Only
clusters whose lower bound reaches a row's least upper bound can be its nearest.
"""

import math
import threading
from typing import NamedTuple

import numpy as np

from fastclust.geometry.dissimilarity.formulas import Squares
from fastclust.geometry.dissimilarity.items import LARGEST, Items
from fastclust.geometry.dissimilarity.vectors import Vectors
from fastclust.metrics.fused import fused_form
from fastclust.metrics.groups import Groups
from fastclust.metrics.standings import Standings, from_tiles, new_standings, pair_cost
from fastclust.runtime.arrays import Array, Doubles
from fastclust.runtime.jit import kernel
from fastclust.runtime.pool import spread
from fastclust.runtime.threads import single_threaded_blas
from fastclust.sources.points import Points

_SLACK = 1e-6  # relative; far above the rounding of any moment
_HARMLESS_DRIFT = 1e-11  # of a cluster's radius
_CLUSTER_COST = 1e6  # nanoseconds of Python
_CELL_COST = 30  # nanoseconds to take moments
_PACKING = 150  # pairs that cost as much as gathering one row for a cluster
_TRIAL_ROWS = 512
_WORTH_PRUNING = 0.5  # of all pairs, which is what symmetry alone leaves
_CELLS_AT_ONCE = 2**18


class _Moments(NamedTuple):
    """The last three are of v / radius, so that no fourth power overflows."""

    drift: float  # from the rounded mean to the true one
    radius: float  # sqrt E|v|**2
    stretch: float  # at least the largest eigenvalue of Cov[v]
    skew: float  # |E[v |v|**2]|
    unevenness: float  # Var|v|**2


def _measure(rows: Doubles, with_shape: bool) -> tuple[Doubles, _Moments]:
    """The mean and the moments. It overwrites `rows`."""
    mean = rows[0] + (rows - rows[0]).mean(axis=0)
    rows -= mean
    rows -= (drift := rows.mean(axis=0))
    squares = np.einsum("ij,ij->i", rows, rows)
    radius, shape = math.sqrt(squares.mean()), (0.0, 0.0, 0.0)
    if with_shape and radius > 0:
        rows /= radius
        squares = np.einsum("ij,ij->i", rows, rows)
        gram = (rows.T @ rows if len(rows) > len(mean) else rows @ rows.T) / len(rows)
        stretch = float(np.linalg.norm(np.linalg.matrix_power(gram, 4))) ** 0.25
        shape = stretch, float(np.linalg.norm(squares @ rows)) / len(rows), float(squares.var())
    return mean, _Moments(math.hypot(*drift), radius, *shape)


@kernel
def _mark_contested(squares: Doubles, moments: _Moments, ceilings: Doubles, marks: Array) -> None:
    """Mark the rows, at these `squares` from the mean, whose ceiling the cluster may meet."""
    drift, radius, stretch, skew, unevenness = moments
    for i in range(squares.shape[0]):
        mean_square = squares[i] + radius * radius
        outer, inner = squares[i] / mean_square, radius * radius / mean_square
        # 2 |u| radius <= |u|**2 + radius**2 spares the middle term a root.
        variation = inner * (4 * outer * stretch + 2 * skew + inner * unevenness)
        limit = (ceilings[i] + drift) * (ceilings[i] + drift) * (1 + _SLACK)
        marks[i] = not ((squares[i] > limit) | (mean_square > limit * (1 + variation)))


class _Clusters:
    def __init__(self, items: Vectors, groups: Groups, *, with_shape: bool) -> None:
        self.groups, formula = groups, Squares(takes_root=False, on_sphere=False)
        means, self.moments = zip(
            *(_measure(items.points.at(ids), with_shape) for ids in groups.members), strict=True
        )
        self.rows = Vectors(items.points, formula, np.dtype(np.float64))
        self.means = Vectors(Points(np.array(means)), formula, np.dtype(np.float64))
        self.drifts, self.radii = np.array(self.moments).T[:2]

    def mean_squares(self) -> Standings:
        """Under the squared distance, if the means are taken as exact."""
        codes, sizes = self.groups.codes, self.groups.sizes
        standings, height = new_standings(codes), max(_CELLS_AT_ONCE // self.groups.k, 32)
        for top in range(0, self.groups.n, height):
            ids = np.arange(top, min(top + height, self.groups.n))
            values, own = self.rows.take(ids).to(self.means, quick=True), (ids - top, codes[ids])
            values += self.radii**2
            standings.own[ids], values[own] = values[own] * sizes[codes[ids]], np.inf
            standings.neighbors[ids] = neighbors = values.argmin(axis=1)
            standings.nearest[ids] = values[ids - top, neighbors]
        return standings

    def contested(self, j: int, rows: Vectors, ceilings: Doubles) -> Array:
        """A mask of the `rows` whose mean distance to cluster `j` may not exceed their ceiling."""
        squares, marks = rows.column(self.means, int(j)), np.empty(rows.n, bool)
        _mark_contested(squares, self.moments[j], ceilings, marks)
        return marks


def _in_closed_form(items: Vectors, groups: Groups) -> Standings | None:
    clusters = _Clusters(items, groups, with_shape=False)
    if (clusters.drifts > _HARMLESS_DRIFT * clusters.radii).any():
        return None
    return clusters.mean_squares()  # A cosine distance is half of it, which a ratio ignores.


def _pruned(items: Vectors, groups: Groups, pair: float) -> Standings | None:
    """`pair` is the cost of one."""
    clusters, codes, sizes = _Clusters(items, groups, with_shape=True), groups.codes, groups.sizes
    bounds = clusters.mean_squares()
    ceilings = np.sqrt(bounds.nearest) + clusters.drifts[bounds.neighbors]
    ids = np.arange(0, groups.n, 1 + groups.n // _TRIAL_ROWS)
    trial = clusters.rows.take(ids)
    pairs = (sizes**2).sum() / 2 + groups.n * sum(
        (size + _PACKING) * (clusters.contested(j, trial, ceilings[ids]) & (codes[ids] != j)).mean()
        for j, size in enumerate(sizes)
    )
    if pairs > _WORTH_PRUNING * groups.n**2:
        return None
    standings, lock = new_standings(codes), threading.Lock()

    def score_against(j: int) -> None:
        members, size = groups.members[j], sizes[j : j + 1]
        inside = from_tiles(items, members, np.zeros(len(members), np.uint32), members, size)
        standings.own[members] = inside.own
        [rows] = (clusters.contested(j, clusters.rows, ceilings) & (codes != j)).nonzero()
        if len(rows):
            means = from_tiles(items, rows, np.ones(len(rows), np.uint32), members, size).nearest
            with lock:  # The lowest label wins a tie, in whatever order the clusters finish.
                least = standings.nearest[rows]
                wins = (means < least) | ((means == least) & (j < standings.neighbors[rows]))
                standings.nearest[rows[wins]], standings.neighbors[rows[wins]] = means[wins], j

    is_large = sizes * pair * sizes > 50 * _CLUSTER_COST  # It keeps the threads busy.
    for j in np.flatnonzero(is_large).tolist():
        score_against(j)
    [small] = (~is_large).nonzero()
    cost = len(small) * _CLUSTER_COST + 2 * (sizes[small] ** 2).sum() * pair
    spread(lambda start, stop, _: list(map(score_against, small[start:stop])), len(small), cost)
    return standings


def from_moments(items: Items, groups: Groups) -> Standings | None:
    """Of all rows, or None if the metric has no such moments or they would save nothing."""
    if not (isinstance(items, Vectors) and isinstance(items.formula, Squares)):
        return None
    pair = pair_cost(items, fused_form(items, groups.n / groups.k))
    points, work = items.points, groups.n**2 / 2 * pair
    if points.is_sparse or not points.scales.all():  # A zero row has no direction.
        return None
    if not items.formula.takes_root:
        return _in_closed_form(items, groups) if work > groups.k * _CLUSTER_COST / 10 else None
    if groups.k < 4 or work < 4 * groups.k * _CLUSTER_COST + 4 * points.X.size * _CELL_COST:
        return None
    if 4 * points.d * points.extent.magnitude**2 > LARGEST:  # The bounds are taken from squares.
        return None
    with single_threaded_blas():
        return _pruned(items, groups, pair)
