"""Inverse Cholesky factors. LAPACK's would change their last bits with its number of threads."""

import math

import numpy as np

from fastclust.runtime.arrays import Array, Doubles
from fastclust.runtime.jit import inline, kernel
from fastclust.runtime.pool import spread

_LEAST_PIVOT = 2.0**-44  # of the diagonal entry; a smaller one is mostly rounding


@inline
def _subtract(target: Doubles, factor: float, source: Doubles) -> None:
    for at in range(target.shape[0]):
        target[at] -= factor * source[at]


@inline
def _decompose(matrix: Doubles, root: Doubles) -> bool:
    """Fill the upper triangle of `root`, so that its transpose times itself is `matrix`."""
    d = matrix.shape[0]
    for i in range(d):
        for column in range(i, d):
            root[i, column] = matrix[i, column]
        for above in range(i):
            _subtract(root[i, i:], root[above, i], root[above, i:])
        if not root[i, i] > _LEAST_PIVOT * abs(matrix[i, i]):
            return False
        pivot = math.sqrt(root[i, i])
        for column in range(i, d):
            root[i, column] /= pivot
    return True


@kernel
def _factor(
    matrices: Doubles, root: Doubles, factors: Doubles, is_sound: Array, start: int, stop: int
) -> None:
    d = root.shape[0]
    for j in range(start, stop):
        is_sound[j] = _decompose(matrices[j], root)
        for i in range(d - 1 if is_sound[j] else -1, -1, -1):
            factors[j, i, i] = 1
            for below in range(i + 1, d):
                _subtract(factors[j, i, below:], root[i, below], factors[j, below, below:])
            for column in range(i, d):
                factors[j, i, column] /= root[i, i]


def inverse_factors(matrices: Doubles) -> tuple[Doubles, Array]:
    """Upper triangular U with U @ U.T the inverse of each matrix, and which are definite."""
    (k, d, _), matrices = matrices.shape, np.ascontiguousarray(matrices)
    factors, is_sound = np.zeros((k, d, d)), np.empty(k, bool)
    spread(
        lambda start, stop, _: _factor(matrices, np.empty((d, d)), factors, is_sound, start, stop),
        k,
        k * d * d * (5 + d / 8),
    )
    return factors, is_sound
