"""Moves that are all made at once, with no trial: the cheapest merges pay for the best gains."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fastclust.geometry.metric import error_unit
from fastclust.kmeans.merges import cheapest_partners
from fastclust.kmeans.refine.sample import error_blocks, masses_of
from fastclust.kmeans.result import Result
from fastclust.runtime.arrays import Array, Doubles, Indices
from fastclust.runtime.jit import kernel
from fastclust.sources.points import Points
from fastclust.sources.rows import padded

_HALVING = 2 / np.pi  # of the variance along a cut through a Gaussian's middle, which it removes
_SETTLING = 0.35  # of a merge's cost, which is left once its neighbours have taken their share


class Proposal(NamedTuple):
    centers: Doubles  # padded
    moved: tuple[int, ...]  # the labels that were merged away and founded anew


class _Errors(NamedTuple):
    """For each cluster, weighted."""

    total: Doubles
    largest: Doubles
    far_row: Array  # the one with that error


@kernel
def _add_errors(errors: _Errors, top: int, labels: Indices, terms: Doubles) -> None:
    for at in range(labels.shape[0]):
        j = labels[at]
        errors.total[j] += terms[at]
        if terms[at] > errors.largest[j]:
            errors.largest[j], errors.far_row[j] = terms[at], top + at


def _errors_of(points: Points, best: Result) -> _Errors:
    k, unit = len(best.centers), error_unit(points)
    errors = _Errors(np.zeros(k), np.zeros(k), np.zeros(k, np.int64))
    for top, labels, weights, squares in error_blocks(points, best):
        _add_errors(errors, top, labels, weights * squares / unit)
    return errors


def _merge_for(
    gains: Doubles, centers: Doubles, masses: Doubles, d: int
) -> Iterator[tuple[int, int, float]]:
    """Merge while a cluster's gain repays it. Yield the label freed, that one and the profit."""
    partners, costs = cheapest_partners(centers[:, :d], masses)
    touched, gainers = set[int](), iter((-gains).argsort(kind="stable").tolist())
    for freed in costs.argsort(kind="stable").tolist():
        if touched & (pair := {freed, heir := int(partners[freed])}):
            continue
        gainer = next((j for j in gainers if j not in touched and j not in pair), None)
        if gainer is None or costs[freed] >= gains[gainer]:
            return
        share = masses[freed] / (masses[freed] + masses[heir])
        centers[heir] += share * (centers[freed] - centers[heir])
        touched |= pair | {gainer}
        yield freed, gainer, gains[gainer] - costs[freed]


def paired_moves(points: Points, best: Result, least_gain: float | None = None) -> Proposal | None:
    """Give far rows centres of their own, which is sure to pay, and halve large clusters.

    Halving (Fritzke 2020) only should pay, and is for a k too large to try moves one by one.
    With `least_gain`, a share of the inertia, only sure moves are made, if they gain as much.
    """
    if points.is_sparse or len(best.centers) < 3:
        return None
    centers, masses, errors = (
        padded(best.centers),
        masses_of(points, best),
        _errors_of(points, best),
    )
    halving = errors.total * (_HALVING / _SETTLING / points.d if least_gain is None else 0)
    moves = list(_merge_for(np.maximum(halving, errors.largest), centers, masses, points.d))
    if sum(profit for *_, profit in moves) <= (least_gain or 0) * errors.total.sum():
        return None
    for freed, j, _ in moves:
        centers[freed] = points.as_centers(errors.far_row[j : j + 1])[0]
        if halving[j] > errors.largest[j]:
            # The halves part along the way to that row, by about their means' offset.
            way = centers[freed] - centers[j]
            share = errors.total[j] / masses[j] / np.square(way).sum() / points.d
            step = way * min(share**0.5, 0.5)
            centers[freed], centers[j] = centers[j] + step, centers[j] - step
    limit = points.extent.magnitude
    return Proposal(centers.clip(-limit, limit), tuple(sorted(freed for freed, *_ in moves)))
