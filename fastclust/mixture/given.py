"""The parts of a start that the caller gave."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from fastclust.mixture.parameters import covariance_shape, factors_of, has_matrices, squares_of
from fastclust.runtime.arrays import Doubles


class Given(NamedTuple):
    weights: Doubles | None
    means: Doubles | None
    covariances: Doubles | None
    factors: Doubles | None

    def parts(self) -> dict[str, Any]:
        return {name: part for name, part in self._asdict().items() if part is not None}


def as_parameter(values: ArrayLike, name: str, shape: tuple[int, ...]) -> Doubles:
    array = np.array(values, np.float64)
    if array.shape != shape:
        raise ValueError(f"{name} should have the shape {shape}, but has {array.shape}.")
    if not np.isfinite(array).all():
        raise ValueError(f"{name} contains NaN or infinity.")
    return array


def _as_weights(values: ArrayLike, k: int) -> Doubles:
    weights = as_parameter(values, "weights_init", (k,))
    if weights.min() < 0 or abs(weights.sum() - 1) > 1e-6:
        raise ValueError(f"weights_init must be at least 0 and sum to 1, but is {weights}.")
    return weights


def _from_precisions(values: ArrayLike, kind: str, k: int, d: int) -> tuple[Doubles, Doubles]:
    precisions = as_parameter(values, "precisions_init", covariance_shape(kind, k, d))
    roots, is_sound = factors_of(kind, precisions)
    if has_matrices(kind) and is_sound.all():
        sizes = np.sqrt(precisions.diagonal(0, -2, -1))
        skew = np.abs(precisions - precisions.swapaxes(-1, -2))
        is_sound &= (skew <= 1e-5 * sizes[..., None] * sizes[..., None, :]).all()
    covariances = squares_of(kind, roots)
    factors, has_factor = factors_of(kind, covariances)
    if not (is_sound & has_factor).all():
        wanted = "symmetric and positive definite" if has_matrices(kind) else "positive"
        raise ValueError(f"precisions_init must be {wanted}.")
    return covariances, factors


def as_given(
    weights: ArrayLike | None,
    means: ArrayLike | None,
    precisions: ArrayLike | None,
    kind: str,
    k: int,
    d: int,
) -> Given:
    return Given(
        None if weights is None else _as_weights(weights, k),
        None if means is None else as_parameter(means, "means_init", (k, d)),
        *((None, None) if precisions is None else _from_precisions(precisions, kind, k, d)),
    )
