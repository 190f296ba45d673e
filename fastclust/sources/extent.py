"""One pass that finds the range of a matrix's values and the finest bit that they use."""

import math
from typing import NamedTuple

import numpy as np

from fastclust.runtime.arrays import Array, round_up
from fastclust.runtime.jit import kernel
from fastclust.runtime.pool import spread
from fastclust.runtime.simd import bits, least_lane, maximum, minimum, reinterpret, where
from fastclust.sources.rows import COLUMNS, Rows, as_rows, read

_RUN = 2 * COLUMNS
_FEW = 2000  # values that are quicker to copy into whole runs than to scan in two calls
_BYTES = (0.0, 255.0, 1.0)


class Extent(NamedTuple):
    lowest: float  # NaN if a value is NaN
    highest: float
    quantum: float  # a power of two that divides every value

    @property
    def magnitude(self) -> float:
        return max(-self.lowest, self.highest)

    @property
    def is_finite(self) -> bool:
        return math.isfinite(self.lowest) and math.isfinite(self.highest)


@kernel
def _scan(runs: Rows, start: int, stop: int) -> tuple[float, float, float]:
    lowest = highest = read(runs, start, 0, _RUN)
    finest = where(lowest == lowest, np.inf, lowest)
    for run in range(start, stop):
        x = read(runs, run, 0, _RUN)
        lowest, highest = minimum(x, lowest), maximum(x, highest)
        # Clearing the last set bit takes away exactly its value or, from a power of two,
        # between half and all of it.
        pattern = reinterpret(abs(x))
        last_bit = abs(x) - reinterpret(pattern & (pattern - 1))
        finest = where(x == 0, finest, minimum(finest, last_bit))
        if bits(x != x):
            return np.nan, np.nan, np.nan
    return least_lane(lowest), -least_lane(-highest), least_lane(finest)


def measure(values: Array) -> Extent:
    """The extent of a C-contiguous array of a stored dtype."""
    if values.dtype == np.uint8 or not values.size:
        return Extent(*_BYTES)
    flat = values.reshape(-1)
    if flat.size < _FEW:
        flat = flat.take(np.arange(round_up(flat.size, _RUN)), mode="clip")
    count = flat.size // _RUN
    runs = as_rows(flat[: count * _RUN].reshape(count, _RUN))
    parts = spread(lambda start, stop, _: _scan(runs, start, stop), count, flat.nbytes / 10)
    if flat.size % _RUN:
        parts.append(_scan(as_rows(flat[None, -_RUN:]), 0, 1))
    lows, highs, last_bits = zip(*parts, strict=True)
    if any(map(math.isnan, lows)):
        return Extent(math.nan, math.nan, math.nan)
    fraction, exponent = math.frexp(min(last_bits))
    quantum = math.ldexp(1.0, exponent - (fraction == 0.5)) if fraction < 1 else 1.0
    return Extent(min(lows), max(highs), quantum)
