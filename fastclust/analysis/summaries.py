"""Each cluster's mean and spread by column, where values may be missing."""

from typing import NamedTuple

import numpy as np

from fastclust.metrics.groups import Groups
from fastclust.runtime.arrays import Array, Doubles, Indices, round_up
from fastclust.runtime.jit import kernel
from fastclust.runtime.pool import spread
from fastclust.runtime.simd import accumulate, full, load, sum_lanes, where
from fastclust.sources.checks import require_finite
from fastclust.sources.rows import COLUMNS, Rows, as_rows, read_padded


class Summary(NamedTuple):
    """NaN where a cluster has no value in a column."""

    means: Doubles
    spreads: Doubles
    differences: Doubles  # from the mean of all rows, in their standard deviations
    errors: Doubles  # each row's squared distance from its mean, in those; 1 for a missing value


@kernel
def _add_moments(
    rows: Rows,
    codes: Indices,
    weights: Doubles,
    origins: Doubles,
    sums: Doubles,
    start: int,
    stop: int,
) -> None:
    """Add weights, offsets from `origins` and their squares to `sums` (3, k, width)."""
    for i in range(start, stop):
        for column in range(0, origins.shape[1], COLUMNS):
            offset = read_padded(rows, i, column) - load(origins, (codes[i], column), COLUMNS)
            weight, offset = (
                where(offset == offset, weights[i], 0.0),
                where(offset == offset, offset, 0.0),
            )
            accumulate(sums, (0, codes[i], column), weight)
            accumulate(sums, (1, codes[i], column), weight * offset)
            accumulate(sums, (2, codes[i], column), weight * offset * offset)


@kernel
def _fill_errors(
    rows: Rows,
    codes: Indices,
    means: Doubles,
    scales: Doubles,
    errors: Doubles,
    start: int,
    stop: int,
) -> None:
    for i in range(start, stop):
        total = full(0.0, COLUMNS, 1)
        for column in range(0, means.shape[1], COLUMNS):
            offset = read_padded(rows, i, column) - load(means, (codes[i], column), COLUMNS)
            offset *= load(scales, column, COLUMNS)
            total += where(offset == offset, offset * offset, 1.0)
        errors[i] = sum_lanes(total)


def _moments(rows: Rows, groups: Groups, weights: Doubles, origins: Doubles) -> Doubles:
    """In pieces that follow from the shape alone, so that threads change no bit."""
    pieces = min(8, 1 + groups.n // (1000 * groups.k))
    sums, bounds = (
        np.zeros((pieces, 3, *origins.shape)),
        [groups.n * p // pieces for p in range(pieces + 1)],
    )

    def task(start: int, stop: int, _: int) -> None:
        for p in range(start, stop):
            _add_moments(rows, groups.codes, weights, origins, sums[p], bounds[p], bounds[p + 1])

    spread(task, pieces, 2 * groups.n * origins.shape[1])
    return np.asarray(sums.sum(axis=0))


def summarize(values: Array, groups: Groups, weights: Doubles) -> Summary:
    rows, d = as_rows(values), values.shape[1]
    means = np.zeros((groups.k, round_up(d, COLUMNS)))
    with np.errstate(all="ignore"):
        for _ in range(2):  # The second pass, about the means, keeps the spreads' digits.
            masses, firsts, seconds = _moments(rows, groups, weights, means)
            if not np.isfinite(firsts).all():
                require_finite(np.where(np.isnan(values), 0, values))
            shifts = np.nan_to_num(firsts / masses)
            means = means + shifts
        variances, shares = np.maximum(seconds / masses - shifts**2, 0), masses / masses.sum(axis=0)
        offsets = means - np.take_along_axis(means, masses.argmax(axis=0)[None], axis=0)
        offsets -= np.nansum(shares * offsets, axis=0)
        overall = np.sqrt(np.nansum(shares * (variances + offsets**2), axis=0))
        scales, errors = np.where(overall > 0, 1 / overall, 0), np.empty(groups.n)
    spread(
        lambda start, stop, _: _fill_errors(rows, groups.codes, means, scales, errors, start, stop),
        groups.n,
        groups.n * (2 + d),
    )
    figures = (means, np.sqrt(variances), offsets * scales)
    means, spreads, differences = (np.where(masses > 0, each, np.nan)[:, :d] for each in figures)
    return Summary(means, spreads, differences, errors)


@kernel
def _keep_closest(
    errors: Doubles, weights: Doubles, codes: Indices, least: Doubles, rows: Array
) -> None:
    """Fill `least` and `rows` (k, count) by insertion, so that the first row wins a tie."""
    for i in range(errors.shape[0]):
        j, at = codes[i], least.shape[1] - 1
        if errors[i] < least[j, at] and weights[i] > 0:
            while at and errors[i] < least[j, at - 1]:
                least[j, at], rows[j, at] = least[j, at - 1], rows[j, at - 1]
                at -= 1
            least[j, at], rows[j, at] = errors[i], i


def closest_rows(errors: Doubles, weights: Doubles, groups: Groups, count: int) -> list[Array]:
    shape = groups.k, min(count, int(groups.sizes.max()))
    rows = np.full(shape, -1)
    _keep_closest(errors, weights, groups.codes, np.full(shape, np.inf), rows)
    return [each[each >= 0] for each in rows]
