"""Lloyd's algorithm (Lloyd 1982), with every rounding and tie spelled out."""

import math
import random
from collections.abc import Sequence
from dataclasses import dataclass, field
from fractions import Fraction

from fastclust.reference.geometry import Geometry, Point, round_to, squared_distance

AUTO_TOLERANCE = 1e-4


@dataclass
class Result:
    centers: list[list[float]]
    labels: list[int] = field(default_factory=list)
    inertias: list[float] = field(default_factory=list)  # after each assignment and update
    repairs: list[tuple[int, int, int]] = field(default_factory=list)  # iteration, label, row
    n_iter: int = 0
    converged: bool = False

    @property
    def inertia(self) -> float:
        return self.inertias[-1]


def assign(X: Sequence[Point], centers: Sequence[Point]) -> list[int]:
    """The nearest centre of each row. The lowest index wins a tie."""
    return [min(range(len(centers)), key=lambda j: squared_distance(x, centers[j])) for x in X]


def update(
    X: Sequence[Point],
    labels: Sequence[int],
    centers: Sequence[Point],
    weights: Sequence[float],
    dtype: str = "float64",
) -> list[list[float]]:
    """Each cluster's exact weighted mean, rounded once. An empty cluster keeps its centre."""
    means = [list(center) for center in centers]
    for j, mean in enumerate(means):
        members = [(x, Fraction(w)) for x, w, at in zip(X, weights, labels, strict=True) if at == j]
        if total := sum(w for _, w in members):
            for column in range(len(mean)):
                mean[column] = round_to(
                    sum(w * Fraction(x[column]) for x, w in members) / total, dtype
                )
    return means


def _next_centers(
    X: Sequence[Point], weights: Sequence[float], run: Result, geometry: Geometry
) -> list[list[float]]:
    if geometry.metric != "cosine":
        return update(X, run.labels, run.centers, weights, geometry.dtype)
    means = update(X, run.labels, [[0.0] * len(X[0])] * len(run.centers), weights)
    return list(map(geometry.center_at, means, run.centers, strict=True))


def _inertia(X: Sequence[Point], weights: Sequence[float], run: Result) -> float:
    rows = zip(X, weights, run.labels, strict=True)
    return math.fsum(w * squared_distance(x, run.centers[j]) for x, w, j in rows)


def _repair(
    X: Sequence[Point],
    present: list[int],
    run: Result,
    policy: str,
    rng: random.Random,
    geometry: Geometry,
) -> bool:
    """Give each empty cluster a row that another can spare. Say whether any row was given."""
    errors = {i: squared_distance(X[i], run.centers[run.labels[i]]) for i in present}
    given: list[Point] = []
    for j in range(len(run.centers)):
        labels = [run.labels[i] for i in present]
        if j in labels:
            continue
        if policy == "raise":
            raise ValueError(f"Cluster {j} is empty in iteration {run.n_iter}.")
        spare = [
            i
            for i in present
            if errors[i] > geometry.resolution
            and labels.count(run.labels[i]) > 1
            and X[i] not in given
        ]
        if spare:
            donor = (
                max(spare, key=errors.__getitem__) if policy == "farthest" else rng.choice(spare)
            )
            run.labels[donor], run.centers[j] = j, geometry.rounded(X[donor])
            run.repairs.append((run.n_iter, j, donor))
            given.append(X[donor])
    return bool(given)


def kmeans(
    X: Sequence[Point],
    centers: Sequence[Point],
    *,
    sample_weight: Sequence[float] | None = None,
    max_iter: int = 300,
    tol: float | str = "auto",
    on_empty: str = "farthest",
    metric: str = "euclidean",
    dtype: str = "float64",
    seed: int | None = None,
) -> Result:
    """Run Lloyd's algorithm from `centers`, which are kept in `dtype`.

    It stops when no row changes cluster, when the centres' total squared shift is within
    `tol`, or after `max_iter` iterations. It always ends on an assignment.

    >>> kmeans([[1], [2], [3], [8], [9], [10], [25]], [[1], [2]]).inertias
    [679.0, 341.5, 248.0, 196.0, 196.0]
    """
    geometry = Geometry(metric, dtype)
    X = geometry.rows(X)
    weights = [1.0] * len(X) if sample_weight is None else sample_weight
    present = [i for i, w in enumerate(weights) if w > 0]
    cells = math.fsum(weights) * len(X[0])
    whole = Result(update(X, [0] * len(X), centers[:1], weights), [0] * len(X))
    variance = _inertia(X, weights, whole) / cells
    rng = random.Random(seed)
    run = Result(geometry.start(centers))
    settled = False
    while True:
        before, run.labels = run.labels, assign(X, run.centers)
        run.inertias.append(_inertia(X, weights, run) * geometry.unit)
        emptied = {before[i] for i in present if before} - {run.labels[i] for i in present}
        run.converged = settled and not emptied
        if run.converged or run.n_iter == max_iter:
            return run
        run.n_iter += 1
        repaired = _repair(X, present, run, on_empty, rng, geometry)
        if before and not repaired and all(before[i] == run.labels[i] for i in present):
            run.converged = True
            return run
        old, run.centers = run.centers, _next_centers(X, weights, run, geometry)
        run.inertias.append(_inertia(X, weights, run) * geometry.unit)
        shift = math.fsum(map(squared_distance, old, run.centers, strict=True))
        limit = AUTO_TOLERANCE * run.inertia / cells if isinstance(tol, str) else tol * variance
        settled = shift <= limit and not repaired
