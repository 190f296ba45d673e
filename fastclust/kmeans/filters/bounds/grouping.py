"""Dividing centres into groups: of neighbours, or of those that move alike."""

from typing import NamedTuple

import numpy as np

from fastclust.kmeans.filters.travel import extend
from fastclust.runtime.arrays import Array, Doubles, Floats, Indices, round_up
from fastclust.runtime.cpu import WORDS
from fastclust.runtime.jit import kernel
from fastclust.runtime.simd import maximum, minimum

_MOST_COLUMNS = 128
_WORTH_REGROUPING = 1.5


class Groups(NamedTuple):
    size: int  # 1, or a multiple of `BATCH`
    members: Indices  # the centres group by group, then the filler k
    homes: Indices  # (k,), each centre's group
    travel: Floats  # (k,) and padding, in the frame
    group_travel: Floats  # (groups,), the sum of each pass's longest move
    largest_steps: Floats  # (groups,), of the quantised centres


def new_groups(order: Array, size: int) -> Groups:
    """Each run of `size` centres in `order` is a group."""
    k, count = len(order), round_up(len(order), size) // size
    members = np.full((count + WORDS, size), k, np.uint32)
    members.flat[:k] = order
    return Groups(
        size,
        members.reshape(-1),
        (order.argsort() // size).astype(np.uint32),
        np.zeros(round_up(k, WORDS), np.float32),
        *np.zeros((2, count), np.float32),
    )


@kernel
def follow_centers(groups: Groups, shifts: Doubles, scale: float, steps: Floats) -> None:
    """Add the centres' moves to their travel, and note their new `steps`."""
    for g in range(groups.group_travel.shape[0]):
        longest, largest = 0.0, np.float32(0)
        for place in range(g * groups.size, minimum((g + 1) * groups.size, shifts.shape[0])):
            j = groups.members[place]
            groups.travel[j] = extend(groups.travel[j], shifts[j], scale)
            longest, largest = maximum(longest, shifts[j]), maximum(largest, steps[j])
        groups.group_travel[g] = extend(groups.group_travel[g], longest, scale)
        groups.largest_steps[g] = largest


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
