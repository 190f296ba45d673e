"""Dividing centres into groups: of neighbours, or of those that move alike."""

import numpy as np

from fastclust.runtime.arrays import Array, round_up

_MOST_COLUMNS = 128
_WORTH_REGROUPING = 1.5


def _order(Y: Array, size: int) -> Array:
    if len(Y) <= size:
        return np.arange(len(Y))
    Y = Y - Y.sum(axis=0) / len(Y)
    axis = Y[np.einsum("ij,ij->i", Y, Y).argmax()]  # Unlike `@`, einsum wakes no BLAS threads.
    for _ in range(2):
        axis = Y[np.einsum("ij,j->i", Y, axis) > 0].sum(axis=0)
    along = np.einsum("ij,j->i", Y, axis).argsort()
    cut = round_up(len(Y), size) // size // 2 * size
    return np.concatenate([half[_order(Y[half], size)] for half in (along[:cut], along[cut:])])


def nearby_order(centers: Array, size: int) -> Array:
    """An order in which each run of `size` centres is close together, by repeated halving."""
    if size == 1:
        return np.arange(len(centers))
    return _order(centers[:, :: 1 + centers.shape[1] // _MOST_COLUMNS], size)


def is_uneven(squared_shifts: Array, order: Array, size: int) -> bool:
    """Whether groups of centres that move alike would lose much less of their bounds than these."""
    if size == 1:
        return False
    shifts, starts = np.sqrt(squared_shifts), np.arange(0, len(order), size)
    now, alike = (
        np.maximum.reduceat(each, starts).sum() for each in (shifts[order], np.sort(shifts))
    )
    return bool(now > _WORTH_REGROUPING * alike)
