"""The centres that a mini-batch fit starts from."""

import numpy as np

from fastclust.geometry.space import Space
from fastclust.kmeans.codebook import Codebook
from fastclust.kmeans.minibatch.batches import Dealer
from fastclust.kmeans.minibatch.reassignment import FAR
from fastclust.kmeans.minibatch.stream import Stream
from fastclust.kmeans.refine.effort import BRIEF
from fastclust.kmeans.refine.rounds import refined
from fastclust.kmeans.restarts import best_of_runs
from fastclust.kmeans.runs import Plan
from fastclust.kmeans.seeding import random_rows
from fastclust.kmeans.starts import Init, Starts, as_kept
from fastclust.kmeans.stopping import stop_rule
from fastclust.runtime.arrays import Array, Doubles
from fastclust.sources.points import Points
from fastclust.sources.rows import padded
from fastclust.sources.sampling import generator
from fastclust.sources.sparse import center_points

_RUNS_FROM_WEAK_STARTS = 3
_ITERATIONS = 5
_ROUNDS = 4
_ROWS_PER_CENTER = 10  # in a round
_LIGHT = 0.2  # of the mean cluster's rows
_NUDGE = 0.2  # of the way from a centre to one of its rows


def start_centers(
    points: Points, k: int, init: Init, n_init: int | str, size: int, seed: int
) -> Doubles:
    """The given centres, or a short k-means fit to a sample of `size` rows."""
    if size < points.n_present and (isinstance(init, str) or callable(init)):
        points = points.subset(random_rows(points, size, generator(seed, 0, 1)).astype(np.uint32))
    starts = Starts(Space(points), k, init, n_init, seed, weak_runs=_RUNS_FROM_WEAK_STARTS)
    if starts.are_given and starts.count == 1:
        return starts.centers(0)
    plan = Plan(stop_rule(points, _ITERATIONS, None), seed, "lloyd")
    best = best_of_runs(plan, starts)
    return padded(refined(best, BRIEF, plan, starts.space, None).centers)


def _median(values: Doubles) -> float:
    """Several times quicker than `np.median` on a few thousand."""
    ordered = np.sort(values)
    return float(ordered[(len(values) - 1) // 2] + ordered[len(values) // 2]) / 2


def _wasted(centers: Doubles, counts: Doubles, typical_error: float) -> Array:
    """The centres that hold few rows and lie near one that holds more. A far one may be rare."""
    is_light = counts <= _LIGHT * counts.mean()
    if not is_light.any():
        return np.empty(0, np.intp)
    neighbors = Codebook(center_points(centers[is_light], "centers"), centers[~is_light])
    losses = (counts[is_light] + 0.5) * neighbors.errors(neighbors.labels())
    return np.extract(losses < counts.mean() * typical_error, np.flatnonzero(is_light))


def warmed_up(centers: Doubles, points: Points, dealer: Dealer, size: int) -> tuple[Doubles, int]:
    """The centres after a few rounds on fresh rows, and the size of a round, at least `size`.

    With few rows to a centre, many start on an outlier and would never win another row. Each
    round moves those beside the centres of random rows, and so splits the larger clusters.
    """
    size = min(max(size, _ROWS_PER_CENTER * len(centers)), points.n_present)
    if size == points.n_present:
        return centers, size
    stream = Stream(centers, points.dtype, None, reassigns=False)
    labeler = stream.labeler(points)
    for _ in range(_ROUNDS):
        batch = points.subset(dealer.draw(size))
        labels, errors = labeler.assignment(batch)
        stream.discount_past()
        batch.weigh(errors <= FAR * errors.mean())  # A far row would drag its centre away.
        stream.absorb(batch, labels)
        stream.renew(batch)
        wasted = _wasted(centers, stream.totals.masses - 1, _median(errors))
        if len(wasted):
            owners, rows = centers[labels[: len(wasted)]], batch.as_centers(slice(len(wasted)))
            centers[wasted] = as_kept(owners + _NUDGE * (rows - owners), points)
        labeler.move(centers)
    return centers, size
