"""Moving one row at a time, whenever that lowers the inertia (Hartigan and Wong 1979).

A row of weight w at squared distance e adds w * e * W / (W + w) to a cluster of weight W, and
frees w * e * W / (W - w) by leaving its own. Distances come from a cluster's sum S and |S|**2,
so a move costs only the row's own entries, however many columns there are.
"""

import math
from typing import NamedTuple

import numpy as np

from fastclust.runtime.arrays import Array, Doubles, Indices, aligned_zeros, round_up
from fastclust.runtime.jit import inline
from fastclust.runtime.simd import bits, full, least_lane, load, maximum, minimum, pop_bit, store
from fastclust.sources.rows import SparseRows, entries

PANEL = 16  # clusters side by side
NOBODY = -1
_PATIENCE = 6
_CLEAR_GAIN = 1 - 2.0**-30  # Rounding must not send a row back and forth.


class Sample(NamedTuple):
    rows: SparseRows  # float64, whatever the data is
    weights: Doubles  # with mean 1
    norms: Doubles  # squared
    wear: float  # the share of a centre's move that is taken off its rows' leads


class State(NamedTuple):
    """Cluster k holds the rows before they are seated. All but `sums` and `dots` is in `memory`."""

    memory: Array
    sums: Doubles  # (d, clusters), padded to whole panels
    dots: Doubles  # (2, clusters): one row's products with the sums, and its scores
    terms: Doubles  # (3, clusters): a row of weight 1 would add t0 * |x|**2 + t1 * x.S + t2
    masses: Doubles
    counts: Doubles
    squares: Doubles  # |S|**2
    travel: Doubles
    errors: Doubles  # by row, as is the rest: its part in the inertia
    losses: Doubles  # what it would add to that if it had to leave
    due: Doubles  # it is looked at again when its own and its rival's travel add up to this
    labels: Indices
    rivals: Indices


def new_state(n: int, d: int, k: int) -> State:
    size = round_up(k + 1, PANEL)
    memory = np.zeros(round_up(7 * size + 4 * n, PANEL))
    terms = memory[: 3 * size].reshape(3, size)
    masses, counts, squares, travel = memory[3 * size : 7 * size].reshape(4, size)
    errors, losses, due, indices = memory[7 * size :][: 4 * n].reshape(4, n)
    labels, rivals = indices.view(np.uint32).reshape(2, n)
    terms[2], due[:], labels[:] = np.inf, -np.inf, k
    sums, dots = aligned_zeros((d, size), np.float64), np.empty((2, size))
    return State(
        memory,
        sums,
        dots,
        terms,
        masses,
        counts,
        squares,
        travel,
        errors,
        losses,
        due,
        labels,
        rivals,
    )


@inline
def _transfer(sample: Sample, state: State, i: int, target: np.uint32) -> None:
    start, stop, _ = entries(sample.rows, i)
    for sign in (-1.0, 1.0):
        j = state.labels[i] if sign < 0 else target
        weight, dot = sign * sample.weights[i], 0.0
        for at in range(start, stop):
            column, x = sample.rows.columns[at], sample.rows.values[at]
            dot += x * state.sums[column, j]
            state.sums[column, j] += x * weight
        square = state.squares[j] + weight * (2 * dot + weight * sample.norms[i])
        mass, count = state.masses[j] + weight, state.counts[j] + sign
        state.squares[j], state.masses[j], state.counts[j] = square, mass, count
        share = 1 / (mass + 1) if count > 0 else 0.0
        state.terms[0, j], state.terms[1, j] = mass * share, -2 * share
        state.terms[2, j] = square * share / mass if count > 0 else np.inf
    state.labels[i] = target


@inline
def reseat(sample: Sample, state: State, labels: Indices) -> None:
    """Give each row this label."""
    for i in range(labels.shape[0]):
        if labels[i] != state.labels[i]:
            _transfer(sample, state, i, labels[i])


@inline
def _find_rival(sample: Sample, state: State, i: int) -> np.uint32:
    """The other cluster that would take row `i` most cheaply. Fills `state.dots`."""
    (start, stop, _), own = entries(sample.rows, i), state.labels[i]
    kept, state.terms[2, own] = state.terms[2, own], np.inf
    lowest = full(np.inf, PANEL, 1)
    for j in range(0, state.sums.shape[1], PANEL):
        dots = full(0.0, PANEL, 1)
        for at in range(start, stop):
            dots += load(state.sums, (sample.rows.columns[at], j), PANEL) * sample.rows.values[at]
        scores = load(state.terms, (0, j), PANEL) * sample.norms[i] + load(
            state.terms, (2, j), PANEL
        )
        scores += load(state.terms, (1, j), PANEL) * dots
        store(state.dots, (0, j), dots)
        store(state.dots, (1, j), scores)
        lowest = minimum(scores, lowest)
    state.terms[2, own], least = kept, least_lane(lowest)
    for j in range(0, state.sums.shape[1], PANEL):
        found = bits(load(state.dots, (1, j), PANEL) == least)
        if found:
            return np.uint32(j + pop_bit(found)[0])
    return np.uint32(own)


@inline
def _distance(sample: Sample, state: State, i: int, j: np.uint32) -> float:
    mass = state.masses[j]
    square = sample.norms[i] + (state.squares[j] / mass - 2 * state.dots[0, j]) / mass
    return float(maximum(square, 0)) if state.counts[j] > 0 else 0.0


@inline
def _reconsider(sample: Sample, state: State, i: int, must_leave: bool, target: int) -> float:
    """Move row `i` if that pays, and note when to look again. Return the change in inertia.

    It would go to `target` or, if that is `NOBODY`, to its rival.
    """
    own, rival, weight = state.labels[i], _find_rival(sample, state, i), sample.weights[i]
    rival = rival if target == NOBODY else np.uint32(target)
    here, there = _distance(sample, state, i, own), _distance(sample, state, i, rival)
    without, together = state.masses[own] - weight, state.masses[rival] + weight
    freed = here * state.masses[own] / without if state.counts[own] > 1 and without > 0 else 0.0
    added, change = there * state.masses[rival] / together, 0.0
    if must_leave or (added < freed * _CLEAR_GAIN and rival != own):
        _transfer(sample, state, i, rival)
        state.travel[own] += sample.wear * math.sqrt(freed) * weight / (without + weight)
        state.travel[rival] += sample.wear * math.sqrt(there) * weight / together
        own, rival, here, there, change = rival, own, there, here, weight * (added - freed)
    state.rivals[i], state.errors[i], state.losses[i] = (
        rival,
        weight * here,
        weight * (there - here),
    )
    state.due[i] = (
        state.travel[own] + state.travel[rival] + abs(math.sqrt(added) - math.sqrt(freed))
    )
    return float(change)


@inline
def relax(
    sample: Sample, state: State, merged: int, founder: int, look: float, most_work: float
) -> tuple[float, float]:
    """Empty cluster `merged`, found it anew on row `founder`, and sweep until the rows rest.

    Either may be `NOBODY`. Gives up once `_PATIENCE` more sweeps like the last would not make up
    for the merge. Returns the change in inertia, and the work.
    """
    n, total, sweeps, work = state.labels.shape[0], 0.0, 0, 0.0
    while True:
        change, is_merging = 0.0, sweeps == 0 and merged != NOBODY
        split = state.labels[founder] if is_merging else 0
        for turn in range(n + is_merging):
            i, target = (founder, merged) if turn == n else (turn, NOBODY)
            own, rival = state.labels[i], state.rivals[i]
            if is_merging:
                state.terms[2, merged] = np.inf
                if (own == split) | (rival == split) | (rival == merged):
                    state.due[i] = -np.inf
                if own != merged and target == NOBODY:
                    continue
            elif state.travel[own] + state.travel[rival] <= state.due[i]:
                continue
            change += _reconsider(sample, state, i, is_merging, target)
            work += look
        total, sweeps, work = total + change, sweeps + 1, work + 2 * n
        is_hopeless = sweeps > 2 and total + _PATIENCE * change > 0
        if not is_merging and (not change < 0 or is_hopeless or work > most_work):
            return total, work
