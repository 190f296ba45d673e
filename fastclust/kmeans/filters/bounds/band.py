"""The stored bounds, and the scratch space for one band of rows."""

from typing import NamedTuple

import numpy as np

from fastclust.runtime.arrays import Doubles, Floats, Indices, aligned_zeros
from fastclust.runtime.cpu import LANES
from fastclust.runtime.jit import inline
from fastclust.runtime.simd import Vector

SLOT_BITS = 8  # A visit is one integer: a group, above a row's slot in the band.
SLOT_MASK = 2**SLOT_BITS - 1


class Bounds(NamedTuple):
    upper: Floats  # (tiles * LANES,)
    lower: Floats  # (tiles * groups * LANES,), by tile, then group, then lane


class Band(NamedTuple):
    """One worker's scratch space, by slot."""

    reach: Floats  # the upper bound, read back
    near: Floats  # a lower bound for the row's own centre
    own: Indices  # the place of that centre
    best: Indices  # the place of the centre that gave the reach
    slots: Indices  # a list of rows
    doubts: Indices  # another
    visits: Indices
    row: Floats  # (1, width)
    squares: Doubles  # (k,), by place, for one row in doubt
    shortlist: Indices


@inline
def position_of(slot: Vector, g: Vector, groups: int) -> Vector:
    """Where the bound of this slot for group `g` is."""
    return (slot & -LANES) * groups + g * LANES + (slot & LANES - 1)


def new_band(height: int, groups: int, k: int, width: int) -> Band:
    return Band(
        reach=np.zeros(height, np.float32),
        near=np.zeros(height, np.float32),
        own=np.zeros(height, np.uint32),
        best=np.zeros(height, np.uint32),
        slots=np.zeros(height + LANES, np.uint32),
        doubts=np.zeros(height + LANES, np.uint32),
        visits=np.zeros(max(height * groups, k) + LANES, np.uint32),
        row=aligned_zeros((1, width), np.float32),
        squares=np.zeros(k),
        shortlist=np.zeros(k + 1, np.uint32),
    )
