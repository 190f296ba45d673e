"""The data interface of Lloyd's driver: rows, their labels, and each cluster's statistics."""

import numpy as np

from fastclust.geometry.distance import inertia_of, row_errors
from fastclust.geometry.labeling import NO_ROWS, Labeling
from fastclust.geometry.metric import error_unit
from fastclust.geometry.space import Space
from fastclust.kmeans.assigner import Assigner
from fastclust.kmeans.means import move_to_means
from fastclust.kmeans.sums import new_sums, tally
from fastclust.runtime.arrays import Array, Doubles, Indices

# The running inertia is measured anew once it is this far below its peak since it last was.
# That keeps 13 digits.
_LARGEST_FALL = 2.0**-7
_CHEAP_TO_RECOMPUTE = 512  # cells of X


class Partition:
    """Rows divided among centres. Only the rows that change cluster touch the statistics."""

    def __init__(self, space: Space, centers: Doubles, algorithm: str) -> None:
        self.centers, self._space, self._algorithm = centers, space, algorithm
        self._squares = self._peak = np.inf  # the weighted sum of squared distances
        self._has_jumped = False
        self._lent: dict[int, int] = {}  # row: the label that the assigner gave it
        self._work_in(space if algorithm == "lloyd" else space.for_centers(len(centers)))

    def _work_in(self, space: Space) -> None:
        self.assigner = Assigner(space, self.centers, self._algorithm)
        self.points = self.assigner.space.points
        self._sums = new_sums(self.points, len(self.centers))

    def _assign_all(self) -> float:
        self.assigner.assign(self.centers)
        return tally(
            self.points, self.centers, Labeling(self.assigner.labels, NO_ROWS, NO_ROWS), self._sums
        )

    @property
    def distance_share(self) -> float:
        return self.assigner.distance_share * self.points.n / self._space.points.n

    @property
    def inertia(self) -> float:
        return self._squares * error_unit(self.points)

    @property
    def labels(self) -> Indices:
        return self.assigner.labels[: self.points.n]

    @property
    def counts(self) -> Array:
        """The number of rows of positive weight in each cluster."""
        return self._sums.counts

    def assign(self) -> int:
        """Give each row to its nearest centre. Return how many rows moved."""
        labels = self.assigner.labels
        if self._squares == np.inf:
            self._squares = self._peak = self._assign_all()
            return self._space.points.n_present
        lent, self._lent = self._lent, {}
        borrowers = {row: int(labels[row]) for row in lent}
        change = self._relabel(lent)  # The assigner's bounds hold for its own labels only.
        self._peak = max(self._peak, self._squares + change)
        log = self.assigner.assign(self.centers)
        moved = self.points.count_present(log.moved)
        if len(log.moved):
            change += tally(self.points, self.centers, log, self._sums)
        if self._has_jumped:
            self._has_jumped = False
            self.measure()
            return self._space.points.n_present
        self._change_inertia(change)
        for row, label in borrowers.items():
            moved += int(labels[row] != label) - int(labels[row] != lent[row])
        return moved

    def update(self) -> float:
        """Move each centre to its cluster's mean. Return the summed squared movement."""
        dtype, on_sphere = self.points.dtype, self.points.on_sphere
        shift, gain = move_to_means(self._sums, self.centers, dtype, on_sphere=on_sphere)
        self._change_inertia(-gain)
        return shift

    def jump(self, centers: Doubles) -> None:
        """Begin another run from `centers`, keeping the labels, their bounds and the sums."""
        self.centers[:], self._sums.stale[:], self._has_jumped = centers, True, True

    def unmerge(self) -> None:
        """Go on with every row by itself, so that one copy of a row can be donated."""
        if self.points.repeats is not None:
            self._work_in(self._space)
            self._assign_all()

    def errors(self) -> Doubles:
        """Each row's squared distance to its centre."""
        return row_errors(self.points, self.centers, self.labels)

    def donate(self, row: int, label: int) -> None:
        """Make `row` the centre and only member of the empty cluster `label`."""
        self.centers[label] = self.points.as_center(row)
        self._lent[row] = int(self.labels[row])
        self._change_inertia(self._relabel({row: label}))

    def measure(self) -> float:
        """Compute the inertia from the rows, as it is defined."""
        self._squares = self._peak = inertia_of(self.points, self.centers, self.assigner.labels)
        return self.inertia

    def _relabel(self, new_labels: dict[int, int]) -> float:
        if not new_labels:
            return 0.0
        rows = np.array(list(new_labels), np.uint32)
        log = Labeling(self.assigner.labels, rows, self.labels[rows])
        self.labels[rows] = list(new_labels.values())
        return tally(self.points, self.centers, log, self._sums)

    def _change_inertia(self, change: float) -> None:
        self._squares += change
        if (
            self._squares < self._peak * _LARGEST_FALL
            or self._space.points.n * self.points.d <= _CHEAP_TO_RECOMPUTE
        ):
            self.measure()
