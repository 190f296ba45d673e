"""Which rows are core: those whose neighbours' weights, summed exactly, reach `min_samples`."""

import math
from fractions import Fraction

import numpy as np

from fastclust.density.blockwise import Blockwise
from fastclust.density.graph import Graph
from fastclust.runtime.arrays import Array, Doubles
from fastclust.runtime.exact import exact_dot

_BITS = 46  # of `min_samples` in whole units, which leaves float64 room to add them exactly


def find_cores(
    around: Blockwise | Graph, weights: Doubles | None, min_samples: int
) -> tuple[Array, Array]:
    """Masks of the core rows, and of rows known to have no neighbour but themselves.

    Weights are rounded up to whole units, whose sum no order can change. Where the rounding may
    have decided, the row is summed again.
    """
    if weights is not None and (weights == weights[0]).all():
        min_samples = math.ceil(min_samples / Fraction(weights[0]))
        weights = None
    if weights is None:
        if min_samples > around.n:
            return np.zeros(around.n, bool), np.zeros(around.n, bool)
        totals = around.totals(None, float(min_samples))
        return totals >= min_samples, totals == 1
    scale = 2.0 ** (_BITS - min_samples.bit_length())
    needed, exact = min_samples * scale, np.minimum(weights, min_samples) * scale
    units = np.ceil(exact)
    enough = needed + np.count_nonzero(units != exact)
    totals = around.totals(units, enough)
    is_core = totals >= enough
    for row in np.flatnonzero((totals >= needed) & ~is_core).tolist():
        terms = exact[around.neighbors_of(row)]
        is_core[row] = exact_dot(terms, np.ones(len(terms))) >= (needed, 0.0)
    return is_core, (totals == units) & (units > 0)
