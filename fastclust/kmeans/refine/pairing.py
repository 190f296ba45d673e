"""For a k too large to try moves one by one: make at once all that should pay (Fritzke 2020)."""

import numpy as np

from fastclust.geometry.metric import error_unit
from fastclust.kmeans.merges import cheapest_partners
from fastclust.kmeans.refine.sample import error_blocks, masses_of
from fastclust.kmeans.result import Result
from fastclust.runtime.arrays import Array, Doubles
from fastclust.sources.points import Points
from fastclust.sources.rows import padded

_HALVING = 2 / np.pi  # of the variance along a cut through a Gaussian's middle, which it removes
_SETTLING = 0.35  # of a merge's cost, which is left once its neighbours have taken their share


def _errors_and_far_rows(points: Points, best: Result) -> tuple[Doubles, Array]:
    k = len(best.centers)
    totals, largest, rows = np.zeros(k), np.zeros(k), np.zeros(k, np.intp)
    for top, labels, weights, errors in error_blocks(points, best):
        totals += np.bincount(labels, weights * errors, k)
        np.maximum.at(largest, labels, errors * (weights > 0))
        [far] = ((errors == largest[labels]) & (weights > 0)).nonzero()
        rows[labels[far]] = far + top
    return totals / error_unit(points), rows


def paired_moves(points: Points, best: Result) -> tuple[Doubles, list[int]]:
    """Padded centres after giving the cheapest merges to the best splits, and those that moved."""
    centers, moved = padded(best.centers), list[int]()
    if points.is_sparse or len(centers) < 3:
        return centers, moved
    masses = masses_of(points, best)
    partners, costs = cheapest_partners(centers[:, : points.d], masses)
    errors, far_rows = _errors_and_far_rows(points, best)
    touched, splits = set[int](), iter((-errors).argsort(kind="stable").tolist())
    for freed in costs.argsort(kind="stable").tolist():
        if touched & (pair := {freed, heir := int(partners[freed])}):
            continue
        split = next((j for j in splits if j not in touched and j not in pair), None)
        if split is None or _SETTLING * costs[freed] >= _HALVING * errors[split] / points.d:
            break
        share = masses[freed] / (masses[freed] + masses[heir])
        centers[heir] += share * (centers[freed] - centers[heir])
        # The halves part along the way to the farthest row, by about their means' offset.
        way = points.as_centers(far_rows[split : split + 1])[0] - centers[split]
        step = way * min(
            (errors[split] / masses[split] / np.square(way).sum() / points.d) ** 0.5, 0.5
        )
        centers[freed], centers[split] = centers[split] + step, centers[split] - step
        touched |= pair | {split}
        moved.append(freed)
    return centers.clip(-points.extent.magnitude, points.extent.magnitude), sorted(moved)
