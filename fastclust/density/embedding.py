"""The rows as the filter sees them: float32, in spatial order, in tiles under a tree of boxes."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from fastclust.density import projection
from fastclust.geometry.centers import WIDEST_BY_DIFFERENCES
from fastclust.geometry.frame import ROUNDOFF, SUM_BLOCK, Frame, Slack, median_of_rows, slack_for
from fastclust.geometry.order import Curve
from fastclust.geometry.quantized import as_slack, margin_for
from fastclust.geometry.tree import Tree, build_tree
from fastclust.geometry.words import Codes, codes_of
from fastclust.runtime.arrays import Array, Doubles, Floats, Indices, round_up
from fastclust.runtime.cpu import LANES
from fastclust.runtime.jit import kernel
from fastclust.runtime.pool import spread
from fastclust.runtime.simd import load, maximum, minimum
from fastclust.runtime.threads import single_threaded_blas
from fastclust.sources.points import Points
from fastclust.sources.reorder import taken
from fastclust.sources.rows import (
    COLUMNS,
    DenseRows,
    Rows,
    as_rows,
    padded,
    read_padded,
    write_within,
)

_LARGEST = 2.0**46  # Clamping only brings rows closer, and scores cannot overflow.
_LONGEST_ROTATED = 1e6  # in units; the rounding of a rotation then stays within `Reach`'s margin
_LONGEST_FOR_PRODUCTS = 100  # in units
_GLANCE = 256  # rows
_NARROWEST_IN_WORDS, _FEWEST_IN_WORDS = 24, 1000  # columns and rows
_CELLS_AT_ONCE = 2**17


class Queries(NamedTuple):
    rows: DenseRows
    frame: Frame  # It changes nothing.
    ids: Indices  # of the items
    homes: Indices  # for each tile, the targets' tile that lies at its place in the order


class Targets(NamedTuple):
    narrow: Floats  # the rows, padded to whole tiles
    bias: Floats  # as for `Centers`
    slack: Slack
    ids: Indices
    tree: Tree  # over the first `COLUMNS` columns, with one node at the top
    codes: Codes | None  # the rows again, if they are scored in 16 bits

    @property
    def dtype(self) -> type:
        return type(self.codes)


@kernel
def _narrow(rows: Rows, origin: Doubles, scale: float, out: Floats, start: int, stop: int) -> None:
    for i in range(start, stop):
        for column in range(0, out.shape[1], COLUMNS):
            y = (read_padded(rows, i, column) - load(origin, column, COLUMNS)) * scale
            write_within(out, i, column, minimum(maximum(y, -_LARGEST), _LARGEST))


def _narrowed(points: Points, origin: Doubles, unit: float) -> Floats:
    out, [shift] = np.empty((points.n, points.d), np.float32), padded(origin[None])
    spread(
        lambda start, stop, _: _narrow(points.rows, shift, 1 / unit, out, start, stop),
        points.n,
        points.n * (4 + points.d),
    )
    return out


def _rotated(points: Points, origin: Doubles, unit: float, axes: Doubles) -> Floats:
    """A row that is too long to rotate is cut short, and stays far from all that are not."""
    out = np.empty((points.n, axes.shape[1]), np.float32)
    height, scaled, limit = _CELLS_AT_ONCE // points.d + 1, axes / unit, 2 * _LONGEST_ROTATED * unit

    def task(start: int, stop: int, _: int) -> None:
        for top in range(start, stop, height):
            rows = slice(top, min(top + height, stop))
            offsets = points.at(rows) - origin
            out[rows] = offsets.clip(-limit, limit, out=offsets) @ scaled

    spread(task, points.n, points.n * points.d * (2 + out.shape[1] / 8))
    return out


def _tiles(rows: Floats, ids: Indices) -> Floats:
    return taken(rows, np.concatenate([ids, ids[-1:].repeat(-len(ids) % LANES)]))


def _pays_in_words(n: int, sample: Floats) -> bool:
    """Whether the blur of 16 bits, which widens a ball in each column, leaves little in doubt."""
    if (d := sample.shape[1]) < _NARROWEST_IN_WORDS or n < _FEWEST_IN_WORDS:
        return False
    length = np.sqrt(np.median(np.einsum("ij,ij->i", sample, sample)))
    return bool(as_slack(margin_for(d)).rounding * length * d < 0.5)


def tight_rings(targets: Targets, inner: float) -> Array:
    """For each tile, how many rings around it lie in one box whose diagonal is at most `inner`."""
    tree, tiles = targets.tree, targets.tree.sizes[0]
    rings = np.zeros(tiles, np.uint8)
    if targets.narrow.shape[1] <= COLUMNS:
        blur = 4 * ROUNDOFF * (np.abs(tree.middles) + tree.halves).sum(axis=1)
        diagonals = 2 * (1 + 2.0**-18) * np.sqrt(np.square(tree.halves).sum(axis=1))
        is_tight = (diagonals + blur + 2.0**-60 <= inner).reshape(-1)
        for height, first in enumerate(tree.firsts[1:].tolist()):
            nodes = is_tight[first * LANES :][: tree.sizes[height]]
            rings[nodes.repeat(LANES**height)[:tiles]] = height + 1
    return rings


class Embedding:
    """The rows, divided by `unit`.

    Their distances are the true ones, within the slack of `geometry/frame.py`. If the unit
    `is_radius` of the search, only some principal axes may be kept. Then `is_whole` is false, and
    distances may be less.

    Attributes
    ----------
    order : the row at each place in the spatial order
    """

    def __init__(self, points: Points, unit: float, *, is_radius: bool) -> None:
        self._origin, self._unit, self._axes = median_of_rows(points), unit, None
        length = 2 * points.extent.magnitude * points.d**0.5
        if projection.pays(points.n, points.d) and length < _LONGEST_ROTATED * unit:
            with single_threaded_blas():
                sample = points.at(projection.sample_of(points.n))
                self._axes = projection.principal_axes(sample, unit if is_radius else None)
        rows = self._rows = self._place(points)
        d, self.is_whole = rows.shape[1], rows.shape[1] == points.d
        scale = (np.arange(round_up(d, COLUMNS)) < d).astype(np.float32)
        self._frame = Frame(scale, np.zeros_like(scale))
        self._curve = Curve(placed := Points(rows, lazy=True), self._frame)
        keys = self._curve.keys(placed)
        self.order, self._tile_keys = keys.astype(np.uint32), keys[LANES::LANES].copy()
        glance = rows[:: 1 + points.n // _GLANCE]
        typical = np.median(np.abs(glance).max(axis=1)) if d > WIDEST_BY_DIFFERENCES else np.inf
        self._in_words = is_radius and _pays_in_words(points.n, glance)
        self._by_products = bool(typical < _LONGEST_FOR_PRODUCTS)

    def _place(self, points: Points) -> Floats:
        if self._axes is None:
            return _narrowed(points, self._origin, self._unit)
        with single_threaded_blas():
            return _rotated(points, self._origin, self._unit, self._axes)

    def targets(self, places: Array) -> Targets:
        """The rows at these rising places in the order."""
        return (
            self.everyone if len(places) == len(self.order) else self._targets(self.order[places])
        )

    def _targets(self, ids: Indices) -> Targets:
        rows = _tiles(self._rows, ids)
        (size, d), codes = rows.shape, codes_of(rows) if self._in_words else None
        bias = np.zeros((size, 1), np.float32)
        if codes:
            slack = as_slack(codes.margin)
        else:
            slack = slack_for(d, min(d, SUM_BLOCK) + d // SUM_BLOCK, by_products=self._by_products)
            if self._by_products:
                bias[:, 0] = np.einsum("ij,ij->i", rows, rows, dtype=np.float64) / -2
        boxed = Frame(self._frame.scale[:COLUMNS], self._frame.shift[:COLUMNS])
        tree = build_tree(as_rows(rows), boxed, widest_top=LANES)
        tree.halves[:] *= 1 + 8 * ROUNDOFF  # for its own rounding, and that of a gap to its middle
        return Targets(rows, bias, slack, ids, tree, codes)

    @cached_property
    def everyone(self) -> Targets:
        return self._targets(self.order)

    def queries(self, places: Array, among: Array) -> Queries:
        """The rows at these rising places, for the targets at the places `among`."""
        ids = self.order[places]
        homes = among.searchsorted(places[::LANES]).clip(max=len(among) - 1) // LANES
        return Queries(as_rows(_tiles(self._rows, ids)), self._frame, ids, homes.astype(np.uint32))

    def themselves(self, targets: Targets) -> Queries:
        homes = np.arange(len(targets.narrow) // LANES, dtype=np.uint32)
        return Queries(as_rows(targets.narrow), self._frame, targets.ids, homes)

    def newcomers(self, points: Points) -> Queries:
        """Other rows, for `everyone` as the targets."""
        keys = self._curve.keys(Points(rows := self._place(points), lazy=True))
        ids, homes = keys.astype(np.uint32), self._tile_keys.searchsorted(keys[::LANES])
        return Queries(as_rows(_tiles(rows, ids)), self._frame, ids, homes.astype(np.uint32))
