"""Drawing rows in proportion to a mass, the same way on every machine."""

import numpy as np

from fastclust.runtime.arrays import Array, Doubles

BLOCK = 128


def _invert(cumulative: Doubles, uniform: Doubles) -> Doubles:
    """Points below each total, so that an entry without mass is never hit."""
    total = cumulative[..., -1]
    return np.minimum(uniform * total, np.nextafter(total, 0))


def draw(mass: Doubles, count: int, rng: np.random.Generator) -> Array:
    """`count` independent draws, or none if there is no mass. `mass` fills whole blocks."""
    blocks = mass.reshape(-1, BLOCK)
    cumulative = blocks.sum(axis=1).cumsum()
    if cumulative[-1] == 0:
        return np.empty(0, np.intp)
    uniform = rng.random((2, count))
    chosen = cumulative.searchsorted(_invert(cumulative, uniform[0]), side="right")
    within = blocks[chosen].cumsum(axis=1)
    rows: Array = BLOCK * chosen + (within > _invert(within, uniform[1])[:, None]).argmax(axis=1)
    return rows
