"""Rows as 16-bit integers: half the bytes of float32, and twice the products per instruction.

A vector y in the frame is kept as a step s = |y| / LENGTH and the integers q = round(y / s).
Then |q| is at most LENGTH + r, where r = sqrt(d) / 2 bounds the rounding, so that no coordinate
overflows 16 bits and no dot product 32. Integer products are exact, and by Cauchy-Schwarz

    |y.z / (s_y * s_z) - q_y.q_z|  <=  2 * LENGTH * r + r**2  =:  spill.

Hence t**2 = |y - z|**2 lies within

    LENGTH**2 * (s_y**2 + s_z**2) * (1 -+ g)  -  2 * s_y * s_z * (q_y.q_z +- spill)  -+  underflow.

The share g covers float32. Narrowing to the frame changes t**2 by 4u(|y|**2 + |z|**2); a norm
is summed in d / 8 + 3 roundings; the formula has fewer than 32 more, and a caller may
overwrite the last four bits of part of it.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from fastclust.geometry.frame import ROUNDOFF, Frame
from fastclust.runtime.arrays import Array, Floats, Indices, aligned_zeros, round_up
from fastclust.runtime.cpu import LANES
from fastclust.runtime.jit import inline
from fastclust.runtime.simd import (
    Vector,
    add_pair_products,
    full,
    load,
    low_halves,
    maximum,
    muladd,
    reinterpret,
    sqrt,
    store,
    sum_lanes,
    sum_of_rows,
    take,
    to_float32,
)
from fastclust.sources.rows import COLUMNS, Rows, read

QUAD = 4  # rows, or pairs, handled at once
WORDS = 8 if LANES == 16 else 16  # 32-bit words in a register; each holds two columns
LENGTH = 32_000
_TO_INTEGER = 1.5 * 2.0**23  # Adding it leaves the nearest integer in a float32's low bits.
_SHORTEST = 2.0**-40  # A shorter vector is stored as if it were this long.


class Quantized(NamedTuple):
    values: Array  # int16 (n + spare, width)
    words: Array  # the same memory as one run of uint32, which may be read past a row's end
    steps: Floats  # (n,)


class Margin(NamedTuple):
    spill: np.uint32
    low: np.float32  # LENGTH**2 * (1 - g)
    gap: np.float32  # LENGTH**2 * 2g
    underflow: np.float32


def new_quantized(n: int, width: int) -> Quantized:
    values = aligned_zeros((n + round_up(2 * WORDS, width) // width, width), np.int16)
    return Quantized(values, values.reshape(-1).view(np.uint32), np.zeros(n + QUAD, np.float32))


@lru_cache(64)
def margin_for(d: int) -> Margin:
    share = (d / COLUMNS + 128) * ROUNDOFF
    rounding = math.sqrt(d) / 2 + 4 * LENGTH * ROUNDOFF
    spill = 2 * LENGTH * (1 + share) * rounding + rounding**2
    return Margin(
        np.uint32(math.ceil(spill)),
        np.float32(LENGTH**2 * (1 - share)),
        np.float32(LENGTH**2 * 2 * share),
        np.float32(4 * _SHORTEST**2),
    )


@inline
def quantize(source: Floats, row: int, out: Quantized, place: int) -> float:
    """Store `source[row]`, a padded vector in the frame, at `place`. Return its step."""
    squares = full(np.float32(0), COLUMNS, 1)
    for column in range(0, source.shape[1], COLUMNS):
        y = load(source, (row, column), COLUMNS)
        squares = muladd(y, y, squares)
    step = maximum(sqrt(sum_lanes(squares)), _SHORTEST) / np.float32(LENGTH)
    out.steps[place] = step
    for column in range(0, source.shape[1], COLUMNS):
        rounded = muladd(load(source, (row, column), COLUMNS), np.float32(1) / step, _TO_INTEGER)
        store(out.values, (place, column), low_halves(reinterpret(rounded)))
    return float(step)


@inline
def quantize_rows(
    rows: Rows,
    top: int,
    slots: Indices,
    count: int,
    frame: Frame,
    scratch: Floats,
    out: Quantized,
    first: int,
) -> None:
    """Store the rows `top + slots[:count]` at `first + slots[:count]`."""
    for at in range(count):
        for column in range(0, scratch.shape[1], COLUMNS):
            scale, shift = load(frame.scale, column, COLUMNS), load(frame.shift, column, COLUMNS)
            store(
                scratch,
                (0, column),
                muladd(read(rows, top + slots[at], column, COLUMNS), scale, shift),
            )
        quantize(scratch, 0, out, first + slots[at])


@inline
def least_squares(
    rows: Quantized,
    places: Vector,
    centers: Quantized,
    labels: Vector,
    steps: tuple[Vector, Vector],
    margin: Margin,
) -> Vector:
    """Lower bounds on t**2 for `QUAD` pairs. Centres are padded with zeros to whole registers."""
    row_starts = places * (rows.values.shape[1] >> 1)
    center_starts = labels * (centers.values.shape[1] >> 1)
    dots = full(np.uint32(0), WORDS, QUAD)
    for word in range(0, centers.values.shape[1] >> 1, WORDS):
        dots = add_pair_products(
            dots,
            take(rows.words, row_starts, word, WORDS),
            take(centers.words, center_starts, word, WORDS),
        )
    y, z = steps
    return muladd(
        y * z * -2, to_float32(sum_of_rows(dots) + margin.spill), (y * y + z * z) * margin.low
    )


@inline
def nearest_possible(least_square: Vector, margin: Margin) -> Vector:
    return sqrt(maximum(least_square - margin.underflow, 0))


@inline
def farthest_possible(least_square: Vector, steps: tuple[Vector, Vector], margin: Margin) -> Vector:
    y, z = steps
    width = y * z * np.float32(4 * margin.spill) + (y * y + z * z) * margin.gap + margin.underflow
    return sqrt(maximum(least_square + width, 0))
