"""k-means++ with every distance computed, in one kernel.

On a small problem, the Python between the steps of the pruned form takes longer than this.
"""

import numpy as np

from fastclust.runtime.arrays import Array, Doubles, aligned_zeros, round_up
from fastclust.runtime.jit import inline, kernel
from fastclust.runtime.simd import full, load, minimum, store, sum_lanes
from fastclust.sources.points import Points

_RUN = 16  # rows at a time, on every CPU
_BLOCK = 8 * _RUN
_MOST_CELLS = 8e5  # for one step
_MOST_STEPS = 2000  # so that the kernel returns in time for Ctrl-C


def is_small(points: Points, k: int, trials: int) -> bool:
    cells = points.n * (points.d + 2) * (trials + 1)
    return not points.is_sparse and cells <= _MOST_CELLS and k <= _MOST_STEPS


@inline
def _cover(
    columns: Doubles, weights: Doubles, row: int, errors: Doubles, after: Doubles, blocks: Doubles
) -> float:
    """Fill the errors `after` choosing `row`, and the running inertia by `blocks`. Return it."""
    inertia = 0.0
    for block in range(blocks.shape[0]):
        masses = full(0.0, _RUN, 1)
        for at in range(block * _BLOCK, (block + 1) * _BLOCK, _RUN):
            squares = full(0.0, _RUN, 1)
            for column in range(columns.shape[0]):
                difference = load(columns, (column, at), _RUN) - columns[column, row]
                squares += difference * difference
            squares = minimum(squares, load(errors, at, _RUN))
            store(after, at, squares)
            masses += squares * load(weights, at, _RUN)
        inertia += sum_lanes(masses)
        blocks[block] = inertia
    return inertia


@inline
def _draw(weights: Doubles, errors: Doubles, blocks: Doubles, uniform: float) -> int:
    """A row of positive mass, whatever the rounding."""
    place, block = uniform * blocks[blocks.shape[0] - 1], 0
    while blocks[block] <= place and blocks[block] < blocks[blocks.shape[0] - 1]:
        block += 1
    place, row = place - (blocks[block - 1] if block else 0.0), 0
    for i in range(block * _BLOCK, (block + 1) * _BLOCK):
        mass = errors[i] * weights[i]
        row, place = i if mass > 0 else row, place - mass
        if place < 0:
            break
    return row


@kernel
def _choose(
    columns: Doubles,
    weights: Doubles,
    uniforms: Doubles,
    errors: Doubles,
    blocks: Doubles,
    chosen: Array,
) -> int:
    """Fill `chosen` from its first entry on. Return how many there are when no error is left.

    `errors` and `blocks` each hold three states: the present, the best trial and a spare.
    """
    now, best, spare = 0, 1, 2
    for step in range(chosen.shape[0]):
        least = np.inf
        for trial in range(uniforms.shape[1] if step else 1):
            row = (
                _draw(weights, errors[now], blocks[now], uniforms[step, trial])
                if step
                else chosen[0]
            )
            inertia = _cover(columns, weights, row, errors[now], errors[spare], blocks[spare])
            if inertia < least:
                least, chosen[step], best, spare = inertia, row, spare, best
        now, best = best, now
        if least == 0:
            return step + 1
    return int(chosen.shape[0])


def choose_directly(
    points: Points, first: int, k: int, trials: int, rng: np.random.Generator
) -> list[int]:
    """k rows from `first` on, or fewer if every row then lies on a centre."""
    n, size = points.n, round_up(points.n, _BLOCK)
    columns, weights = aligned_zeros((points.d, size), np.float64), np.zeros(size)
    columns[:, :n], weights[:n] = points.at(slice(None)).T, points.weights_of(slice(None))
    errors, blocks = np.full((3, size), np.inf), np.empty((3, size // _BLOCK))
    chosen = np.full(k, first, np.int64)
    count = _choose(columns, weights, rng.random((k, trials)), errors, blocks, chosen)
    rows: list[int] = chosen[:count].tolist()
    return rows
