import tracemalloc

import numpy as np
import pandas as pd
import pytest
import sklearn.cluster

from fastclust import DBSCAN, density, reference
from fastclust.density import embedding
from tests.support import blobs, column, same_clusters


def both(X, eps, min_samples, sample_weight=None):
    labels = density.dbscan(X, eps, min_samples, sample_weight=sample_weight).labels.tolist()
    assert labels == reference.dbscan(X, eps, min_samples, sample_weight=sample_weight).labels
    return labels


def test_an_offset_does_not_merge_clusters():
    X = column(*(1.7e9 + x for x in (0, 0.1, 0.2, 5, 5.1, 5.2)))
    assert both(X, 0.5, 2) == [0, 0, 0, 1, 1, 1]


def test_a_row_of_weight_zero_is_no_bridge():
    assert both(column(0, 0, 0, 1, 2, 2, 2), 1, 3, [1, 1, 1, 0, 1, 1, 1]) == [0, 0, 0, 0, 1, 1, 1]


@pytest.mark.parametrize(("weight", "label"), [(0.1, 0), (np.nextafter(0.1, 0), -1)])
def test_weights_are_summed_exactly(weight, label):
    assert both(column(*[0] * 10), 1, 1, [weight] * 10) == [label] * 10
    assert both(column(*[0] * 9), 1, 1, [weight] * 8 + [2 * weight]) == [label] * 9


def test_a_row_is_core_at_its_own_k_distance():
    X = blobs()[0]
    for row, eps in enumerate(density.k_distances(X, 4)[:40]):
        assert row in density.dbscan(X, eps, 4).core_indices
        assert row not in density.dbscan(X, eps * (1 - 1e-15), 4).core_indices


@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.float16, np.uint8])
@pytest.mark.parametrize("eps", [1, 2, 5**0.5, 5])
def test_rows_exactly_eps_apart_are_neighbours(dtype, eps):
    X = np.argwhere(np.random.default_rng(0).random((60, 60)) < 0.7 / eps**1.5) + 190
    expected = sklearn.cluster.DBSCAN(eps, min_samples=4).fit_predict(X)
    assert expected.max() > 0 or eps == 5
    np.testing.assert_array_equal(density.dbscan(X.astype(dtype), eps, 4).labels, expected)


def test_pairs_that_float32_cannot_tell_from_eps_need_the_slack(monkeypatch):
    starts = 1000.1 * np.arange(200)
    X = (
        np.c_[starts, starts + 0.6, starts, starts + 0.8]
        .reshape(-1, 2, 2)
        .swapaxes(1, 2)
        .reshape(-1, 2)
    )
    X[1::2, 0] += np.tile([1e-9, -1e-9], 100)
    expected = np.tile([False, False, True, True], 100)
    np.testing.assert_array_equal(density.dbscan(X, 1, 2).labels >= 0, expected)
    slack_for = embedding.slack_for
    monkeypatch.setattr(
        embedding, "slack_for", lambda *a, **k: slack_for(*a, **k)._replace(rounding=np.float32(0))
    )
    assert ((density.dbscan(X, 1, 2).labels >= 0) != expected).any()


def test_pairs_that_16_bits_cannot_tell_from_eps_need_the_slack(monkeypatch):
    rng = np.random.default_rng(0)
    starts, steps = rng.standard_normal((2, 600, 30))
    lengths = np.tile([1 + 1e-9, 1 - 1e-9], 300)
    X = np.r_[starts, starts + steps * (lengths / np.linalg.norm(steps, axis=1))[:, None]]
    expected = np.tile(lengths < 1, 2)
    np.testing.assert_array_equal(density.dbscan(X, 1, 2).labels >= 0, expected)
    as_slack, none = embedding.as_slack, np.float32(0)
    monkeypatch.setattr(
        embedding,
        "as_slack",
        lambda margin: as_slack(margin)._replace(rounding=none, cancellation=none),
    )
    assert ((density.dbscan(X, 1, 2).labels >= 0) != expected).any()


@pytest.mark.parametrize("metric", ["euclidean", "chebyshev", "haversine"])
def test_a_million_rows_within_eps_take_little_memory(metric):
    X = np.random.default_rng(0).random((1_000_000, 2))
    density.dbscan(X[:100], 2, metric=metric)
    tracemalloc.start()
    result = density.dbscan(X, 2, metric=metric)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (result.n_clusters, len(result.core_indices)) == (1, len(X))
    assert peak < 150 * len(X)


@pytest.mark.parametrize(
    ("dtype", "scale", "shift"),
    [("f", 1, 1e6), ("d", 1, 1.7e9), ("f", 1e20, 0), ("f", 1e-25, 0), ("d", 1e100, 0)],
)
def test_offsets_units_and_a_far_row_leave_the_clusters(dtype, scale, shift):
    X, truth = blobs()
    X = np.r_[X * scale + shift, [[1e22 * min(scale, 1) + 1e9 * scale, 0]]].astype(dtype)
    assert density.dbscan(X, 2.5 * scale).labels.tolist() == [*truth, -1]


@pytest.mark.parametrize(("eps", "clusters"), [(5e-324, 0), (1e-30, 0), (1e30, 1), (1e308, 1)])
def test_any_eps_works(eps, clusters):
    assert density.dbscan(blobs()[0], eps).n_clusters == clusters


def test_words_and_tables_are_clustered():
    words = ["data", "date", "dated", "mining", "minning", "dining", "zebra"]
    model = DBSCAN(1, min_samples=2, metric="levenshtein").fit(words)
    assert (model.labels_.tolist(), model.predict(["dates", "x"]).tolist()) == (
        [0, 0, 0, 1, 1, 1, -1],
        [0, -1],
    )
    table = pd.DataFrame({"size": [0, 1, 9, 10, None], "kind": ["a", "a", "b", "b", None]})
    model = DBSCAN(0.1, min_samples=2, metric="gower").fit(table)
    assert model.labels_.tolist() == model.predict(table).tolist() == [0, 0, 1, 1, -1]


def test_haversine_crosses_the_date_line_and_the_pole():
    places = np.radians([[0, 179.9], [0, -179.9], [89.9, 0], [89.9, 180], [0, 0]])
    assert density.dbscan(places, np.radians(0.3), 2, metric="haversine").labels.tolist() == [
        0,
        0,
        1,
        1,
        -1,
    ]


def test_the_suggested_eps_separates_clusters_from_noise():
    (X, truth), rng = blobs(), np.random.default_rng(0)
    X = np.r_[X, rng.uniform(-60, 60, (30, 2))]
    labels = density.dbscan(X, density.suggest_eps(X)).labels
    is_kept = labels[:300] >= 0
    assert is_kept.mean() > 0.95
    assert same_clusters(labels[:300][is_kept], truth[is_kept])
    assert (labels[300:] < 0).mean() > 0.85


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: density.dbscan([[1]], 0), "eps must be a finite number above 0"),
        (lambda: density.dbscan([[1]], np.nan), "eps must be a finite number"),
        (lambda: density.dbscan([[1]], 1, 0), "min_samples must be a whole number"),
        (lambda: density.dbscan([[1], [np.nan]]), "NaN in row 1"),
        (lambda: density.dbscan([[1]], sample_weight=[-1]), "not negative"),
        (lambda: density.dbscan([[0, -1], [1, 0]], metric="precomputed"), "Negative"),
        (lambda: density.k_distances([[1]], 2), "at most the number of rows"),
        (lambda: density.suggest_eps([[1]] * 9), "duplicates"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
