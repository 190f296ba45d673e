"""What every filter is given, and what it must do."""

from abc import ABC, abstractmethod
from typing import ClassVar

from fastclust.geometry.centers import Centers
from fastclust.geometry.labeling import Labeling, Work
from fastclust.geometry.space import Space
from fastclust.geometry.tiles import new_bench
from fastclust.runtime.arrays import Doubles
from fastclust.runtime.pool import PerWorker

Chunks = list[tuple[int, Work]]  # Where each chunk's entries start in the log, and its work.


class Filter(ABC):
    """Labels the rows of `space` for one run, and keeps what it learns from pass to pass."""

    name: ClassVar[str]

    def __init__(self, space: Space, start: Doubles) -> None:
        self.space, self.rows, self.frame = space, space.points.rows, space.frame
        self.n, self.d, self.k = space.points.n, space.points.d, len(start)
        k, width = start.shape
        self.benches = PerWorker(lambda: new_bench(k, width))

    @abstractmethod
    def label(self, centers: Centers, shifts: Doubles, labeling: Labeling) -> Chunks:
        """Bring `labeling` up to date with centres that moved by the squared `shifts`."""
