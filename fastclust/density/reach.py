"""The metrics whose neighbourhoods lie between two Euclidean balls."""

import math
from typing import NamedTuple

import numpy as np

from fastclust.geometry.dissimilarity.formulas import Arc, Gaps, Powers, Squares
from fastclust.geometry.dissimilarity.items import Items
from fastclust.geometry.dissimilarity.vectors import Vectors
from fastclust.sources.points import Points

_MOST_LOOSE_COLUMNS = 10  # Beyond it, the outer ball of another norm holds too much.
_MARGIN = 2.0**-22  # over the definitions' rounding, and that of a rotation


class Reach(NamedTuple):
    """Two rows whose value is v lie between `inner` and `outer` times v, or its root, apart.

    `floor` is added, for what the definition loses to rounding or underflow.
    """

    inner: float
    outer: float
    takes_root: bool
    floor: float
    is_arc: bool = False

    def radii(self, limit: float) -> tuple[float, float]:
        """Rows within the first are neighbours, and rows beyond the second are not."""
        length = math.sqrt(limit) if self.takes_root else limit
        length = 2 * math.sin(min(limit, math.pi) / 2) if self.is_arc else min(length, 1e200)
        return self.inner * length - self.floor, self.outer * length + self.floor


def _norm(p: float, d: int, floor: float) -> Reach | None:
    ratio = d ** (0.5 - 1 / p)
    reach = Reach(min(ratio, 1) * (1 - _MARGIN), max(ratio, 1) * (1 + _MARGIN), False, floor)
    return reach if d <= _MOST_LOOSE_COLUMNS else None


def reach_of(items: Items) -> Reach | None:
    if not isinstance(items, Vectors) or items.points.is_sparse:
        return None
    match formula := items.formula:
        case Squares() if items.points.scales.all():
            unit = math.sqrt(2) if formula.on_sphere else 1
            return Reach(unit * (1 - _MARGIN), unit * (1 + _MARGIN), not formula.takes_root, 1e-150)
        case Arc():
            return Reach(1 - _MARGIN, 1 + _MARGIN, False, 1e-14, is_arc=True)
        case Gaps():
            return _norm(math.inf if formula.takes_largest else 1, items.points.d, 1e-150)
        case Powers() if formula.p >= 1 and (formula.weights == 1).all():
            return _norm(formula.p, items.points.d, max(2.0 ** (2 - 1000 / formula.p), 1e-150))
    return None


def positions_of(items: Vectors) -> Points:
    """The rows in the space where `Reach` holds."""
    if not isinstance(items.formula, Arc):
        return items.points
    latitudes, longitudes, cosines = items.points.X.T
    return Points(
        np.c_[cosines * np.cos(longitudes), cosines * np.sin(longitudes), np.sin(latitudes)]
    )
