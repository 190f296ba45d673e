"""The sums of the M step for one block of rows, about an origin near each mean."""

from typing import NamedTuple

from fastclust.mixture.block import HEIGHT, QUAD, Block
from fastclust.runtime.arrays import Doubles, round_up
from fastclust.runtime.jit import inline
from fastclust.runtime.simd import (
    Vector,
    accumulate,
    add_rows,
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

    masses: Doubles  # (k,), padded to whole quads like the next two
    firsts: Doubles  # (k, width)
    squares: Doubles  # (k, width)
    products: Doubles  # (k, width, width), in the lower triangle; or (0, width, width)
    score: Doubles  # (1,), the weighted log-likelihood


def moments_size(k: int, width: int, with_products: bool) -> int:
    return (2 * round_up(k, QUAD) + k * width * with_products) * width + round_up(k + QUAD, COLUMNS)


def moments_in(memory: Doubles, k: int, width: int, with_products: bool) -> Moments:
    rows = round_up(k, QUAD)
    edge, end = 2 * rows * width, (2 * rows + k * width * with_products) * width
    columns = memory[:edge].reshape(2, rows, width)
    products = memory[edge:end].reshape(k * with_products, width, width)
    return Moments(memory[end : end + rows], columns[0], columns[1], products, memory[-1:])


@inline
def _weigh(block: Block, j: int, r: int, negligible: float) -> Vector:
    """Eight rows' masses for component j, with 0 for those that do not matter."""
    share = load(block.shares, (j, r), 8) * load(block.scales, r, 8)
    return where(share > negligible, share * load(block.weights, r, 8), 0.0)


@inline
def _list_members(block: Block, j: int, negligible: float, moments: Moments) -> int:
    count, total = 0, full(0.0, 8, 1)
    for r in range(0, HEIGHT, 8):
        mass = _weigh(block, j, r, negligible)
        store(block.masses, r, mass)
        total, count = total + mass, append_eight(block.members, count, r, bits(mass > 0))
    moments.masses[j] += sum_lanes(total)
    block.members[count] = HEIGHT  # Members are read in pairs.
    return count


@inline
def _offsets(block: Block, at: int, column: int, origin: Vector) -> tuple[Vector, Vector]:
    """Two members' offsets, and the same times their masses."""
    pair = block.members[at], block.members[at + 1]
    offsets = take(block.rows, pair, column, COLUMNS) - origin
    return offsets, offsets * take(block.masses, pair, 0, 1)


@inline
def _add_columns(
    block: Block, count: int, origin: Doubles, firsts: Doubles, squares: Doubles
) -> None:
    for column in range(0, origin.shape[0], COLUMNS):
        middle, first = load(origin, column, COLUMNS), full(0.0, COLUMNS, 2)
        square, at = first, 0
        while True:
            offsets, weighted = _offsets(block, at, column, middle)
            first, square, at = first + weighted, muladd(weighted, offsets, square), at + 2
            if at >= count:
                break
        store(firsts, column, add_rows(load(firsts, column, COLUMNS), first))
        store(squares, column, add_rows(load(squares, column, COLUMNS), square))


@inline
def _pack_members(block: Block, count: int, origin: Doubles) -> None:
    for at in range(0, count, 2):
        for column in range(0, origin.shape[0], COLUMNS):
            offsets, weighted = _offsets(block, at, column, load(origin, column, COLUMNS))
            store(block.offsets, (0, at, column), offsets)
            store(block.offsets, (1, at, column), weighted)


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
def _add_quad(block: Block, count: int, j: int, powers: Doubles, sums: Doubles) -> None:
    quad = j, j + 1, j + 2, j + 3
    for column in range(0, sums.shape[1], COLUMNS):
        total, at = take(sums, quad, column, COLUMNS), 0
        while True:
            r = block.members[at]
            total = muladd(
                load(powers, (r, column), COLUMNS), take(block.shares, quad, r, 1), total
            )
            at += 1
            if at == count:
                break
        store(sums, (j, column), total)


@inline
def _add_about_one_origin(
    block: Block, origin: Doubles, negligible: Doubles, moments: Moments
) -> None:
    """A matrix product, with half the operations. It serves four components at a time."""
    for r in range(HEIGHT):
        for column in range(0, origin.shape[0], COLUMNS):
            offset = load(block.rows, (r, column), COLUMNS) - load(origin, column, COLUMNS)
            store(block.offsets, (0, r, column), offset)
            store(block.offsets, (1, r, column), offset * offset)
    for first in range(0, block.k, QUAD):
        store(block.masses, 0, full(0.0, HEIGHT, 1))
        for j in range(first, minimum(first + QUAD, block.k)):
            total = full(0.0, 8, 1)
            for r in range(0, HEIGHT, 8):
                mass = _weigh(block, j, r, negligible[j])
                store(block.shares, (j, r), mass)
                accumulate(block.masses, r, mass)
                total += mass
            moments.masses[j] += sum_lanes(total)
        count = 0
        for r in range(0, HEIGHT, 8):
            count = append_eight(block.members, count, r, bits(load(block.masses, r, 8) > 0))
        if count:
            _add_quad(block, count, first, block.offsets[0], moments.firsts)
            _add_quad(block, count, first, block.offsets[1], moments.squares)


@inline
def add_block(
    block: Block, d: int, origins: Doubles, negligible: Doubles, moments: Moments
) -> None:
    """Leave out each row whose responsibility is at most `negligible` for that component.

    There is an origin for each component or, without products, one for all.
    """
    if origins.shape[0] < block.k:
        _add_about_one_origin(block, origins[0], negligible, moments)
    for j in range(block.k if origins.shape[0] == block.k else 0):
        count = _list_members(block, j, negligible[j], moments)
        if count:
            _add_columns(block, count, origins[j], moments.firsts[j], moments.squares[j])
            if moments.products.shape[0]:
                _pack_members(block, count, origins[j])
                _add_products(block.offsets[0], block.offsets[1], count, d, moments.products[j])
    score = full(0.0, 8, 1)
    for r in range(0, HEIGHT, 8):
        score = muladd(load(block.scores, r, 8), load(block.weights, r, 8), score)
    moments.score[0] += sum_lanes(score)
