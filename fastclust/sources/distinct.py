"""Finding the distinct rows of data that repeats itself, as pixels and counts do."""

import math
from typing import NamedTuple

import numpy as np

from fastclust.runtime.arrays import Array, Indices, read_only
from fastclust.runtime.jit import kernel
from fastclust.runtime.pool import spread

_FEWEST_ROWS = 30_000
_MOST_COLUMNS = 16
_LEAST_REPETITION = 4
_MOST_DISTINCT = 2**20
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)  # 2**64 over the golden ratio: Knuth's multiplier
_LONGEST_PROBE = 200


class Distinct(NamedTuple):
    """Distinct rows in order of first appearance."""

    values: Array  # their bits
    firsts: Indices  # where each first appears
    copies: Indices  # how often
    numbers: Indices  # (n,), which of them each row is

    @property
    def dtype(self) -> np.dtype:
        return self.values.dtype


@kernel
def _number_rows(
    bits: Array, table: Indices, found: Distinct, count: int, start: int, stop: int
) -> int:
    """Look rows up in a hash table of numbers plus 1. Return the new count, or -1 to give up."""
    for i in range(start, stop):
        row, code = np.uint32(i), np.uint64(0)
        for column in range(bits.shape[1]):
            code = (code ^ bits[row, column]) * _GOLDEN
            code ^= code >> np.uint64(32)
        for probe in range(_LONGEST_PROBE + 1):
            slot = (code + np.uint64(probe)) & np.uint64(table.shape[0] - 1)
            if probe == _LONGEST_PROBE or count == found.firsts.shape[0]:
                return -1
            if table[slot] == 0:
                for column in range(bits.shape[1]):
                    found.values[count, column] = bits[row, column]
                found.firsts[count], table[slot], count = row, count + 1, count + 1
            number, column = np.uint32(table[slot] - 1), 0
            while column < bits.shape[1] and found.values[number, column] == bits[row, column]:
                column += 1
            if column == bits.shape[1]:
                found.numbers[row] = number
                found.copies[number] += 1
                break
    return count


def _number(bits: Array, most: int) -> Distinct | None:
    (n, d), count = bits.shape, 0
    table = np.zeros(2 ** (most + most // 2).bit_length(), np.uint32)
    found = Distinct(
        np.empty((most, d), bits.dtype),
        np.empty(most, np.uint32),
        np.zeros(most, np.uint32),
        np.empty(n, np.uint32),
    )

    def task(start: int, stop: int, _: int) -> None:
        nonlocal count
        if count >= 0:
            count = _number_rows(read_only(bits), table, found, count, start, stop)

    spread(task, n, n * (6 + d), most_threads=1)
    if count < 0:
        return None
    return Distinct(found.values[:count], found.firsts[:count], found.copies[:count], found.numbers)


def find_distinct(X: Array) -> Distinct | None:
    """The distinct rows if there are few enough to pay. The answer depends on `X` alone."""
    n, d = X.shape
    if n < _FEWEST_ROWS or d > _MOST_COLUMNS:
        return None
    bits, most = X.view(f"u{X.itemsize}"), min(n // _LEAST_REPETITION, _MOST_DISTINCT)
    sample = bits[:: math.isqrt(n) // 8].copy()
    if (seen := _number(sample, len(sample) + 1)) is None:
        return None
    once, twice = (np.count_nonzero(seen.copies == times) for times in (1, 2))
    estimate = len(seen.copies) + once * once / (2 * twice + 2)  # Chao 1984; it errs low.
    return _number(bits, most) if 2 * estimate < most else None
