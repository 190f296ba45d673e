import numpy as np
import pytest
import sklearn.cluster
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.neighbors import kneighbors_graph, radius_neighbors_graph
from threadpoolctl import threadpool_limits

from fastclust import DBSCAN, density, pairwise_distances, reference
from fastclust.density import counting, embedding, projection
from tests.support import NUMERIC_METRICS, clustered, problems, rows_for


def assert_equals_reference(
    X, eps, min_samples, weights=None, metric="euclidean", form=np.asarray, **params
):
    listed = None if weights is None else weights.tolist()
    expected = reference.dbscan(
        X.tolist(), eps, min_samples, metric=metric, sample_weight=listed, **params
    )
    model = DBSCAN(eps, min_samples=min_samples, metric=metric, metric_params=params)
    model.fit(form(X), sample_weight=weights)
    assert model.core_sample_indices_.tolist() == expected.core_indices
    assert model.labels_.tolist() == expected.labels
    return model


def some_distance(X, share, metric="euclidean", **params):
    """One that a pair of rows has."""
    distances = np.sort(pairwise_distances(X.astype(float), None, metric, **params), axis=None)
    positive = distances[distances > 0]
    return float(positive[int(share * (len(positive) - 1))]) if len(positive) else 1.0


@given(
    problems(rows=(1, 2, 15, 16, 17, 65, 130, 270), dtypes=[np.float64, np.float32]),
    st.sampled_from([0, 0.002, 0.02, 0.1, 0.5, 1]),
    st.sampled_from([1, 2, 3, 5, 20]),
    st.booleans(),
    st.booleans(),
    st.sampled_from(["never", "after a search", "after a trial"]),
)
def test_hard_rows_give_the_references_labels(
    problem, share, min_samples, projects, in_words, gives_up
):
    X = problem.X[: 2000 // int(problem.X.shape[1] ** 0.7 + 6)]
    weights = (
        problem.weights
        if problem.weights is None
        else problem.weights[: len(X)] + (np.arange(len(X)) == 0)
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(projection, "pays", lambda n, d: projects)
        patch.setattr(embedding, "_pays_in_words", lambda n, sample: in_words)
        patch.setattr(counting, "_LEAST_BUDGET", 64 if gives_up == "never" else 1)
        patch.setattr(counting, "_HOPELESS", 0 if gives_up == "after a trial" else 1)
        patch.setattr(counting, "_TRIAL_STEP", 2)
        model = assert_equals_reference(X, some_distance(X, share), min_samples, weights)
        np.testing.assert_array_equal(model.predict(X), model.labels_)
        k = min(min_samples, len(X))
        expected = np.sort(reference.dissimilarities(X[:70].tolist()), axis=1)
        np.testing.assert_array_max_ulp(density.k_distances(X[:70], k), expected[:, k - 1], 1)


@pytest.mark.parametrize(("metric", "params"), NUMERIC_METRICS, ids=str)
@pytest.mark.parametrize("d", [3, 12])
def test_every_metric_gives_the_references_labels(metric, params, d):
    X = rows_for(metric, 90, d)
    for share in (0.01, 0.05):
        eps = some_distance(X, share, metric, **params)
        model = assert_equals_reference(X, eps, 4, metric=metric, **params)
        np.testing.assert_array_equal(model.predict(X), model.labels_)
        np.testing.assert_array_equal(model.predict(X[:3]), model.labels_[:3])
    expected = np.sort(pairwise_distances(X, None, metric, **params), axis=1)[:, 3]
    found = density.k_distances(X, 4, metric=metric, metric_params=params)
    np.testing.assert_allclose(found, expected, rtol=1e-11)


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine", "jaccard", "hamming"])
def test_sparse_rows_give_the_references_labels(metric):
    X = np.random.default_rng(0).integers(1, 3, (80, 40)) * (clustered(80, 40, 5) > 2.5).astype(
        float
    )
    X[:2] = 0
    model = assert_equals_reference(
        X, some_distance(X, 0.05, metric), 3, None, metric, sparse.csr_array
    )
    for form in (sparse.csc_matrix, np.asarray):
        np.testing.assert_array_equal(model.predict(form(X)), model.labels_)
    found = pairwise_distances(sparse.csr_array(X), metric=metric)
    np.testing.assert_allclose(found, pairwise_distances(X, metric=metric), rtol=1e-12)
    np.testing.assert_array_equal(found, found.T)


@given(st.integers(1, 30), st.integers(1, 6), st.booleans(), st.booleans(), st.integers(0, 2**32))
def test_a_matrix_need_not_be_symmetric_or_dense(n, min_samples, is_sparse, is_weighted, seed):
    rng = np.random.default_rng(seed)
    D = rng.integers(1, n + 2, (n, n)).astype(float)
    weights = np.r_[1, rng.integers(0, 9, n - 1) / 3]
    form = (lambda D: sparse.csr_array(D * (D < 4))) if is_sparse else np.asarray
    assert_equals_reference(
        D, 2, min_samples, weights if is_weighted else None, "precomputed", form
    )


@pytest.mark.usefixtures("eager_threads")
@pytest.mark.parametrize(
    ("d", "eps"), [(1, 0.002), (2, 0.07), (2, 2), (6, 1.1), (40, 6.8), (100, 12)]
)
def test_it_gives_scikit_learns_labels_on_any_threads(d, eps):
    X = clustered(6000, d, 9)
    expected = sklearn.cluster.DBSCAN(eps, min_samples=8).fit(X)
    for count in (1, 2, 7):
        with threadpool_limits(count):
            model = DBSCAN(eps, min_samples=8).fit(X)
        np.testing.assert_array_equal(model.labels_, expected.labels_)
        np.testing.assert_array_equal(model.core_sample_indices_, expected.core_sample_indices_)
    np.testing.assert_array_equal(model.components_, expected.components_)
    np.testing.assert_array_equal(model.predict(X), expected.labels_)


@pytest.mark.parametrize(
    "graph",
    [
        lambda X: radius_neighbors_graph(X, 0.5, mode="distance", include_self=True),
        lambda X: kneighbors_graph(X, 5, mode="distance"),
        pairwise_distances,
    ],
)
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.EfficiencyWarning")
def test_precomputed_distances_give_scikit_learns_labels(graph):
    X = clustered(600, 2, 6).round(1)
    D, options = graph(X), {"eps": 0.25, "metric": "precomputed"}
    model = DBSCAN(**options).fit(D)
    np.testing.assert_array_equal(model.labels_, sklearn.cluster.DBSCAN(**options).fit_predict(D))
    is_core = density.k_distances(D, 5, metric="precomputed") <= 0.25
    np.testing.assert_array_equal(np.flatnonzero(is_core), model.core_sample_indices_)
    if not (D != D.T).sum():
        np.testing.assert_array_equal(model.predict(D), model.labels_)
