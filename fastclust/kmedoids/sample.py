"""Swaps without the n x n matrix: a weighted sample of the points prices shortlisted rows.

As in OneBatchPAM (de Mathelin et al. 2025), any row can become a medoid. But only those that lie
amid their clusters, and a few far ones, meet the whole sample.
"""

import math

import numpy as np

from fastclust.kmedoids.assignment import Assignment
from fastclust.kmedoids.fasterpam import descend
from fastclust.kmedoids.matrix import Matrix
from fastclust.kmedoids.refine import refined
from fastclust.kmedoids.search import Search
from fastclust.kmedoids.table import Table, tables_for
from fastclust.runtime.arrays import Array
from fastclust.sources.points import spans, weight_by
from fastclust.sources.sampling import MANY_ROWS, draw_by_importance

_SHORTLIST = 512  # rows, unless k needs more
_NOMINEES = 250_000  # of very many rows
_JUDGES = 96  # members of a cluster, who rank the others
_MOST_RANKED = 2048  # in a cluster: those nearest to its medoid
_MOST_SHORTLISTS = 8  # for one sample
_WORTH_A_SHORTLIST, _WORTH_A_SAMPLE = 5e-4, 2e-3  # gains, as shares of the cost


def sample_size(k: int) -> int:
    return max(20_000, min(50 * k, 100_000), 10 * k)


def _draw(assignment: Assignment, size: int, rng: np.random.Generator) -> Assignment:
    weights, pool, k = assignment.weights, assignment.pool, len(assignment.medoids)
    slots, _, first, _ = assignment.nearest
    if np.count_nonzero(weights) <= 1.5 * size:
        ids = np.flatnonzero(weights)
        return Assignment(pool.take(ids), weights[ids], pool, assignment.medoids)
    blocks = ((at.start, slots[at], weights[at], first[at]) for at in spans(len(weights)))
    masses = weight_by(slots, weights, k)
    ids, worth = draw_by_importance(blocks, assignment.cost[0], masses, size, rng)
    return Assignment(pool.take(ids), worth, pool, assignment.medoids)


def _most_central(
    assignment: Assignment, members: Array, count: int, rng: np.random.Generator
) -> Array:
    points, judges, votes = assignment.points, members, assignment.weights[members]
    if len(members) > _JUDGES:
        judges, votes = rng.choice(members, _JUDGES, p=votes / votes.sum()), np.ones(_JUDGES)
    if len(members) > _MOST_RANKED:
        first = assignment.nearest.first[members]
        members = members[first <= np.partition(first, _MOST_RANKED)[_MOST_RANKED]][:_MOST_RANKED]
    distances = points.take(judges).valid_to(points.take(members))
    distances *= votes[:, None]
    return members.take(np.argsort(distances.sum(axis=0), kind="stable")[:count])


def _shortlist(assignment: Assignment, rng: np.random.Generator) -> Array:
    """Rows of the pool: the most central of each cluster, and some drawn by their cost."""
    k, (slots, _, first, _) = len(assignment.medoids), assignment.nearest
    count, present = max(3 * _SHORTLIST // (4 * k), 3), np.flatnonzero(assignment.weights)
    by_slot = present[slots[present].argsort(kind="stable")]
    clusters = np.split(by_slot, np.flatnonzero(np.diff(slots[by_slot])) + 1)
    central = [_most_central(assignment, members, count, rng) for members in clusters]
    costs = assignment.weights * first
    far = rng.choice(len(costs), count * k // 3, p=costs / costs.sum())
    return np.unique(assignment.points.row_numbers(np.concatenate([*central, far])))


def _search_among(sample: Assignment, rows: Array) -> tuple[Search, list[Table]]:
    candidates = np.union1d(rows, sample.medoids)
    matrix = Matrix(sample.points, sample.weights, sample.pool, candidates)
    tables = tables_for(matrix, np.arange(len(candidates)), len(sample.medoids), 2 * _SHORTLIST)
    return Search(matrix, sample), tables


def _improve(sample: Assignment, candidates: Array) -> bool:
    before, width = sample.cost[0], max(_SHORTLIST, len(sample.medoids))
    for block in np.array_split(candidates, math.ceil(len(candidates) / width)):
        search, tables = _search_among(sample, block)
        descend(search, tables)
        search.commit()
    return 0 < sample.cost[0] < before * (1 - _WORTH_A_SHORTLIST)


def sample_round(assignment: Assignment, rng: np.random.Generator, *, shakes: bool = False) -> bool:
    """Search one sample, and keep what lowers the true cost. Say if that fell enough to go on."""
    if (before := assignment.cost)[0] == 0:
        return False
    size = sample_size(len(assignment.medoids))
    sample, nominator = _draw(assignment, size, rng), assignment
    if assignment.points.n > MANY_ROWS:
        nominator = _draw(assignment, max(size, _NOMINEES), rng)
    for _ in range(_MOST_SHORTLISTS):
        if not _improve(sample, _shortlist(nominator, rng)):
            break
        nominator = sample
    if shakes and sample.cost[0] > 0:
        candidates = rng.permutation(_shortlist(sample, rng))[: 4 * _SHORTLIST]
        sample, _ = refined(*_search_among(sample, candidates), rng)
    if np.array_equal(sample.medoids, assignment.medoids):
        return False
    return assignment.move_if_better(sample.medoids)[0] < before[0] * (1 - _WORTH_A_SAMPLE)
