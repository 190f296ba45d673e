"""Swaps without the n x n matrix: a weighted sample of the points prices shortlisted rows.

As in OneBatchPAM (de Mathelin et al. 2025), any row can become a medoid. But only those that lie
amid their clusters, and a few far ones, meet the whole sample.
"""

import numpy as np

from fastclust.kmedoids.assignment import Assignment
from fastclust.kmedoids.fasterpam import BLOCK, descend
from fastclust.kmedoids.matrix import rounded_matrix
from fastclust.kmedoids.refine import refined
from fastclust.kmedoids.table import Market, Table
from fastclust.runtime.arrays import Array, Doubles
from fastclust.sources.sampling import draw_by_importance

_JUDGES = 96  # members of a cluster, who rank the others
_MOST_RANKED = 2**15  # in a cluster
_MOST_SHORTLISTS = 8  # for one sample
_WORTH_GOING_ON = 5e-4  # of the cost


def sample_size(k: int) -> int:
    return max(20_000, 50 * k)


def _draw(assignment: Assignment, rng: np.random.Generator) -> tuple[Array, Doubles]:
    weights, (slots, _, first, _), k = (
        assignment.weights,
        assignment.nearest,
        len(assignment.medoids),
    )
    if np.count_nonzero(weights) <= 1.5 * sample_size(k):
        ids = np.flatnonzero(weights)
        return ids, weights[ids]
    totals = np.bincount(slots, weights, k).astype(np.float64)
    masses = np.where(totals > 0, k * totals, 1)[slots]
    return draw_by_importance(weights, first, assignment.rough_cost(), masses, sample_size(k), rng)


def _most_central(
    assignment: Assignment, members: Array, count: int, rng: np.random.Generator
) -> Array:
    points, judges, votes = assignment.points, members, assignment.weights[members]
    if len(members) > _JUDGES:
        judges, votes = rng.choice(members, _JUDGES, p=votes / votes.sum()), np.ones(_JUDGES)
    if len(members) > _MOST_RANKED:
        members = rng.choice(members, _MOST_RANKED, replace=False)
    distances = points.take(judges).valid_to(points.take(members))
    # A judge's distance counts only up to that of its second medoid, which would take it over.
    np.minimum(distances, assignment.nearest.second[judges, None], out=distances)
    distances *= votes[:, None]
    return members.take(np.argsort(distances.sum(axis=0), kind="stable")[:count])


def _shortlist(assignment: Assignment, rng: np.random.Generator) -> Array:
    """Rows of the pool: the most central of each cluster, and some drawn by their cost."""
    k, (slots, _, first, _) = len(assignment.medoids), assignment.nearest
    count, present = max(3 * BLOCK // (4 * k), 3), np.flatnonzero(assignment.weights)
    by_slot = present[slots[present].argsort(kind="stable")]
    clusters = np.split(by_slot, np.flatnonzero(np.diff(slots[by_slot])) + 1)
    central = [_most_central(assignment, members, count, rng) for members in clusters]
    costs = assignment.weights * first
    far = rng.choice(len(costs), count * k // 3, p=costs / costs.sum())
    return np.unique(assignment.points.row_numbers(np.concatenate([*central, far])))


def _table(sample: Assignment, candidates: Array) -> Table:
    matrix = rounded_matrix(sample.points, sample.pool, candidates)
    market = Market(sample.points, sample.weights, sample.pool, matrix)
    return Table(market, np.arange(len(candidates)), len(sample.medoids))


def _improve(sample: Assignment, candidates: Array) -> bool:
    before = sample.rough_cost()
    for block in np.array_split(candidates, -(-len(candidates) // BLOCK)):
        descend(sample, [_table(sample, block)])
    return 0 < sample.rough_cost() < before * (1 - _WORTH_GOING_ON)


def sample_round(assignment: Assignment, rng: np.random.Generator, *, shakes: bool = False) -> bool:
    """Search one sample, and keep what lowers the true cost. Say if that fell enough to go on."""
    if (before := assignment.cost())[0] == 0:
        return False
    ids, weights = _draw(assignment, rng)
    pool, k = assignment.pool, len(assignment.medoids)
    sample, nominator = Assignment(pool.take(ids), weights, pool, assignment.medoids), assignment
    for _ in range(_MOST_SHORTLISTS):
        if not _improve(sample, _shortlist(nominator, rng)):
            break
        nominator = sample
    if shakes and sample.rough_cost() > 0:
        candidates = rng.permutation(_shortlist(sample, rng))[: 4 * BLOCK]
        kept = sample.medoids if k <= 4 * BLOCK else sample.medoids[:0]
        sample, _ = refined(sample, [_table(sample, np.union1d(candidates, kept))], rng)
    if np.array_equal(sample.medoids, assignment.medoids):
        return False
    trial = assignment.copy()
    trial.move(sample.medoids)
    if (after := trial.cost()) < before:
        assignment.medoids, assignment.nearest = trial.medoids, trial.nearest
        assignment.swaps += trial.swaps
    return after[0] < before[0] * (1 - _WORTH_GOING_ON)
