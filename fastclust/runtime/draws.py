"""Random numbers inside kernels, which can be had in any order."""

import numpy as np

from fastclust.runtime.jit import inline

_STRIDE, _MIX, _REMIX = np.array(
    [0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB], np.uint64
)


def new_stream(rng: np.random.Generator) -> int:
    """A place to start from."""
    return int(rng.integers(2**62))


@inline
def uniform_at(place: int) -> float:
    """From 0 to below 1, by SplitMix64 (Steele, Lea and Flood 2014)."""
    state = np.uint64(place) * _STRIDE
    state = (state ^ state >> np.uint64(30)) * _MIX
    state = (state ^ state >> np.uint64(27)) * _REMIX
    return float(np.int64(state >> np.uint64(11)) * 2.0**-53)
