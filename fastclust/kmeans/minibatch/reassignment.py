"""Which centres should move to far rows: those that cost less to free than one row gains."""

from typing import NamedTuple

import numpy as np

from fastclust.geometry.distance import INDISTINCT, PAIRS, defined_errors, squared_distances
from fastclust.geometry.metric import FLOAT64_RESOLUTION, resolution
from fastclust.runtime.arrays import Doubles, Indices
from fastclust.runtime.jit import kernel
from fastclust.runtime.pool import spread
from fastclust.runtime.simd import bits, full, gather, iota, lane_of, minimum, where
from fastclust.sources.points import Points
from fastclust.sources.rows import Rows, as_rows
from fastclust.sources.sampling import MANY_ROWS

FAR = 20  # times the mean error; a nearer row cannot repay a merge, so none is looked for
_FARTHEST = 2**16  # rows, of very many


class Merge(NamedTuple):
    cost: float  # infinite if fewer than two clusters have rows
    later: int
    earlier: int


@kernel
def _cheapest(
    rows: Rows, centers: Doubles, masses: Doubles, start: int, stop: int
) -> tuple[float, int, int]:
    """Early and late clusters take turns, so that any range is equally much work."""
    least, later, earlier = np.inf, 0, 0
    for turn in range(start, stop):
        j = masses.shape[0] - 1 - turn // 2 if turn % 2 else turn // 2
        for first in range(0, j, PAIRS):
            others = minimum(iota(PAIRS) + first, j - 1)
            distances = squared_distances(rows, full(np.uint32(j), PAIRS, 1), centers, others)
            mass = masses[j] / (masses[j] + gather(masses, others)) * gather(masses, others)
            costs = where(mass > 0, mass * distances, np.inf)
            for lane in range(PAIRS if bits(costs <= least) else 0):
                cost = lane_of(costs, lane)
                if cost < least or (cost == least and j < later):
                    least, later, earlier = cost, j, first + lane
    return least, later, earlier


def _cheapest_merge(centers: Doubles, masses: Doubles) -> Merge:
    """The two clusters whose union raises the inertia least (Ward 1963)."""
    [live] = masses.nonzero()
    centers, masses = centers[live], masses[live]
    rows, k = as_rows(centers), len(live)
    parts = spread(
        lambda start, stop, _: _cheapest(rows, centers, masses, start, stop),
        k,
        k * centers.size / 3,
    )
    cost, later, earlier = min(parts)
    return Merge(cost, int(live[later]), int(live[earlier]))


def _is_futile(
    centers: Doubles,
    held: Doubles,
    seen: float,
    points: Points,
    errors: Doubles,
    gains: Doubles,
    far: float,
) -> bool:
    """Whether even the best row surely repays no merge. Most reviews end here, with no copy."""
    most = gains.max() * (1 + INDISTINCT)
    if most <= far:
        return True
    least_error = errors[gains >= most * (1 - 4 * INDISTINCT)].min()
    may_be_rounding = least_error <= 2 * FLOAT64_RESOLUTION * points.extent.magnitude**2
    return not (may_be_rounding or points.is_sparse) and bool(
        _cheapest_merge(centers, held).cost > seen * most
    )


def reassign_centers(
    centers: Doubles,
    held: Doubles,
    seen: float,
    points: Points,
    labels: Indices,
    errors: Doubles,
    frees_idle: bool,
) -> dict[int, int | None]:
    """Move `centers` and update `held`. Return, for each moved, the cluster that took its rows.

    Clusters hold the share `seen` of all rows, so merges really cost that much more. A centre
    without rows goes before any merge and, if `frees_idle`, to any row off its own centre.
    """
    gains = errors * points.weights if points.weighted else errors
    idle, far = (held == 0).nonzero()[0].tolist(), FAR * gains.sum() / points.n
    if not (idle and frees_idle) and _is_futile(centers, held, seen, points, errors, gains, far):
        return {}
    ids = np.flatnonzero(gains > (0 if idle and frees_idle else far * (1 - INDISTINCT))).astype(
        np.uint32
    )
    if len(ids) > MANY_ROWS:  # They are about to be copied.
        ids = np.flatnonzero(gains >= np.partition(gains, -_FARTHEST)[-_FARTHEST])[
            : 2 * _FARTHEST
        ].astype(np.uint32)
    heirs: dict[int, int | None] = {}
    if not len(ids):
        return heirs
    rows, weights = points.subset(ids), points.weights_of(ids)
    errors = defined_errors(rows, centers, labels[ids])
    while errors[row := int((gains := errors * weights).argmax())] > resolution(rows):
        center, own, heir = rows.as_center(row), int(labels[ids[row]]), None
        if gains[row] > far and errors[row] <= FLOAT64_RESOLUTION * np.abs(center).max() ** 2:
            freed = own  # The row is an outlier, and only the rounding of its mean is far.
        elif idle and frees_idle:
            freed = idle.pop(0)
        elif (
            gains[row] <= far or (merge := _cheapest_merge(centers, held)).cost >= seen * gains[row]
        ):
            break
        elif idle:
            freed = idle.pop(0)
        else:
            freed, heir = merge.later, merge.earlier
            held[heir] += held[freed]
        if freed not in heirs:
            centers[freed], heirs[freed] = center, heir
            errors = np.minimum(
                errors, defined_errors(rows, center[None], np.zeros(rows.n, np.uint32))
            )
        held[freed] = errors[row] = 0
    return heirs
