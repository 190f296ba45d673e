"""No pruning: all n * k pairs are scored in every pass."""

from fastclust.geometry.centers import Centers
from fastclust.geometry.labeling import Labeling, Work
from fastclust.geometry.nearest import label_rows
from fastclust.geometry.scoring import scoring_cost
from fastclust.geometry.space import Space
from fastclust.geometry.tiles import new_bench
from fastclust.kmeans.filters.base import Chunks, Filter
from fastclust.runtime.arrays import Doubles
from fastclust.runtime.cpu import LANES
from fastclust.runtime.pool import PerWorker, spread


class Exhaustive(Filter):
    name = "lloyd"

    def __init__(self, space: Space, start: Doubles) -> None:
        super().__init__(space, start)
        self.benches = PerWorker(lambda: new_bench(space.points, len(start)))

    def cost(self) -> float:
        return self.n * scoring_cost(self.points, self.k)

    def label(self, centers: Centers, shifts: Doubles, labeling: Labeling) -> Chunks:
        def task(start: int, stop: int, worker: int) -> tuple[int, Work]:
            return start, label_rows(
                self.rows, self.frame, centers, self.benches[worker], labeling, start, stop
            )

        return spread(task, self.n, self.cost(), step=LANES)
