"""A whole mini-batch fit, and one batch of a fit that arrives in parts."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple, cast

import numpy as np
from numpy.typing import ArrayLike

from fastclust.geometry.metric import as_directions, as_points, error_unit, objective
from fastclust.geometry.nearest import Labeler
from fastclust.geometry.space import Space
from fastclust.kmeans.empty import repair_empty_clusters
from fastclust.kmeans.history import Iteration
from fastclust.kmeans.minibatch.batches import Dealer, Schedule, StopReason, learn_in_batches
from fastclust.kmeans.minibatch.log import Log
from fastclust.kmeans.minibatch.start import start_centers, warmed_up
from fastclust.kmeans.minibatch.stream import Step, Stream
from fastclust.kmeans.partition import Partition
from fastclust.kmeans.runs import Callback
from fastclust.kmeans.starts import Init, as_center_count
from fastclust.kmeans.stopping import stop_rule
from fastclust.runtime.arrays import Array, Doubles, Indices
from fastclust.runtime.exact import exact_sum
from fastclust.runtime.outcome import says_stop, too_few_clusters
from fastclust.runtime.progress import progress_bar
from fastclust.sources.points import Points
from fastclust.sources.rows import padded
from fastclust.sources.settings import RandomState, as_amount, as_callback, as_count, as_seed
from fastclust.sources.sparse import center_points


class Settings(NamedTuple):
    """The arguments of `fastclust.MiniBatchKMeans`, unchecked."""

    n_clusters: int
    init: Init = "k-means++"
    max_iter: int = 100
    batch_size: int = 1024
    verbose: int = 0
    compute_labels: bool = True
    random_state: RandomState = None
    tol: float = 0.0
    max_no_improvement: int | None = 10
    init_size: int | None = None
    n_init: int | str = "auto"
    reassignment_ratio: float = 0.01
    metric: str = "euclidean"
    trace: bool = False
    callback: Callback | None = None


@dataclass(frozen=True, eq=False)
class Fitted:
    stream: Stream
    log: Log
    seed: int
    d: int
    metric: str
    labels: Indices | None
    inertia: float
    n_iter: int
    stop_reason: StopReason
    shortfall: str | None = None  # why the caller did not get k converged clusters

    @property
    def converged(self) -> bool:
        return self.stop_reason in ("no_improvement", "tolerance")


def _start(points: Points, settings: Settings, seed: int) -> tuple[Doubles, int]:
    """The centres, and the number of rows that they were found on."""
    k = as_center_count(settings.n_clusters, points)
    size = 3 * as_count(settings.batch_size, "batch_size")
    size = size if settings.init_size is None else as_count(settings.init_size, "init_size")
    size = min(3 * k if size < k else size, points.n_present)
    return start_centers(points, k, settings.init, settings.n_init, size, seed), size


def _reassigns(settings: Settings) -> bool:
    return as_amount(settings.reassignment_ratio, "reassignment_ratio") > 0


def _begin(
    points: Points, start: Doubles, settings: Settings, whole_weight: float | None
) -> tuple[Stream, Log]:
    stream = Stream(start, points.dtype, whole_weight, reassigns=_reassigns(settings))
    return stream, Log(stream.public_centers(points.d) if settings.trace else None)


def _schedule(points: Points, settings: Settings) -> Schedule:
    size = min(as_count(settings.batch_size, "batch_size"), points.n_present)
    stop = stop_rule(
        points, as_count(settings.max_iter, "max_iter"), as_amount(settings.tol, "tol")
    )
    patience = settings.max_no_improvement
    if patience is not None:
        patience = as_count(patience, "max_no_improvement", least=0)
    return Schedule(size, size, stop.max_iter * points.n_present // size, stop.absolute, patience)


def _label_all(
    stream: Stream, points: Points, labeler: Labeler
) -> tuple[Indices, float, str | None]:
    """The labels, inertia and any shortfall, after moving centres to what the batches missed."""
    (labels, errors), k = labeler.assignment(points), len(stream.centers)
    held = points.weight_by(labels, k)
    if stream.reassigns and stream.reassign(points, labels, errors, held, frees_idle=True):
        del labels, errors
        labeler.move(stream.renew(points))
        labels, errors = labeler.assignment(points)
        held = points.weight_by(labels, k)
    if held.all():
        errors *= points.weights_of(slice(None))
        return labels, exact_sum(errors) * error_unit(points), None
    del labels, errors
    space = Space(points, np.abs(stream.centers).max())
    partition = Partition(space, stream.centers, "lloyd")
    partition.assign()
    while repairs := repair_empty_clusters(partition, "farthest", 0, np.random.default_rng):
        for repair in repairs:
            stream.forget(repair.label)
        partition.assign()
    return partition.labels, partition.measure(), too_few_clusters(partition.counts)


def fit_minibatch(X: ArrayLike, sample_weight: ArrayLike | None, settings: Settings) -> Fitted:
    """Check the settings and fit. The caller warns of any shortfall."""
    points = as_points(X, sample_weight, settings.metric)
    schedule, callback = _schedule(points, settings), as_callback(settings.callback)
    seed = as_seed(settings.random_state)
    (start, size), dealer = _start(points, settings, seed), Dealer(points, seed)
    if isinstance(settings.init, str):
        start, size = warmed_up(start, points, dealer, size)
        schedule = replace(schedule, first_size=size)
    stream, log = _begin(points, start, settings, points.total_weight)
    labeler = stream.labeler(points)

    def after_step(ids: Indices, step: Step) -> bool:
        advance(error=log.error)
        if settings.trace:
            log.batches.append(ids)
        if callback is None:
            return False
        masses = stream.totals.masses
        counts = np.rint(masses / masses.sum() * stream.rows_seen).astype(np.int64)
        centers = stream.public_centers(points.d)
        return says_stop(
            callback, Iteration(0, log.count, step.inertia, step.size, step.shift, counts, centers)
        )

    with progress_bar("mini-batch", schedule.most_steps, shown=bool(settings.verbose)) as advance:
        reason = learn_in_batches(stream, points, labeler, schedule, dealer, log, after_step)
    labels, inertia, shortfall = None, log.error * points.total_weight, None
    if settings.compute_labels:
        labels, inertia, shortfall = _label_all(stream, points, labeler)
    n_iter = math.ceil(log.count * schedule.batch_size / points.n_present)
    if reason == "max_iter" and not shortfall:
        shortfall = (
            f"Mini-batch k-means did not converge in {log.count} batches. "
            "Raise max_iter or tol, or lower max_no_improvement."
        )
    return Fitted(
        stream, log, seed, points.d, settings.metric, labels, inertia, n_iter, reason, shortfall
    )


def _continued(earlier: Fitted, centers: Points, settings: Settings) -> Stream:
    k = len(earlier.stream.centers)
    if (settings.n_clusters, settings.metric, centers.X.shape) != (
        k,
        earlier.metric,
        (k, earlier.d),
    ):
        raise ValueError(
            f"partial_fit cannot change the number of centres, {k}, their columns or the metric, "
            f"{earlier.metric!r}. Call fit, or use a new estimator."
        )
    positions = padded(centers.X)
    if settings.metric == "cosine":
        positions = as_directions(positions, "cluster_centers_")
    stream = earlier.stream.continued(positions)
    stream.reassigns = _reassigns(settings)
    return stream


def fit_part(
    X: ArrayLike,
    sample_weight: ArrayLike | None,
    settings: Settings,
    earlier: Fitted | None = None,
    centers: Array | None = None,
) -> Fitted:
    """Learn from one more batch. `earlier` is left as it is; the caller now has its `centers`."""
    points = as_points(X, sample_weight, settings.metric)
    if earlier is None:
        seed = as_seed(settings.random_state)
        stream, log = _begin(points, _start(points, settings, seed)[0], settings, None)
    else:
        stream = _continued(earlier, center_points(centers, "cluster_centers_"), settings)
        log, seed = earlier.log.continued(), earlier.seed
    labeler = stream.labeler(points)
    step = stream.learn(points, labeler)
    log.add(step, points.total_weight, 1.0)
    labels, inertia = None, step.inertia
    if settings.compute_labels:
        labels = cast(Indices, labeler.labels(points))
        inertia = objective(points, labeler.centers.exact, labels)
    n_iter = earlier.n_iter if earlier else 0
    return Fitted(
        stream, log, seed, points.d, settings.metric, labels, inertia, n_iter, "partial_fit"
    )
