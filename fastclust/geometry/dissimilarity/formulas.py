"""The numeric metrics as kernels compute them: `fold` each column in turn, then `finish`.

A pair has two running figures, a total and a tally. Unless a formula says that it is quick, its
operations are the reference's, one for one.
"""

from typing import Any, NamedTuple

import numpy as np

from fastclust.runtime.arrays import Doubles
from fastclust.runtime.jit import generic, variant
from fastclust.runtime.simd import (
    Vector,
    add_squared_difference,
    maximum,
    minimum,
    muladd,
    sqrt,
    where,
)
from fastclust.runtime.simd.elementary import asin, exp, log, power, sin

type Running = tuple[Vector, Vector]


class Squares(NamedTuple):
    takes_root: bool
    on_sphere: bool  # Then the result is the cosine distance.


class Differences(NamedTuple):
    """`Squares`, but quick: each square is added without being rounded first."""

    takes_root: bool
    on_sphere: bool


class Products(NamedTuple):
    """`Squares`, but quick: from inner products, which `products.py` turns into squares."""

    takes_root: bool
    on_sphere: bool


class NarrowProducts(NamedTuple):
    """`Products` in float32, for results that are rounded to it."""

    takes_root: bool
    on_sphere: bool


class Gaps(NamedTuple):
    takes_largest: bool  # else their sum


class Powers(NamedTuple):
    p: float
    weights: Doubles
    is_quick: bool


class Mismatches(NamedTuple):
    d: int


class Overlap(NamedTuple):
    """Jaccard's, for zeros and ones."""

    if_both_empty: float


class SharedSquares(NamedTuple):
    """Over the columns that both rows have, scaled up to all `d`."""

    d: int


class SharedGaps(NamedTuple):
    """Gower's: the mean, over the columns that both rows have, of scaled gaps up to 1."""

    scales: Doubles


class Arc(NamedTuple):
    """The columns are latitude, longitude and the latitude's cosine."""

    diameter: float


type Formula = (
    Squares
    | Differences
    | Products
    | NarrowProducts
    | Gaps
    | Powers
    | Mismatches
    | Overlap
    | SharedSquares
    | SharedGaps
    | Arc
)


@generic
def fold(formula: Formula, so_far: Running, x: Vector, z: Vector, column: int) -> Running:
    """Take in one column's values, `x` of the rows and `z` of the items that they meet."""
    difference = x - z
    return so_far[0] + difference * difference, so_far[1]


@variant(fold, Differences)
def _fold_difference(
    formula: Differences, so_far: Running, x: Vector, z: Vector, column: int
) -> Running:
    return add_squared_difference(so_far[0], x, z), so_far[1]


@variant(fold, Products)
def _fold_product(formula: Products, so_far: Running, x: Vector, z: Vector, column: int) -> Running:
    return muladd(x, z, so_far[0]), so_far[1]


@variant(fold, Gaps)
def _fold_gap(formula: Gaps, so_far: Running, x: Vector, z: Vector, column: int) -> Running:
    gap = abs(x - z)
    return maximum(gap, so_far[0]) if formula.takes_largest else so_far[0] + gap, so_far[1]


@variant(fold, Powers)
def _fold_power(formula: Powers, so_far: Running, x: Vector, z: Vector, column: int) -> Running:
    gap, whole = abs(x - z), np.int64(formula.p)
    if not formula.is_quick:
        term = power(gap, formula.p)
    elif whole == formula.p and whole <= 16:
        term = gap
        for _ in range(whole - 1):
            term = term * gap
    else:
        term = exp(log(gap) * formula.p)
    return so_far[0] + term * formula.weights[column], so_far[1]


@variant(fold, Mismatches)
def _fold_mismatch(
    formula: Mismatches, so_far: Running, x: Vector, z: Vector, column: int
) -> Running:
    return so_far[0] + where(x != z, 1.0, 0.0), so_far[1]


@variant(fold, Overlap)
def _fold_overlap(formula: Overlap, so_far: Running, x: Vector, z: Vector, column: int) -> Running:
    return muladd(x, z, so_far[0]), so_far[1] + maximum(x, z)


@variant(fold, SharedSquares)
def _fold_shared_square(
    formula: SharedSquares, so_far: Running, x: Vector, z: Vector, column: int
) -> Running:
    square = (x - z) * (x - z)
    return so_far[0] + maximum(square, 0.0), so_far[1] + where(square == square, 1.0, 0.0)


@variant(fold, SharedGaps)
def _fold_shared_gap(
    formula: SharedGaps, so_far: Running, x: Vector, z: Vector, column: int
) -> Running:
    gap = abs(x - z) * formula.scales[column]
    return so_far[0] + minimum(maximum(gap, 0.0), 1.0), so_far[1] + where(gap == gap, 1.0, 0.0)


@variant(fold, Arc)
def _fold_arc(formula: Arc, so_far: Running, x: Vector, z: Vector, column: int) -> Running:
    if column == 2:
        return so_far[1] + x * z * so_far[0], so_far[1]
    sine = sin((x - z) * 0.5)
    return sine * sine, so_far[0]


@generic
def finish(formula: Any, total: Vector, tally: Vector) -> Vector:
    if formula.takes_root:
        return sqrt(total)
    return minimum(total * 0.5, 2.0) if formula.on_sphere else total


@variant(finish, Gaps)
def _finish_gaps(formula: Gaps, total: Vector, tally: Vector) -> Vector:
    return total


@variant(finish, Powers)
def _finish_powers(formula: Powers, total: Vector, tally: Vector) -> Vector:
    return power(total, 1 / formula.p)


@variant(finish, Mismatches)
def _finish_mismatches(formula: Mismatches, total: Vector, tally: Vector) -> Vector:
    return total / formula.d


@variant(finish, Overlap)
def _finish_overlap(formula: Overlap, total: Vector, tally: Vector) -> Vector:
    return where(tally > 0, (tally - total) / tally, formula.if_both_empty)


@variant(finish, SharedSquares)
def _finish_shared_squares(formula: SharedSquares, total: Vector, tally: Vector) -> Vector:
    return sqrt(total / tally * formula.d)


@variant(finish, SharedGaps)
def _finish_shared_gaps(formula: SharedGaps, total: Vector, tally: Vector) -> Vector:
    return total / tally


@variant(finish, Arc)
def _finish_arc(formula: Arc, total: Vector, tally: Vector) -> Vector:
    return asin(sqrt(minimum(maximum(total, 0.0), 1.0))) * formula.diameter
