"""Rounds of a search on a sample and a Lloyd run on all rows."""

import math
from dataclasses import replace
from threading import Event

from fastclust.geometry.space import Space
from fastclust.kmeans.history import Iteration, Refinement
from fastclust.kmeans.partition import Partition
from fastclust.kmeans.refine.effort import Effort
from fastclust.kmeans.refine.search import propose
from fastclust.kmeans.result import Result
from fastclust.kmeans.runs import Callback, Plan, run_lloyd
from fastclust.kmeans.starts import as_kept
from fastclust.sources.sampling import generator

_WORTH_ANOTHER_ROUND = 2e-4  # of the inertia
# Lloyd's gains fall about as 1 / t**2, which leaves t times the latest. This is a margin.
_HOPE = 6


def _gives_up(target: float) -> Callback:
    """Stop a run that is gaining too slowly to reach `target`."""
    before = math.inf

    def is_hopeless(step: Iteration) -> bool:
        nonlocal before
        gain, before = before - step.inertia, step.inertia
        return step.inertia - target > _HOPE * step.iteration * gain

    return is_hopeless


def _after_round(best: Result, result: Result, moved: tuple[int, ...]) -> Result:
    is_cut_short = result.stop_reason == "callback" or (best.converged and not result.converged)
    if result.inertia >= best.inertia or is_cut_short:
        return best
    steps = (*best.refinements, Refinement(moved, result.n_iter, result.inertia))
    return replace(result, history=best.history, run_inertias=best.run_inertias, refinements=steps)


def refined(
    best: Result, effort: Effort, plan: Plan, space: Space, partition: Partition | None
) -> Result:
    """`best`, or a better result. Its `partition`, if that was kept, is carried on from."""
    k, first_run = len(best.centers), len(best.run_inertias)
    quiet = replace(plan, trace=False)
    if plan.on_empty == "raise":  # The caller's start gave no empty cluster; ours must not fail.
        quiet = replace(quiet, on_empty="farthest")
    idle = 0
    for run in range(first_run, first_run + effort.most_rounds):
        if idle == effort.idle_rounds or k == 1 or best.inertia == 0 or not best.counts.all():
            break
        points, before = space.for_centers(k).points, best.inertia
        if proposal := propose(best, points, effort, generator(plan.seed, run), plan.verbose):
            start = as_kept(proposal.centers, points)
            if partition is None:
                partition = Partition(space, start, plan.algorithm)
            else:
                best = replace(best, labels=best.labels.copy())  # They may be the partition's own.
                partition.jump(start)
            watched = replace(quiet, callback=_gives_up(before), stopped=Event())
            best = _after_round(best, run_lloyd(watched, partition, run), proposal.moved)
        idle += best.inertia > before * (1 - _WORTH_ANOTHER_ROUND)
    return best
