import math
from fractions import Fraction

import numba
import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from fastclust.runtime.cpu import LANES
from fastclust.runtime.exact import TERMS, condense, exact_sum, new_ledger, partial_sums
from fastclust.runtime.simd import bits, iota, load, pop_bit, store, take, transpose
from fastclust.runtime.simd.lists import append_lanes, gather_listed, look_up, scatter_listed


@pytest.mark.parametrize(
    ("dtype", "size"), [("f4", 4), ("f4", 8), ("f4", 16), ("f8", 4), ("f8", 8)]
)
def test_transpose(dtype, size):
    @numba.njit
    def flip(matrix):
        store(matrix, (0, 0), transpose(take(matrix, iota(size), 0, size)))

    matrix = np.arange(size * size, dtype=dtype).reshape(size, size)
    expected = matrix.T.copy()
    flip(matrix)
    np.testing.assert_array_equal(matrix, expected)


def test_a_mask_lists_its_lanes_up_to_the_64th():
    @numba.njit
    def positive(values):
        lanes, mask = [], bits(load(values, 0, 64) > 0)
        while mask:
            lane, mask = pop_bit(mask)
            lanes.append(lane)
        return lanes

    values = np.zeros(64)
    values[[0, 5, 31, 63]] = 1, np.nan, 2, 3
    assert positive(values) == [0, 31, 63]


@pytest.mark.parametrize("size", [16, 48, 128, 144])
def test_looking_up_and_listing(size):
    @numba.njit
    def positive(table, positions, listed):
        return append_lanes(listed, 1, 100, bits(look_up(table, load(positions, 0, LANES)) > 0))

    rng, listed = np.random.default_rng(0), np.zeros(2 * LANES, np.uint32)
    table, positions = rng.standard_normal(size, np.float32), rng.integers(0, size, LANES, "u4")
    count = positive(table, positions, listed)
    np.testing.assert_array_equal(listed[1:count], 100 + np.flatnonzero(table[positions] > 0))


@pytest.mark.parametrize(
    "ids",
    [
        np.arange(LANES) + 3,
        np.arange(LANES) * 2,
        np.minimum(np.arange(LANES), 5),
        np.r_[0, np.arange(LANES - 2, 0, -1), LANES - 1],
    ],
    ids=["run", "spaced", "spare lanes", "the ends of a run"],
)
def test_listed_cells_are_read_and_written_in_any_order(ids):
    @numba.njit
    def negate(source, ids, target):
        scatter_listed(target, ids, gather_listed(source, ids) * -1)

    source = np.arange(1, 2 * LANES + 1, dtype=np.float32)
    target, expected = np.zeros((2, 2 * LANES), np.float32)
    expected[ids] = -source[ids]
    negate(source, ids.astype(np.uint32), target)
    np.testing.assert_array_equal(target, expected)


def test_vector_loads_obey_bounds_checking():
    read = numba.njit(boundscheck=True)(lambda values, at: bits(load(values, at, 8) > 0))
    assert read(np.ones(9), 1) == 255
    with pytest.raises(IndexError):
        read(np.ones(9), 2)


condense_terms = numba.njit(lambda ledger, count: condense(ledger, count, TERMS))


@given(st.lists(st.floats(-1e300, 1e300), max_size=TERMS))
@example([2.0**exponent for exponent in range(-1074, 1000, 9)])
def test_condensing_keeps_the_exact_sum(values):
    ledger = new_ledger(len(values))
    ledger[: len(values)] = values
    end = condense_terms(ledger, len(values))
    assert end <= len(ledger)
    assert sum(map(Fraction, partial_sums(ledger, end))) == sum(map(Fraction, values))


@pytest.mark.usefixtures("eager_threads")
@pytest.mark.parametrize("size", [0, 1, TERMS, 10 * TERMS + 1])
def test_an_exact_sum_is_rounded_once(size):
    values = np.random.default_rng(0).lognormal(sigma=30, size=size) * (-1) ** np.arange(size)
    assert exact_sum(values) == math.fsum(values)
