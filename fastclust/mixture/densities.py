"""The E step for one block of rows.

Each row is taken about each mean, so that offsets lose nothing. Where the means are near enough to
one origin, the forms that start from it take fewer operations.
"""

import math
from typing import NamedTuple

import numpy as np

from fastclust.mixture.block import FEW_COLUMNS, HEIGHT, QUAD, STRIP, Block
from fastclust.mixture.parameters import Mixture, has_matrices
from fastclust.runtime.arrays import Doubles, round_up
from fastclust.runtime.cpu import LANES
from fastclust.runtime.jit import inline
from fastclust.runtime.simd import (
    Vector,
    add_rows,
    add_squared_difference,
    bits,
    full,
    load,
    maximum,
    minimum,
    muladd,
    store,
    take,
    where,
)
from fastclust.runtime.simd.elementary import exp, log
from fastclust.sources.rows import COLUMNS

_TRIANGULAR, _DIAGONAL, _ROUND, _WHITENED, _SCALED = range(5)
_WIDE, _WIDEST = 2 * STRIP, 4 * STRIP  # rows side by side, for two sums and for one
_EXP_LANES = 16 if LANES == 16 else 32
_FARTHEST = 1e300  # squared; a row that no component reaches must still get a label
_FARTHEST_MEAN = 1e4  # standard deviations; beyond it, one origin for all means loses digits
_FARTHEST_FOR_PRODUCTS = 200  # the same, for log densities by products to stay within 1e-10


class Model(NamedTuple):
    """A mixture as kernels read it, with padded columns and `QUAD` spare components."""

    form: int
    constants: Doubles  # (k + QUAD,), the weighted log density at each mean
    origin: Doubles  # (width,), which is taken from the rows as they are loaded; or empty
    means: Doubles  # (k + QUAD, width), about it; or whitened, about the mean in row k
    scales: Doubles  # likewise, 1 / standard deviation; when round, only the first column
    factors: Doubles  # (k or 1, width, width), transposed: a row for each whitened column
    norms: Doubles  # of the means, squared, if densities come from products; infinite if it cancels


NO_MODEL = Model(0, *(np.empty((0,) * rank) for rank in (1, 1, 2, 2, 3, 1)))


def model_of(mixture: Mixture) -> Model:
    (k, d), kind, factors = mixture.means.shape, mixture.kind, mixture.factors
    means, constants = np.zeros((k + QUAD, round_up(d, COLUMNS))), np.full(k + QUAD, -np.inf)
    means[:k, :d] = mixture.means
    scales, triangles, width = np.ones(means.shape), NO_MODEL.factors, means.shape[1]
    if has_matrices(kind):
        form, diagonals = _TRIANGULAR, factors.diagonal(0, -2, -1)
        triangles = np.zeros((k if kind == "full" else 1, width, width))
        triangles[:, :d, :d] = factors.swapaxes(-1, -2)
    else:
        form = _DIAGONAL if kind == "diag" else _ROUND
        diagonals = scales[:k, :d]
        diagonals[:] = factors.reshape(k, -1)
    np.log(mixture.weights, constants[:k], where=mixture.weights > 0)
    constants[:k] += np.log(diagonals).sum(axis=-1) - d / 2 * math.log(2 * math.pi)
    model = Model(form, constants, NO_MODEL.origin, means, scales, triangles, NO_MODEL.norms)
    has_shortcut = kind == "tied" or (kind != "full" and d > FEW_COLUMNS)
    return _about_one_origin(model, mixture) if has_shortcut else model


def _about_one_origin(model: Model, mixture: Mixture) -> Model:
    """The heaviest mean is the origin, for as long as no digits are lost."""
    (k, d), kind, factors = mixture.means.shape, mixture.kind, mixture.factors
    origin, own = mixture.heaviest_mean, mixture.means - mixture.heaviest_mean
    scaled = np.einsum("jc,co->jo", own, factors) if kind == "tied" else own * model.scales[:k, :d]
    if not np.abs(scaled).max() < _FARTHEST_MEAN:
        return model
    means = np.zeros(model.means.shape)
    means[:k, :d] = {"tied": scaled, "diag": -scaled, "spherical": own}[kind]
    norms = NO_MODEL.norms
    if kind != "diag" and d > FEW_COLUMNS:
        norms = np.einsum("jc,jc->j", means, means)
        norms[np.sqrt(norms) * model.scales[:, 0] > _FARTHEST_FOR_PRODUCTS] = np.inf
    means[k, :d] = origin
    if kind == "tied":
        return model._replace(form=_WHITENED, means=means, norms=norms)
    form = _SCALED if kind == "diag" else _ROUND
    return model._replace(form=form, origin=means[k], means=means, norms=norms)


def density_cost(model: Model, d: int) -> float:
    """Rough nanoseconds for one row."""
    k, triangle = len(model.constants), d * (d + 4) / 20
    return 15 + d + k * (5 + d / 6) + triangle * {_TRIANGULAR: k, _WHITENED: 1}.get(model.form, 0)


@inline
def _center_strip(block: Block, r: int, means: Doubles, j: int, d: int) -> None:
    for column in range(d):
        store(block.strip, (column, 0), load(block.columns, (column, r), STRIP) - means[j, column])


@inline
def _products(columns: Doubles, r: int, matrix: Doubles, first: int, end: int) -> Vector:
    """Of a strip of rows with four rows of `matrix` from `first` on, over the columns to `end`."""
    total, column = full(0.0, STRIP, QUAD), 0
    while True:
        entries = take(matrix, (first, first + 1, first + 2, first + 3), column, 1)
        total, column = muladd(load(columns, (column, r), STRIP), entries, total), column + 1
        if column == end:
            return total


@inline
def _whiten(strip: Doubles, factor: Doubles, first: int, d: int) -> Vector:
    """Four whitened columns of the strip, from `first` on."""
    return _products(strip, 0, factor, first, minimum(first + QUAD, d))


@inline
def _log_density(squares: Vector, constant: Vector) -> Vector:
    return muladd(minimum(squares, _FARTHEST), -0.5, constant)


@inline
def _by_triangles(model: Model, block: Block, d: int) -> None:
    for j in range(block.k):
        factor = model.factors[minimum(j, model.factors.shape[0] - 1)]
        for r in range(0, HEIGHT, STRIP):
            _center_strip(block, r, model.means, j, d)
            squares = full(0.0, STRIP, 1)
            for first in range(0, d, QUAD):
                whitened = _whiten(block.strip, factor, first, d)
                squares = add_rows(squares, whitened * whitened)
            store(block.shares, (j, r), _log_density(squares, model.constants[j]))


@inline
def _by_differences(model: Model, block: Block, columns: Doubles, d: int, r: int, j: int) -> None:
    """For two strips of rows, and components j and j + 1."""
    squares, pair = full(0.0, _WIDE, 2), (j, j + 1)
    if model.form == _DIAGONAL:
        for column in range(d):
            offsets = load(columns, (column, r), _WIDE) - take(model.means, pair, column, 1)
            scaled = offsets * take(model.scales, pair, column, 1)
            squares = muladd(scaled, scaled, squares)
    else:
        for column in range(d):
            x = load(columns, (column, r), _WIDE)
            squares = add_squared_difference(squares, x, take(model.means, pair, column, 1))
        squares = squares * take(model.scales, pair, 0, 1) * take(model.scales, pair, 0, 1)
    store(block.shares, (j, r), _log_density(squares, take(model.constants, pair, 0, 1)))


@inline
def _by_products(model: Model, block: Block, columns: Doubles, d: int, r: int, j: int) -> None:
    """For one strip, and four components from j on."""
    quad, products = (j, j + 1, j + 2, j + 3), _products(columns, r, model.means, j, d)
    squares = muladd(products, -2, load(block.norms, r, STRIP) + take(model.norms, quad, 0, 1))
    squares = squares * take(model.scales, quad, 0, 1) * take(model.scales, quad, 0, 1)
    store(block.shares, (j, r), _log_density(squares, take(model.constants, quad, 0, 1)))


@inline
def _fill_norms(block: Block, columns: Doubles, d: int, r: int) -> None:
    norms = full(0.0, _WIDE, 1)
    for column in range(d):
        x = load(columns, (column, r), _WIDE)
        norms = muladd(x, x, norms)
    store(block.norms, r, norms)


@inline
def _by_columns(model: Model, block: Block, d: int) -> None:
    columns = block.whitened if model.form == _WHITENED else block.columns
    for r in range(0, HEIGHT, _WIDE):
        if model.norms.shape[0]:
            _fill_norms(block, columns, d, r)
        for j in range(0, block.k, QUAD):
            if model.norms.shape[0] and not bits(load(model.norms, j, QUAD) == np.inf):
                for strip in range(r, r + _WIDE, STRIP):
                    _by_products(model, block, columns, d, strip, j)
            else:
                for first in range(j, minimum(j + QUAD, block.k), 2):
                    _by_differences(model, block, columns, d, r, first)


@inline
def _by_scaled_columns(model: Model, block: Block, d: int) -> None:
    """The model's means are scaled and negated, which spares a subtraction."""
    for r in range(0, HEIGHT, _WIDEST):
        for j in range(block.k):
            squares = full(0.0, _WIDEST, 1)
            for column in range(d):
                x = load(block.columns, (column, r), _WIDEST)
                scaled = muladd(x, model.scales[j, column], model.means[j, column])
                squares = muladd(scaled, scaled, squares)
            store(block.shares, (j, r), _log_density(squares, model.constants[j]))


@inline
def fill_log_densities(model: Model, block: Block, d: int) -> None:
    if model.form == _TRIANGULAR:
        _by_triangles(model, block, d)
        return
    if model.form == _SCALED:
        _by_scaled_columns(model, block, d)
        return
    if model.form == _WHITENED:  # One covariance whitens the rows once, for all components.
        for r in range(0, HEIGHT, STRIP):
            _center_strip(block, r, model.means, block.k, d)
            for first in range(0, d, QUAD):
                store(block.whitened, (first, r), _whiten(block.strip, model.factors[0], first, d))
    _by_columns(model, block, d)


@inline
def fill_labels(block: Block) -> None:
    """Also put the highest log density in `scores`. The lowest label wins a tie."""
    for r in range(0, HEIGHT, _EXP_LANES):
        highest, labels = load(block.shares, (0, r), _EXP_LANES), full(0.0, _EXP_LANES, 1)
        for j in range(1, block.k):
            density = load(block.shares, (j, r), _EXP_LANES)
            labels = where(density > highest, np.float64(j), labels)
            highest = where(density > highest, density, highest)
        store(block.scores, r, highest)
        store(block.labels, r, labels)


@inline
def fill_responsibilities(block: Block, cutoff: float) -> None:
    """After `fill_labels`. A log density more than `-cutoff` below the highest counts as none."""
    for r in range(0, HEIGHT, _EXP_LANES):
        highest, total = load(block.scores, r, _EXP_LANES), full(0.0, _EXP_LANES, 1)
        for j in range(block.k):
            gap, share = load(block.shares, (j, r), _EXP_LANES) - highest, full(0.0, _EXP_LANES, 1)
            if bits(gap > cutoff):
                share = where(gap > cutoff, exp(maximum(gap, cutoff)), 0.0)
            store(block.shares, (j, r), share)
            total += share
        store(block.scores, r, highest + log(total))
        store(block.scales, r, 1.0 / total)
