"""Which filter to use. Only speed depends on it.

Each threshold lies where the two filters on its sides measure about the same.
"""

from fastclust.geometry.scoring import scoring_cost
from fastclust.kmeans.filters.base import Filter
from fastclust.kmeans.filters.bounds import CenterBounds, GroupBounds
from fastclust.kmeans.filters.bounds.budget import keeps_packed_rows, most_bounds
from fastclust.kmeans.filters.boxes import Boxes
from fastclust.kmeans.filters.exhaustive import Exhaustive
from fastclust.kmeans.filters.rows import RowBounds
from fastclust.sources.points import Points

FILTERS: dict[str, type[Filter]] = {
    kind.name: kind for kind in (Exhaustive, Boxes, RowBounds, GroupBounds, CenterBounds)
}
FOR_SPARSE_ROWS = (Exhaustive.name, RowBounds.name)
_CHEAPEST_WORTH_PRUNING = 15_000  # nanoseconds a pass
_CHEAPEST_WORTH_GROUPING = 1_000_000
_FEWEST_WORTH_REPACKING = 24  # centres, if rows must be quantised anew in each pass
_ROWS_ON_TRIAL = 5  # passes


def _bounds_filter(points: Points, k: int) -> type[Filter]:
    """The dearer a distance, the more bounds a row can afford to keep and scan."""
    d = points.d
    if points.n * scoring_cost(points, k) < _CHEAPEST_WORTH_GROUPING:
        return RowBounds
    if k < _FEWEST_WORTH_REPACKING and not keeps_packed_rows(points, k):
        return RowBounds
    if d >= 96 and 2 < k <= min(d, most_bounds(points, k)):
        return CenterBounds
    if (
        k >= 16
        and (k * (d + 8) >= 2500 or d * points.X.itemsize >= 256)
        and most_bounds(points, k) > 3
    ):
        return GroupBounds
    return RowBounds


def _finer_bounds(points: Points, current: Filter) -> type[Filter] | None:
    """For when one restless centre wears out every row's only bound."""
    k, room = current.k, most_bounds(points, current.k)
    if current.cost() < _CHEAPEST_WORTH_GROUPING or points.d <= 4:
        return None
    if points.d >= 32 and 2 < k <= min(points.d, room):
        return CenterBounds
    return GroupBounds if k >= 32 and room > 3 else None


def first_filter(points: Points, k: int) -> type[Filter]:
    n, d = points.n, points.d
    if k == 1 or n * scoring_cost(points, k) < _CHEAPEST_WORTH_PRUNING:
        return Exhaustive
    if points.is_sparse or points.is_mapped:
        return RowBounds
    # Sorting must be repaid by centres skipped, and each column multiplies the rows it takes
    # to make a tile's box small.
    if d <= 10 and k >= 2 * d * d + 2 and (n >= 500 * 2.5**d or (d <= 3 and k >= 128)):
        return Boxes
    return _bounds_filter(points, k)


def next_filter(current: Filter, points: Points, doubts: float) -> type[Filter] | None:
    """A filter to replace one that is not paying. `doubts` is pairs rechecked per pair scored."""
    if current.passes < 2 or points.is_sparse or points.is_mapped:
        return None
    if type(current) is Boxes and current.d > 3:
        is_paying = 2 * current.cost() < current.n * scoring_cost(points, current.k)
        return None if is_paying else _bounds_filter(points, current.k)
    if (
        type(current) is RowBounds
        and current.passes == _ROWS_ON_TRIAL
        and current.share > 0.9
        and doubts < 0.01
    ):
        return _finer_bounds(points, current)
    if doubts * current.share > 1 / 12 and isinstance(current, GroupBounds):
        return RowBounds  # Sixteen bits cannot tell these centres apart; float32 may.
    return None
