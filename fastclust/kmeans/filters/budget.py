"""How filters share their memory.

A fit may use the size of X, plus 32 bytes a row, plus 100 MB. The figures here leave out what
the labels, their log, a row's upper bound, step and square, and the centres' arrays take.
"""

from fastclust.runtime.cpu import WORDS
from fastclust.sources.points import Points

_FIXED_BYTES = 70e6
_BYTES_PER_ROW = 4
_BYTES_PER_CENTER_COLUMN = 48
_MOST_PACKED_CELLS = 2**32  # Kernels find words by 32-bit positions.
_CACHED_CELLS = 2**23
MANY_TO_PACK = 24  # centres, which repay quantising or reading twice the bytes in each pass
_FEWEST_GROUPS = 8  # worth more than a packed copy


def _spare_per_row(points: Points, k: int) -> float:
    own_copies = points.copied_bytes + _BYTES_PER_CENTER_COLUMN * k * points.width
    return (points.rows.values.nbytes + _FIXED_BYTES - own_copies) / points.n + _BYTES_PER_ROW


def keeps_packed_rows(points: Points, k: int) -> bool:
    """Whether to keep a 16-bit copy of the rows. If not, they are quantised as they are needed.

    A copy of bytes doubles what a pass reads, which only the cache or many centres can hide.
    """
    cells = points.n * points.width
    is_burden = points.X.itemsize < 2 and cells > _CACHED_CELLS and k < MANY_TO_PACK
    if is_burden or cells > _MOST_PACKED_CELLS:
        return False
    return _spare_per_row(points, k) > 2 * points.width + 4 * min(k / WORDS, _FEWEST_GROUPS)


def most_bounds(points: Points, k: int) -> int:
    """The lower bounds that each row can have."""
    packed = 2 * points.width * keeps_packed_rows(points, k)
    return max(int((_spare_per_row(points, k) - packed) / 4), 2)
