"""Which filter to use. Only speed depends on it.

Each threshold lies where the two filters on its sides measure about the same.
"""

from fastclust.geometry.tiles import scoring_cost
from fastclust.kmeans.filters.base import Filter
from fastclust.kmeans.filters.bounds import CenterBounds, GroupBounds
from fastclust.kmeans.filters.boxes import Boxes
from fastclust.kmeans.filters.budget import most_bounds
from fastclust.kmeans.filters.exhaustive import Exhaustive
from fastclust.kmeans.filters.rows import RowBounds
from fastclust.sources.points import Points

FILTERS: dict[str, type[Filter]] = {
    kind.name: kind for kind in (Exhaustive, Boxes, RowBounds, GroupBounds, CenterBounds)
}
_CHEAPEST_WORTH_PRUNING = 15_000  # nanoseconds a pass


def _bounds_filter(points: Points, k: int) -> type[Filter]:
    """The dearer a distance, the more bounds a row can afford to keep and scan."""
    d = points.d
    if d >= 96 and 2 < k <= min(d, most_bounds(points, k)):
        return CenterBounds
    if (
        k >= 16
        and (k * (d + 8) >= 2500 or d * points.X.itemsize >= 256)
        and most_bounds(points, k) > 3
    ):
        return GroupBounds
    return RowBounds


def first_filter(points: Points, k: int) -> type[Filter]:
    n, d = points.n, points.d
    if k == 1 or n * scoring_cost(k, d) < _CHEAPEST_WORTH_PRUNING:
        return Exhaustive
    # Sorting must be repaid by centres skipped, and each column multiplies the rows it takes
    # to make a tile's box small.
    if d <= 10 and k >= 2 * d * d + 2 and (n >= 500 * 2.5**d or (d <= 3 and k >= 128)):
        return Boxes
    return _bounds_filter(points, k)


def next_filter(current: Filter, points: Points, doubts: float) -> type[Filter] | None:
    """A filter to replace one that is not paying. `doubts` is pairs rechecked per pair scored."""
    if current.passes < 2:
        return None
    if type(current) is Boxes and current.d > 3:
        is_paying = 2 * current.cost() < current.n * scoring_cost(current.k, current.d)
        return None if is_paying else _bounds_filter(points, current.k)
    if doubts * current.share > 1 / 12 and isinstance(current, GroupBounds):
        return RowBounds  # Sixteen bits cannot tell these centres apart; float32 may.
    return None
