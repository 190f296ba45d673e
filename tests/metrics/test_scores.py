import numpy as np
import pytest
import sklearn.metrics
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array

from fastclust import metrics
from tests.support import clustered, column, run_python


@pytest.mark.parametrize("name", ["calinski_harabasz_score", "davies_bouldin_score"])
@pytest.mark.parametrize(("n", "d", "k"), [(10, 1, 9), (200, 3, 4), (900, 20, 300)])
def test_dispersion_scores_are_scikit_learns(name, n, d, k):
    X, labels = clustered(n, d, 5), np.arange(n) % k * 3 - 1
    expected = getattr(sklearn.metrics, name)(X, labels)
    for rows, names in ((X, labels), (X, labels.astype(str)), (csr_array(X), labels * 0.5)):
        assert getattr(metrics, name)(rows, names) == pytest.approx(expected, rel=1e-7)


def test_clusters_of_equal_rows_score_as_in_scikit_learn():
    X, labels = column(1, 1, 5, 5), [0, 0, 1, 1]
    assert metrics.calinski_harabasz_score(X, labels) == 1
    assert metrics.davies_bouldin_score(X, labels) == metrics.within_between_ratio(X, labels) == 0


@given(st.lists(st.tuples(st.integers(-1, 4), st.sampled_from([-128, 0, 7, 127])), max_size=300))
def test_adjusted_rand_is_scikit_learns(pairs):
    first, second = np.array(pairs, np.int8).reshape(-1, 2).T
    expected = sklearn.metrics.adjusted_rand_score(first, second)
    assert metrics.adjusted_rand_score(first, second) == pytest.approx(expected, abs=1e-15)


def test_adjusted_rand_does_not_overflow():
    rows = np.arange(400_000)
    assert metrics.adjusted_rand_score(rows % 2, rows % 4) == pytest.approx(0.5, abs=1e-5)
    assert metrics.adjusted_rand_score(rows // 2, rows[::-1] // 2) == 1


def test_the_scores_do_not_import_scikit_learn():
    code = "import sys, fastclust; fastclust.metrics.silhouette; print('sklearn' in sys.modules)"
    assert run_python("-c", code).strip() == "False"
