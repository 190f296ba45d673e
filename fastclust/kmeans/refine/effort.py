"""How hard to search.

Work is counted from the shape of the problem and the steps taken, in rough nanoseconds of an
imaginary core. It never comes from a clock, so the result is the same on every machine.
"""

from dataclasses import dataclass

import numpy as np

from fastclust.kmeans.refine.hartigan import PANEL
from fastclust.runtime.arrays import round_up
from fastclust.sources.points import Points

MOVE_WORK = 50_000  # to choose a move and, mostly, undo it
_BOX_GROWTH = 3  # Each column multiplies the time that the boxes take by about this.
_FEWEST_PER_CLUSTER = 20  # rows; a smaller sample tells little about the data
_MOST_ENTRIES = 4e6  # in a sample, which keeps it within about 100 MB


def look_work(row_size: float, k: int) -> float:
    """To score one row against k clusters."""
    return 40 + 2 * row_size + round_up(k + 1, PANEL) * (row_size + 3) / 6


def _base_work(points: Points, k: int) -> float:
    """About half of what seeding and a pruned Lloyd run take, and less as rows come to dominate."""
    d = points.row_size
    per_row = min(k * (d + 6) / 2 + 4 * d + 100, 20 * _BOX_GROWTH ** min(int(d), 12) + k)
    rows = points.n * per_row
    return 6e5 + 6e4 * k + min(0.6 * rows, 1e7 + 0.15 * rows)


@dataclass(frozen=True)
class Effort:
    share: float  # the work of each round's search, as a multiple of the base
    most_rounds: int  # of a search and a Lloyd run; they end at the first that does not pay
    failures: int  # for each cluster: the moves in a row that must fail, to end a search early
    sweeps: int  # the sample is so small that the work would pay for this many looks at each row

    def work(self, points: Points, k: int) -> float:
        return self.share * _base_work(points, k)

    def sample_size(self, points: Points, k: int) -> int:
        """0 if the work does not pay for a useful sample."""
        affordable = self.work(points, k) / (self.sweeps * look_work(points.row_size, k))
        size = int(min(affordable, _MOST_ENTRIES / max(points.row_size, 4)))
        return size if size >= min(_FEWEST_PER_CLUSTER * k, points.n_present / 2) else 0


BRIEF = Effort(share=1, most_rounds=1, failures=4, sweeps=16)
THOROUGH = Effort(share=7, most_rounds=8, failures=10, sweeps=32)


def as_effort(refine: object) -> Effort | None:
    if isinstance(refine, bool | np.bool_):
        return THOROUGH if refine else None
    if isinstance(refine, str) and refine == "auto":
        return BRIEF
    raise ValueError(f"refine must be True, False or 'auto', not {refine!r}.")
