"""k-means++ with every distance computed, in one kernel.

On a small problem, the Python between the steps of the pruned form takes longer than this.
"""

import numpy as np

from fastclust.kmeans.seeding.sampling import BLOCK, RUN, row_at
from fastclust.runtime.arrays import Array, Doubles, aligned_zeros, round_up
from fastclust.runtime.jit import inline, kernel
from fastclust.runtime.simd import full, load, minimum, store, sum_lanes
from fastclust.sources.points import Points

_MOST_CELLS = 8e5  # for one step
_MOST_STEPS = 2000  # so that the kernel returns in time for Ctrl-C


def is_small(points: Points, k: int, trials: int) -> bool:
    cells = points.n * (points.d + 2) * (trials + 1)
    return not points.is_sparse and cells <= _MOST_CELLS and k <= _MOST_STEPS


@inline
def _cover(
    panels: Doubles, weights: Doubles, row: int, errors: Doubles, after: Doubles, blocks: Doubles
) -> float:
    """Fill the errors `after` choosing `row`, and the running inertia by `blocks`. Return it."""
    inertia, own, lane = 0.0, panels[row // RUN], row % RUN
    for block in range(blocks.shape[0]):
        masses = full(0.0, RUN, 1)
        for at in range(block * BLOCK, (block + 1) * BLOCK, RUN):
            squares = full(0.0, RUN, 1)
            for column in range(panels.shape[1]):
                difference = load(panels, (at // RUN, column, 0), RUN) - own[column, lane]
                squares += difference * difference
            squares = minimum(squares, load(errors, at, RUN))
            store(after, at, squares)
            masses += squares * load(weights, at, RUN)
        inertia += sum_lanes(masses)
        blocks[block] = inertia
    return inertia


@kernel
def _choose(
    panels: Doubles,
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
                row_at(weights, errors[now], blocks[now], uniforms[step, trial])
                if step
                else chosen[0]
            )
            inertia = _cover(panels, weights, row, errors[now], errors[spare], blocks[spare])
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
    n, size = points.n, round_up(points.n, BLOCK)
    panels, weights = aligned_zeros((size // RUN, points.d, RUN), np.float64), np.zeros(size)
    rows = points.at(np.arange(size).clip(max=n - 1))
    panels[:] = rows.reshape(-1, RUN, points.d).swapaxes(1, 2)
    weights[:n] = points.weights_of(slice(None))
    errors, blocks = np.full((3, size), np.inf), np.empty((3, size // BLOCK))
    chosen = np.full(k, first, np.int64)
    count = _choose(panels, weights, rng.random((k, trials)), errors, blocks, chosen)
    found: list[int] = chosen[:count].tolist()
    return found
