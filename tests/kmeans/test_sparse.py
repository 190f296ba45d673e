import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy import sparse
from scipy.spatial.distance import cdist
from threadpoolctl import threadpool_limits

from fastclust import KMeans, MiniBatchKMeans, kmeans
from tests.support import (
    assert_equals_reference,
    assert_same_bits,
    problems,
    quiet_fit,
    same_clusters,
)

FILTERS = ["lloyd", "rows"]


def documents(n, d, words, topics=4):
    """Rows of ones, each from one topic's part of the columns; and those topics."""
    rng = np.random.default_rng(0)
    truth, vocabulary = rng.integers(topics, size=n), min(d // topics, 200)
    columns = truth[:, None] * (d // topics) + rng.integers(vocabulary, size=(n, words))
    X = sparse.csr_array(
        (np.ones(n * words), (np.arange(n).repeat(words), columns.ravel())), (n, d)
    )
    return X, truth


@given(
    problems(dtypes=[np.float64, np.float32]),
    st.sampled_from([0.03, 0.3, 1]),
    st.sampled_from(["euclidean", "cosine"]),
)
def test_it_equals_the_reference(problem, density, metric):
    problem.X *= np.random.default_rng(0).random(problem.X.shape) < density
    assume(
        metric == "euclidean" or (problem.X.any(axis=1).all() and problem.start.any(axis=1).all())
    )
    assert_equals_reference(problem, FILTERS, form=sparse.csr_array, metric=metric, max_iter=6)


@pytest.mark.usefixtures("eager_threads")
@pytest.mark.parametrize("offset", [0, 1.7e9])
@pytest.mark.parametrize("k", [3, 40])
def test_it_equals_the_dense_fit_through_ties_and_a_large_column(k, offset):
    X = documents(1500, 900, 5)[0].toarray()
    X[:, 0] += offset
    expected = quiet_fit(X, k, init=X[:k], tol=0, max_iter=8, algorithm="lloyd")
    results = []
    for algorithm, threads in zip(FILTERS, [7, 1], strict=True):
        with threadpool_limits(threads, "fastclust"):
            results.append(
                quiet_fit(
                    sparse.csr_array(X), k, init=X[:k], tol=0, max_iter=8, algorithm=algorithm
                )
            )
    assert_same_bits(*results)
    np.testing.assert_array_equal(results[0].labels, expected.labels)
    np.testing.assert_array_equal(results[0].centers, expected.centers)
    np.testing.assert_allclose(results[0].history.inertia, expected.history.inertia, rtol=1e-12)


@pytest.mark.parametrize("estimator", [KMeans, MiniBatchKMeans])
def test_rows_that_could_never_be_dense_are_clustered(estimator):
    X, truth = documents(20_000, 2**20 + 8, 60)  # 168 GB as an array
    model = estimator(4, random_state=0).fit(X)
    assert same_clusters(model.labels_, truth)
    np.testing.assert_array_equal(model.predict(X), model.labels_)
    assert model.predict(X[:1]) == model.labels_[0]


@pytest.mark.parametrize("rows", [2, 300])
def test_transform_keeps_its_digits_near_a_centre(rows):
    X = documents(300, 500, 40)[0] * 1e4
    model = KMeans(3, init=X[:3]).fit(X[:3])
    X.data += 1e-4
    np.testing.assert_allclose(
        model.transform(X[:rows]), cdist(X[:rows].toarray(), model.cluster_centers_), rtol=1e-12
    )


@pytest.mark.parametrize(
    "form",
    [sparse.csr_matrix, sparse.csc_array, sparse.coo_matrix, sparse.lil_array, sparse.dok_array],
)
@pytest.mark.parametrize("dtype", [np.float64, np.int64, np.uint8])
def test_every_format_gives_the_same_result(form, dtype):
    X, _ = documents(100, 40, 5)
    assert_same_bits(
        kmeans.fit(form(X.astype(dtype)), 4, random_state=0), kmeans.fit(X, 4, random_state=0)
    )


def test_unsorted_and_repeated_entries_are_summed_without_touching_the_input():
    X = sparse.csr_array(
        ([1.0, 2.0, 4.0, 0.0], np.array([2, 0, 2, 1], np.int64), [0, 3, 4]), (2, 3)
    )
    X.data.flags.writeable = X.indices.flags.writeable = False
    assert kmeans.fit(X, 1).centers.tolist() == [[1, 0, 2.5]]
    assert X.indices.tolist() == [2, 0, 2, 1]


@pytest.mark.parametrize("columns", [[0, 2, 1], [2, 0, 1], [1, 1, 1], [2, 2, 0]])
@pytest.mark.parametrize("starts", [[0, 0, 2, 2, 3, 3], [0, 1, 3], [0, 3]])
def test_entries_out_of_order_are_found_beside_empty_rows(columns, starts):
    X = sparse.csr_array(([1.0, 2.0, 4.0], columns, starts), (len(starts) - 1, 3))
    errors = kmeans.assign(X, [[1, 3, 5]]).squared_distances
    assert errors.tolist() == np.square(X.toarray() - [1, 3, 5]).sum(axis=1).tolist()


@pytest.mark.parametrize("k", [1, 8, 19])
def test_transform_fills_every_column_for_any_number_of_centres(k):
    X = documents(200, 90, 6)[0].astype(np.float32)
    model = KMeans(k, random_state=0).fit(X)
    expected = cdist(X.toarray(), model.cluster_centers_).astype(np.float32)
    np.testing.assert_array_max_ulp(model.transform(X), expected, 1)


def test_a_matrix_of_zeros_fits():
    with pytest.warns(kmeans.ConvergenceWarning, match="only 1 distinct"):
        assert not kmeans.fit(sparse.csr_array((5, 3)), 2).centers.any()


def test_bad_input_is_named():
    X, _ = documents(20, 40, 5)
    with pytest.raises(ValueError, match=r"For sparse input, algorithm must be .* not 'boxes'"):
        kmeans.fit(X, 2, algorithm="boxes")
    with pytest.raises(ValueError, match="maximum of 67,108,864"):
        kmeans.fit(sparse.csr_array((2, 2**40)), 1)
    X.data[X.indptr[7]] = np.nan
    with pytest.raises(ValueError, match=f"NaN in row 7, column {X.indices[X.indptr[7]]}"):
        kmeans.fit(X, 2)
    X.indices[0] = 40
    with pytest.raises(ValueError, match="must be < 40"):
        kmeans.fit(X, 2)


@pytest.mark.parametrize("seed", range(5))
def test_near_ties_among_far_rows_fall_as_they_do_on_dense_ones(seed):
    X, start = (np.random.default_rng(seed).random((120, 400)) < 0.02) * 1.0, np.full((4, 400), 0.1)
    X[:, 0] = 1
    dense, compressed = (
        kmeans.fit(form(X), 4, init=start) for form in (np.array, sparse.csr_array)
    )
    np.testing.assert_array_equal(dense.labels, compressed.labels)
    dense, compressed = (
        MiniBatchKMeans(4, init=start).partial_fit(form(X)).partial_fit(form(X))
        for form in (np.array, sparse.csr_array)
    )
    np.testing.assert_array_equal(dense.cluster_centers_, compressed.cluster_centers_)


@pytest.mark.parametrize("estimator", [KMeans, MiniBatchKMeans])
def test_centres_that_cannot_fit_are_refused_at_once(estimator):
    with pytest.raises(MemoryError, match="90,000 x 67,108,864 centres"):
        estimator(90_000).fit(sparse.eye_array(10**5, 2**26))
