import numpy as np
import pytest

from fastclust import kmeans
from fastclust.sources.distinct import find_distinct
from tests.support import DTYPES, assert_same_bits, clustered, quiet_fit


def repetitive(distinct, d, dtype=np.float64):
    rows = np.abs(20 * clustered(distinct, d, 5)).astype(dtype)
    return rows[np.random.default_rng(0).integers(distinct, size=40_000)]


@pytest.mark.parametrize("dtype", DTYPES)
def test_each_row_is_numbered_and_counted(dtype):
    X = repetitive(900, 3, dtype)
    found = find_distinct(X)
    _, firsts, copies = np.unique(X, axis=0, return_index=True, return_counts=True)
    np.testing.assert_array_equal(found.firsts, np.sort(firsts))
    np.testing.assert_array_equal(found.copies, copies[firsts.argsort()])
    np.testing.assert_array_equal(found.values.view(dtype)[found.numbers], X)


def test_it_gives_up_when_the_sample_was_misleading():
    X = clustered(40_000, 2, 3)
    assert find_distinct(X) is None
    X[::25] = 0
    assert find_distinct(X) is None


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize(("distinct", "d", "k"), [(30, 1, 4), (4000, 2, 40), (2000, 9, 12)])
def test_merging_changes_no_bit(dtype, distinct, d, k):
    X = repetitive(distinct, d, dtype)
    merged, unmerged = (
        kmeans.fit(X, k, n_init=2, random_state=0, algorithm=name) for name in ("auto", "lloyd")
    )
    assert_same_bits(merged, unmerged)
    assert merged.distance_share < 0.11


@pytest.mark.parametrize("on_empty", ["farthest", "random"])
def test_a_repair_takes_one_copy_of_a_merged_row(on_empty):
    X = repetitive(500, 2)
    options = {"init": X[[0, 0, 0, 1, 2, 3]], "on_empty": on_empty, "random_state": 0}
    merged, unmerged = (quiet_fit(X, 6, algorithm=name, **options) for name in ("auto", "lloyd"))
    assert_same_bits(merged, unmerged)
    assert merged.history.repairs[0].counts_after[1] == 1


def test_seeds_of_merged_rows_are_the_callers_rows():
    X = repetitive(500, 2)
    centers, rows = kmeans.plusplus(X, 50, random_state=0)
    np.testing.assert_array_equal(centers, X[rows])
    assert len(np.unique(centers, axis=0)) == 50
