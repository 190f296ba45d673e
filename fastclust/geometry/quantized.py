"""Rows as 16-bit integers: half the bytes of float32, and twice the products per instruction.

A vector y in the frame keeps its length, and its direction is rounded to the integers q nearest
LENGTH * y / |y|. Those fit 16 bits. And |q| is within r = sqrt(d) / 2 of LENGTH, so dot products
fit 32. With the step s = |y| / |q|, two rounded vectors have the squared distance

    S = |y|**2 + |z|**2 - 2 * s_y * s_z * q_y.q_z.

Rounding turns each by at most a = asin(r / LENGTH). Turning just the shorter one by 2a would do
the same to their distance, so the true distance t is within a blur of sqrt(S):

    blur = 2a * min(|y|, |z|) + underflow.

A score is S less a share g of |y|**2 + |z|**2, which covers float32 either way. Narrowing to the
frame changes t**2 by 4u of that sum; each of the two norms behind a step is summed in d / 8 + 4
roundings; and the formulas here and the definition's own error take fewer than 32 more.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from fastclust.geometry.frame import ROUNDOFF, Frame, Slack
from fastclust.runtime.arrays import Array, Floats, Indices, aligned_zeros, round_up
from fastclust.runtime.cpu import LANES, WORDS
from fastclust.runtime.jit import inline
from fastclust.runtime.simd import (
    Vector,
    full,
    load,
    low_halves,
    maximum,
    minimum,
    muladd,
    prefetch_cells,
    prefetch_row,
    reinterpret,
    sqrt,
    store,
    sum_lanes,
)
from fastclust.sources.rows import COLUMNS, Rows, read

LENGTH = 32_000
TO_INTEGER = 1.5 * 2.0**23  # Adding it leaves the nearest integer in a float32's low bits.
_SHORTEST = np.float32(2.0**-40)  # A shorter vector is stored as 0.
_SHARING_A_LINE = 4  # listed rows, whose steps are likely to arrive together


class Quantized(NamedTuple):
    values: Array  # int16 (n + spare, width)
    words: Array  # the same memory as one run of uint32, which may be read past a row's end
    steps: Floats  # (n,)
    squares: Floats  # (n,), |y|**2 * (1 - g)


class Packing(NamedTuple):
    """Where one worker finds quantised rows, or puts them."""

    rows: Quantized
    is_resident: bool  # whether it has a place for every row, or is scratch space
    is_due: bool  # whether rows must be quantised before they are read
    row: Floats  # (1, width), scratch space
    lanes: Indices  # 0 to LANES - 1: the places of a tile's rows if they are not resident


class Margin(NamedTuple):
    longest: np.float32  # the most that |q| can be, so that |y| <= longest * s
    low: np.float32  # 1 - g
    gap: np.float32  # 2g * longest**2
    turn: np.float32  # 2a * longest
    underflow: np.float32


def new_quantized(n: int, width: int) -> Quantized:
    values = aligned_zeros((n + round_up(2 * WORDS, width) // width, width), np.int16)
    return Quantized(values, values.reshape(-1).view(np.uint32), *np.zeros((2, n), np.float32))


def new_packing(height: int, width: int, copy: Quantized | None = None) -> Packing:
    """With room for `height` rows, unless there is a `copy` for them all."""
    row, lanes = aligned_zeros((1, width), np.float32), np.arange(LANES, dtype=np.uint32)
    return Packing(copy or new_quantized(height, width), copy is not None, True, row, lanes)


@lru_cache(64)
def margin_for(d: int) -> Margin:
    share = (3 * (d / COLUMNS + 4) + 36) * ROUNDOFF
    rounding = math.sqrt(d) / 2 + 4 * LENGTH * ROUNDOFF
    longest = (LENGTH + rounding) * (1 + share)
    turn = 2 * math.asin(min(rounding * (1 + share) / LENGTH, 1)) * longest
    terms = [longest, 1 - share, 2 * share * longest**2, turn, 3 * _SHORTEST]
    return Margin(*np.array(terms, np.float32))


def as_slack(margin: Margin) -> Slack:
    """The same bounds in the form of `frame.py`, which knows only the row's length.

    With |z|**2 <= 2|y|**2 + 2t**2, the share 2g becomes 6g of |y|**2 and 4g of t**2.
    """
    share, turn = margin.gap / margin.longest**2 / 2, margin.turn / margin.longest
    return Slack(*np.array([5 * share, 7 * share, 1.01 * turn, 2 * margin.underflow], np.float32))


@inline
def quantize(source: Floats, row: int, margin: Margin, out: Quantized, place: int) -> None:
    """Store `source[row]`, a padded vector in the frame, at `place`. NaN stays in its square."""
    squares = whole_squares = full(np.float32(0), COLUMNS, 1)
    for column in range(0, source.shape[1], COLUMNS):
        y = load(source, (row, column), COLUMNS)
        squares += y * y  # An addition has half the latency of a multiply-add.
    square = sum_lanes(squares)
    square *= np.float32(square >= _SHORTEST * _SHORTEST)
    scale = np.float32(LENGTH) / sqrt(square) if square else np.float32(0)
    for column in range(0, source.shape[1], COLUMNS):
        rounded = muladd(load(source, (row, column), COLUMNS), scale, TO_INTEGER)
        store(out.values, (place, column), low_halves(reinterpret(rounded)))
        whole_squares += (rounded - TO_INTEGER) * (rounded - TO_INTEGER)
    out.steps[place] = sqrt(square / maximum(sum_lanes(whole_squares), 1))
    out.squares[place] = square * margin.low


@inline
def quantize_row(
    rows: Rows, i: int, frame: Frame, margin: Margin, packing: Packing, place: int
) -> None:
    for column in range(0, packing.row.shape[1], COLUMNS):
        scale, shift = load(frame.scale, column, COLUMNS), load(frame.shift, column, COLUMNS)
        store(packing.row, (0, column), muladd(read(rows, i, column, COLUMNS), scale, shift))
    quantize(packing.row, 0, margin, packing.rows, place)


@inline
def request_places(packed: Quantized, places: Indices) -> None:
    """Ask the memory for the rows at these rising places."""
    for at in range(places.shape[0]):
        prefetch_row(packed.values, places[at])
    for at in range(0, places.shape[0], _SHARING_A_LINE):
        prefetch_cells(packed.steps, places[at], 1)
        prefetch_cells(packed.squares, places[at], 1)


@inline
def blur_of(steps: tuple[Vector, Vector], margin: Margin) -> Vector:
    """`steps` are the rows' and the centres'. The largest of several centres' serves for all."""
    return muladd(minimum(steps[0], steps[1]), margin.turn, margin.underflow)


@inline
def nearest_possible(score: Vector, blur: Vector) -> Vector:
    return maximum(sqrt(maximum(score, 0)) - blur, 0)


@inline
def farthest_possible(score: Vector, steps: tuple[Vector, Vector], margin: Margin) -> Vector:
    y, z = steps
    return sqrt(maximum(muladd(y * y + z * z, margin.gap, score), 0)) + blur_of(steps, margin)
