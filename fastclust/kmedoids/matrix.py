"""Stored dissimilarities from points to candidate medoids. Rounded ones serve as a filter."""

from typing import NamedTuple

import numpy as np

from fastclust.geometry.dissimilarity.given import Given
from fastclust.geometry.dissimilarity.items import QUICK_ERROR, Items
from fastclust.geometry.frame import ROUNDOFF
from fastclust.runtime.arrays import Array
from fastclust.sources.checks import require_memory
from fastclust.sources.extent import measure
from fastclust.sources.rows import DenseRows, as_rows

_FIT_FOR_FLOAT32 = (1e-25, 1e25)


class Matrix(NamedTuple):
    """Where a true value D is at most `highest`, the stored one is within
    `relative * D + absolute` of it. Any other stored value is about `highest` or more.
    """

    rows: DenseRows  # (points, candidates)
    candidates: Array  # their rows in the pool, rising
    relative: float = 0.0
    absolute: float = 0.0
    highest: float = np.inf
    quantum: float = 0.0  # a power of two that divides every true value, or 0


def rounded_matrix(points: Items, pool: Items, candidates: Array) -> Matrix:
    """float32 halves the memory, and the time of every pass."""
    others = pool if len(candidates) == pool.n else pool.take(candidates)
    probe = points.valid_to(pool.take(candidates[:1])).max()
    is_narrow = probe == 0 or _FIT_FOR_FLOAT32[0] < probe < _FIT_FOR_FLOAT32[1]
    with np.errstate(over="ignore"):
        values = points.to(others, np.float32 if is_narrow else np.float64, quick=True)
    if points.may_be_invalid and not measure(values).lowest >= 0:
        points.require_valid(others, values)
    if is_narrow:
        return Matrix(as_rows(values), candidates, ROUNDOFF + QUICK_ERROR, 2.0**-149, 1e38)
    return Matrix(as_rows(values), candidates, QUICK_ERROR)


def whole_matrix(items: Items, k: int) -> tuple[Items, Matrix]:
    """The n x n matrix, and the quickest source of the same items' exact dissimilarities."""
    n, is_at_hand = items.n, isinstance(items, Given) and items.ids is None
    cell = 0 if is_at_hand else np.dtype(items.kept_as or np.float32).itemsize
    require_memory(
        n * (n * cell + 8 * k),
        f"The {n:,} x {n:,} matrix of dissimilarities, with the table of swaps,",
        "Use method='sample', which needs neither.",
    )
    if items.kept_as and not is_at_hand:
        items = Given(items.to(items, items.kept_as), "the matrix of the metric's values")
    if isinstance(items, Given):
        return items, Matrix(as_rows(items.matrix), np.arange(n), quantum=items.quantum)
    return items, rounded_matrix(items, items, np.arange(n))
