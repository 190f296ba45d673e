"""The data interface of Lloyd's driver: centres, and the statistics of the rows that they hold."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from fastclust.geometry.distance import row_errors
from fastclust.geometry.metric import error_unit
from fastclust.kmeans.means import move_to_means
from fastclust.kmeans.sums import Sums
from fastclust.runtime.arrays import Array, Doubles, Indices
from fastclust.sources.outline import Outline
from fastclust.sources.points import Points

# The running inertia is measured anew once it is this far below its peak since it last was.
# That keeps 13 digits.
_LARGEST_FALL = 2.0**-7
_CHEAP_TO_RECOMPUTE = 512  # cells of X


class Division(ABC):
    """`rows` are all of them. `points` and `labels` are those at hand, which can be donated."""

    points: Points
    _sums: Sums

    def __init__(self, rows: Outline, centers: Doubles) -> None:
        self.rows, self.centers = rows, centers
        self._unit, self._is_cheap = error_unit(rows), rows.n * rows.d <= _CHEAP_TO_RECOMPUTE
        self._squares = self._peak = np.inf  # the weighted sum of squared distances

    @property
    @abstractmethod
    def labels(self) -> Indices: ...

    @property
    @abstractmethod
    def engine(self) -> tuple[str, float]:
        """The filter that ran last, and the share of the distances that were computed."""

    @abstractmethod
    def assign(self) -> int:
        """Give each row to its nearest centre. Return how many rows moved."""

    @abstractmethod
    def fetch_donors(self, wanted: int) -> None:
        """Bring to hand, each by itself, the rows that may fill this many empty clusters."""

    @abstractmethod
    def donate(self, row: int, label: int) -> None:
        """Make `row` of `points` the centre and only member of the empty cluster `label`."""

    @abstractmethod
    def callers_labels(self) -> Any: ...

    @abstractmethod
    def _measure_squares(self) -> float: ...

    @property
    def inertia(self) -> float:
        return self._squares * self._unit

    @property
    def counts(self) -> Array:
        """The number of rows of positive weight in each cluster."""
        return self._sums.counts

    def public_centers(self) -> Array:
        return self.centers[:, : self.rows.d].astype(self.rows.dtype)

    def errors(self) -> Doubles:
        """The squared distance to its centre of each row at hand."""
        return row_errors(self.points, self.centers, self.labels)

    def update(self) -> float:
        """Move each centre to its cluster's mean. Return the summed squared movement."""
        dtype, on_sphere = self.rows.dtype, self.rows.on_sphere
        shift, gain = move_to_means(self._sums, self.centers, dtype, on_sphere=on_sphere)
        self._change_inertia(-gain)
        return shift

    def measure(self) -> float:
        """Compute the inertia from the rows, as it is defined."""
        self._squares = self._peak = self._measure_squares()
        return self.inertia

    def _change_inertia(self, change: float) -> None:
        self._squares += change
        if self._squares < self._peak * _LARGEST_FALL or self._is_cheap:
            self.measure()
