"""The float32 coordinates that filters work in, and the bound on what they get wrong.

A row x becomes y = x * scale + shift, with a power of two for `scale` and the origin amid the
data. Write t for the true distance |y - z| to a centre in these coordinates, S for the score
that a filter computes in place of t**2, and u = 2**-24. Then

    sqrt(S - cancellation * |y|**2) * (1 - relative) - blur  <=  t
    sqrt(S + cancellation * |y|**2) * (1 + relative) + blur  >=  t
    blur = rounding * |y| + underflow

rounding
    Narrowing moves y by at most u|y| and z by u|z| <= u(|y| + t). That is 2u|y|, and ut more.
relative
    Let m be the most roundings that any term of a score passes through. Summed squares of
    differences are off by (m + 2)u * t**2, which is half that share of t.
cancellation
    The form |y|**2 + |z|**2 - 2 y.z is off by mu(|y| + |z|)**2 <= mu(2|y| + t)**2, which is
    at most 5mu|y|**2 + 5mu * t**2. Differences do not cancel, so for them this term is 0.
underflow
    Each of fewer than 4d + 8 operations may lose 2**-126, even if subnormals are flushed. The
    cap on `scale` keeps the definition's own underflow below that.

Each constant has spare units of u. They cover the rounding of these formulas, terms in u**2,
and the definition's own error, (d + 2) * 2**-53. So where one centre's upper bound is below
another's lower bound, the definition prefers it strictly.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from fastclust.runtime.arrays import Array, Doubles
from fastclust.runtime.jit import inline
from fastclust.runtime.simd import Vector, maximum, sqrt, where
from fastclust.sources.points import Points

ROUNDOFF = 2.0**-24
SUM_BLOCK = 64  # Scores are summed in blocks of columns, which keeps m small at large d.
_LARGEST_EXPONENT = 46  # Coordinates stay below 2**47, so that no score overflows.
LARGEST_NORM = np.float32(2.0**122)  # squared; 2**26 such coordinates reach 2**120
_ORIGIN_SAMPLE = 31
_INVERSION = np.float32(1.25)  # 1 / (1 - r) <= 1 + 1.25 * r, since `relative` stays below 0.2


class Frame(NamedTuple):
    """Padded columns have scale and shift 0. The dtype is that of `read` on the rows."""

    scale: Array
    shift: Array

    @property
    def dtype(self) -> np.dtype:
        return self.scale.dtype


class Slack(NamedTuple):
    relative: np.float32
    cancellation: np.float32
    rounding: np.float32
    underflow: np.float32


def _spaced(n: int) -> slice:
    return slice(None, None, max(n // _ORIGIN_SAMPLE, 1))


def median_of_sample(X: Doubles) -> Doubles:
    """A point amid the rows that no outlier can drag away."""
    spaced = np.sort(X[_spaced(len(X))], axis=0)
    median: Doubles = spaced[len(spaced) // 2]
    return median


def median_of_rows(points: Points) -> Doubles:
    return median_of_sample(points.at(_spaced(points.n)))


def frame_for(points: Points, magnitude: float, around: Array | None = None) -> Frame:
    """A frame for values of at most `magnitude`, at the median of the rows or of `around`.

    Sparse rows keep their origin, or they would not be sparse.
    """
    d, is_wide = points.d, points.on_sphere or points.X.dtype == np.float64
    dtype, cap = (np.float64, 450) if is_wide else (np.float32, 126)
    scale = 2.0 ** min(_LARGEST_EXPONENT - math.frexp(magnitude)[1], cap)
    frame = np.zeros((2, points.width), dtype)
    frame[0, :d] = scale
    if not points.is_sparse:
        origin = median_of_rows(points) if around is None else median_of_sample(around[:, :d])
        frame[1, :d] = origin * -scale
    return Frame(frame[0], frame[1])


@lru_cache(64)
def slack_for(d: int, additions: int, *, by_products: bool) -> Slack:
    """For scores whose longest chain of running sums has this many `additions`."""
    growth = (additions + 8) * ROUNDOFF
    return Slack(
        relative=np.float32((2.5 if by_products else 0.5) * growth + 12 * ROUNDOFF),
        cancellation=np.float32(5 * growth if by_products else 0),
        rounding=np.float32(3 * ROUNDOFF),
        underflow=np.float32(math.sqrt(4 * d + 8) * 2.0**-62),
    )


@inline
def tolerance(slack: Slack, squared_norm: Vector) -> tuple[Vector, Vector, Vector]:
    """The bound's three terms for rows with this |y|**2: relative, cancelled and blur."""
    blur = sqrt(squared_norm) * slack.rounding + slack.underflow
    return slack.relative, squared_norm * slack.cancellation, blur


@inline
def lower_bound(score: Vector, within: tuple[Vector, Vector, Vector]) -> Vector:
    relative, cancelled, blur = within
    return maximum(sqrt(maximum(score - cancelled, 0)) * (np.float32(1) - relative) - blur, 0)


@inline
def upper_bound(score: Vector, within: tuple[Vector, Vector, Vector]) -> Vector:
    relative, cancelled, blur = within
    return sqrt(abs(score + cancelled)) * (np.float32(1) + relative) + blur


@inline
def highest_score(distance: Vector, within: tuple[Vector, Vector, Vector]) -> Vector:
    """The most that a centre no farther than `distance` can score: `lower_bound` inverted."""
    relative, cancelled, blur = within
    root = (distance + blur) * (np.float32(1) + relative * _INVERSION)
    return root * root + cancelled


@inline
def lowest_score(distance: Vector, within: tuple[Vector, Vector, Vector]) -> Vector:
    """A centre that scores at most this is within `distance`: `upper_bound` inverted."""
    relative, cancelled, blur = within
    root = (distance - blur) * (np.float32(1) - relative)
    return where(root > 0, root * root - cancelled, -np.inf)


@inline
def rival_limit(best: Vector, within: tuple[Vector, Vector, Vector]) -> Vector:
    """A centre that scores more than this is farther than the one that scored `best`."""
    return highest_score(upper_bound(best, within), within)
