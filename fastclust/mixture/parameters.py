"""A mixture's parameters, in scikit-learn's shapes."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fastclust.mixture.cholesky import inverse_factors
from fastclust.runtime.arrays import Array, Doubles

KINDS = ("full", "tied", "diag", "spherical")


def has_matrices(kind: str) -> bool:
    return kind in ("full", "tied")


def covariance_shape(kind: str, k: int, d: int) -> tuple[int, ...]:
    return {"full": (k, d, d), "tied": (d, d), "diag": (k, d), "spherical": (k,)}[kind]


def parameter_count(kind: str, k: int, d: int) -> int:
    triangle = d * (d + 1) // 2
    return (
        {"full": k * triangle, "tied": triangle, "diag": k * d, "spherical": k}[kind]
        + k * d
        + k
        - 1
    )


def factors_of(kind: str, covariances: Doubles) -> tuple[Doubles, Array]:
    """The precisions' Cholesky factors, and a mask of the covariances that have one."""
    if has_matrices(kind):
        factors, is_sound = inverse_factors(covariances.reshape(-1, *covariances.shape[-2:]))
        return factors.reshape(covariances.shape), is_sound
    is_positive = covariances > 0
    factors = 1 / np.sqrt(np.where(is_positive, covariances, 1))
    return factors, np.asarray(is_positive.reshape(len(factors), -1).all(axis=1))


def squares_of(kind: str, factors: Doubles) -> Doubles:
    """The precisions that have these factors."""
    squares: Doubles = (
        np.einsum("...ac,...bc->...ab", factors, factors) if has_matrices(kind) else factors**2
    )
    return squares


@dataclass(frozen=True, eq=False)
class Mixture:
    kind: str
    weights: Doubles  # (k,)
    means: Doubles  # (k, d)
    covariances: Doubles
    factors: Doubles  # of the precisions, in the shape of `covariances`

    @property
    def heaviest_mean(self) -> Doubles:
        mean: Doubles = self.means[self.weights.argmax()]
        return mean

    def sample(self, n: int, rng: Any) -> tuple[Doubles, Array]:
        """Rows in the order of their components, and those components."""
        counts = rng.multinomial(n, self.weights / self.weights.sum())
        rows = rng.standard_normal((n, self.means.shape[1]))
        for j, part in enumerate(np.split(rows, counts.cumsum()[:-1])):
            covariance = self.covariances if self.kind == "tied" else self.covariances[j]
            if has_matrices(self.kind):
                part[:] = part @ np.linalg.cholesky(covariance).T
            else:
                part *= np.sqrt(covariance)
            part += self.means[j]
        return rows, np.arange(len(counts)).repeat(counts)
