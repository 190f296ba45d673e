"""What all the runs of one fit share: the rows, and the frame that filters see them in."""

from fastclust.geometry.frame import frame_for
from fastclust.sources.points import Points


class Space:
    """`reach` is the largest coordinate of any centre that may lie outside the data."""

    def __init__(self, points: Points, reach: float = 0.0) -> None:
        magnitude = max(points.extent.magnitude, reach)
        points.require_summable(magnitude)
        self.points = points
        self.frame = frame_for(points.X, magnitude, points.X.dtype)
