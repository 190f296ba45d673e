"""A whole fit: a run from each start, the best of them, and its refinement."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from fastclust.geometry.dissimilarity.given import Given
from fastclust.geometry.dissimilarity.items import Items
from fastclust.kmedoids.assignment import Assignment
from fastclust.kmedoids.methods import OnMatrix, OnSamples
from fastclust.kmedoids.problem import Problem
from fastclust.kmedoids.result import History, Iteration, Result, StopReason
from fastclust.kmedoids.starts import as_medoids
from fastclust.runtime.arrays import Array, Doubles
from fastclust.runtime.outcome import says_stop
from fastclust.runtime.progress import progress_bar
from fastclust.sources.points import weight_by
from fastclust.sources.sampling import draw_distinct, generator
from fastclust.sources.settings import (
    RandomState,
    as_callback,
    as_choice,
    as_cluster_count,
    as_count,
    as_flag,
    as_seed,
)

type Callback = Callable[[Iteration], object]
METHODS = ("auto", "pam", "fasterpam", "alternate", "sample")
MOST_FOR_PAM, MOST_FOR_MATRIX = 2_000, 20_000  # rows, under "auto"
_INITS = ("auto", "build", "k-medoids++", "random")


class Settings(NamedTuple):
    """The arguments of `fastclust.KMedoids`, unchecked."""

    n_clusters: int
    method: str
    init: str | ArrayLike
    n_init: int
    max_iter: int
    refine: bool
    random_state: RandomState
    verbose: int
    callback: Callback | None


class _Run(NamedTuple):
    assignment: Assignment
    history: History
    n_iter: int
    stop_reason: StopReason


def _method_name(method: object, items: Items, n_present: int) -> str:
    if as_choice(method, "method", METHODS) != "auto":
        return str(method)
    if n_present <= MOST_FOR_PAM and items.n <= MOST_FOR_MATRIX:
        return "pam"
    return "fasterpam" if items.n <= MOST_FOR_MATRIX or isinstance(items, Given) else "sample"


def _starts(settings: Settings, method: str, weights: Doubles, k: int) -> list[str | Array]:
    count = as_count(settings.n_init, "n_init")
    if not isinstance(settings.init, str):
        return [as_medoids(settings.init, "init", weights, k)]
    init = as_choice(settings.init, "init", _INITS)
    if init == "auto":
        return ["build" if method == "pam" and run == 0 else "k-medoids++" for run in range(count)]
    return [init] * (1 if init == "build" and method != "sample" else count)


def _iterate(
    method: OnMatrix | OnSamples,
    assignment: Assignment,
    settings: Settings,
    run: int,
    rng: np.random.Generator,
) -> _Run:
    start, costs = assignment.medoids.copy(), [assignment.cost[0]]
    step = method.step(assignment, rng)
    n_iter, reason = 0, None
    with progress_bar("k-medoids", None, shown=bool(settings.verbose)) as advance:
        while n_iter < settings.max_iter and not reason:
            swaps, n_iter = len(assignment.swaps), n_iter + 1
            reason = None if step() else method.settles_by
            if len(assignment.swaps) > swaps:
                costs.append(assignment.cost[0])
            advance(cost=costs[-1])
            state = Iteration(run, n_iter, costs[-1], assignment.medoids.copy())
            if settings.callback and says_stop(settings.callback, state):
                reason = "callback"
    history = History(np.array(costs), start, tuple(assignment.swaps))
    return _Run(assignment, history, n_iter, reason or "max_iter")


def fit_medoids(problem: Problem, settings: Settings) -> Result:
    """Check the settings and fit. The caller warns of any shortfall."""
    as_count(settings.max_iter, "max_iter", least=0)
    as_callback(settings.callback)
    refine, seed = as_flag(settings.refine, "refine"), as_seed(settings.random_state)
    items, weights = problem.items, problem.weights
    n_present = int(np.count_nonzero(weights))
    k = as_cluster_count(settings.n_clusters, n_present, items.n)
    name = _method_name(settings.method, items, n_present)
    starts = _starts(settings, name, weights, k)
    method = (
        OnSamples(items, weights, k) if name == "sample" else OnMatrix(name, problem.matrix(k), k)
    )

    best, run_inertias = None, []
    for number, init in enumerate(starts):
        rng = generator(seed, number)
        if isinstance(init, str):
            init = draw_distinct(weights, k, rng) if init == "random" else method.start(init, rng)
        assignment = Assignment(
            method.items, weights, method.items, init, with_runners=name != "sample"
        )
        run = _iterate(method, assignment, settings, number, rng)
        run_inertias.append(run.history.cost[-1])
        if best is None or run.assignment.cost < best.assignment.cost:
            best = run
        if run.stop_reason == "callback":
            break
    assert best
    final, refinements = best.assignment, list[float]()
    if refine and run.stop_reason != "callback":
        with progress_bar("refining", None, shown=bool(settings.verbose)) as advance:
            final, refinements = method.refine(final, generator(seed, len(starts)), advance)
    labels = final.nearest.slots
    return Result(
        medoids=final.medoids,
        centers=items.originals(problem.X, final.medoids),
        labels=labels.view(np.int32),
        counts=weight_by(labels, weights > 0, k).astype(np.int64),
        inertia=final.cost[0],
        n_iter=best.n_iter,
        stop_reason="callback" if run.stop_reason == "callback" else best.stop_reason,
        history=best.history,
        run_inertias=np.array(run_inertias),
        refinements=tuple(refinements),
        method=name,
        seed=seed,
        metric=problem.metric,
        n_features=items.d,
    )
