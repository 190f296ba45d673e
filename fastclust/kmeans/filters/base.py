"""What every filter is given, and what it must do."""

from abc import ABC, abstractmethod
from typing import ClassVar

from fastclust.geometry.centers import Centers
from fastclust.geometry.labeling import Labeling, Work
from fastclust.geometry.space import Space
from fastclust.runtime.arrays import Doubles

type Chunks = list[tuple[int, Work]]  # Where each chunk's entries start in the log, and its work.


class Filter(ABC):
    """Labels the rows of `space` for one run, and keeps what it learns from pass to pass.

    A new filter knows nothing and can take over any labelling.
    """

    name: ClassVar[str]

    def __init__(self, space: Space, start: Doubles) -> None:
        self.points, self.rows = space.points, space.points.rows
        self.frame, self.scale = space.frame, space.scale
        self.n, self.d, self.k = space.points.n, space.points.d, len(start)
        self.passes = 0
        self.share = 1.0  # of the n * k pairs, scored in the last pass

    @abstractmethod
    def cost(self) -> float:
        """Rough nanoseconds for a pass like the last."""

    @abstractmethod
    def label(self, centers: Centers, shifts: Doubles, labeling: Labeling) -> Chunks:
        """Bring `labeling` up to date with centres that moved by the squared `shifts`."""
