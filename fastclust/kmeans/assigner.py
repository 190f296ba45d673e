"""The assignment step of one run, through whichever filter is paying."""

import math

import numpy as np

from fastclust.geometry.centers import WIDEST_BY_DIFFERENCES, Centers, centers_at, move_centers
from fastclust.geometry.distance import row_errors
from fastclust.geometry.labeling import Labeling, new_labeling, with_log
from fastclust.geometry.space import Space
from fastclust.kmeans.filters.base import Filter
from fastclust.kmeans.filters.boxes import Boxes
from fastclust.kmeans.filters.choice import FILTERS, FOR_SPARSE_ROWS, first_filter, next_filter
from fastclust.kmeans.filters.exhaustive import Exhaustive
from fastclust.kmeans.filters.packed import PackedFilter
from fastclust.kmeans.filters.rows import RowBounds
from fastclust.runtime.arrays import Doubles

ALGORITHMS = ("auto", "elkan", *FILTERS)
SPARSE_ALGORITHMS = ("auto", "elkan", *FOR_SPARSE_ROWS)
_RECHECK_COST = 20  # in scored pairs
_LONGEST_TRAVEL = 2.0**13  # in typical distances; beyond it, stored bounds lack digits
_SAMPLE = 32


class Assigner:
    """Keeps the rows' labels up to date as the centres move. `space` may reorder the rows."""

    def __init__(self, space: Space, start: Doubles, algorithm: str) -> None:
        n, k = space.points.n, len(start)
        self._adapts = algorithm not in FILTERS
        kind = first_filter(space.points, k) if self._adapts else FILTERS[algorithm]
        self.space = space.sorted if kind is Boxes else space
        self.filter = kind(self.space, start)
        self._products_cancel = False
        self._centers = self._centers_for(kind, start.copy())
        self._shifts = np.zeros(k)
        self._labeling = new_labeling(n)
        self.labels = self._labeling.labels
        self._abandoned: set[type[Filter]] = set()
        self._shares: list[float] = []
        self._doubts = 0.0  # pairs rechecked in the last pass, for each pair scored
        self._moved = 1.0  # the share of rows that it moved
        self._travel = self._travel_checked = 0.0

    @property
    def distance_share(self) -> float:
        """The share of all passes' n * k pairs that were scored."""
        return sum(self._shares) / len(self._shares)

    def assign(self, positions: Doubles) -> Labeling:
        """Relabel the rows. The first call is for the start; later ones log the rows that moved."""
        if len(self._shares) == 1:
            self._labeling = with_log(self._labeling)
        if self._shares:
            move_centers(self._centers, positions, self.space.frame, self._shifts)
            self._reconsider(positions)
        labeling, logged, scored, rechecked = self._labeling, 0, 0, 0
        chunks = self.filter.label(self._centers, self._shifts, labeling)
        for start, (moved, pairs, doubts) in chunks:
            if start > logged and self._shares:  # Close the gaps between the chunks' entries.
                labeling.moved[logged : logged + moved] = labeling.moved[start : start + moved]
                labeling.former[logged : logged + moved] = labeling.former[start : start + moved]
            logged, scored, rechecked = logged + moved, scored + pairs, rechecked + doubts
        self.filter.passes += 1
        self.filter.share = scored / (self.filter.n * self.filter.k)
        self._shares.append(self.filter.share)
        self._doubts, self._moved = rechecked / (scored or 1), logged / self.filter.n
        return Labeling(self.labels, labeling.moved[:logged], labeling.former[:logged])

    def _centers_for(self, kind: type[Filter], positions: Doubles) -> Centers:
        d = self.space.points.d
        pays = kind is not Boxes and (d > WIDEST_BY_DIFFERENCES or kind.name == "lloyd")
        by_products = pays and not self._products_cancel
        return centers_at(self.space.points, positions, self.space.frame, by_products=by_products)

    def _reconsider(self, positions: Doubles) -> None:
        """Change the filter, or its form of score, if the last pass went badly."""
        signs = self._doubts, self._moved
        kind = next_filter(self.filter, self.space.points, *signs) if self._adapts else None
        if kind in self._abandoned and kind is not RowBounds:  # It is the last resort.
            kind = None
        elif kind:
            self._abandoned.add(type(self.filter))
        # Tight clusters far from the origin: products cancel too much to tell centres apart.
        has_choice = not (self._products_cancel or isinstance(self.filter, PackedFilter))
        cancels = has_choice and self._doubts * _RECHECK_COST > 1
        self._products_cancel |= cancels
        if kind or cancels:
            self._centers = self._centers_for(kind or type(self.filter), self._centers.positions)
        if kind or self._has_travelled_too_far(positions):
            kind = kind or type(self.filter)
            del self.filter  # Free its bounds before the next one's are made.
            self.filter = kind(self.space, positions)
            self._travel = self._travel_checked = 0.0

    def _has_travelled_too_far(self, positions: Doubles) -> bool:
        self._travel += math.sqrt(self._shifts.item(self._shifts.argmax()))
        if self._travel <= 8 * self._travel_checked or type(self.filter) in (Exhaustive, Boxes):
            return False
        self._travel_checked = self._travel
        ids = np.arange(0, self.filter.n, 1 + self.filter.n // _SAMPLE, dtype=np.uint32)
        sample = row_errors(self.space.points.subset(ids), self._centers.exact, self.labels[ids])
        errors = sorted(filter(None, sample.tolist()))
        return bool(errors) and self._travel > _LONGEST_TRAVEL * math.sqrt(errors[len(errors) // 2])
