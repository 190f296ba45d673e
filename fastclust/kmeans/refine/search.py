"""One search: from a result, through a sample, to centres that may be better."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from fastclust.kmeans.refine.effort import Effort, look_work
from fastclust.kmeans.refine.hartigan import State, new_state
from fastclust.kmeans.refine.moves import Limits, Progress, new_record, try_moves
from fastclust.kmeans.refine.pairing import Proposal, paired_moves
from fastclust.kmeans.refine.sample import Drawn, draw_sample, is_clear_cut
from fastclust.kmeans.result import Result
from fastclust.runtime.arrays import Doubles
from fastclust.runtime.progress import progress_bar
from fastclust.sources.points import Points
from fastclust.sources.rows import padded

type Mover = Callable[[Progress, Limits, bool], tuple[float, float, float, int]]
_MOST_WORK_AT_ONCE = 2e8  # Python sees Ctrl-C only between kernels.
_LUCK_IN_SETTLING, _LUCK_IN_MOVES = 2, 0.3
_TURNOVER = 0.05  # of a cluster's rows


def _seat(step: Mover, limits: Limits) -> Progress:
    progress, before = Progress(0.0, 0.0, 0.0, 0), -math.inf
    while progress.work - before > limits.settling and progress.work < limits.work / 2:
        progress, before = Progress(*step(progress, limits, True)), progress.work
    return progress


def _search(step: Mover, progress: Progress, limits: Limits, verbose: bool) -> Progress:
    is_paused = progress.work < limits.work
    with progress_bar("split and merge", 100, shown=verbose) as advance:
        while is_paused:
            pause = limits._replace(work=min(progress.work + _MOST_WORK_AT_ONCE, limits.work))
            progress, before = Progress(*step(progress, pause, False)), progress.work
            is_paused = pause.work <= progress.work < limits.work
            advance(int(100 * (min(progress.work, limits.work) - before) / limits.work))
    return progress


def _centers(state: State, drawn: Drawn, best: Result, points: Points) -> Doubles:
    """The sample's means where it differs. Elsewhere those of all rows are better."""
    k, differ = len(best.centers), state.labels != drawn.labels
    turnover = np.bincount(
        np.concatenate([drawn.labels[differ], state.labels[differ]]), minlength=k
    )
    is_new = drawn.is_whole | (turnover > _TURNOVER * state.counts[:k])
    [labels] = (is_new & (state.counts[:k] > 0)).nonzero()
    with np.errstate(all="ignore"):  # Weights or rows of very unlike sizes can ruin a sum.
        means = (state.sums[:, labels] / state.masses[labels]).T + drawn.origin
    sizes = np.abs(means).max(axis=1)
    is_sound = (sizes <= 1.01 * points.extent.magnitude) & (
        sizes >= (1e-100 if points.on_sphere else 0)
    )
    centers = padded(best.centers)
    centers[labels[is_sound], : points.d] = means[is_sound].clip(
        -points.extent.magnitude, points.extent.magnitude
    )
    return centers


def propose(
    best: Result, points: Points, effort: Effort, rng: np.random.Generator, verbose: bool
) -> Proposal | None:
    """Padded centres to start from, unless the search found nothing worth a Lloyd run."""
    k = len(best.centers)
    if not (size := effort.sample_size(points, k)):
        return paired_moves(points, best)
    if is_clear_cut(points, best):
        return None
    drawn = draw_sample(points, best, size, rng)
    labels, is_whole = drawn.labels, drawn.is_whole
    state, look = new_state(len(labels), points.d, k), look_work(points.row_size, k)
    work, record = effort.work(points, k), new_record(state, labels, k, rng)
    limits = Limits(work, effort.most_failures(k), min(work / 2, _MOST_WORK_AT_ONCE), look)
    step = partial(try_moves, drawn.sample, state, record)
    progress = _seat(step, limits)
    # Centres fitted to m rows gain about k / m of the inertia on those rows alone.
    chance = 0.0 if is_whole else progress.inertia * k / len(labels)
    progress = progress._replace(gain=max(progress.gain - _LUCK_IN_SETTLING * chance, 0.0))
    progress = _search(step, progress, limits, verbose)
    if not progress.gain > max(effort.least_gain * progress.inertia, _LUCK_IN_MOVES * chance):
        # What a few far rows would gain is too little to tell from a sample's luck.
        return None if is_whole else paired_moves(points, best, effort.least_gain)
    centers = _centers(state, drawn, best, points)
    return Proposal(centers, tuple(record.moved.nonzero()[0].tolist()))
