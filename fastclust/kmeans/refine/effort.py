"""How hard to search.

Work is counted from the shape of the problem and the steps taken, in rough nanoseconds of an
imaginary core. It never comes from a clock, so the result is the same on every machine.
"""

from dataclasses import dataclass

import numpy as np

from fastclust.kmeans.refine.hartigan import PANEL
from fastclust.runtime.arrays import round_up
from fastclust.sources.points import Points

_BOX_GROWTH = 3  # Each column multiplies the time that the boxes take by about this.
_FEWEST_PER_CLUSTER = 20  # rows; a smaller sample tells little about the data
_ENTRY_BYTES = 20
_PLENTY_PER_CLUSTER = 300
_WORTH_SAMPLING = 2.5
_LONGEST_SWEEP = 1e9  # Ctrl-C waits for it.


def look_work(row_size: float, k: int) -> float:
    """To score one row against k clusters."""
    return 40 + 2 * row_size + round_up(k + 1, PANEL) * (row_size + 3) / 6


def _base_work(points: Points, k: int) -> float:
    """About half of what seeding and a pruned Lloyd run take, and less as rows come to dominate."""
    d = points.row_size
    per_row = min(k * (d + 6) / 2 + 4 * d + 100, 20 * _BOX_GROWTH ** min(int(d), 12) + k)
    rows = points.n * per_row
    return 3e5 + 4e4 * k + min(0.6 * rows, 1e7 + 0.15 * rows)


@dataclass(frozen=True)
class Effort:
    share: float  # the work of each round's search, as a multiple of the base
    sweeps: int  # The sample is so small that this work pays for as many looks at each row,
    rows_per_cluster: int  # unless that would leave it fewer rows than this.
    most_entries: float  # in the sample
    failures: int  # for each cluster: the moves in a row that must fail, to end a search early
    least_gain: float  # of the inertia, that a search must promise for a Lloyd run to follow
    most_rounds: int  # of a search and a Lloyd run
    idle_rounds: int  # that gain next to nothing, to end them early

    def work(self, points: Points, k: int) -> float:
        fewest_rows = min(self.rows_per_cluster * k, points.n_present)
        return max(
            self.share * _base_work(points, k),
            fewest_rows * self.sweeps * look_work(points.row_size, k),
        )

    def most_failures(self, k: int) -> int:
        return self.failures * (k + 5)

    def sample_size(self, points: Points, k: int) -> int:
        """All rows if they are not many more than the work pays for; 0 if it pays for too few."""
        look = look_work(points.row_size, k)
        size = min(self.work(points, k) / self.sweeps, _LONGEST_SWEEP) / look
        if points.n_present <= min(_WORTH_SAMPLING * size, _LONGEST_SWEEP / look):
            size = points.n_present
        else:
            size = min(size, self.share * _PLENTY_PER_CLUSTER * k)
        width = max(points.row_size, 8)
        # Wide rows may take more, up to the size of the data.
        needed = min(
            self.rows_per_cluster * k / 2, points.rows.values.nbytes / (_ENTRY_BYTES * width)
        )
        size = int(min(size, max(self.most_entries / width, needed)))
        return size if size >= min(_FEWEST_PER_CLUSTER * k, points.n_present) else 0


BRIEF = Effort(
    share=1,
    sweeps=16,
    rows_per_cluster=0,
    most_entries=1.5e6,
    failures=4,
    least_gain=1e-3,
    most_rounds=1,
    idle_rounds=1,
)
THOROUGH = Effort(
    share=6,
    sweeps=32,
    rows_per_cluster=50,
    most_entries=5e6,
    failures=10,
    least_gain=1e-6,
    most_rounds=8,
    idle_rounds=2,
)


def as_effort(refine: object) -> Effort | None:
    if isinstance(refine, bool | np.bool_):
        return THOROUGH if refine else None
    if isinstance(refine, str) and refine == "auto":
        return BRIEF
    raise ValueError(f"refine must be True, False or 'auto', not {refine!r}.")
