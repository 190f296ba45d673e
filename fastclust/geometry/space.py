"""What all the runs of one fit share: the rows, and the frame that filters see them in."""

from dataclasses import dataclass
from functools import cached_property

from fastclust.geometry.frame import frame_for
from fastclust.geometry.order import spatial_order
from fastclust.geometry.quantized import Packing, Quantized, new_packing, new_quantized
from fastclust.geometry.tree import Tree, build_tree
from fastclust.sources.points import Points
from fastclust.sources.stand_ins import merged, reordered


@dataclass
class PackedCopy:
    """Filled by the first pass of any run or seeding. Runs side by side write the same values."""

    rows: Quantized
    is_filled: bool = False

    def new_packing(self) -> Packing:
        """For one worker, and for as long as `is_filled` does not change."""
        packing = new_packing(0, self.rows.values.shape[1], self.rows)
        return packing._replace(is_due=not self.is_filled)


class Space:
    """`reach` is the largest coordinate of any centre that may lie outside the data."""

    def __init__(self, points: Points, reach: float = 0.0) -> None:
        magnitude = max(points.extent.magnitude, reach)
        points.require_summable(magnitude)
        self.points, self._reach = points, reach
        self.frame = frame_for(points, magnitude)
        self.scale = float(self.frame.scale[0])

    @cached_property
    def _merged(self) -> Space | None:
        points = merged(self.points)
        return None if points is None else Space(points, self._reach)

    def for_centers(self, k: int) -> Space:
        """This space with repeated rows merged, if that pays and leaves enough for k centres."""
        return self._merged if self._merged and self._merged.points.n >= 2 * k else self

    @cached_property
    def sorted(self) -> Space:
        """The same space with a copy of the rows in spatial order."""
        return Space(reordered(self.points, spatial_order(self.points, self.frame)), self._reach)

    @cached_property
    def tree(self) -> Tree:
        return build_tree(self.points.rows, self.frame)

    @cached_property
    def packed_copy(self) -> PackedCopy:
        return PackedCopy(new_quantized(self.points.n, self.points.width))
