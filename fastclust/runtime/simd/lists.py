"""Turning masks into lists of positions, without a branch to mispredict."""

import numpy as np

from fastclust.runtime.arrays import Indices
from fastclust.runtime.cpu import LANES
from fastclust.runtime.jit import inline
from fastclust.runtime.simd.lanes import count_bits
from fastclust.runtime.simd.memory import load, store

# For each byte, the positions of its set bits first.
_POSITIONS = np.argsort(~np.arange(256)[:, None] >> np.arange(8) & 1, kind="stable").astype(
    np.uint32
)


@inline
def append_eight(positions: Indices, count: int, first: int, byte: int) -> int:
    """Append `first + lane` for each bit of `byte`. Writes up to 8 past the new count."""
    store(positions, count, load(_POSITIONS, (byte, 0), 8) + first)
    return int(count + count_bits(byte))


@inline
def append_lanes(positions: Indices, count: int, first: int, mask: int) -> int:
    """The same for a tile's mask."""
    for lane in range(0, LANES, 8):
        count = append_eight(positions, count, first + lane, mask >> lane & 255)
    return count
