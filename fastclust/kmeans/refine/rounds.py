"""Rounds of a search on a sample and a Lloyd run on all rows."""

from dataclasses import replace

import numpy as np

from fastclust.geometry.space import Space
from fastclust.kmeans.history import Refinement
from fastclust.kmeans.partition import Partition
from fastclust.kmeans.refine.effort import Effort
from fastclust.kmeans.refine.sample import draw_sample
from fastclust.kmeans.refine.search import Proposal, Search
from fastclust.kmeans.result import Result
from fastclust.kmeans.runs import Plan, run_lloyd
from fastclust.kmeans.starts import as_kept, generator
from fastclust.runtime.progress import progress_bar
from fastclust.sources.points import Points
from fastclust.sources.rows import padded

_WORTH_ANOTHER_ROUND = 2e-4  # of the inertia


def _propose(
    best: Result, points: Points, effort: Effort, rng: np.random.Generator, verbose: bool
) -> Proposal | None:
    k, labels = len(best.centers), best.labels.view(np.uint32)
    size, work = effort.sample_size(points, k), effort.work(points, k)
    if not size:
        return None
    if points.repeats is not None:
        labels = labels[points.repeats.firsts]
    centers = padded(best.centers)
    drawn = draw_sample(points, centers, labels, size, rng)
    search, failures = Search(drawn, k), 0
    with progress_bar("split and merge", None, shown=verbose) as advance:
        while search.work < work and failures < effort.failures * k and search.inertia > 0:
            failures = 0 if search.try_move(rng) else failures + 1
            advance(kept=len(search.moved))
    return search.proposal(centers)


def refined(
    best: Result, effort: Effort, plan: Plan, space: Space, partition: Partition | None
) -> Result:
    """`best`, or a better result. Its `partition`, if that was kept, is carried on from."""
    k, first_run = len(best.centers), len(best.run_inertias)
    quiet = replace(plan, trace=False, callback=None)
    if plan.on_empty == "raise":  # The caller's start gave no empty cluster; ours must not fail.
        quiet = replace(quiet, on_empty="farthest")
    for run in range(first_run, first_run + effort.most_rounds):
        if k == 1 or best.inertia == 0 or not best.counts.all():
            break
        points = space.for_centers(k).points
        proposal = _propose(best, points, effort, generator(plan.seed, run), plan.verbose)
        if proposal is None:
            break
        start = as_kept(proposal.centers, points)
        if partition is None:
            partition = Partition(space, start, plan.algorithm)
        else:
            partition.jump(start)
        result, before = run_lloyd(quiet, partition, run), best.inertia
        if result.inertia < before and result.converged >= best.converged:
            step = Refinement(proposal.moved, result.n_iter, result.inertia)
            best = replace(
                result,
                history=best.history,
                run_inertias=best.run_inertias,
                refinements=(*best.refinements, step),
            )
        if best.inertia > before * (1 - _WORTH_ANOTHER_ROUND):
            break
    return best
