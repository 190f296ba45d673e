"""The rows that one worker has in hand, from the E step to the M step."""

from typing import NamedTuple

import numpy as np

from fastclust.runtime.arrays import Doubles, Indices, aligned_zeros
from fastclust.runtime.cpu import LANES
from fastclust.runtime.jit import inline
from fastclust.runtime.simd import iota, load, minimum, prefetch_cells, store, transpose
from fastclust.sources.rows import COLUMNS, Rows, read_padded

HEIGHT = 128  # rows
STRIP = LANES // 2  # rows side by side, so that four sums fill half of the registers
QUAD = 4
FEW_COLUMNS = 4  # Up to here, a row leaves most of a vector idle, and products save nothing.
_SQUARE = COLUMNS * COLUMNS
_STRIDE = HEIGHT + 8  # A power of two would put a column's neighbours in the same cache set.


class Block(NamedTuple):
    k: int
    rows: Doubles  # (HEIGHT + 1, width); spare ones repeat the last, and the extra one has no mass
    columns: Doubles  # (width, _STRIDE), the same transposed, about the model's origin
    whitened: Doubles  # (width, _STRIDE), under a tied covariance
    norms: Doubles  # (_STRIDE,), squared, of whichever of those two products are taken from
    strip: Doubles  # (width, STRIP), about one mean
    shares: Doubles  # (k + QUAD, _STRIDE): log densities, then responsibilities over `scales`
    scales: Doubles  # (_STRIDE,)
    scores: Doubles  # (_STRIDE,), each row's log-likelihood
    labels: Doubles  # (_STRIDE,)
    weights: Doubles  # (_STRIDE,), 0 for spare rows
    members: Indices  # the rows that matter to one component
    masses: Doubles  # (_STRIDE,), weight times responsibility for that component
    quad: Doubles  # (QUAD, _STRIDE), the same for four
    weighted: Doubles  # (_STRIDE,), masses times one column's offsets
    offsets: Doubles  # (2, HEIGHT + 1, width): the members' offsets, and those times masses


def new_block(k: int, width: int) -> Block:
    def zeros(*shape: int) -> Doubles:
        return aligned_zeros(shape, np.float64)

    return Block(
        k,
        rows=zeros(HEIGHT + 1, width),
        columns=zeros(width, _STRIDE),
        whitened=zeros(width, _STRIDE),
        norms=zeros(_STRIDE),
        strip=zeros(width, STRIP),
        shares=zeros(k + QUAD, _STRIDE),
        scales=zeros(_STRIDE),
        scores=zeros(_STRIDE),
        labels=zeros(_STRIDE),
        weights=zeros(_STRIDE),
        members=np.zeros(HEIGHT + 8, np.uint32),
        masses=zeros(_STRIDE),
        quad=zeros(QUAD, _STRIDE),
        weighted=zeros(_STRIDE),
        offsets=zeros(2, HEIGHT + 1, width),
    )


@inline
def load_block(
    rows: Rows, weights: Doubles, origin: Doubles, top: int, count: int, block: Block
) -> None:
    """An empty `origin` is 0."""
    d = rows.values.shape[1]
    for r in range(HEIGHT):
        block.weights[r] = 0 if r >= count else weights[top + r] if weights.shape[0] else 1
    for r in range(0, HEIGHT, COLUMNS):
        ids, ahead = minimum(iota(COLUMNS) + r, count - 1) + top, (top + r + 2 * COLUMNS) * d
        for column in range(0, d, COLUMNS):
            prefetch_cells(rows.values, ahead + column * COLUMNS, _SQUARE)
            x = read_padded(rows, ids, column)
            store(block.rows, (r, column), x)
            if origin.shape[0]:
                x -= load(origin, column, COLUMNS)
            store(block.columns, (column, r), transpose(x))
