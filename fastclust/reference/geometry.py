"""Distances, and where centres may lie."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

type Point = Sequence[float]


def squared_distance(a: Point, b: Point) -> float:
    """float64 differences, squared and summed in column order."""
    total = 0.0
    for x, y in zip(a, b, strict=True):
        difference = float(x) - float(y)
        total += difference * difference
    return total


def round_to(value: Fraction, dtype: str) -> float:
    """The nearest float64 or float32; a tie goes to the even one."""
    if dtype == "float64":
        return float(value)
    last_place = Fraction(2) ** max(math.frexp(value)[1] - 24, -149)
    return float(round(value / last_place) * last_place)


def _length(x: Point) -> float:
    return math.sqrt(squared_distance(x, [0.0] * len(x)))


@dataclass(frozen=True)
class Geometry:
    """For "cosine", rows and centres have length 1, and 1 - cos is half their squared distance."""

    metric: str
    dtype: str  # of the centres

    @property
    def unit(self) -> float:
        """A row's error for each unit of squared distance."""
        return 0.5 if self.metric == "cosine" else 1.0

    @property
    def resolution(self) -> float:
        """The squared distance up to which a row lies on a centre, but for rounding."""
        if self.metric != "cosine":
            return 0.0
        return 2.0**-44 if self.dtype == "float32" else 2.0**-80

    def rows(self, X: Sequence[Point]) -> Sequence[Point]:
        if self.metric != "cosine":
            return X
        scales = [1 / _length(x) for x in X]
        return [[value * scale for value in x] for x, scale in zip(X, scales, strict=True)]

    def rounded(self, point: Point) -> list[float]:
        return [round_to(Fraction(value), self.dtype) for value in point]

    def center_at(self, mean: Point, before: Point) -> list[float]:
        """The centre for a float64 mean. One with no new direction leaves it as `before`."""
        if self.metric != "cosine":
            return self.rounded(mean)
        length = _length(mean)
        unit = [value / length for value in mean] if length > 1e-140 else before
        return self.rounded(unit if squared_distance(unit, before) > 2.0**-80 else before)

    def start(self, centers: Sequence[Point]) -> list[list[float]]:
        """Given centres. Those whose length is 1 as nearly as float32 allows are not scaled."""
        return [
            self.rounded(c) if abs(_length(c) - 1) <= 2.0**-22 else self.center_at(c, c)
            for c in centers
        ]
