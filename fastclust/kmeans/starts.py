"""The centres that each run starts from."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastclust.geometry.metric import as_directions
from fastclust.geometry.space import Space
from fastclust.kmeans.seeding import default_trials, plusplus_rows, random_rows
from fastclust.runtime.arrays import Doubles, read_only
from fastclust.runtime.progress import progress_bar
from fastclust.sources.memory import require_memory
from fastclust.sources.outline import Outline
from fastclust.sources.rows import padded
from fastclust.sources.sampling import generator
from fastclust.sources.settings import as_choice, as_cluster_count, as_count
from fastclust.sources.sparse import center_points

type Init = str | ArrayLike | Callable[..., ArrayLike]
_METHODS = ("k-means++", "k-means++-plain", "random")
_BYTES_PER_CELL = 60  # of the centres: their copies and sums


def as_center_count(k: object, points: Outline) -> int:
    k = as_cluster_count(k, points.n_present, points.n)
    size = _BYTES_PER_CELL * k * points.width
    require_memory(size, f"A fit of {k:,} x {points.d:,} centres", "Use fewer clusters or columns.")
    return k


def as_kept(centers: Doubles, points: Outline) -> Doubles:
    """Padded centres as a run on these rows keeps them: on their sphere, and in their dtype."""
    if points.on_sphere:
        centers = as_directions(centers, "init")
    return centers.astype(points.dtype, copy=False).astype(np.float64, copy=False)


def as_start(values: Any, points: Outline, k: int) -> tuple[Doubles, float]:
    """Checked centres, rounded to their dtype and padded; and their largest coordinate."""
    start = center_points(values, "init")
    if start.X.shape != (k, points.d):
        raise ValueError(
            f"init has shape {start.X.shape}, which does not match the number of clusters, {k}, "
            f"and the number of features, {points.d}."
        )
    if points.on_sphere:
        return as_kept(padded(start.X), points), 0.0
    if start.extent.magnitude > float(np.finfo(points.dtype).max):
        raise ValueError(f"init has values too large for {points.dtype}. Convert X to float64.")
    return padded(start.X.astype(points.dtype, copy=False)), start.extent.magnitude


class Starts:
    """`count` starts for k clusters, and a space that holds them all.

    `weak_runs` is what "auto" means for starts that are not spread out.
    """

    def __init__(
        self, space: Space, k: int, init: Init, n_init: int | str, seed: int, *, weak_runs: int = 10
    ) -> None:
        self.k, self._seed, points = k, seed, space.points
        self._method = as_choice(init, "init", _METHODS) if isinstance(init, str) else None
        if isinstance(n_init, str) and n_init == "auto":
            n_init = weak_runs if self._method == "random" or callable(init) else 1
        self.count = as_count(n_init, "n_init")
        given = []
        if callable(init):
            X = points.X if points.is_sparse else read_only(points.X)
            for run in range(self.count):
                given.append(
                    init(
                        X, k, random_state=np.random.RandomState(generator(seed, run).bit_generator)
                    )
                )
        elif self._method is None:
            given, self.count = [init], 1
        self._given = [as_start(each, points, k) for each in given]
        self.are_given = self._method is None
        reach = max((reach for _, reach in self._given), default=0.0)
        self.space = Space(points, reach) if reach > points.extent.magnitude else space

    def centers(self, run: int, *, verbose: bool = False) -> Doubles:
        if self._given:
            return self._given[run][0]
        points, k, rng = self.space.points, self.k, generator(self._seed, run)
        if self._method == "random":
            return as_kept(points.as_centers(random_rows(points, k, rng)), points)
        trials = default_trials(k) if self._method == "k-means++" else 1
        with progress_bar("k-means++", k, shown=verbose) as advance:
            rows = plusplus_rows(self.space, k, trials, rng, advance)
        return as_kept(points.as_centers(rows), points)
