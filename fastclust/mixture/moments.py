"""The sums of the M step for one block of rows, about an origin near each mean."""

from typing import NamedTuple

from fastclust.mixture.block import FEW_COLUMNS, HEIGHT, QUAD, Block
from fastclust.runtime.arrays import Array, Doubles, round_up
from fastclust.runtime.cpu import WORDS
from fastclust.runtime.jit import inline
from fastclust.runtime.simd import (
    Vector,
    add_rows,
    bits,
    count_bits,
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

_CROWD = 10  # members for each of few columns, from which it pays to take all rows side by side
_ABREAST = 16
_REGISTER = WORDS // 2  # columns; eight such sums keep the multipliers busy
_WORTH_SHARING = 2.5  # components of four that the mean member belongs to


class Moments(NamedTuple):
    """Sums over rows of mass, which is weight times responsibility, times powers of the offset."""

    masses: Doubles  # (k,), padded to whole quads like the next two
    firsts: Doubles  # (k, width)
    squares: Doubles  # (k, width)
    products: Doubles  # (k, width, width), in the lower triangle; or (0, width, width)
    score: Doubles  # (1,), the weighted log-likelihood


class Terms(NamedTuple):
    """How each component's sums are taken."""

    origins: Doubles  # (k, width)
    is_central: Array  # (k,), whether it is one of those that share an origin; never with products
    negligible: Doubles  # (k,), the responsibility up to which a row is left out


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
def _add_abreast(block: Block, d: int, origin: Doubles, j: int, moments: Moments) -> None:
    """With one row to a lane."""
    for a in range(d):
        first = square = full(0.0, _ABREAST, 1)
        for r in range(0, HEIGHT, _ABREAST):
            offsets = load(block.columns, (a, r), _ABREAST) - origin[a]
            weighted = offsets * load(block.masses, r, _ABREAST)
            store(block.weighted, r, weighted)
            first, square = first + weighted, muladd(weighted, offsets, square)
        moments.firsts[j, a] += sum_lanes(first)
        moments.squares[j, a] += sum_lanes(square)
        if moments.products.shape[0]:
            moments.products[j, a, a] += sum_lanes(square)
            for b in range(a):
                product = full(0.0, _ABREAST, 1)
                for r in range(0, HEIGHT, _ABREAST):
                    offsets = load(block.columns, (b, r), _ABREAST) - origin[b]
                    product = muladd(load(block.weighted, r, _ABREAST), offsets, product)
                moments.products[j, a, b] += sum_lanes(product)


@inline
def _add_alone(block: Block, d: int, terms: Terms, j: int, moments: Moments) -> None:
    count, origin = _list_members(block, j, terms.negligible[j], moments), terms.origins[j]
    if d <= FEW_COLUMNS and count > _CROWD * d:
        _add_abreast(block, d, origin, j, moments)
    elif count:
        _add_columns(block, count, origin, moments.firsts[j], moments.squares[j])
        if moments.products.shape[0]:
            _pack_members(block, count, origin)
            _add_products(block.offsets[0], block.offsets[1], count, d, moments.products[j])


@inline
def _list_shared(block: Block, terms: Terms, first: int) -> int:
    """List the rows that matter to the central ones of four components; none if few are shared."""
    count = memberships = 0
    for r in range(0, HEIGHT, 8):
        anyone = 0
        for j in range(first, first + QUAD):
            mass = full(0.0, 8, 1)
            if j < block.k and terms.is_central[j]:
                mass = _weigh(block, j, r, terms.negligible[j])
            store(block.quad, (j - first, r), mass)
            anyone, memberships = anyone | bits(mass > 0), memberships + count_bits(bits(mass > 0))
        count = append_eight(block.members, count, r, anyone)
    return count if memberships > _WORTH_SHARING * count else 0


@inline
def _add_together(block: Block, count: int, origin: Doubles, j: int, moments: Moments) -> None:
    """A matrix product for four components from j on, with half the operations."""
    for place in range(QUAD):
        masses = full(0.0, 8, 1)
        for r in range(0, HEIGHT, 8):
            masses += load(block.quad, (place, r), 8)
        moments.masses[j + place] += sum_lanes(masses)
    quad = j, j + 1, j + 2, j + 3
    for column in range(0, moments.firsts.shape[1], _REGISTER):
        firsts = take(moments.firsts, quad, column, _REGISTER)
        squares = take(moments.squares, quad, column, _REGISTER)
        middle, at = load(origin, column, _REGISTER), 0
        while True:
            r, at = block.members[at], at + 1
            mass = take(block.quad, (0, 1, 2, 3), r, 1)
            offset = load(block.rows, (r, column), _REGISTER) - middle
            firsts, squares = muladd(offset, mass, firsts), muladd(offset * offset, mass, squares)
            if at == count:
                break
        store(moments.firsts, (j, column), firsts)
        store(moments.squares, (j, column), squares)


@inline
def add_block(block: Block, d: int, terms: Terms, moments: Moments) -> None:
    for first in range(0, block.k, QUAD):
        central, stop = -1, minimum(first + QUAD, block.k)
        for j in range(first, stop):
            central = j if terms.is_central[j] else central
        shared = _list_shared(block, terms, first) if central >= 0 else 0
        if shared:
            _add_together(block, shared, terms.origins[central], first, moments)
        for j in range(first, stop):
            if not (shared and terms.is_central[j]):
                _add_alone(block, d, terms, j, moments)
    score = full(0.0, 8, 1)
    for r in range(0, HEIGHT, 8):
        score = muladd(load(block.scores, r, 8), load(block.weights, r, 8), score)
    moments.score[0] += sum_lanes(score)
