"""Scoring 16-bit rows, which hold two columns to a word: a tile at a time, or pair by pair.

`quantized.py` says what a score is, and what it tells of the distance.
"""

from typing import Any, NamedTuple

import numpy as np

from fastclust.geometry.centers import BATCH
from fastclust.geometry.quantized import (
    Margin,
    Quantized,
    blur_of,
    farthest_possible,
    margin_for,
    nearest_possible,
    new_quantized,
    quantize,
    request_places,
)
from fastclust.runtime.arrays import Doubles, Floats, Indices, round_up
from fastclust.runtime.cpu import LANES, WORDS
from fastclust.runtime.jit import generic, inline, kernel
from fastclust.runtime.simd import (
    Vector,
    add_pair_products,
    as_column,
    full,
    gather,
    iota,
    keep_two_least,
    lane_of,
    load,
    maximum,
    muladd,
    prefetch_cells,
    reinterpret,
    store,
    sum_of_rows,
    take,
    to_float32,
    transpose,
)
from fastclust.runtime.simd.lists import gather_listed
from fastclust.sources.rows import COLUMNS

QUAD = 4  # pairs multiplied at once
_TRANSPOSED = WORDS // 2  # words of each row at once: the loads then join rows, and not shuffles
type Terms = tuple[Vector, Vector, Vector]  # of a tile's rows: steps, squares, and spills in 8 bits


class Codes(NamedTuple):
    """k quantised centres, padded to whole registers, and a filler that scores infinity."""

    depth: int  # the words that hold a centre's columns
    centers: Quantized
    words: Indices  # the same, a centre to a row
    factors: Floats  # (k + 1, 2): each centre's -2 * step, then its square
    largest_step: Floats  # (1,)
    margin: Margin


def new_codes(k: int, d: int) -> Codes:
    factors = np.zeros((k + 1, 2), np.float32)
    factors[k, 1] = np.inf
    centers = new_quantized(round_up(k + 1, WORDS), round_up(d, 2 * WORDS))
    return Codes(
        round_up(d, 2) // 2,
        centers,
        centers.values.view(np.uint32),
        factors,
        np.zeros(1, np.float32),
        margin_for(d),
    )


@kernel
def encode(narrow: Floats, shifts: Doubles, codes: Codes) -> None:
    """Quantise the centres that have shifted."""
    centers, largest = codes.centers, np.float32(0)
    for j in range(shifts.shape[0]):
        if shifts[j] > 0:
            quantize(narrow, j, codes.margin, centers, j)
            codes.factors[j, 0], codes.factors[j, 1] = -2 * centers.steps[j], centers.squares[j]
        largest = maximum(centers.steps[j], largest)
    codes.largest_step[0] = largest


def codes_of(rows: Floats) -> Codes:
    """For rows that are in their frame already."""
    (n, d), codes = rows.shape, new_codes(*rows.shape)
    padded = np.zeros((n, round_up(d, COLUMNS)), np.float32)
    padded[:, :d] = rows
    encode(padded, np.ones(n), codes)
    return codes


@inline
def load_words(packed: Quantized, places: Indices, tile: Floats, upcoming: Indices | None) -> Terms:
    """Transpose the rows at `places[:LANES]` into `tile`, which is filled to a multiple of 8 words.

    The rows at `upcoming` are requested a few at a time, which is all that the memory accepts.
    """
    stride = packed.values.shape[1] >> 1
    for lane in range(0, LANES, WORDS):
        if upcoming is not None:
            request_places(packed, upcoming[lane : lane + WORDS])
        starts = load(places, lane, WORDS) * stride
        for word in range(0, stride, _TRANSPOSED):
            block = transpose(take(packed.words, starts, word, _TRANSPOSED))
            store(tile, (word, lane), reinterpret(block))
    steps, squares = gather_listed(packed.steps, places), gather_listed(packed.squares, places)
    return steps, squares, full(np.uint32(0), LANES, 1)


@generic
def tile_products(codes: Codes, tile: Floats, batch: Vector, spills: Vector) -> Vector:
    """Each lane's product with each centre of `batch`, in steps; or more, by the `spills`."""
    total, word = full(np.uint32(0), LANES, BATCH), 0
    while True:
        pairs = reinterpret(load(tile, (word, 0), LANES))
        total = add_pair_products(total, pairs, take(codes.words, batch, word, 1))
        word += 1
        if word == codes.depth:
            return total


@inline
def score_words(
    codes: Any, tile: Floats, terms: Terms, listed: Indices, count: int, scores: Floats
) -> tuple[Vector, Vector, Vector, Vector]:
    """Fill `scores[:count]`, from `Codes` or their 8-bit form.

    Returns the lowest score rounded down and up, the next rounded down, and the lowest's place
    in the list, which rides along in its last bits. Scores are compared as in `two_lowest`.
    """
    steps, squares, spills = terms
    low_bits = BATCH - 1
    while low_bits < count - 1:
        low_bits += low_bits + 1
    best = second = reinterpret(full(np.float32(np.inf), LANES, 1))
    for at in range(0, count, BATCH):
        batch = gather(listed, iota(BATCH) + at)
        products = to_float32(tile_products(codes, tile, batch, spills))
        products *= take(codes.factors, batch, 0, 1)
        block = muladd(products, steps, squares + take(codes.factors, batch, 1, 1))
        store(scores, (at, 0), block)
        keys = reinterpret(block) & ~low_bits | as_column(iota(BATCH) + at)
        best, second = keep_two_least(best, second, keys)
    return (
        reinterpret(best & ~low_bits),
        maximum(reinterpret(best | low_bits), 0),
        reinterpret(second & ~low_bits),
        best & low_bits,
    )


@inline
def score_pairs(
    packed: Quantized,
    places: Vector,
    codes: Codes,
    labels: Vector,
    count: int,
    scratch: Indices,
    upcoming: Vector,
    requests: bool,
) -> tuple[Vector, Vector]:
    """The least and the most that the distance can be, for the first `count` of `WORDS` pairs.

    If it `requests` them, the rows at `upcoming` are fetched meanwhile. They need not exist.
    """
    centers, stride = codes.centers, packed.values.shape[1] >> 1
    store(scratch, (0, 0), places * stride)
    store(scratch, (1, 0), labels * (centers.values.shape[1] >> 1))
    store(scratch, (2, 0), upcoming * stride)
    for at in range(0, count, QUAD):
        row_starts, center_starts = load(scratch, (0, at), QUAD), load(scratch, (1, at), QUAD)
        ahead, dots = load(scratch, (2, at), QUAD), full(np.uint32(0), WORDS, QUAD)
        for word in range(0, centers.values.shape[1] >> 1, WORDS):
            for lane in range(QUAD * requests):
                prefetch_cells(packed.words, lane_of(ahead, lane) + word, WORDS)
            dots = add_pair_products(
                dots,
                take(packed.words, row_starts, word, WORDS),
                take(centers.words, center_starts, word, WORDS),
            )
        store(scratch, (0, at), sum_of_rows(dots))
    y, z = gather(packed.steps, places), gather(centers.steps, labels)
    squares = gather(packed.squares, places) + gather(centers.squares, labels)
    scores = muladd(y * z * -2, to_float32(load(scratch, (0, 0), WORDS)), squares)
    near = nearest_possible(scores, blur_of((y, z), codes.margin))
    return near, farthest_possible(scores, (y, z), codes.margin)
