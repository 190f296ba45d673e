"""What the filters that score 16-bit rows have in common."""

from abc import abstractmethod

import numpy as np

from fastclust.geometry.centers import Centers
from fastclust.geometry.labeling import Labeling
from fastclust.geometry.quantized import new_packing
from fastclust.geometry.space import Space
from fastclust.geometry.words import encode, new_codes
from fastclust.kmeans.filters.base import Chunks, Filter
from fastclust.kmeans.filters.budget import keeps_packed_rows
from fastclust.runtime.arrays import Doubles
from fastclust.runtime.pool import PerWorker


class PackedFilter(Filter):
    """Keeps the centres quantised, and the rows too if there is room.

    Its first pass must read every row. Without room, each worker has space for `height` rows.
    """

    def __init__(self, space: Space, start: Doubles, height: int) -> None:
        super().__init__(space, start)
        self.codes, width = new_codes(self.k, self.d), space.points.width
        self._copy = space.packed_copy if keeps_packed_rows(space.points, self.k) else None
        self.packings = PerWorker(
            self._copy.new_packing if self._copy else lambda: new_packing(height, width)
        )

    @abstractmethod
    def label_packed(self, centers: Centers, shifts: Doubles, labeling: Labeling) -> Chunks: ...

    def label(self, centers: Centers, shifts: Doubles, labeling: Labeling) -> Chunks:
        encode(centers.narrow, shifts if self.passes else np.ones(self.k), self.codes)
        chunks = self.label_packed(centers, shifts, labeling)
        if self._copy and not self.passes:
            self._copy.is_filled = True
            self.packings.clear()
        return chunks
