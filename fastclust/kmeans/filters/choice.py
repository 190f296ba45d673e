"""Which filter to use. Only speed depends on it.

Each threshold lies where the two filters on its sides measure about the same.
"""

import math

from fastclust.geometry.scoring import scoring_cost
from fastclust.kmeans.filters.base import Filter
from fastclust.kmeans.filters.bounds import CenterBounds, GroupBounds
from fastclust.kmeans.filters.boxes import Boxes
from fastclust.kmeans.filters.budget import MANY_TO_PACK, keeps_packed_rows, most_bounds
from fastclust.kmeans.filters.exhaustive import Exhaustive
from fastclust.kmeans.filters.packed import PackedFilter
from fastclust.kmeans.filters.rows import PackedRowBounds, RowBounds
from fastclust.runtime.cpu import LANES
from fastclust.sources.points import Points

FILTERS: dict[str, type[Filter]] = {
    kind.name: kind
    for kind in (Exhaustive, Boxes, RowBounds, PackedRowBounds, GroupBounds, CenterBounds)
}
FOR_SPARSE_ROWS = (Exhaustive.name, RowBounds.name)
_CHEAPEST_WORTH_PRUNING = 15_000  # nanoseconds a pass
_CHEAPEST_WORTH_PACKING = 1_000_000
_CHEAPEST_WORTH_REPLACING = 200_000  # by packed rows, once it is known to stay that dear
_MANY_CENTERS = 200
_MANY_COLUMNS = 256 if LANES == 64 else 200  # Wider tiles stay ahead of single pairs for longer.
_PASSES_ON_TRIAL = 5  # Even well-separated clusters keep most rows busy for four.
_CHEAP_BOXES = 0.06  # of the pairs; bounds seldom repay replacing boxes that score fewer
_SCORED_PER_MOVE = 30  # rows that bounds fail to clear, for each one that changes cluster


def _bounds_filter(points: Points, k: int) -> type[Filter]:
    """The dearer a distance, the more bounds a row can afford to keep and scan."""
    if points.n * scoring_cost(points, k) < _CHEAPEST_WORTH_PACKING:
        return RowBounds
    d, has_copy, room = points.d, keeps_packed_rows(points, k), most_bounds(points, k)
    if k < MANY_TO_PACK and (points.X.itemsize < 2 or not has_copy):
        return RowBounds
    if d >= _MANY_COLUMNS and 2 < k <= min(d, room):
        return CenterBounds
    if k >= (48 if d >= 40 else _MANY_CENTERS) and room > 3:
        return GroupBounds
    if has_copy and (d >= 96 or (d >= 8 and k * d >= 900)):
        return PackedRowBounds
    return RowBounds


def first_filter(points: Points, k: int) -> type[Filter]:
    n, d = points.n, points.d
    if k == 1 or n * scoring_cost(points, k) < _CHEAPEST_WORTH_PRUNING:
        return Exhaustive
    if points.is_sparse or points.is_mapped:
        return RowBounds
    # Sorting must be repaid by centres skipped, and each column multiplies the rows it takes
    # to make a tile's box small: beside the data, and beside a cluster.
    is_dense = d <= 10 and n >= 500 * 2.5**d and (d <= 3 or n >= 40 * k)
    if k >= 2 * d * d + 2 and (is_dense or (d <= 3 and k >= 128)):
        return Boxes
    return _bounds_filter(points, k)


def _after_boxes(boxes: Filter, points: Points, moved: float) -> type[Filter] | None:
    # Boxes score the rows along the borders in every pass, and bounds ever fewer as a run settles.
    if boxes.share > max(_CHEAP_BOXES, _SCORED_PER_MOVE * moved):
        return _bounds_filter(points, boxes.k)
    if boxes.d <= 3:
        return None
    other = _bounds_filter(points, boxes.k)
    # Boxes cost in proportion to the centres that they keep, and groups to the root of k.
    even = 110 / (boxes.d + 3) / math.sqrt(boxes.k) if other is GroupBounds else 1
    return None if boxes.share < min(even, 0.5) else other


def next_filter(
    current: Filter, points: Points, doubts: float, moved: float
) -> type[Filter] | None:
    """A filter to replace one that is not paying.

    `doubts` is pairs rechecked per pair scored, and `moved` the share of rows that changed cluster.
    """
    if current.passes < 2 or points.is_sparse or points.is_mapped:
        return None
    if type(current) is Boxes:
        return _after_boxes(current, points, moved)
    if type(current) is RowBounds and current.passes == _PASSES_ON_TRIAL:
        # Rows that are scored again and again repay a copy that needs no conversion.
        is_busy = current.share > 0.4 and current.cost() > _CHEAPEST_WORTH_REPLACING
        is_wide = points.d * points.dtype.itemsize >= 128
        pays = is_busy and is_wide and doubts < 0.01 and keeps_packed_rows(points, current.k)
        return PackedRowBounds if pays else None
    if doubts * current.share > 1 / 20 and isinstance(current, PackedFilter):
        return RowBounds  # Sixteen bits cannot tell these centres apart; float32 may.
    return None
