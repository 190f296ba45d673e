"""Lower bounds from 8-bit integers: twice the products of 16 bits, for about 1% of a distance.

A 16-bit vector is scaled down until its largest coordinate is 127, and rounded again to the
integers p: Y = p + E. Its length is known to be at most L, and e = |E| is measured. Then

    Y.Z - p_y.p_z  <=  e_y * L_z + L_y * e_z + e_y * e_z  <=  spill_y + spill_z,
    where  spill = ((b + 1) * e**2 + L**2 / b) / 2,

for any b > 0, since 2xy <= b * x**2 + y**2 / b. So with the spills added to its product, a pair
scores no more than it does in 16 bits.
"""

from typing import NamedTuple

import numpy as np

from fastclust.geometry.quantized import TO_INTEGER, Margin
from fastclust.geometry.words import Codes, Terms, load_words, tile_products
from fastclust.runtime.arrays import Array, Floats, Indices, aligned_zeros, round_up
from fastclust.runtime.cpu import BYTE_PRODUCTS, LANES
from fastclust.runtime.jit import inline, kernel, variant
from fastclust.runtime.pool import spread
from fastclust.runtime.simd import (
    Vector,
    add_quad_products,
    full,
    iota,
    lane_of,
    load,
    maximum,
    minimum,
    muladd,
    reinterpret,
    store,
    take,
    to_float32,
)

_MOST_COLUMNS = 2**13  # A spill is then below 2**22, whatever the vector.
_LARGEST = 127
_BALANCE = 160  # b above: a typical L / e, at which the inequality is tight
_OFFSET = 128  # The instruction reads rows as unsigned.
_HIGH_HALF = 2**16
_SPARE = 1.002  # for float32's rounding of a spill


class Octets(NamedTuple):
    """k centres in 8 bits and a filler, laid out as `Codes` are."""

    words: Array  # uint32 (k + 1, d / 4)
    factors: Floats
    spills: Indices  # (k + 1, 1), less what the rows' offset adds to a product


def pays_in_octets(d: int, k: int) -> bool:
    """Whether the products saved repay cutting a tile, and the looser bounds."""
    return BYTE_PRODUCTS and 48 <= d <= _MOST_COLUMNS and k >= 48


def new_octets(codes: Codes) -> Octets:
    size = len(codes.factors)
    words = np.zeros((size, round_up(codes.depth, 2) // 2), np.uint32)
    return Octets(words, codes.factors.copy(), np.zeros((size, 1), np.uint32))


@inline
def _integers(whole: Vector) -> Vector:
    """For floats below 2**22 in size."""
    return reinterpret(whole + TO_INTEGER) - reinterpret(full(np.float32(TO_INTEGER), LANES, 1))


@inline
def _columns(tile: Floats, word: int) -> tuple[Vector, Vector]:
    """A word's two columns, times `_HIGH_HALF`."""
    pairs = reinterpret(load(tile, (word, 0), LANES))
    return to_float32(pairs << 16), to_float32(pairs & -_HIGH_HALF)


@inline
def cut_to_octets(tile: Floats, depth: int, terms: Terms, margin: Margin) -> Terms:
    """Turn a tile of 16-bit words into `depth` unsigned 8-bit ones. Return its new terms."""
    largest = full(np.float32(_LARGEST * _HIGH_HALF), LANES, 1)
    for word in range(2 * depth):
        low, high = _columns(tile, word)
        largest = maximum(maximum(abs(low), abs(high)), largest)
    scale, errors = np.float32(_LARGEST) / largest, full(np.float32(0), LANES, 1)
    for word in range(depth):
        octets, squares = full(np.uint32(0), LANES, 1), full(np.float32(0), LANES, 1)
        for half in range(2):
            for column in _columns(tile, 2 * word + half):
                rounded = muladd(column, scale, TO_INTEGER + _OFFSET)
                error = muladd(column, scale, TO_INTEGER + _OFFSET - rounded)
                octets, squares = (
                    octets << 8 | reinterpret(rounded) & 255,
                    muladd(error, error, squares),
                )
        store(tile, (word, 0), reinterpret(octets))
        errors += squares
    shrink = scale * _HIGH_HALF
    length = shrink * margin.longest
    spills = (errors * (_BALANCE + 1) + length * length / _BALANCE) * (_SPARE / 2)
    return terms[0] / shrink, terms[1], _integers(spills + 1)


@kernel
def _cut_centers(
    codes: Codes, octets: Octets, ids: Indices, tile: Floats, start: int, stop: int
) -> None:
    k, depth = codes.factors.shape[0] - 1, octets.words.shape[1]
    for top in range(start, stop, LANES):
        store(ids, 0, minimum(iota(LANES) + top, k - 1))
        terms = load_words(codes.centers, ids, tile, None)
        steps, squares, spills = cut_to_octets(tile, depth, terms, codes.margin)
        for word in range(depth):
            signed = reinterpret(load(tile, (word, 0), LANES)) ^ 0x80808080
            offsets = full(np.uint32(0x80808080), LANES, 1)
            spills -= add_quad_products(full(np.uint32(0), LANES, 1), offsets, signed)
            store(tile, (word, 0), reinterpret(signed))
        for lane in range(minimum(LANES, k - top)):
            j = top + lane
            for word in range(depth):
                octets.words[j, word] = lane_of(reinterpret(load(tile, (word, lane), 1)), 0)
            octets.factors[j, 0] = -2 * lane_of(steps, lane)
            octets.factors[j, 1], octets.spills[j, 0] = (
                lane_of(squares, lane),
                lane_of(spills, lane),
            )


def cut_centers(codes: Codes, octets: Octets) -> None:
    """Bring `octets` up to date with `codes`."""

    def task(start: int, stop: int, _: int) -> None:
        tile = aligned_zeros((codes.words.shape[1], LANES), np.float32)
        _cut_centers(codes, octets, np.empty(LANES, np.uint32), tile, start, stop)

    spread(task, len(codes.factors) - 1, 2 * codes.words.size, step=LANES)


@variant(tile_products, Octets)
def _octet_products(octets: Octets, tile: Floats, batch: Vector, spills: Vector) -> Vector:
    total, word = spills + take(octets.spills, batch, 0, 1), 0
    while True:
        quads = reinterpret(load(tile, (word, 0), LANES))
        total = add_quad_products(total, quads, take(octets.words, batch, word, 1))
        word += 1
        if word == octets.words.shape[1]:
            return total
