"""Gaussian mixtures by expectation-maximisation (Dempster, Laird and Rubin 1977).

Every covariance is held as a full matrix, whatever its type.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

from fastclust.reference.geometry import Point

type Matrix = Sequence[Point]
STARVED = 1e-15  # of the lightest row's weight


@dataclass
class Mixture:
    weights: Point
    means: Matrix
    covariances: Sequence[Matrix]
    labels: list[int] = field(default_factory=list)
    log_likelihoods: list[float] = field(default_factory=list)  # mean, before each iteration
    converged: bool = False


def _cholesky(matrix: Matrix) -> Matrix:
    lower: list[list[float]] = []
    for i, entries in enumerate(matrix):
        lower.append(row := list[float]())
        for j in range(i + 1):
            rest = entries[j] - math.fsum(row[c] * lower[j][c] for c in range(j))
            row.append(math.sqrt(rest) if j == i else rest / lower[j][j])
    return lower


def _log_density(x: Point, mean: Point, lower: Matrix) -> float:
    whitened: list[float] = []
    for value, middle, row in zip(x, mean, lower, strict=True):
        known = math.fsum(a * b for a, b in zip(row, whitened, strict=False))
        whitened.append((value - middle - known) / row[-1])
    log_volume = math.fsum(math.log(row[-1] * math.sqrt(2 * math.pi)) for row in lower)
    return -math.fsum(value * value for value in whitened) / 2 - log_volume


def expect(X: Matrix, mixture: Mixture) -> tuple[list[list[float]], list[float]]:
    """Each row's responsibilities, and its log-likelihood."""
    parts = list(
        zip(mixture.weights, mixture.means, map(_cholesky, mixture.covariances), strict=True)
    )
    responsibilities, scores = [], []
    for x in X:
        logs = [
            math.log(w) + _log_density(x, m, lower) if w else -math.inf for w, m, lower in parts
        ]
        shares = [math.exp(each - max(logs)) for each in logs]
        responsibilities.append([share / math.fsum(shares) for share in shares])
        scores.append(max(logs) + math.log(math.fsum(shares)))
    return responsibilities, scores


def _average(values: Point, masses: Point) -> float:
    return math.fsum(v * m for v, m in zip(values, masses, strict=True)) / math.fsum(masses)


def _moments(X: Matrix, masses: Point) -> tuple[Point, Matrix]:
    """The mean and covariance. What the mean's rounding leaves in the offsets is taken out."""
    mean, offsets = [], []
    for column in zip(*X, strict=True):
        rough = _average(column, masses)
        rest = _average([x - rough for x in column], masses)
        mean.append(rough + rest)
        offsets.append([x - rough - rest for x in column])
    products = [[[x * y for x, y in zip(a, b, strict=True)] for b in offsets] for a in offsets]
    return mean, [[_average(each, masses) for each in row] for row in products]


def maximize(
    X: Matrix, masses: Matrix, before: Mixture, kind: str, floor: Point, lightest: float = 1.0
) -> Mixture:
    """`masses` has weight times responsibility for each row. A starved component is retired."""
    columns, cells = list(zip(*masses, strict=True)), range(len(floor))
    fed = {j: _moments(X, m) for j, m in enumerate(columns) if math.fsum(m) > STARVED * lightest}
    totals = [math.fsum(m) if j in fed else 0.0 for j, m in enumerate(columns)]

    def entry(j: int, a: int, b: int) -> float:
        if kind == "tied":
            pooled = _average([fed[m][1][a][b] for m in fed], [totals[m] for m in fed])
            return pooled + floor[a] * (a == b)
        if j not in fed:
            return before.covariances[j][a][b]
        if a != b:
            return fed[j][1][a][b] if kind == "full" else 0.0
        variances = [fed[j][1][c][c] + floor[c] for c in cells]
        return math.fsum(variances) / len(cells) if kind == "spherical" else variances[a]

    return Mixture(
        [total / math.fsum(totals) for total in totals],
        [fed[j][0] if j in fed else mean for j, mean in enumerate(before.means)],
        [[[entry(j, a, b) for b in cells] for a in cells] for j in range(len(totals))],
    )


def em(
    X: Matrix,
    weights: Point,
    means: Matrix,
    covariances: Sequence[Matrix],
    *,
    covariance_type: str = "full",
    sample_weight: Point | None = None,
    reg_covar: float | Point = 1e-6,
    tol: float = 1e-3,
    max_iter: int = 100,
) -> Mixture:
    """Iterate from the given start. `reg_covar` may have a value for each column.

    >>> fitted = em([[1], [3], [17], [19]], [0.5, 0.5], [[0], [20]], [[[1]], [[1]]])
    >>> fitted.means, fitted.labels
    ([[2.0], [18.0]], [0, 0, 1, 1])
    """
    counts = [1.0] * len(X) if sample_weight is None else sample_weight
    floor = reg_covar if isinstance(reg_covar, Sequence) else [reg_covar] * len(X[0])
    mixture, history, converged = Mixture(weights, means, covariances), [-math.inf], False
    while len(history) <= max_iter and not converged:
        responsibilities, scores = expect(X, mixture)
        masses = [[w * r for r in row] for w, row in zip(counts, responsibilities, strict=True)]
        mixture = maximize(X, masses, mixture, covariance_type, floor, min(filter(None, counts)))
        history.append(_average(scores, counts))
        converged = abs(history[-1] - history[-2]) < tol
    mixture.labels = [row.index(max(row)) for row in expect(X, mixture)[0]]
    mixture.log_likelihoods, mixture.converged = history[1:], converged
    return mixture
