"""One Lloyd run under a fit's settings, from its partition to its result."""

from collections.abc import Callable
from dataclasses import dataclass, field
from threading import Event

import numpy as np

from fastclust.kmeans.division import Division
from fastclust.kmeans.empty import repair_empty_clusters
from fastclust.kmeans.history import Iteration, Recorder, Repair
from fastclust.kmeans.lloyd import lloyd
from fastclust.kmeans.result import Result
from fastclust.kmeans.stopping import StopRule
from fastclust.runtime.outcome import says_stop
from fastclust.runtime.progress import progress_bar
from fastclust.sources.sampling import generator

type Callback = Callable[[Iteration], object]


@dataclass(frozen=True)
class Plan:
    stop: StopRule
    seed: int
    algorithm: str = "auto"
    on_empty: str = "farthest"
    trace: bool = False
    verbose: bool = False
    callback: Callback | None = None
    stopped: Event = field(default_factory=Event)  # by the callback


def run_lloyd(plan: Plan, partition: Division, run: int) -> Result:
    """`run` numbers the run within its fit, and so picks its random streams."""
    centers, recorder = partition.public_centers, Recorder()

    def repair(iteration: int) -> list[Repair]:
        return repair_empty_clusters(
            partition, plan.on_empty, iteration, lambda: generator(plan.seed, run, iteration)
        )

    def after_iteration() -> bool:
        advance(inertia=partition.inertia)
        if plan.trace:
            recorder.centers.append(centers())
        if plan.callback is None:
            return False
        latest = (recorder.moved[-1], recorder.shift[-1], recorder.counts[-1].copy())
        if says_stop(
            plan.callback,
            Iteration(run, len(recorder.moved), partition.inertia, *latest, centers()),
        ):
            plan.stopped.set()
        return plan.stopped.is_set()

    if plan.trace:
        recorder.centers.append(centers())
    with progress_bar("k-means", plan.stop.max_iter, shown=plan.verbose) as advance:
        reason = lloyd(partition, plan.stop, repair, recorder, after_iteration)
    inertia = partition.measure()
    return Result(
        centers=centers(),
        labels=partition.callers_labels(),
        counts=partition.counts.copy(),
        inertia=inertia,
        n_iter=len(recorder.moved),
        stop_reason=reason,
        history=recorder.finish(inertia),
        run_inertias=np.array([inertia]),
        seed=plan.seed,
        algorithm=partition.engine[0],
        distance_share=partition.engine[1],
    )
