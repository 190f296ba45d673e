"""Finding the distinct rows of data that repeats itself, as pixels and counts do."""

import math
from functools import partial
from itertools import chain
from typing import NamedTuple

import numpy as np

from fastclust.runtime.arrays import Array, Indices, read_only
from fastclust.runtime.jit import kernel
from fastclust.runtime.pool import spread
from fastclust.runtime.simd import minimum, prefetch_cells

_FEWEST_ROWS = 30_000
_MOST_COLUMNS = 16
_LEAST_REPETITION = 4
_MOST_DISTINCT = 2**20
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)  # 2**64 over the golden ratio: Knuth's multiplier
_LONGEST_PROBE = 200
_BATCH = 64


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
    bits: Array, table: Indices, homes: Indices, found: Distinct, count: int, start: int, stop: int
) -> int:
    """Look rows up in a hash table of numbers plus 1. Return the new count, or -1 to give up.

    A batch of rows is hashed first, so that its lookups wait for the memory together.
    """
    d, mask = bits.shape[1], np.uint32(table.shape[0] - 1)
    for top in range(start, stop, homes.shape[0]):
        size = minimum(stop - top, homes.shape[0])
        for at in range(size):
            code = np.uint64(0)
            for column in range(d):
                code = (code ^ code >> np.uint64(32) ^ bits[np.uint32(top + at), column]) * _GOLDEN
            homes[at] = (code ^ code >> np.uint64(32)) * _GOLDEN >> np.uint64(32) & mask
            prefetch_cells(table, homes[at], 1)
        for at in range(size):
            row, slot = np.uint32(top + at), homes[at]
            for probe in range(_LONGEST_PROBE + 1):
                if probe == _LONGEST_PROBE or count == found.firsts.shape[0]:
                    return -1
                if table[slot] == 0:
                    for column in range(d):
                        found.values[count, column] = bits[row, column]
                    found.firsts[count], table[slot], count = row, count + 1, count + 1
                number, column = np.uint32(table[slot] - 1), 0
                while column < d and found.values[number, column] == bits[row, column]:
                    column += 1
                if column == d:
                    found.numbers[row] = number
                    found.copies[number] += 1
                    break
                slot = np.uint32(slot + 1 & mask)
    return count


def _number(bits: Array, most: int, numbers: Indices) -> Distinct | None:
    """On one thread, filling `numbers`. It gives up once it has found `most` distinct rows."""
    (n, d), count = bits.shape, 0
    table = np.zeros(2 ** (most + most // 2).bit_length(), np.uint32)
    homes = np.empty(_BATCH, np.uint32)
    found = Distinct(
        np.empty((most, d), bits.dtype),
        np.empty(most, np.uint32),
        np.zeros(most, np.uint32),
        numbers,
    )

    def task(start: int, stop: int, _: int) -> None:
        nonlocal count
        if count >= 0:
            count = _number_rows(read_only(bits), table, homes, found, count, start, stop)

    spread(task, n, n * (6 + d), most_threads=1)
    if count < 0:
        return None
    return Distinct(found.values[:count], found.firsts[:count], found.copies[:count], numbers)


@kernel
def _renumber(numbers: Indices, new: Indices, start: int, stop: int) -> None:
    for i in range(start, stop):
        numbers[np.uint32(i)] = new[numbers[np.uint32(i)]]


def _number_in_halves(bits: Array, most: int) -> Distinct | None:
    """The same result, with a thread for each half."""
    numbers, middle = np.empty(len(bits), np.uint32), len(bits) // 2
    halves = slice(middle), slice(middle, None)

    def task(start: int, stop: int, _: int) -> list[Distinct | None]:
        return [_number(bits[half], most, numbers[half]) for half in halves[start:stop]]

    early, late = chain.from_iterable(spread(task, 2, len(bits) * (6 + bits.shape[1])))
    if not (early and late):
        return None
    firsts = np.concatenate([early.firsts, late.firsts + np.uint32(middle)])
    copies, count = np.concatenate([early.copies, late.copies]), len(early.firsts)
    del early, late  # Their values are large, and `bits` has them too.
    both = _number(bits[firsts], min(most, len(firsts) + 1), np.empty_like(firsts))
    if not both:
        return None
    renumber = partial(_renumber, numbers[middle:], both.numbers[count:])
    spread(lambda start, stop, _: renumber(start, stop), len(bits) - middle, middle)
    copies = np.bincount(both.numbers, copies).astype(np.uint32)
    return Distinct(both.values, firsts[both.firsts], copies, numbers)


def find_distinct(X: Array) -> Distinct | None:
    """The distinct rows if there are few enough to pay. The answer depends on `X` alone."""
    n, d = X.shape
    if n < _FEWEST_ROWS or d > _MOST_COLUMNS:
        return None
    bits, most = X.view(f"u{X.itemsize}"), min(n // _LEAST_REPETITION, _MOST_DISTINCT)
    sample = bits[:: math.isqrt(n) // 8].copy()
    if (seen := _number(sample, len(sample) + 1, np.empty(len(sample), np.uint32))) is None:
        return None
    once, twice = (np.count_nonzero(seen.copies == times) for times in (1, 2))
    estimate = len(seen.copies) + once * once / (2 * twice + 2)  # Chao 1984; it errs low.
    return _number_in_halves(bits, most) if 2 * estimate < most else None
