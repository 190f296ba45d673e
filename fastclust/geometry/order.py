"""An order of the rows in which neighbours in the list are mostly neighbours in space."""

import math
from collections.abc import Callable

import numpy as np

from fastclust.geometry.frame import Frame
from fastclust.geometry.tiles import pack
from fastclust.runtime.arrays import Array, Floats, Indices, aligned_zeros, round_up
from fastclust.runtime.cpu import LANES
from fastclust.runtime.jit import kernel
from fastclust.runtime.pool import spread
from fastclust.runtime.simd import full, iota, load, maximum, minimum, reinterpret, store, where
from fastclust.runtime.threads import thread_count
from fastclust.sources.points import Points
from fastclust.sources.rows import Rows

_SAMPLE = 512
_KEY_BITS = 32
_MANTISSA_BITS = 23
_SMALLEST_PIECE, _LARGEST_PIECE = 2**15, 2**23  # to sort on one thread


@kernel
def _fill_keys(
    rows: Rows,
    frame: Frame,
    grid: Floats,
    splits: Indices,
    ids: Indices,
    tile: Floats,
    keys: Array,
    start: int,
    stop: int,
) -> None:
    """Give each row its place on the curve in the high half of a key, and its number in the low.

    Each halving mirrors the later ones, or swaps two columns' (Skilling 2004), so that a cell is
    entered where the last was left.
    """
    widest = splits[0, 0]
    for at in range(start, stop, LANES):
        store(ids, 0, minimum(iota(LANES) + at, stop - 1))
        pack(rows, ids, frame, tile)
        for column in range(grid.shape[0]):
            y = load(tile, (column, 0), LANES)
            squashed = y / (abs(y) + grid[column, 0])
            # From 1 to just below 2, the mantissa's bits are the successive halvings.
            cell = (squashed - grid[column, 1]) * grid[column, 2]
            store(tile, (column, 0), minimum(maximum(cell, 0), grid[column, 3]) + 1)
        code = full(np.uint32(0), LANES, 1)
        for split in range(splits.shape[0]):
            column, place = splits[split, 0], splits[split, 1]
            own = reinterpret(load(tile, (column, 0), LANES))
            first = reinterpret(load(tile, (widest, 0), LANES))
            half, later = own >> place & 1, (1 << place) - 1
            swapped = where(half == 0, (own ^ first) & later, 0)
            store(tile, (column, 0), reinterpret(own ^ swapped))
            store(tile, (widest, 0), reinterpret(first ^ where(half == 0, swapped, later)))
            code = code + code + (half ^ code & 1)
        store(ids, 0, code)
        for lane in range(LANES):
            keys[np.uint32(at + lane)] = np.uint64(ids[lane]) << 32 | np.uint32(at + lane)


def _plan(points: Points, frame: Frame) -> tuple[Floats, Indices]:
    """For each column its squashing, floor, stretch and end; for each bit, its column and place.

    y / (|y| + spread) is nearly linear over the bulk of the rows and pulls in heavy tails. Each
    bit then halves the column whose cells are widest, as a k-d tree would. Narrow columns are
    stretched less, so that bits in the same place stand for about the same length.
    """
    n, d = points.n, points.d
    sample = points.at(slice(None, None, 1 + n // _SAMPLE)) * frame.scale[:d] + frame.shift[:d]
    sizes = np.sort(np.abs(sample).max(axis=1))
    bulk = max(2 * float(sizes[len(sizes) * 9 // 10] or sizes[-1]), 2.0**-100)
    squashed = sample / (np.abs(sample) + bulk)
    floor, ceiling = squashed.min(axis=0), squashed.max(axis=0)
    widths = np.maximum(ceiling - floor, 2.0**-60)
    late = np.floor(np.log2(widths.max() / widths))  # the halvings that each column sits out
    cells = widths[:, None] / 2.0 ** np.arange(_MANTISSA_BITS)
    widest_first = np.argsort(-cells, axis=None, kind="stable")[
        : min(_KEY_BITS, n.bit_length() + 8)
    ]
    columns, halvings = np.divmod(widest_first, _MANTISSA_BITS)
    splits = np.column_stack([columns, _MANTISSA_BITS - 1 - halvings - late[columns]])
    ends = np.maximum(2**-late - 2.0**-_MANTISSA_BITS, 0)
    grid = np.column_stack([np.full(d, bulk), floor, 2**-late / widths, ends]).astype(np.float32)
    return grid, splits[splits[:, 1] >= 0].astype(np.uint32)


def _sort(keys: Array) -> None:
    """Sort in place: split at medians until each thread has a piece, then sort the pieces."""
    pieces = [keys]

    def apply(step: Callable[[Array], object], cost: float) -> None:
        spread(
            lambda start, stop, _: [step(piece) for piece in pieces[start:stop]],
            len(pieces),
            cost * len(keys),
        )

    while len(pieces[0]) > (_SMALLEST_PIECE if len(pieces) < thread_count() else _LARGEST_PIECE):
        apply(lambda piece: piece.partition(len(piece) // 2), 3)
        pieces = [half for piece in pieces for half in np.split(piece, [len(piece) // 2])]
    apply(np.ndarray.sort, math.log2(len(keys) + 1))


class Curve:
    """A Hilbert curve through these `points`."""

    def __init__(self, points: Points, frame: Frame) -> None:
        self._frame, self._plan = frame, _plan(points, frame)

    def keys(self, points: Points) -> Array:
        """Sorted, for any rows in the frame. A key's low half is its row's number."""
        n, frame, keys = points.n, self._frame, np.empty(round_up(points.n, LANES), np.uint64)

        def task(start: int, stop: int, _: int) -> None:
            ids = np.empty(LANES, np.uint32)
            tile = aligned_zeros((len(frame.scale), LANES), np.float32)
            _fill_keys(points.rows, frame, *self._plan, ids, tile, keys, start, stop)

        spread(task, n, n * (5 + points.d), step=LANES)
        _sort(keys[:n])
        return keys[:n]


def spatial_order(points: Points, frame: Frame) -> Indices:
    """The row numbers along their curve."""
    return Curve(points, frame).keys(points).astype(np.uint32)
