import mmap
import os

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from scipy.sparse import csr_array

from fastclust import kmeans
from fastclust.sources.checks import as_compressed
from fastclust.sources.extent import measure
from fastclust.sources.points import Points
from tests.support import run_python

GRID = np.random.default_rng(0).integers(0, 100, (70, 6))


@pytest.mark.parametrize(
    "X",
    [
        *(GRID.astype(dtype) for dtype in ("u1", "i1", "u2", "i2", "i4", "u8", ">f8", "g", "O")),
        np.asfortranarray(GRID, float),
        np.repeat(GRID, 2, axis=1).astype(float)[:, ::2],
        np.frombuffer(b"x" + GRID.astype(float).tobytes(), offset=1).reshape(GRID.shape),
        GRID.tolist(),
        pd.DataFrame(GRID).convert_dtypes(),
    ],
)
def test_any_dtype_order_or_container_gives_the_same_fit(X):
    expected = kmeans.fit(GRID.astype(float), 4, random_state=0)
    np.testing.assert_array_equal(kmeans.fit(X, 4, random_state=0).centers, expected.centers)


def test_every_finite_float16_is_read_exactly():
    halves = np.arange(2**16, dtype=np.uint16).view(np.float16)
    X = halves[np.isfinite(halves)][None, :]
    np.testing.assert_array_equal(kmeans.update(X, [0], 1).centers, X)


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
@pytest.mark.parametrize(
    ("value", "word"), [(np.nan, "NaN"), (np.inf, "infinity"), (-np.inf, "infinity")]
)
@pytest.mark.parametrize(("row", "column"), [(0, 0), (4500, 1), (5000, 2)])
def test_a_value_that_is_not_finite_is_located(dtype, value, word, row, column):
    X = np.ones((5001, 3), dtype)
    X[row, column] = value
    with pytest.raises(ValueError, match=f"{word} in row {row}, column {column}"):
        Points(X)


@pytest.mark.parametrize(
    ("X", "error", "message"),
    [
        ([1, 2, 3], ValueError, "Reshape your data"),
        (np.empty((0, 3)), ValueError, "0 sample"),
        ([[1, 2], [3]], ValueError, "same length"),
        ([[1, 2], [3, "four"]], ValueError, "'four' in row 1, column 1"),
        ([[1, 2], [None, 4]], ValueError, "NaN in row 1, column 0"),
        (
            pd.DataFrame({"a": [1, None], "b": [1.5, 2]}).convert_dtypes(),
            TypeError,
            "row 1, column 0",
        ),
        ([[1j]], ValueError, "Complex"),
        (np.zeros((2, 2), "M8[s]"), TypeError, "datetime64"),
        (np.ma.masked_equal([[1, 2]], 2), ValueError, "masked"),
        (np.broadcast_to(0.0, (2**31, 1)), ValueError, "a maximum of"),
        (np.broadcast_to(0.0, (2**30, 2**20)), MemoryError, "read in place"),
    ],
)
def test_bad_input_is_explained(X, error, message):
    with pytest.raises(error, match=message):
        Points(X)


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ([1, -2], "-2.0 in row 1"),
        ([np.nan, 1], "nan in row 0"),
        ([0, 0], "zero in every row"),
        ([1], "one weight for each row"),
    ],
)
def test_bad_weights_are_explained(weights, message):
    with pytest.raises(ValueError, match=message):
        Points([[0], [1]], weights)


@given(
    arrays.arrays(
        st.sampled_from(["f2", "f4", "f8"]),
        st.integers(1, 70),
        elements={"allow_nan": False, "allow_infinity": False},
    )
)
def test_the_extent_bounds_and_divides_every_value(values):
    extent = measure(values)
    assert (extent.lowest, extent.highest) == (values.min(), values.max())
    assert not np.fmod(values.astype(float), extent.quantum).any()
    assert not values.any() or np.fmod(values.astype(float), min(4 * extent.quantum, 1e308)).any()


@pytest.mark.skipif(os.name != "posix", reason="needs mprotect")
def test_no_load_passes_the_end_of_the_callers_array():
    script = f"""
        import ctypes, mmap
        import numpy as np
        from fastclust import kmeans
        from tests.support import FILTERS, quiet_fit

        pages = np.frombuffer(mmap.mmap(-1, 2 * {mmap.PAGESIZE}), np.uint8)
        guard = ctypes.c_void_p(pages.ctypes.data + {mmap.PAGESIZE})
        assert ctypes.CDLL(None).mprotect(guard, {mmap.PAGESIZE}, 0) == 0
        for d in (1, 3, 9):
            X = pages[{mmap.PAGESIZE} - 8 * 41 * d : {mmap.PAGESIZE}].view(float).reshape(41, d)
            X[:] = np.random.default_rng(0).normal(size=X.shape)
            fits = [quiet_fit(X, 5, algorithm=name, random_state=0) for name in FILTERS]
            print(len({{fit.inertia for fit in fits}}))
    """
    assert run_python("-c", script).split() == ["1"] * 3


@given(st.lists(st.lists(st.integers(0, 3), max_size=3), min_size=1, max_size=5), st.booleans())
def test_sparse_rows_are_copied_only_if_their_columns_do_not_rise(rows, is_wide):
    columns = np.array([column for row in rows for column in row], "i8" if is_wide else "i4")
    starts = np.cumsum([0, *map(len, rows)], dtype=columns.dtype)
    X = csr_array((np.ones(len(columns)), columns, starts), (len(rows), 4))
    checked, rise = as_compressed(X)[0], all(row == sorted(set(row)) for row in rows)
    assert checked.indices.tolist() == [column for row in rows for column in sorted(set(row))]
    assert np.shares_memory(checked.data, X.data) == (rise and any(rows))
