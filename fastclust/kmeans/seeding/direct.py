"""k-means++ with every distance computed, in one kernel.

On a small problem, the Python between the steps of the pruned form takes longer than this.
"""

import math
from typing import NamedTuple

import numpy as np

from fastclust.kmeans.seeding.sampling import BLOCK, RUN, row_at
from fastclust.runtime.arrays import Array, Doubles, aligned_zeros, in_panels, round_up
from fastclust.runtime.jit import inline, kernel
from fastclust.runtime.simd import (
    as_column,
    full,
    iota,
    load,
    minimum,
    store,
    sum_of_rows,
    take,
    to_float64,
)
from fastclust.sources.points import Points

_TRIALS = 4  # that share one pass over the rows
_MOST_CELLS = 6e5  # for one step
_MOST_STEPS = 2000  # so that the kernel returns in time for Ctrl-C


class States(NamedTuple):
    """What each trial would leave. Steps write to the two halves in turn."""

    errors: Doubles  # (2 * slots, n)
    blocks: Doubles  # (2 * slots, n / BLOCK), the running inertia


def is_small(points: Points, k: int, trials: int) -> bool:
    cells = round_up(points.n, BLOCK) * (points.d + 2) * math.ceil(trials / _TRIALS)
    return not points.is_sparse and cells <= _MOST_CELLS and k <= _MOST_STEPS


@inline
def _cover(
    panels: Array, weights: Doubles, tried: Doubles, states: States, now: int, first: int
) -> None:
    """Add each of the centres `tried` to the state `now`, to give the states from `first` on."""
    inertias = full(0.0, _TRIALS, 1)
    for block in range(states.blocks.shape[1]):
        masses = full(0.0, RUN, _TRIALS)
        for at in range(block * BLOCK, (block + 1) * BLOCK, RUN):
            squares = full(0.0, RUN, _TRIALS)
            for column in range(panels.shape[1]):
                x = to_float64(load(panels, (at // RUN, column, 0), RUN))
                difference = x - take(tried, iota(_TRIALS), column, 1)
                squares += difference * difference
            squares = minimum(squares, load(states.errors, (now, at), RUN))
            store(states.errors, (first, at), squares)
            masses += squares * load(weights, at, RUN)
        inertias += sum_of_rows(masses)
        store(states.blocks, (first, block), as_column(inertias))


@kernel
def _choose(
    panels: Array,
    weights: Doubles,
    uniforms: Doubles,
    states: States,
    tried: Doubles,
    drawn: Array,
    chosen: Array,
) -> int:
    """Fill `chosen` from its first entry on. Return how many there are when no error is left."""
    now = drawn.shape[0]
    for step in range(chosen.shape[0]):
        trials, first = uniforms.shape[1] if step else 1, step % 2 * drawn.shape[0]
        errors, blocks = states.errors[now], states.blocks[now]
        for trial in range(trials):
            row = row_at(weights, errors, blocks, uniforms[step, trial]) if step else chosen[0]
            drawn[trial] = row
            for column in range(panels.shape[1]):
                tried[trial % _TRIALS, column] = panels[row // RUN, column, row % RUN]
            if trial % _TRIALS == _TRIALS - 1 or trial == trials - 1:
                _cover(panels, weights, tried, states, now, first + (trial & -_TRIALS))
        now = first
        for state in range(first + 1, first + trials):
            now = state if states.blocks[state, -1] < states.blocks[now, -1] else now
        chosen[step] = drawn[now - first]
        if states.blocks[now, -1] == 0:
            return step + 1
    return int(chosen.shape[0])


def choose_directly(
    points: Points, first: int, k: int, trials: int, rng: np.random.Generator
) -> list[int]:
    """k rows from `first` on, or fewer if every row then lies on a centre."""
    size, slots = round_up(points.n, BLOCK), round_up(trials, _TRIALS)
    rows = points.at(slice(None)) if points.on_sphere else points.X.astype(points.dtype, copy=False)
    weights = np.zeros(size)
    weights[: points.n] = points.weights_of(slice(None))
    states = States(
        aligned_zeros((2 * slots, size), np.float64), np.empty((2 * slots, size // BLOCK))
    )
    states.errors[slots] = np.inf
    scratch = np.zeros((_TRIALS, points.d)), np.empty(slots, np.int64)
    chosen = np.full(k, first, np.int64)
    count = _choose(
        in_panels(rows, RUN, size), weights, rng.random((k, trials)), states, *scratch, chosen
    )
    found: list[int] = chosen[:count].tolist()
    return found
