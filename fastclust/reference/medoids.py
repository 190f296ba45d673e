"""k-medoids: PAM (Kaufman and Rousseeuw 1990) and the alternating method (Maranzana 1963).

Costs are exact fractions, and the lowest index wins every tie.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from fastclust.reference.dissimilarity import dissimilarities
from fastclust.reference.geometry import Point


@dataclass
class Medoids:
    medoids: list[int]
    labels: list[int]
    costs: list[float]  # at the start, and after each iteration that changed a medoid
    swaps: list[tuple[int, int]]  # each slot that was given to another row, and that row
    n_iter: int
    converged: bool

    @property
    def inertia(self) -> float:
        return self.costs[-1]


class _Problem:
    def __init__(self, D: Sequence[Point], weights: Sequence[float] | None) -> None:
        self.D = D
        self.weights = [1.0] * len(D) if weights is None else weights
        self.present = [i for i, weight in enumerate(self.weights) if weight > 0]

    def total(self, points: Sequence[int], distance: Callable[[int], float]) -> Fraction:
        return sum((Fraction(self.weights[i]) * Fraction(distance(i)) for i in points), Fraction())

    def cost(self, medoids: Sequence[int]) -> Fraction:
        return self.total(self.present, lambda i: min(self.D[i][j] for j in medoids))

    def labels(self, medoids: Sequence[int]) -> list[int]:
        return [min(range(len(medoids)), key=lambda slot: row[medoids[slot]]) for row in self.D]

    def others(self, medoids: Sequence[int]) -> list[int]:
        return [j for j in self.present if j not in medoids]


def _build(problem: _Problem, k: int) -> list[int]:
    medoids: list[int] = []
    for _ in range(k):
        medoids.append(min(problem.others(medoids), key=lambda j: problem.cost([*medoids, j])))
    return medoids


def _best_swap(problem: _Problem, medoids: list[int]) -> list[int]:
    """Try each of the k(n - k) swaps, in one pass over the rows each."""
    D, slots = problem.D, range(len(medoids))
    without = [
        [min((row[j] for j in medoids if j != gone), default=float("inf")) for row in D]
        for gone in medoids
    ]

    def cost_after(j: int, slot: int) -> Fraction:
        return problem.total(problem.present, lambda i: min(D[i][j], without[slot][i]))

    swaps = [(cost_after(j, slot), j, slot) for j in problem.others(medoids) for slot in slots]
    if not swaps or min(swaps)[0] >= problem.cost(medoids):
        return medoids
    _, j, slot = min(swaps)
    return [*medoids[:slot], j, *medoids[slot + 1 :]]


def _recenter(problem: _Problem, medoids: list[int]) -> list[int]:
    """Give each cluster its best member. The first empty one takes the worst-served row."""
    D, labels = problem.D, problem.labels(medoids)
    clusters = [[i for i in problem.present if labels[i] == slot] for slot in range(len(medoids))]

    def best(members: list[int], medoid: int) -> int:
        candidates = sorted({*members} - {*medoids} | {medoid})
        return min(candidates, key=lambda j: problem.total(members, lambda i: D[i][j]))

    chosen = list(map(best, clusters, medoids, strict=True))
    worst = max(problem.present, key=lambda i: D[i][medoids[labels[i]]])
    if (
        [] in clusters
        and worst not in chosen
        and D[worst][worst] < D[worst][medoids[labels[worst]]]
    ):
        chosen[clusters.index([])] = worst
    return chosen


def _iterate(
    step: Callable[[_Problem, list[int]], list[int]],
    problem: _Problem,
    start: int | Sequence[int],
    max_iter: int,
) -> Medoids:
    medoids = _build(problem, start) if isinstance(start, int) else list(start)
    costs, swaps, n_iter, converged = [float(problem.cost(medoids))], [], 0, False
    while n_iter < max_iter and not converged:
        before, medoids, n_iter = medoids, step(problem, medoids), n_iter + 1
        swaps += [(slot, j) for slot, j in enumerate(medoids) if j != before[slot]]
        if not (converged := medoids == before):
            costs.append(float(problem.cost(medoids)))
    return Medoids(medoids, problem.labels(medoids), costs, swaps, n_iter, converged)


def pam(
    X: Sequence[Any],
    start: int | Sequence[int],
    *,
    metric: str | Callable[..., float] = "euclidean",
    sample_weight: Sequence[float] | None = None,
    max_iter: int = 10_000,
    **params: Any,
) -> Medoids:
    """Make the best swap while one helps. `start` is the medoids' rows, or k for BUILD.

    >>> pam([[1], [2], [3], [8], [9], [10]], 2).medoids
    [1, 4]
    """
    problem = _Problem(dissimilarities(X, metric, **params), sample_weight)
    return _iterate(_best_swap, problem, start, max_iter)


def alternate(
    X: Sequence[Any],
    start: int | Sequence[int],
    *,
    metric: str | Callable[..., float] = "euclidean",
    sample_weight: Sequence[float] | None = None,
    max_iter: int = 10_000,
    **params: Any,
) -> Medoids:
    """Assign the rows and recentre the clusters in turn. `start` is as for `pam`.

    >>> alternate([[1], [2], [3], [8], [9], [10], [25]], [0, 1]).costs
    [45.0, 23.0, 20.0]
    """
    problem = _Problem(dissimilarities(X, metric, **params), sample_weight)
    return _iterate(_recenter, problem, start, max_iter)
