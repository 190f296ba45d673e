"""Principal axes: boxes along them are small, and the first few may rule out most pairs."""

import numpy as np

from fastclust.runtime.arrays import Doubles

FEWEST_COLUMNS = 5
_FEWEST_ROWS = 4000
_STEP = 4  # columns
_SAMPLE, _HELD_OUT = 2048, 4  # rows, and one in how many of them judges the axes
_PARTNERS = 24  # for each sampled row


def pays(n: int, d: int) -> bool:
    """Whether finding and applying the axes costs little beside all pairs of rows."""
    return d >= FEWEST_COLUMNS and n >= max(_FEWEST_ROWS, 12 * d)


def sample_of(n: int) -> slice:
    return slice(None, None, max(n // _SAMPLE, 1))


def principal_axes(sample: Doubles, radius: float | None) -> Doubles:
    """Orthonormal columns: all, or as many as make a search within `radius` cheapest.

    Fewer make each score cheaper, but let more pairs through to the definition.
    """
    centered, d = sample - sample.mean(axis=0), sample.shape[1]
    fitted, held = centered[np.arange(len(sample)) % _HELD_OUT > 0], centered[::_HELD_OUT]
    axes: Doubles = np.linalg.eigh(fitted.T @ fitted)[1][:, ::-1]
    if radius is None or d <= 2 * _STEP:
        return axes
    rotated = ((held @ axes).T / radius).astype(np.float32, order="C")
    starts = np.arange(0, d, _STEP)
    partners = (np.arange(len(held)) + 37 * np.arange(1, _PARTNERS + 1)[:, None]) % len(held)
    squares, within = np.zeros(partners.shape, np.float32), np.empty(len(starts))
    for at, start in enumerate(starts):
        columns = rotated[start : start + _STEP]
        squares += np.square(columns.take(partners, axis=1) - columns[:, None]).sum(axis=0)
        within[at] = np.count_nonzero(squares <= 1)
    # In cycles for a pair. True neighbours are rechecked too, but a few of them end the search.
    false = (within - within[-1] + 0.5) / partners.size
    costs = (starts + _STEP) / 8 + false * (80 + 5 * d) * (starts + _STEP < d)
    return axes[:, : starts[costs.argmin()] + _STEP]
