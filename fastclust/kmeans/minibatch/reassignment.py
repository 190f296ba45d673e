"""Which centres should move to far rows: those that cost less to free than one row gains."""

import numpy as np

from fastclust.geometry.distance import INDISTINCT, defined_errors
from fastclust.geometry.metric import FLOAT64_RESOLUTION, resolution
from fastclust.kmeans.merges import MergeFloor, cheapest_merge
from fastclust.runtime.arrays import Doubles, Indices
from fastclust.sources.points import Points
from fastclust.sources.sampling import MANY_ROWS

FAR = 20  # times the mean error; a nearer row cannot repay a merge, so none is looked for
_FARTHEST = 2**16  # rows, of very many


def _may_be_rounding(gain: float, points: Points) -> bool:
    """Whether a row with about this gain could be an outlier that its own mean has rounded."""
    least_error = gain / points.weight_extent.highest
    return least_error <= 2 * FLOAT64_RESOLUTION * points.extent.magnitude**2


def reassign_centers(
    centers: Doubles,
    held: Doubles,
    seen: float,
    points: Points,
    labels: Indices,
    errors: Doubles,
    frees_idle: bool,
    floor: MergeFloor,
) -> dict[int, int | None]:
    """Move `centers` and update `held`. Return, for each moved, the cluster that took its rows.

    Clusters hold the share `seen` of all rows, so merges really cost that much more. A centre
    without rows goes before any merge and, if `frees_idle`, to any row off its own centre.
    """
    unpadded = centers[:, : points.d]
    gains = errors * points.weights if points.weighted else errors
    idle, far = (held == 0).nonzero()[0].tolist(), FAR * gains.sum() / points.n
    if not (idle and frees_idle):  # Most reviews end here, with no copy.
        most = gains.item(gains.argmax()) * (1 + INDISTINCT)
        if most <= far or (
            not (points.is_sparse or _may_be_rounding(most, points))
            and floor.exceeds(seen * most, centers, points.d, held)
        ):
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
            gains[row] <= far or (merge := cheapest_merge(unpadded, held)).cost >= seen * gains[row]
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
