"""A whole fit: a Lloyd run from each start, and the best of them."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import reduce
from threading import Event

import numpy as np

from fastclust.geometry.tiles import scoring_cost
from fastclust.kmeans.assigner import ALGORITHMS
from fastclust.kmeans.empty import POLICY_VERSIONS, repair_empty_clusters
from fastclust.kmeans.history import Iteration, Recorder, Repair
from fastclust.kmeans.lloyd import lloyd
from fastclust.kmeans.partition import Partition
from fastclust.kmeans.result import Result
from fastclust.kmeans.starts import Init, Starts, as_cluster_count, generator
from fastclust.kmeans.stopping import StopRule, stop_rule
from fastclust.runtime.arrays import Array
from fastclust.runtime.pool import spread
from fastclust.runtime.progress import progress_bar
from fastclust.sources.checks import as_choice, as_count, as_seed, as_tolerance
from fastclust.sources.points import Points

Callback = Callable[[Iteration], object]
# Runs go side by side when one pass costs this many nanoseconds. Below, they would queue on
# the GIL; above, one run keeps the threads busy.
_SIDE_BY_SIDE = (100e3, 5e6)
_TYPICAL_PASSES = 30


@dataclass(frozen=True)
class _Plan:
    starts: Starts
    stop: StopRule
    seed: int
    algorithm: str
    on_empty: str
    trace: bool
    verbose: bool
    callback: Callback | None
    stopped: Event = field(default_factory=Event)  # by the callback


def _run(plan: _Plan, run: int) -> Result:
    points, start = plan.starts.space.points, plan.starts.centers(run, verbose=plan.verbose)
    partition, recorder = Partition(plan.starts.space, start, plan.algorithm), Recorder()

    def repair(iteration: int) -> list[Repair]:
        return repair_empty_clusters(
            partition, plan.on_empty, iteration, lambda: generator(plan.seed, run, iteration)
        )

    def centers() -> Array:
        return partition.centers[:, : points.d].astype(points.dtype)

    def after_iteration() -> bool:
        advance(inertia=partition.inertia)
        if plan.trace:
            recorder.centers.append(centers())
        if plan.callback is None:
            return False
        latest = (recorder.moved[-1], recorder.shift[-1], recorder.counts[-1].copy())
        answer = plan.callback(
            Iteration(run, len(recorder.moved), partition.inertia, *latest, centers())
        )
        if answer is True or answer is np.True_:
            plan.stopped.set()
        return plan.stopped.is_set()

    if plan.trace:
        recorder.centers.append(centers())
    with progress_bar("k-means", plan.stop.max_iter, shown=plan.verbose) as advance:
        reason = lloyd(partition, plan.stop, repair, recorder, after_iteration)
    inertia = partition.measure()
    return Result(
        centers=centers(),
        labels=partition.points.in_callers_order(partition.labels).view(np.int32),
        counts=partition.counts,
        inertia=inertia,
        n_iter=len(recorder.moved),
        stop_reason=reason,
        history=recorder.finish(inertia),
        run_inertias=np.array([inertia]),
        seed=plan.seed,
        algorithm=partition.assigner.filter.name,
        distance_share=partition.distance_share,
    )


def _better(first: Result, second: Result) -> Result:
    """The lower inertia, or the first on a tie, with the record of both."""
    best = second if second.inertia < first.inertia else first
    return replace(best, run_inertias=np.concatenate([first.run_inertias, second.run_inertias]))


def _best_of_runs(plan: _Plan, first: int, stop: int) -> Result:
    best = _run(plan, first)
    for run in range(first + 1, stop):
        if plan.stopped.is_set():
            break
        best = _better(best, _run(plan, run))
    return best


def fit_points(
    points: Points,
    k: int,
    *,
    init: Init,
    n_init: int | str,
    max_iter: int,
    tol: float | str,
    algorithm: str,
    on_empty: str,
    random_state: object,
    trace: bool,
    verbose: bool,
    callback: Callback | None,
) -> Result:
    """Check the settings and fit. The caller warns of any shortfall."""
    k, seed = as_cluster_count(k, points), as_seed(random_state)
    tolerance = None if isinstance(tol, str) and tol == "auto" else as_tolerance(tol)
    if callback is not None and not callable(callback):
        raise TypeError(f"callback must be a function or None, not {callback!r}.")
    plan = _Plan(
        algorithm=as_choice(algorithm, "algorithm", ALGORITHMS),
        on_empty=as_choice(on_empty, "on_empty", POLICY_VERSIONS),
        starts=Starts(points, k, init, n_init, seed),
        stop=stop_rule(points, as_count(max_iter, "max_iter"), tolerance),
        seed=seed,
        trace=trace,
        verbose=verbose,
        callback=callback,
    )
    runs, pass_cost = plan.starts.count, points.n * scoring_cost(k, points.d)
    if runs == 1 or verbose or callback or not _SIDE_BY_SIDE[0] < pass_cost < _SIDE_BY_SIDE[1]:
        return _best_of_runs(plan, 0, runs)
    parts = spread(
        lambda first, stop, _: _best_of_runs(plan, first, stop),
        runs,
        runs * pass_cost * _TYPICAL_PASSES,
    )
    return reduce(_better, parts)
