"""The assignment step of one run: which filter does it, and what that costs."""

import numpy as np

from fastclust.geometry.centers import move_centers, new_centers
from fastclust.geometry.labeling import Labeling, new_labeling, with_log
from fastclust.geometry.space import Space
from fastclust.kmeans.filters.exhaustive import Exhaustive
from fastclust.runtime.arrays import Doubles

ALGORITHMS = ("auto", "lloyd", "elkan")
_RECHECK_COST = 20  # in scored pairs


class Assigner:
    """Keeps the rows' labels up to date as the centres move."""

    def __init__(self, space: Space, start: Doubles, algorithm: str) -> None:
        self._space = space
        self.filter = Exhaustive(space, start)
        self._centers = new_centers(len(start), space.points.d, space.frame, by_products=True)
        self._shifts = np.empty(len(start))
        self._labeling = new_labeling(space.points.n)
        self.labels = self._labeling.labels
        self._passes = self._scored = 0

    @property
    def distance_share(self) -> float:
        """The share of all passes' n * k pairs that were scored."""
        return self._scored / (self._passes * self.filter.n * self.filter.k)

    def assign(self, positions: Doubles) -> Labeling:
        """Relabel the rows. From the second call on, the result logs the rows that moved."""
        if self._passes == 1:
            self._labeling = with_log(self._labeling)
        labeling, frame = self._labeling, self._space.frame
        move_centers(self._centers, positions, frame, self._shifts)
        logged = scored = rechecked = 0
        for start, (moved, pairs, doubts) in self.filter.label(
            self._centers, self._shifts, labeling
        ):
            if start > logged:  # Close the gaps between the chunks' parts of the log.
                labeling.moved[logged : logged + moved] = labeling.moved[start : start + moved]
                labeling.former[logged : logged + moved] = labeling.former[start : start + moved]
            logged, scored, rechecked = logged + moved, scored + pairs, rechecked + doubts
        self._passes, self._scored = self._passes + 1, self._scored + scored
        if self._centers.slack.cancellation and rechecked * _RECHECK_COST > scored:
            # Tight clusters far from the origin: products cancel too much to tell centres apart.
            self._centers = new_centers(
                len(positions), self._space.points.d, frame, by_products=False
            )
            move_centers(self._centers, positions, frame, self._shifts)
        return Labeling(self.labels, labeling.moved[:logged], labeling.former[:logged])
