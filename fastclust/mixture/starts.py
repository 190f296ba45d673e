"""The partition that a run starts from. It does not depend on the columns' units.

No one rescaling suits all data: standardising shrinks just the columns that separate the
clusters. So k-means runs on a sample under a few, and the likeliest result is kept.
"""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from fastclust.geometry.space import Space
from fastclust.kmeans.partition import Partition
from fastclust.kmeans.refine.effort import BRIEF
from fastclust.kmeans.refine.rounds import refined
from fastclust.kmeans.refine.sample import is_clear_cut
from fastclust.kmeans.runs import Plan, run_lloyd
from fastclust.kmeans.starts import Starts
from fastclust.kmeans.stopping import stop_rule
from fastclust.mixture.densities import Model, model_of
from fastclust.mixture.holders import Membership, likeliest, together
from fastclust.mixture.parameters import Mixture
from fastclust.mixture.spreads import spreads_of
from fastclust.mixture.statistics import Observations
from fastclust.mixture.sweep import Sweeper
from fastclust.mixture.update import auto_floor, maximize
from fastclust.runtime.arrays import Array, Doubles, Indices
from fastclust.sources.points import Points
from fastclust.sources.sampling import draw_rows, evenly

METHODS = ("kmeans", "k-means++", "random", "random_from_data")
_ITERATIONS = 100
_ROWS_PER_CELL = 3  # of the means; a smaller sample cannot judge full covariances
_LONGEST_DEAL = 100_003  # rows; a prime, so that no period in the data follows it
_UNEXPLAINED = 25  # in log-likelihood, below the sample's worst row


class _Trial(NamedTuple):
    log_likelihood: float
    labels: Indices
    mixture: Mixture
    variances: Doubles  # within clusters


def _sample_size(k: int) -> int:
    return max(4000, 50 * k)


def _draw(data: Observations, rng: np.random.Generator) -> tuple[Array, Doubles, Doubles]:
    ids, rows, weights = draw_rows(data.points, evenly(data.points, _sample_size(data.k)), rng)
    return ids, rows.astype(np.float64, copy=False), weights


def _cluster(
    offsets: Doubles, scale: Doubles, weights: Doubles, k: int, method: str, seed: int
) -> tuple[Indices, bool]:
    """The labels, and whether another rescaling is worth trying."""
    # Rounding to float32 hides what a change of units did to the last bits, and so to ties.
    with np.errstate(over="ignore"):
        scaled = np.divide(offsets, scale, out=np.empty(offsets.shape, np.float32))
    points = Points(scaled.clip(-1e30, 1e30, out=scaled), weights)
    starts = Starts(
        Space(points), k, "random" if method == "random_from_data" else "k-means++", 1, seed
    )
    partition = Partition(starts.space, starts.centers(0), "lloyd")
    if method != "kmeans":
        partition.assign()
        return partition.labels, False
    plan = Plan(stop_rule(points, _ITERATIONS, None), seed, "lloyd")
    result = refined(run_lloyd(plan, partition, 0), BRIEF, plan, starts.space, partition)
    is_in_doubt = points.d > 1 and result.counts.all() and not is_clear_cut(points, result)
    return result.labels.view(np.uint32), bool(is_in_doubt)


def _judge(sample: Observations, kind: str, labels: Indices, step: Doubles) -> _Trial:
    """The likelihood, as if each value were spread evenly over its `step`.

    Otherwise a split on a column of zeros and ones would be likelier than any true clusters.
    """
    found, blur = sample.summarize(kind, labels), step**2 / 12
    floor, shares = auto_floor(kind, found) + blur, found.masses / sample.total_weight
    mixture, *_ = maximize(kind, found, None, floor, 0.0, lambda: floor)
    total = sample.holder.outcome(model_of(mixture))[1] / sample.total_weight
    variances = found.variances + floor
    total -= float((shares[:, None] * blur / variances).sum()) / 2
    typical = np.exp((shares[:, None] * np.log(variances)).sum(axis=0))
    return _Trial(total, labels, mixture, typical)


def _is_same_partition(labels: Indices, other: Indices, k: int) -> bool:
    image = np.zeros(k, np.uint32)
    image[labels] = other
    return bool((image[labels] == other).all())


def _best_trial(
    rows: Doubles, weights: Doubles, kind: str, k: int, method: str, seed: int
) -> _Trial:
    sample = Observations(Points(rows, weights), k)
    middle, broad, local, step = spreads_of(rows, weights)
    judged_as = (
        "diag" if kind == "full" and len(rows) < _ROWS_PER_CELL * k * rows.shape[1] else kind
    )
    offsets, trials = rows - middle, list[_Trial]()

    def scales() -> Iterator[Doubles]:
        if kind == "spherical":  # Its columns share one unit by definition.
            yield np.full(1, np.abs(offsets).max() / 2**40 or 1)
            return
        yield from (local, broad)
        if len(trials) > 1:
            yield np.sqrt(max(trials, key=lambda trial: trial.log_likelihood).variances)

    for scale in scales():
        labels, is_in_doubt = _cluster(offsets, scale, weights, k, method, seed)
        if not any(_is_same_partition(labels, trial.labels, k) for trial in trials):
            trials.append(_judge(sample, judged_as, labels, step))
        if not is_in_doubt:
            break
    return max(trials, key=lambda trial: trial.log_likelihood)


def nearest_means(
    data: Observations, kind: str, means: Doubles, rng: np.random.Generator
) -> Membership:
    """Each row's nearest of the caller's `means`."""
    k, scales = len(means), spreads_of(*_draw(data, rng)[1:]).local
    factors = np.tile(1 / (scales if kind != "spherical" else 0 * scales + scales.max()), (k, 1))
    tilted = 1 - 1e-7 * np.arange(k) / k  # The first wins a tie, however the units round it.
    return data.holder.settle(
        partial(likeliest, model_of(Mixture("diag", tilted, means, factors**-2, factors)), k)
    )


def _dealt(order: Array, part: Points) -> Indices:
    """Rows take their labels from `order` in turn."""
    labels = np.zeros(part.n, np.uint32)
    labels[part.present()] = order[(part.first_present + np.arange(part.n_present)) % len(order)]
    return labels


def _unexplained(model: Model, k: int, limit: float, most: int, part: Points) -> tuple[Array, ...]:
    """The scores, values and weights of its rows that score worst, below `limit`."""
    scores = Sweeper(part, k).answers(model, scores=True).scores
    [missed] = ((scores < limit) & part.present()).nonzero()
    worst = missed[scores[missed].argsort(kind="stable")[:most]]
    return scores[worst], part.at(worst), np.full(len(worst), part.weights_of(worst))


def _as_in_sample(model: Model, k: int, ids: Array, known: Indices, part: Points) -> Indices:
    """The likeliest component, except for the rows `ids`, whose labels are `known`."""
    is_here = (ids >= part.first_row) & (ids < part.first_row + part.n)
    labels = together(part) if np.count_nonzero(is_here) == part.n else likeliest(model, k, part)
    labels[ids[is_here] - part.first_row] = known[is_here]
    return labels


def first_partition(
    data: Observations, kind: str, method: str, rng: np.random.Generator
) -> Membership:
    points, k = data.points, data.k
    if k == 1:
        return together
    if method == "random":
        size = min(points.n_present, max(_LONGEST_DEAL, k))
        return data.holder.settle(partial(_dealt, rng.permutation(size) % k))
    (ids, rows, weights), seed = _draw(data, rng), int(rng.integers(2**32))
    trial = _best_trial(rows, weights, kind, k, method, seed)
    if len(ids) < points.n_present:
        model, most = model_of(trial.mixture), len(ids) // 10
        limit = Sweeper(Points(rows), k).answers(model, scores=True).scores.min() - _UNEXPLAINED
        found = points.map_parts(partial(_unexplained, model, k, limit, most))
        scores, far, far_weights = map(np.concatenate, zip(*found, strict=True))
        if len(scores):  # A far row or a rare group would otherwise stretch some other component.
            worst = scores.argsort(kind="stable")[:most]
            rows, weights = np.r_[rows, far[worst]], np.r_[weights, far_weights[worst]]
            trial = _best_trial(rows, weights, kind, k, method, seed)
    known = trial.labels[: len(ids)]
    return data.holder.settle(partial(_as_in_sample, model_of(trial.mixture), k, ids, known))
