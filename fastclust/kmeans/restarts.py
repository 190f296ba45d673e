"""A whole fit: a Lloyd run from each start, the best of them, and its refinement."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial, reduce
from itertools import count, takewhile
from typing import Any, NamedTuple

import numpy as np

from fastclust.geometry.metric import METRICS, as_points
from fastclust.geometry.scoring import scoring_cost
from fastclust.geometry.space import Space
from fastclust.kmeans.assigner import ALGORITHMS, SPARSE_ALGORITHMS
from fastclust.kmeans.empty import POLICY_VERSIONS
from fastclust.kmeans.partition import Partition
from fastclust.kmeans.refine.effort import BRIEF, THOROUGH, as_effort
from fastclust.kmeans.refine.rounds import refined
from fastclust.kmeans.result import Result
from fastclust.kmeans.runs import Callback, Plan, run_lloyd
from fastclust.kmeans.seeding import seeding_sample
from fastclust.kmeans.sharded import ShardedPartition, Spread
from fastclust.kmeans.starts import Init, Starts, as_center_count, as_start
from fastclust.kmeans.stopping import stop_rule
from fastclust.runtime.arrays import Doubles
from fastclust.runtime.pool import spread
from fastclust.sources.checks import is_dask
from fastclust.sources.dask_rows import Shards
from fastclust.sources.rows import padded
from fastclust.sources.sampling import generator
from fastclust.sources.settings import (
    RandomState,
    as_amount,
    as_callback,
    as_choice,
    as_count,
    as_seed,
)

# Runs go side by side when one pass costs this many nanoseconds. Below, they would queue on
# the GIL; above, one run keeps the threads busy.
_SIDE_BY_SIDE = (100e3, 5e6)
_TYPICAL_PASSES = 30
_SAMPLE_ITERATIONS = 300


class Settings(NamedTuple):
    """The arguments of `fastclust.KMeans`, unchecked."""

    n_clusters: int
    init: Init
    n_init: int | str
    max_iter: int
    tol: float | str
    algorithm: str
    refine: bool | str
    on_empty: str
    random_state: RandomState
    trace: bool
    verbose: int
    callback: Callback | None


def _partition(plan: Plan, starts: Starts, run: int) -> Partition:
    return Partition(starts.space, starts.centers(run, verbose=plan.verbose), plan.algorithm)


def _better(first: Result, second: Result) -> Result:
    """The lower inertia, or the first on a tie, with the record of both."""
    best = second if second.inertia < first.inertia else first
    return replace(best, run_inertias=np.concatenate([first.run_inertias, second.run_inertias]))


def best_of_runs(plan: Plan, starts: Starts) -> Result:
    def in_turn(first: int, stop: int, _: int) -> Result:
        runs = (run for run in range(first, stop) if not plan.stopped.is_set())
        return reduce(
            _better, (run_lloyd(plan, _partition(plan, starts, run), run) for run in runs)
        )

    points = starts.space.points
    pass_cost = points.n * scoring_cost(points, starts.k)
    if plan.verbose or plan.callback or not _SIDE_BY_SIDE[0] < pass_cost < _SIDE_BY_SIDE[1]:
        return in_turn(0, starts.count, 0)
    return reduce(
        _better, spread(in_turn, starts.count, starts.count * pass_cost * _TYPICAL_PASSES)
    )


def prepare(X: Any, sample_weight: Any, metric: str) -> Space | Spread:
    if not is_dask(X):
        return Space(as_points(X, sample_weight, metric))
    read = partial(as_points, sample_weight=None, metric=as_choice(metric, "metric", METRICS))
    return Spread(X, Shards(X, sample_weight, read))


def _sharded_starts(rows: Shards, k: int, settings: Settings, plan: Plan) -> Iterator[Doubles]:
    """Unless they are given, they are found on a sample, and that is where they are refined."""
    init, effort = settings.init, as_effort(settings.refine)
    if not isinstance(init, str):
        if callable(init) or effort is THOROUGH:
            raise ValueError(
                "A callable init, and refine=True from given centres, need all rows in one process."
                " For Dask input, name a method, or pass centres and leave refine at its default."
            )
        start, reach = as_start(init, rows, k)
        rows.require_summable(max(reach, rows.extent.magnitude))
        yield start
        return
    sample = seeding_sample(rows, k, generator(plan.seed, 0, 1))[1]
    starts = Starts(sample, k, init, settings.n_init, plan.seed)
    quiet = Plan(stop_rule(sample.points, _SAMPLE_ITERATIONS, None), plan.seed)
    for run in takewhile(lambda _: not plan.stopped.is_set(), range(starts.count)):
        if effort is None:
            yield starts.centers(run)
        else:
            result = run_lloyd(quiet, partition := _partition(quiet, starts, run), run)
            yield padded(refined(result, effort, quiet, starts.space, partition).centers)


def _fit_sharded(rows: Spread, k: int, settings: Settings, plan: Plan) -> Result:
    as_choice(plan.on_empty, "For Dask input, on_empty", ("farthest", "raise"))
    starts = _sharded_starts(rows.points, k, settings, plan)
    partitions = (ShardedPartition(rows, start, plan.algorithm) for start in starts)
    return reduce(_better, map(partial(run_lloyd, plan), partitions, count()))


def fit_kmeans(space: Space | Spread, settings: Settings) -> Result:
    """Check the settings and fit. The caller warns of any shortfall."""
    points, tol, algorithm = space.points, settings.tol, settings.algorithm
    k, effort = as_center_count(settings.n_clusters, points), as_effort(settings.refine)
    seed = as_seed(settings.random_state)
    tolerance = (
        None if isinstance(tol, str) and tol == "auto" else as_amount(tol, "tol, unless 'auto',")
    )
    if points.is_sparse:
        as_choice(algorithm, "For sparse input, algorithm", SPARSE_ALGORITHMS)
    plan = Plan(
        algorithm=as_choice(algorithm, "algorithm", ALGORITHMS),
        on_empty=as_choice(settings.on_empty, "on_empty", POLICY_VERSIONS),
        stop=stop_rule(points, as_count(settings.max_iter, "max_iter"), tolerance),
        seed=seed,
        trace=settings.trace,
        verbose=bool(settings.verbose),
        callback=as_callback(settings.callback),
    )
    if isinstance(space, Spread):
        return _fit_sharded(space, k, settings, plan)
    starts = Starts(space, k, settings.init, settings.n_init, seed)
    # Keeping the winner's bounds through several runs would double their memory.
    partition = _partition(plan, starts, 0) if starts.count == 1 else None
    best = run_lloyd(plan, partition, 0) if partition else best_of_runs(plan, starts)
    if effort is BRIEF and (starts.are_given or not best.converged):
        return best
    if effort is None or plan.stopped.is_set():
        return best
    return refined(best, effort, plan, starts.space, partition)
