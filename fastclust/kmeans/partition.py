"""Lloyd's data interface for rows in this process."""

import numpy as np

from fastclust.geometry.distance import inertia_of
from fastclust.geometry.labeling import NO_ROWS, Labeling
from fastclust.geometry.space import Space
from fastclust.kmeans.assigner import Assigner
from fastclust.kmeans.division import Division
from fastclust.kmeans.sums import new_sums, tally
from fastclust.runtime.arrays import Array, Doubles, Indices
from fastclust.sources.stand_ins import count_present, in_callers_order


class Partition(Division):
    """Rows divided among centres. Only the rows that change cluster touch the statistics."""

    def __init__(self, space: Space, centers: Doubles, algorithm: str) -> None:
        super().__init__(space.points, centers)
        self._space, self._algorithm = space, algorithm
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
    def engine(self) -> tuple[str, float]:
        return self.assigner.filter.name, self.assigner.distance_share * self.points.n / self.rows.n

    @property
    def labels(self) -> Indices:
        return self.assigner.labels[: self.points.n]

    def callers_labels(self) -> Array:
        return in_callers_order(self.points, self.labels).view(np.int32)

    def assign(self) -> int:
        labels = self.assigner.labels
        if self._squares == np.inf:
            self._squares = self._peak = self._assign_all()
            return self.rows.n_present
        lent, self._lent = self._lent, {}
        borrowers, change = {}, 0.0
        if lent:
            borrowers = {row: int(labels[row]) for row in lent}
            change = self._relabel(lent)  # The assigner's bounds hold for its own labels only.
        self._peak = max(self._peak, self._squares + change)
        log = self.assigner.assign(self.centers)
        moved = count_present(self.points, log.moved)
        if len(log.moved):
            change += tally(self.points, self.centers, log, self._sums)
        if self._has_jumped:
            self._has_jumped = False
            self.measure()
            return self.rows.n_present
        self._change_inertia(change)
        for row, label in borrowers.items():
            moved += int(labels[row] != label) - int(labels[row] != lent[row])
        return moved

    def jump(self, centers: Doubles) -> None:
        """Begin another run from `centers`, keeping the labels, their bounds and the sums."""
        self.centers[:], self._sums.stale[:], self._has_jumped = centers, True, True

    def fetch_donors(self, wanted: int) -> None:
        if self.points.repeats is not None:
            self._work_in(self._space)
            self._assign_all()

    def donate(self, row: int, label: int) -> None:
        self.centers[label] = self.points.as_center(row)
        self._lent[row] = int(self.labels[row])
        self._change_inertia(self._relabel({row: label}))

    def _measure_squares(self) -> float:
        return inertia_of(self.points, self.centers, self.assigner.labels)

    def _relabel(self, new_labels: dict[int, int]) -> float:
        rows = np.array(list(new_labels), np.uint32)
        log = Labeling(self.assigner.labels, rows, self.labels[rows])
        self.labels[rows] = list(new_labels.values())
        return tally(self.points, self.centers, log, self._sums)
