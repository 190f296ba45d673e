import tracemalloc

import numpy as np
import pytest
from hypothesis import assume, given
from scipy import sparse
from scipy.spatial.distance import cdist

from fastclust import KMeans, MiniBatchKMeans, kmeans
from tests.support import (
    FILTERS,
    assert_equals_reference,
    clustered,
    problems,
    quiet_fit,
    same_clusters,
)


@given(problems(dtypes=[np.float64, np.float32]))
def test_it_equals_the_reference(problem):
    assume(problem.X.any(axis=1).all() and problem.start.any(axis=1).all())
    algorithms = FILTERS if problem.X.dtype == np.float64 else ["lloyd"]
    assert_equals_reference(problem, algorithms, metric="cosine", max_iter=6)


def test_the_rows_lengths_do_not_matter():
    X = clustered(400, 5, 4)
    lengths = 2.0 ** np.random.default_rng(0).integers(-200, 200, (400, 1))
    plain, stretched = (
        kmeans.fit(each, 4, metric="cosine", random_state=0) for each in (X, X * lengths)
    )
    np.testing.assert_array_equal(plain.centers, stretched.centers)
    assert not same_clusters(plain.labels, kmeans.fit(X * lengths, 4, random_state=0).labels)


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
@pytest.mark.parametrize("estimator", [KMeans, MiniBatchKMeans])
def test_a_model_answers_in_cosine_distances(estimator, form):
    X = clustered(500, 6, 5)
    model = estimator(5, metric="cosine", random_state=0).fit(form(X))
    distances = cdist(X, model.cluster_centers_, "cosine")
    np.testing.assert_allclose(np.linalg.norm(model.cluster_centers_, axis=1), 1, rtol=1e-15)
    np.testing.assert_allclose(model.transform(form(X)), distances, rtol=1e-9)
    np.testing.assert_allclose(model.transform(form(X[:1])), distances[:1], rtol=1e-9)
    np.testing.assert_array_equal(model.predict(form(X)), model.labels_)
    assert -model.score(form(X)) == model.inertia_ == pytest.approx(distances.min(axis=1).sum())


def test_the_functions_take_the_metric():
    X = [[3.0, 0.0], [0.0, 5.0], [0.0, 1.0]]
    labels, distances = kmeans.assign(X, [[0, 9], [-2, 0]], metric="cosine")
    assert (labels.tolist(), distances.tolist()) == ([0, 0, 0], [1, 0, 0])
    np.testing.assert_allclose(
        kmeans.update(X, labels, 1, metric="cosine").centers, [[1 / 5**0.5, 2 / 5**0.5]]
    )
    assert sorted(kmeans.plusplus(X, 2, metric="cosine").centers.tolist()) == [[0, 1], [1, 0]]


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_a_zero_row_is_named(form):
    X = clustered(50, 3, 2)
    model = KMeans(2, metric="cosine").fit(form(X))
    X[17] = 0
    for call in (model.fit, model.predict, MiniBatchKMeans(2, metric="cosine").partial_fit):
        with pytest.raises(ValueError, match="Row 17 of X is zero"):
            call(form(X))
    with pytest.raises(ValueError, match="Row 1 of init is zero"):
        kmeans.fit(form(X[:9]), 2, init=X[16:18], metric="cosine")


def test_opposite_rows_leave_their_centre_where_it_was():
    result = kmeans.fit([[1.0, 0.0], [-1.0, 0.0]], 1, init=[[0, 2]], metric="cosine")
    assert (result.centers.tolist(), result.inertia) == ([[0, 1]], 2)
    assert kmeans.fit([[1.0, 0.0], [-1.0, 0.0]], 2, metric="cosine", refine=True).inertia == 0


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_parallel_rows_do_not_keep_a_fit_going(dtype):
    X = (np.arange(1, 31)[:, None] * np.tile([[1, 2, 3], [3, 1, 7]], (15, 1))).astype(dtype)
    for seed in range(10):
        result = quiet_fit(X, 8, metric="cosine", algorithm="lloyd", random_state=seed)
        assert (result.converged, result.inertia) == (True, pytest.approx(0, abs=1e-12))


def test_the_rows_are_not_copied():
    X = clustered(20_000, 200, 3)
    quiet_fit(X, 3, init=X[:3], metric="cosine", algorithm="lloyd", max_iter=2)
    tracemalloc.start()
    quiet_fit(X, 3, init=X[:3], metric="cosine", algorithm="lloyd", max_iter=2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes / 8


def test_an_unknown_metric_is_refused():
    with pytest.raises(ValueError, match="metric must be one of 'euclidean', 'cosine'"):
        kmeans.fit([[1.0]], 1, metric="manhattan")


def test_a_subnormal_value_leaves_the_sums_exact():
    X = np.random.default_rng(0).normal(size=(3000, 3)) * [10, 10, 1e-8]
    X[0, 0], labels = 5e-324, np.zeros(3000, int)
    forwards, backwards = (kmeans.update(rows, labels, 1, metric="cosine") for rows in (X, X[::-1]))
    np.testing.assert_array_equal(forwards.centers, backwards.centers)
