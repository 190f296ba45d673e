import math

import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fastclust.runtime.exact import add_exactly, as_float, as_integer, new_total
from fastclust.runtime.simd import bits, iota, load, pop_bit, store, take, transpose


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


def test_vector_loads_obey_bounds_checking():
    read = numba.njit(boundscheck=True)(lambda values, at: bits(load(values, at, 8) > 0))
    assert read(np.ones(9), 1) == 255
    with pytest.raises(IndexError):
        read(np.ones(9), 2)


@numba.njit
def add_all(total, patterns, signs):
    for at in range(len(signs)):
        add_exactly(total, patterns[at], signs[at])


@given(st.lists(st.floats(-1e300, 1e300)))
def test_an_exact_total_is_the_correctly_rounded_sum(values):
    total, array = new_total(), np.array(values)
    add_all(total, np.abs(array).view(np.uint64), np.where(array < 0, -1, 1))
    assert as_float(as_integer(total)) == math.fsum(values)
