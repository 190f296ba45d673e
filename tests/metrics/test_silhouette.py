import numpy as np
import pandas as pd
import pytest
import sklearn.metrics
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array
from threadpoolctl import threadpool_limits

from fastclust import kmeans, metrics, pairwise_distances, reference
from fastclust.metrics import fused, moments, standings
from tests.support import NUMERIC_METRICS, blobs, clustered, column, problems, rows_for

ROUTES = ("stored", "fused", "moments")


@pytest.fixture
def small_tiles(monkeypatch, eager_threads):
    monkeypatch.setattr(standings, "_CHUNKS", (19, 19))


def by_route(route, X, labels, **options):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(standings, "_CHUNKS", (19, 19))
        patch.setattr(moments, "_CLUSTER_COST", 0 if route == "moments" else np.inf)
        patch.setattr(moments, "_CELL_COST", 0)
        patch.setattr(moments, "_WORTH_PRUNING", np.inf)
        patch.setattr(fused, "_FEWEST_MEMBERS", np.inf if route == "stored" else 0)
        return metrics.silhouette_samples(X, labels, **options)


@pytest.mark.parametrize("samples", [metrics.silhouette_samples, reference.silhouette])
def test_the_worked_example(samples):
    values = samples(column(1, 2, 3, 8, 9, 10), [0, 0, 0, 1, 1, 1])
    assert values[2] == 0.75
    assert np.mean(values) == pytest.approx(0.807, abs=5e-4)


@given(problems(rows=(9, 17, 33, 65), most_work=20_000), st.booleans(), st.booleans())
def test_hard_rows_give_the_references_values(problem, at_random, squared):
    X, metric = problem.X, "sqeuclidean" if squared else "euclidean"
    labels = np.arange(len(X)) % 5 if at_random else kmeans.assign(X, problem.start).labels
    if not 1 < len(set(labels)) < len(X):
        labels = np.arange(len(X)) // 2
    expected = reference.silhouette(X.tolist(), labels.tolist(), metric)
    for route in ROUTES:
        found = by_route(route, X, labels, metric=metric)
        assert found == pytest.approx(expected, abs=1e-5 if found.itemsize == 4 else 1e-9)


@pytest.mark.parametrize(("metric", "params"), NUMERIC_METRICS, ids=str)
@pytest.mark.parametrize("route", ROUTES)
def test_every_metric_gives_the_references_values(metric, params, route, eager_threads):
    X, labels = rows_for(metric, 70, 6), np.r_[np.arange(69) % 4, 9]
    expected = reference.silhouette(X.tolist(), labels.tolist(), metric, **params)
    assert by_route(route, X, labels, metric=metric, **params) == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize(
    ("d", "tails", "share"), [(1, 50, 0.5), (2, 3, 0.5), (30, 50, 0.5), (30, 2, 0.7)]
)
def test_pruning_skips_pairs_and_changes_nothing(d, tails, share, monkeypatch):
    X = clustered(1500, d, 12) * np.random.default_rng(0).standard_t(tails, (1500, 1))
    labels, pairs, tile = kmeans.fit(X, 20, random_state=0).labels, [], standings.tile_sums
    expected = by_route("stored", X, labels)

    def counted(rows, columns, **options):
        pairs.append(rows.items.n * columns.items.n)
        return tile(rows, columns, **options)

    monkeypatch.setattr(standings, "tile_sums", counted)
    assert by_route("moments", X, labels) == pytest.approx(expected, abs=1e-12)
    assert sum(pairs) < share * len(X) ** 2


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float32, 1e-5), (np.float64, 1e-9)])
@pytest.mark.parametrize("d", [5, 100])
def test_tight_clusters_far_from_the_middle_keep_their_digits(d, dtype, tolerance):
    labels = np.arange(90) % 6
    X = np.random.default_rng(0).normal(size=(90, d)) + (labels % 2 + 3e5 * (labels // 2))[:, None]
    expected = reference.silhouette(X.astype(dtype).tolist(), labels.tolist())
    assert by_route("fused", X.astype(dtype), labels) == pytest.approx(expected, abs=tolerance)


def test_a_row_whose_squares_are_huge_is_scored():
    X, labels = np.r_[clustered(39, 2, 5), [[1e121, 0]]], np.arange(40) % 5
    expected = reference.silhouette(X.tolist(), labels.tolist())
    assert by_route("moments", X, labels) == pytest.approx(expected, abs=1e-9)


def test_words_tables_functions_and_sparse_rows(small_tiles):
    words, labels = ["data", "date", "dated", "mining", "minning", "dining"], list("aaabbb")
    expected = reference.silhouette(words, labels, "levenshtein")
    assert metrics.silhouette_samples(words, labels, metric="levenshtein") == pytest.approx(
        expected
    )
    rows = [[len(word), word[0]] for word in words]
    found = metrics.silhouette_samples(pd.DataFrame(rows), labels, metric="gower")
    assert found == pytest.approx(reference.silhouette(rows, labels, "gower"))
    X, labels = blobs()
    expected = metrics.silhouette_samples(X[::5], labels[::5], metric="manhattan")
    for rows, metric in ((X[::5], lambda a, b: abs(a - b).sum()), (csr_array(X[::5]), "l1")):
        assert metrics.silhouette_samples(rows, labels[::5], metric=metric) == pytest.approx(
            expected
        )


def test_a_precomputed_matrix_may_be_asymmetric(eager_threads):
    D, labels = np.random.default_rng(0).random((45, 45)), np.arange(45) % 4 - 1
    with pytest.raises(ValueError, match="diagonal"):
        metrics.silhouette_score(D, labels, metric="precomputed")
    np.fill_diagonal(D, 0)
    found = metrics.silhouette_samples(D, labels, metric="precomputed")
    assert found == pytest.approx(reference.silhouette(D.tolist(), labels.tolist(), "precomputed"))


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "cityblock", "sqeuclidean"])
def test_it_is_scikit_learns_with_noise_as_a_cluster(metric):
    X = clustered(1200, 5, 4)
    labels = kmeans.fit(X, 5, random_state=0).labels - 1
    expected = sklearn.metrics.silhouette_score(X, labels, metric=metric)
    assert metrics.silhouette_score(X, labels, metric=metric) == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("metric", ["euclidean", "precomputed"])
def test_the_summary_leaves_noise_out(metric):
    X, labels = blobs()
    labels[::7] = -1
    kept = np.flatnonzero(labels >= 0)
    found = metrics.silhouette(
        X if metric == "euclidean" else pairwise_distances(X), labels, metric=metric
    )
    assert found.values == pytest.approx(metrics.silhouette_samples(X[kept], labels[kept]))
    assert found.rows.tolist() == kept.tolist()
    assert found.cluster_scores[1] == pytest.approx(found.values[found.labels == 1].mean())
    assert (found.neighbors != found.labels).all()
    assert "43 of 300 rows" in repr(found)


@pytest.mark.parametrize(
    ("shift", "scale", "dtype"),
    [(1e6, 1, "f4"), (1.7e9, 1, "f8"), (0, 1e20, "f4"), (0, 1e-25, "f4"), (0, 1e100, "f8")],
)
def test_every_score_ignores_offsets_and_units(shift, scale, dtype):
    X, labels = blobs()
    labels[:20] = 3
    moved = (X * scale + shift).astype(dtype)
    plain = (moved.astype(float) - shift) / scale
    expected = metrics.silhouette_samples(plain, labels)
    for route in ROUTES:
        assert by_route(route, moved, labels) == pytest.approx(expected, abs=1e-5)
    for score in (
        metrics.calinski_harabasz_score,
        metrics.davies_bouldin_score,
        metrics.within_between_ratio,
    ):
        assert score(moved, labels) == pytest.approx(score(plain, labels), rel=1e-5)


@pytest.mark.parametrize("route", ROUTES)
def test_threads_change_no_bit(route, eager_threads):
    X = clustered(400, 7, 6)
    labels, found = kmeans.fit(X, 6, random_state=0).labels, set()
    for threads in (1, 2, 7):
        with threadpool_limits(threads):
            found.add(by_route(route, X, labels).tobytes())
    assert len(found) == 1


def test_a_sample_always_has_the_tiny_cluster():
    X = np.random.default_rng(0).normal(size=(1000, 2))
    X[:3] += 8
    labels = np.arange(1000) < 3
    exact = metrics.silhouette_score(X, labels)
    for seed in range(20):
        estimate = metrics.silhouette_score(X, labels, sample_size=100, random_state=seed)
        assert estimate == pytest.approx(exact, abs=0.04)


@pytest.mark.parametrize("size", [200, 2000])
def test_the_standard_error_is_the_estimates_spread(size):
    X = clustered(6000, 4, 3)
    labels = kmeans.fit(X, 4, random_state=0).labels
    exact = metrics.silhouette(X, labels)
    draws = [metrics.silhouette(X, labels, sample_size=size, random_state=s) for s in range(40)]
    deviations = np.array([(each.score - exact.score) / each.standard_error for each in draws])
    assert exact.standard_error == 0
    assert abs(deviations.mean()) < 0.5
    assert 0.6 < deviations.std() < 1.3


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ([0, 0, 0], "Number of labels is 1"),
        ([0, 1, 2], "Number of labels is 3"),
        ([-1, -1, -1], "Number of labels is 0"),
        ([0, 1], "one for each row"),
        ([0, np.nan, 1], "NaN in row 1"),
    ],
)
def test_bad_labels_are_named(labels, message):
    with pytest.raises(ValueError, match=message):
        metrics.silhouette(column(1, 2, 3), labels)
