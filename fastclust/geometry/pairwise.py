"""Every row's distance to every centre, by float64 products about the centres' median."""

from typing import Any, NamedTuple

import numpy as np

from fastclust.geometry.distance import PAIRS, row_errors, squared_distances
from fastclust.geometry.frame import median_of_sample
from fastclust.geometry.supports import with_supports
from fastclust.runtime.arrays import Array, Doubles, aligned_zeros, round_up
from fastclust.runtime.cpu import LANES
from fastclust.runtime.jit import inline, kernel
from fastclust.runtime.pool import PerWorker, spread
from fastclust.runtime.simd import (
    Vector,
    bits,
    full,
    iota,
    lane_of,
    load,
    minimum,
    muladd,
    sqrt,
    store,
    sum_lanes,
    take,
    with_lane,
)
from fastclust.sources.checks import require_memory
from fastclust.sources.points import Points
from fastclust.sources.rows import COLUMNS, Rows, read_padded

_PANEL = 8  # centres side by side
_DEPTH = 4 if LANES == 16 else 8  # rows at once, to fill half of the registers
_BAND = 32  # rows that share each trip through the centres
_ACCURACY = 1e-12
_ALWAYS_DEFINED = 32  # Up to this many centre coordinates, products would save nothing.


class Panels(NamedTuple):
    exact: Doubles  # (k, width)
    origin: Doubles  # (width,)
    lanes: Doubles  # (k / _PANEL, width, _PANEL), relative to the origin
    norms: Doubles  # squared, padded to whole panels
    doubt: float  # a result below this share of |y|**2 + |z|**2 has lost too many digits


@inline
def _center_rows(
    rows: Rows, origin: Doubles, band: Doubles, norms: Doubles, start: int, count: int
) -> None:
    d = rows.values.shape[1]
    for r in range(count):
        norm = full(0.0, COLUMNS, 1)
        for column in range(0, d, COLUMNS):
            y = read_padded(rows, start + r, column) - load(origin, column, COLUMNS)
            store(band, (r, column), y)
            norm = muladd(y, y, norm)
        norms[r] = sum_lanes(norm)


@inline
def _redo(
    rows: Rows, i: int, centers: Doubles, first: int, squares: Vector, doubtful: int
) -> Vector:
    """Replace the lanes of `squares` that are in doubt with the definition's values."""
    for lane in range(0, _PANEL, PAIRS):
        if doubtful >> lane & (2**PAIRS - 1):
            labels = minimum(iota(PAIRS) + first + lane, centers.shape[0] - 1)
            defined = squared_distances(rows, full(np.uint32(i), PAIRS, 1), centers, labels)
            for pair in range(PAIRS):
                squares = with_lane(squares, lane + pair, lane_of(defined, pair))
    return squares


@kernel
def _fill(
    rows: Rows,
    panels: Panels,
    band: Doubles,
    norms: Doubles,
    block: Doubles,
    out: Array,
    start: int,
    stop: int,
) -> None:
    k, d = out.shape[1], rows.values.shape[1]
    for top in range(start, stop, _BAND):
        count = minimum(stop - top, _BAND)
        _center_rows(rows, panels.origin, band, norms, top, count)
        for panel in range(panels.lanes.shape[0]):
            for r in range(0, count, _DEPTH):
                products = full(0.0, _PANEL, _DEPTH)
                for column in range(d):
                    z = load(panels.lanes, (panel, column, 0), _PANEL)
                    products = muladd(take(band, iota(_DEPTH) + r, column, 1), z, products)
                store(block, (r, 0), products)
            first = panel * _PANEL
            for r in range(count):
                size = load(panels.norms, first, _PANEL) + norms[r]
                squares = muladd(load(block, (r, 0), _PANEL), -2.0, size)
                doubtful = bits((squares <= size * panels.doubt) & (iota(_PANEL) < k - first))
                if doubtful:
                    squares = _redo(rows, top + r, panels.exact, first, squares, doubtful)
                distances = sqrt(squares)
                if first + _PANEL <= k:
                    store(out, (top + r, first), distances)
                else:
                    for lane in range(k - first):
                        out[top + r, first + lane] = lane_of(distances, lane)


def _doubt(terms: Any) -> Any:
    """A square is off by at most (terms + 6) * 2**-52 * (|y|**2 + |z|**2); its root, by half."""
    return (terms + 6) * 2.0**-53 / _ACCURACY


def _fill_from_sparse(points: Points, positions: Doubles, out: Array) -> None:
    centers, columns = with_supports(positions), positions[:, : points.d].T.copy()

    def task(start: int, stop: int, _: int) -> None:
        rows = points.at(slice(start, stop))
        size = rows.power(2).sum(axis=1)[:, None] + centers.norms.sum(axis=1)
        squares = size - 2 * (rows @ columns)
        doubts = _doubt(np.diff(rows.indptr)[:, None])
        ids, labels = np.array(np.nonzero(squares <= size * doubts), np.uint32)
        if len(ids):
            squares[ids, labels] = row_errors(points.subset(ids + start), centers, labels)
        out[start:stop] = np.sqrt(squares)

    spread(task, points.n, out.size * (10 + points.row_size))


def _panels(positions: Doubles, d: int) -> Panels:
    k, width = positions.shape
    origin = median_of_sample(positions)
    centered = np.zeros((round_up(k, _PANEL), width))
    np.subtract(positions, origin, out=centered[:k])
    lanes = aligned_zeros((len(centered) // _PANEL, width, _PANEL), np.float64)
    lanes[:] = centered.reshape(-1, _PANEL, width).transpose(0, 2, 1)
    doubt = _doubt(d) if k * d > _ALWAYS_DEFINED else 4.0
    return Panels(positions, origin, lanes, np.einsum("ij,ij->i", centered, centered), doubt)


def distances_to(points: Points, positions: Doubles, dtype: np.dtype[Any]) -> Array:
    """The (n, k) Euclidean distances to the padded `positions`, within 1e-12 before rounding."""
    (k, width), n = positions.shape, points.n
    require_memory(
        n * k * dtype.itemsize,
        f"A {n:,} x {k:,} matrix of distances",
        "Transform fewer rows at a time.",
    )
    out = np.empty((n, k), dtype)
    if points.is_sparse:
        _fill_from_sparse(points, positions, out)
        return out
    panels = _panels(positions, points.d)
    scratch = PerWorker(
        lambda: (
            aligned_zeros((_BAND, width), np.float64),
            np.zeros(_BAND),
            np.zeros((_BAND, _PANEL)),
        )
    )
    spread(
        lambda start, stop, worker: _fill(points.rows, panels, *scratch[worker], out, start, stop),
        n,
        n * (width + k * (2 + points.d / 12)),
        step=_BAND,
    )
    return out
