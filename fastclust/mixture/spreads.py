"""How widely each column's values lie, measured so that outliers do not count."""

from typing import NamedTuple

import numpy as np

from fastclust.runtime.arrays import Doubles
from fastclust.runtime.pool import spread

_QUANTILES = 20
_CELLS_AT_ONCE = 2**16  # stay in the cache


class Spreads(NamedTuple):
    """By column."""

    middle: Doubles
    broad: Doubles
    local: Doubles  # It ignores gaps between groups, but not those of a coarse grid.
    step: Doubles  # the least gap between two values


def _measure(columns: Doubles) -> Spreads:
    """It sorts each of the `columns` in place."""
    columns.sort()
    ranks = np.arange(_QUANTILES + 1) * (columns.shape[1] - 1) / _QUANTILES
    quantiles = (columns.T[np.floor(ranks).astype(int)] + columns.T[np.ceil(ranks).astype(int)]) / 2
    middle, broad = quantiles[_QUANTILES // 2], quantiles[-2] - quantiles[1]
    if not broad.all():
        broad = np.where(broad > 0, broad, 4 * np.abs(columns - middle[:, None]).mean(axis=1))
        broad[broad == 0] = 1
    gaps = np.diff(columns)
    step = np.where(gaps > 0, gaps, np.inf).min(axis=1, initial=np.inf)
    step[step == np.inf] = 0
    local = _QUANTILES * np.sort(np.diff(quantiles, axis=0), axis=0)[_QUANTILES // 2]
    return Spreads(middle, broad, np.maximum(np.where(local > 0, local, broad), 4 * step), step)


def spreads_of(rows: Doubles, weights: Doubles) -> Spreads:
    """Each row counts by its weight."""
    (n, d), cumulative = rows.shape, weights.cumsum()
    ids = cumulative.searchsorted((np.arange(n) + 0.5) * (cumulative[-1] / n))
    found, width = np.empty((len(Spreads._fields), d)), 1 + _CELLS_AT_ONCE // n

    def task(start: int, stop: int, _: int) -> None:
        for left in range(start, stop, width):
            at = slice(left, min(left + width, stop))
            found[:, at] = _measure(rows[ids, at].T.copy())

    spread(task, d, 5 * rows.size, step=width)
    return Spreads(*found)
