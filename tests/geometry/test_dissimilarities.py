import datetime
import math

import numba
import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn.metrics
from hypothesis import given
from hypothesis import strategies as st
from threadpoolctl import threadpool_limits

from fastclust import pairwise_distances, reference
from fastclust.geometry.dissimilarity.names import as_metric
from tests.support import NUMERIC_METRICS, blobs, problems, rows_for

each_metric = pytest.mark.parametrize(("metric", "params"), NUMERIC_METRICS, ids=str)


@each_metric
@pytest.mark.parametrize("shape", [(1, 2), (9, 3), (41, 19)])
def test_values_are_the_references(metric, params, shape):
    X = rows_for(metric, *shape)
    expected = np.array(reference.dissimilarities(X.tolist(), metric, **params))
    items = as_metric(metric, params, {"X": X})(X, "X")
    np.testing.assert_array_equal(items.to(items), expected)
    np.testing.assert_array_equal(items.valid_to(items.take(np.array([0]))), expected[:, :1])
    found = pairwise_distances(X, metric=metric, **params)
    np.testing.assert_allclose(found, expected, rtol=1e-12)
    np.testing.assert_array_equal(found, found.T)


@each_metric
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.DataConversionWarning")
def test_metrics_mean_what_they_mean_in_scikit_learn(metric, params):
    X, Y = np.split(rows_for(metric, 70, 12), [37])
    if metric != "gower":
        expected = sklearn.metrics.pairwise_distances(X, Y, metric, **params)
    else:
        scaled = np.abs(X[:, None] - Y) / (np.nanmax([*X, *Y], 0) - np.nanmin([*X, *Y], 0))
        expected = np.nanmean(scaled, axis=2)
    np.testing.assert_allclose(pairwise_distances(X, Y, metric, **params), expected, atol=1e-6)


@given(problems(most_work=3000), st.sampled_from(["euclidean", "sqeuclidean", "cosine"]))
def test_products_lose_no_digits_on_hard_input(problem, metric):
    X = problem.X[:40].astype(float)
    X = X / np.abs(X).max(initial=1e-300) if metric == "cosine" else X
    expected, found = (
        reference.dissimilarities(X.tolist(), metric),
        pairwise_distances(X, None, metric),
    )
    np.testing.assert_allclose(found, expected, rtol=1e-12)
    np.testing.assert_array_equal(found, found.T)


@given(problems(dtypes=[np.float32]), st.sampled_from(["euclidean", "cosine"]))
def test_float32_products_keep_five_digits_on_hard_input(problem, metric):
    X = problem.X[:70]
    found, expected = (pairwise_distances(rows, None, metric) for rows in (X, X.astype(float)))
    np.testing.assert_allclose(found, expected.astype(np.float32), rtol=1e-5, atol=1e-44)
    np.testing.assert_array_equal(found, found.T)


@pytest.mark.parametrize("dtype", [np.float32, np.float16, np.uint8, np.int64])
def test_any_dtype_is_read_exactly(dtype):
    X = np.random.default_rng(0).choice([0, 1, 254, 255], (35, 9))
    found = pairwise_distances(X.astype(dtype))
    assert found.dtype == (np.float32 if np.dtype(dtype).kind == "f" else np.float64)
    np.testing.assert_array_equal(found, pairwise_distances(X.astype(float)).astype(found.dtype))


@pytest.mark.parametrize("scale", [1e20, 1e-25])
def test_float32_extremes_keep_their_distances(scale):
    X = blobs()[0]
    found = pairwise_distances((X * scale).astype(np.float32))
    np.testing.assert_allclose(found / np.float64(scale), pairwise_distances(X), atol=1e-5)


@pytest.mark.usefixtures("eager_threads")
def test_threads_change_no_bit():
    X, results = rows_for("euclidean", 300, 20), []
    for count in (1, 2, 7):
        with threadpool_limits(count):
            results.append(pairwise_distances(X).tobytes())
    assert len(set(results)) == 1


def test_a_zero_row_is_at_cosine_distance_one_from_all_but_its_like():
    found = pairwise_distances([[0, 0], [0, 0], [3, 4]], metric="cosine")
    assert found.tolist() == [[0, 0, 1], [0, 0, 1], [1, 1, 0]]


def test_rows_with_no_shared_column_give_nan():
    assert np.isnan(pairwise_distances([[1, np.nan]], [[np.nan, 1]], "nan_euclidean")).all()
    assert pairwise_distances([[1, -9]], [[2, 5]], "nan_euclidean", missing_values=-9) == 2**0.5


def test_minkowski_takes_column_weights():
    assert pairwise_distances([[0, 0]], [[1, 2]], "minkowski", p=2, w=[0, 4]) == 4


TABLE = {
    "size": [1.0, 3.0, None, 5.0],
    "colour": ["red", "blue", "red", None],
    "sold": [True, True, False, False],
    "day": [datetime.date(2020, 1, day) for day in (1, 2, 3, 5)],
}
FROM_FIRST_ROW = [0, (0.5 + 1 + 0 + 0.25) / 4, (0 + 1 + 0.5) / 3, 1]


@pytest.mark.parametrize(
    "table",
    [
        pd.DataFrame(TABLE),
        pd.DataFrame(TABLE).convert_dtypes().astype({"day": "datetime64[s]"}),
        pd.DataFrame(TABLE | {"colour": pd.Categorical([7, 99, 7, None])}),
        pl.DataFrame(TABLE),
        list(zip(*TABLE.values(), strict=True)),
    ],
)
def test_gower_reads_mixed_tables(table):
    assert pairwise_distances(table, metric="gower")[0] == pytest.approx(FROM_FIRST_ROW)


def test_gower_takes_numbers_as_categories_when_told():
    codes = [[1], [2], [9]]
    assert pairwise_distances(codes, metric="gower", categorical=[0])[0].tolist() == [0, 1, 1]


@pytest.mark.parametrize("categorical", ["code", ["code"], [0]])
def test_gower_finds_a_frames_categories_by_name_or_position(categorical):
    found = pairwise_distances(
        pd.DataFrame({"code": [1, 2, 9]}), None, "gower", categorical=categorical
    )
    assert found[0].tolist() == [0, 1, 1]


@pytest.mark.parametrize(
    "cell",
    [
        lambda day: np.datetime64(f"2020-01-0{day}"),
        lambda day: np.timedelta64(day, "D"),
        lambda day: pd.Period(f"2020-01-0{day}"),
        datetime.time,
    ],
)
def test_gower_measures_times(cell):
    assert pairwise_distances([[cell(day)] for day in (1, 2, 5)], None, "gower")[
        0
    ] == pytest.approx([0, 0.25, 1])


def test_nan_euclidean_takes_nullable_columns():
    table = pd.DataFrame({"a": [1, None], "b": [1.5, 2.5]}).convert_dtypes()
    assert pairwise_distances(table, None, "nan_euclidean")[0, 1] == 2**0.5


@given(st.lists(st.text("abé😀", max_size=7), min_size=1, max_size=9))
def test_edit_distances_are_the_references(words):
    found = pairwise_distances(words, metric="levenshtein")
    assert found.tolist() == reference.dissimilarities(words, "levenshtein")


def weighted_gap(a, b, scale=1.0):
    return scale * np.abs(a - b).sum()


@pytest.mark.parametrize("function", [weighted_gap, numba.njit(weighted_gap)])
def test_a_function_is_a_metric(function):
    X = np.random.default_rng(0).integers(9, size=(20, 3))
    expected = pairwise_distances(X, metric="manhattan")
    np.testing.assert_array_equal(pairwise_distances(X, metric=function), expected)
    np.testing.assert_array_equal(
        pairwise_distances(X, X[:3], function, scale=2), 2 * expected[:, :3]
    )


def test_a_function_gets_other_items_as_they_are():
    found = pairwise_distances([{1, 2}, {2}, set()], metric=lambda a, b: len(a ^ b))
    assert found[0].tolist() == [0, 1, 2]
    codes = pd.DataFrame({"code": ["0101", "101"]})
    assert pairwise_distances(codes, metric=lambda a, b: a != b)[0, 1] == 1
    assert pairwise_distances([[1, 2]], [[1, 2, 3]], lambda a, b: len(a + b)) == 5


def test_a_function_may_round_below_zero():
    assert pairwise_distances([[1.0]], metric=lambda a, b: -2e-16) == 0


@pytest.mark.parametrize(
    ("arguments", "params", "message"),
    [
        (([[1, np.nan]],), {}, "NaN in row 0, column 1"),
        (([[1]], [[1, 2]]), {}, "1 features with rows of 2"),
        (([[1e200], [0]],), {}, "overflow"),
        (([[1]], None, "euclid"), {}, "must be one of"),
        (([[1]],), {"p": 3}, "takes no parameters"),
        (([[1]], None, "minkowski"), {"p": 0}, "at least 0.1"),
        (([[1e9]], None, "minkowski"), {"p": 50}, "do not fit float64"),
        (([[1, 2], [3, 3]], None, "correlation"), {}, "Row 1 of X is constant"),
        (([[60.2, 24.9]], None, "haversine"), {}, "np.radians"),
        (([[1, math.inf]], None, "nan_euclidean"), {}, "infinity in row 0, column 1"),
        (([[1], ["n/a"]], None, "gower"), {}, "Column 0 of X mixes numbers with 'n/a'"),
        ((["a", None], None, "levenshtein"), {}, "row 1 of X is None"),
        (("word", None, "levenshtein"), {}, "must be a list"),
    ],
)
def test_bad_input_is_named(arguments, params, message):
    with pytest.raises((ValueError, TypeError), match=message):
        pairwise_distances(*arguments, **params)


def test_a_matrix_that_cannot_fit_is_refused():
    with pytest.raises(MemoryError, match="5,000,000 x 5,000,000 matrix"):
        pairwise_distances(np.zeros((5_000_000, 1), np.uint8))
