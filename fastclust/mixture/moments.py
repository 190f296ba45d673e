"""The sums of the M step for one block of rows, about an origin near each mean."""

from typing import NamedTuple

from fastclust.mixture.block import HEIGHT, QUAD, Block
from fastclust.runtime.arrays import Doubles
from fastclust.runtime.jit import inline
from fastclust.runtime.simd import (
    accumulate,
    bits,
    full,
    iota,
    load,
    minimum,
    muladd,
    store,
    sum_lanes,
    take,
    where,
)
from fastclust.runtime.simd.lists import append_eight
from fastclust.sources.rows import COLUMNS


class Moments(NamedTuple):
    """Sums over rows of mass, which is weight times responsibility, times powers of the offset."""

    masses: Doubles  # (k,)
    firsts: Doubles  # (k, width)
    squares: Doubles  # (k, width)
    products: Doubles  # (k, width, width), in the lower triangle; or (0, width, width)
    score: Doubles  # (1,), the weighted log-likelihood


def moments_size(k: int, width: int, with_products: bool) -> int:
    return k * width * (2 + width * with_products) + (k // COLUMNS + 1) * COLUMNS


def moments_in(memory: Doubles, k: int, width: int, with_products: bool) -> Moments:
    edge, end = 2 * k * width, k * width * (2 + width * with_products)
    firsts, squares = memory[:edge].reshape(2, k, width)
    products = memory[edge:end].reshape(k * with_products, width, width)
    return Moments(memory[end : end + k], firsts, squares, products, memory[-1:])


@inline
def _list_members(block: Block, j: int, negligible: float, moments: Moments) -> int:
    count, total = 0, full(0.0, 8, 1)
    for r in range(0, HEIGHT, 8):
        share = load(block.shares, (j, r), 8) * load(block.scales, r, 8)
        mass = share * load(block.weights, r, 8)
        is_member = (share > negligible) & (mass > 0)
        store(block.masses, r, mass)
        total += where(is_member, mass, 0.0)
        count = append_eight(block.members, count, r, bits(is_member))
    moments.masses[j] += sum_lanes(total)
    return count


@inline
def _add_columns(block: Block, count: int, origins: Doubles, j: int, moments: Moments) -> None:
    for column in range(0, origins.shape[1], COLUMNS):
        origin, first = load(origins, (j, column), COLUMNS), full(0.0, COLUMNS, 1)
        square = first
        for at in range(count):
            r = block.members[at]
            offset = load(block.rows, (r, column), COLUMNS) - origin
            weighted = offset * block.masses[r]
            first, square = first + weighted, muladd(weighted, offset, square)
            if moments.products.shape[0]:
                store(block.offsets, (0, at, column), offset)
                store(block.offsets, (1, at, column), weighted)
        accumulate(moments.firsts, (j, column), first)
        accumulate(moments.squares, (j, column), square)


@inline
def _add_products(
    offsets: Doubles, weighted: Doubles, count: int, d: int, products: Doubles
) -> None:
    for row in range(0, d, QUAD):
        for column in range(0, minimum(row + QUAD, d), COLUMNS):
            total, at = take(products, iota(QUAD) + row, column, COLUMNS), 0
            while True:
                scales = take(weighted[at], (row, row + 1, row + 2, row + 3), 0, 1)
                total, at = muladd(load(offsets, (at, column), COLUMNS), scales, total), at + 1
                if at == count:
                    break
            store(products, (row, column), total)


@inline
def add_block(
    block: Block, d: int, origins: Doubles, negligible: Doubles, moments: Moments
) -> None:
    """Leave out each row whose responsibility is at most `negligible` for that component."""
    for j in range(origins.shape[0]):
        count = _list_members(block, j, negligible[j], moments)
        if count:
            _add_columns(block, count, origins, j, moments)
            if moments.products.shape[0]:
                _add_products(block.offsets[0], block.offsets[1], count, d, moments.products[j])
    score = full(0.0, 8, 1)
    for r in range(0, HEIGHT, 8):
        score = muladd(load(block.scores, r, 8), load(block.weights, r, 8), score)
    moments.score[0] += sum_lanes(score)
