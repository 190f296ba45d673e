"""The silhouette of sampled rows against a capped sample of every cluster."""

import math
from collections.abc import Callable

import numpy as np

from fastclust.metrics.groups import Groups
from fastclust.runtime.arrays import Array, Doubles

_FEWEST_MEMBERS = 256  # of a cluster that has more; a noisier mean would bias the least of them
# The rows are dealt into panels, and each meets members drawn for it alone. The luck of those
# draws then averages out, and shows in the differences between the panels.
_PANELS = 8
type Scorer = Callable[[Array, Array, Array], tuple[Doubles, Array]]  # of rows, members and sizes


def _draw(groups: Groups, counts: Array, rng: np.random.Generator) -> Array:
    return np.concatenate(
        [
            members if count == len(members) else rng.choice(members, count, replace=False)
            for members, count in zip(groups.members, counts, strict=True)
        ]
    )


def _standard_error(groups: Groups, codes: Array, values: Doubles, panels: int) -> float:
    """The larger of the stratified sample's own, and the one that the panels show."""
    counts, shares = np.bincount(codes), groups.sizes / groups.n
    residuals = values - (np.bincount(codes, values) / counts)[codes]
    variances = np.bincount(codes, residuals**2) / np.maximum(counts - 1, 1)
    of_rows = float((shares**2 * variances * (1 / counts - 1 / groups.sizes)).sum())
    totals = np.bincount(np.arange(len(codes)) % panels, residuals * (shares / counts)[codes])
    return math.sqrt(max(of_rows, float((totals**2).sum()) * panels / max(panels - 1, 1)))


def sampled_scores(
    groups: Groups, size: int, score: Scorer, rng: np.random.Generator
) -> tuple[Array, Doubles, Array, float]:
    """About `size` rows, their silhouettes and neighbours, and the mean's standard error.

    Each cluster gives its share of the rows, and at least two.
    """
    counts = np.maximum(np.rint(groups.sizes * (size / groups.n)), 2).astype(np.int64)
    rows = _draw(groups, np.minimum(counts, groups.sizes), rng)
    caps = np.minimum(groups.sizes, max(size // groups.k, _FEWEST_MEMBERS))
    panels = min(_PANELS, len(rows)) if (caps < groups.sizes).any() else 1
    values, neighbors = np.empty(len(rows)), np.empty(len(rows), np.uint32)
    for panel in range(panels):
        at = slice(panel, None, panels)
        values[at], neighbors[at] = score(rows[at], _draw(groups, caps, rng), caps)
    return rows, values, neighbors, _standard_error(groups, groups.codes[rows], values, panels)
