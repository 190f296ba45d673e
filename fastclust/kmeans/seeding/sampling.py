"""Drawing rows in proportion to weight times error, the same way on every machine.

Weights and errors fill whole blocks. `blocks` holds the running total at the end of each.
"""

import numpy as np

from fastclust.runtime.arrays import Array, Doubles
from fastclust.runtime.jit import inline, kernel
from fastclust.runtime.simd import full, load, sum_lanes

RUN = 16  # rows at a time, on every CPU
BLOCK = 8 * RUN


@inline
def row_at(weights: Doubles, errors: Doubles, blocks: Doubles, uniform: float) -> int:
    """A row of positive mass, whatever the rounding."""
    block, last = 0, blocks.shape[0] - 1
    total, place = blocks[last], uniform * blocks[last]
    while block < last:
        middle = (block + last) >> 1
        is_past = (blocks[middle] > place) | (blocks[middle] == total)
        block, last = (block, middle) if is_past else (middle + 1, last)
    place, row = place - (blocks[block - 1] if block else 0.0), 0
    for i in range(block * BLOCK, (block + 1) * BLOCK):
        mass = errors[i] * weights[i]
        row, place = i if mass > 0 else row, place - mass
        if place < 0:
            break
    return row


@kernel
def _draw(
    weights: Doubles, errors: Doubles, uniforms: Doubles, blocks: Doubles, rows: Array
) -> bool:
    total = 0.0
    for block in range(blocks.shape[0]):
        masses = full(0.0, RUN, 1)
        for at in range(block * BLOCK, (block + 1) * BLOCK, RUN):
            masses += load(errors, at, RUN) * load(weights, at, RUN)
        total += sum_lanes(masses)
        blocks[block] = total
    for at in range(rows.shape[0]):
        rows[at] = row_at(weights, errors, blocks, uniforms[at])
    return total > 0


def draw(weights: Doubles, errors: Doubles, count: int, rng: np.random.Generator) -> Array:
    """`count` independent draws, or none if there is no mass."""
    rows, blocks = np.empty(count, np.intp), np.empty(len(errors) // BLOCK)
    return rows if _draw(weights, errors, rng.random(count), blocks, rows) else rows[:0]
