import os
import pickle
import signal

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from hypothesis import given, settings
from hypothesis import strategies as st

import fastclust as fc
from fastclust.kmeans import sharded
from fastclust.kmeans.seeding import sampled
from tests.support import blobs, clustered, problems, quiet_fit, same_clusters

X = clustered(3000, 5, 6)
CHUNKS = ((700, 0, 1, 1299, 0, 1000), (2, 3))


@pytest.fixture(autouse=True)
def _in_this_thread():
    with dask.config.set(scheduler="synchronous"):
        yield


@pytest.fixture(scope="module")
def _cluster():
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture
def client(_cluster, _in_this_thread):
    _cluster.wait_for_workers(2, timeout=120)
    with _cluster.as_current(), dask.config.set(scheduler="distributed"):
        yield _cluster


def assert_same_fit(found, expected):
    assert isinstance(found.labels, da.Array)
    assert found.labels.compute().tolist() == expected.labels.tolist()
    for name in ("centers", "inertia", "n_iter", "stop_reason"):
        np.testing.assert_array_equal(getattr(found, name), getattr(expected, name), name)
    for name in ("counts", "moved"):
        np.testing.assert_array_equal(getattr(found.history, name), getattr(expected.history, name))
    assert [r.donor_row for r in found.history.repairs] == [
        r.donor_row for r in expected.history.repairs
    ]


@settings(max_examples=max(settings.default.max_examples // 2, 30))
@given(problems(most_work=10_000), st.data())
def test_any_partitioning_of_hard_rows_gives_the_in_memory_fit(problem, data):
    rows, k = problem.X, len(problem.start)
    cuts = sorted(data.draw(st.lists(st.integers(0, len(rows)), max_size=3)))
    chunks = tuple(np.diff([0, *cuts, len(rows)]).tolist()), -1
    options = {"init": problem.start, "sample_weight": problem.weights, "max_iter": 6}
    options["tol"] = data.draw(st.sampled_from([0, 1e-3, "auto"]))
    assert_same_fit(
        quiet_fit(da.from_array(rows, chunks), k, **options), quiet_fit(rows, k, **options)
    )


@pytest.mark.parametrize("algorithm", ["lloyd", "boxes", "rows", "packed", "groups", "centers"])
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_every_filter_works_on_shards_with_repairs_and_weights(algorithm, metric):
    weights = np.r_[np.zeros(701), np.ones(1299), np.arange(1000) % 3 / 2]
    options = {"init": X[[800] * 3 + [801, 802]], "sample_weight": weights, "max_iter": 5}
    found = quiet_fit(da.from_array(X, CHUNKS), 5, algorithm=algorithm, metric=metric, **options)
    assert found.history.repairs
    assert_same_fit(found, quiet_fit(X, 5, metric=metric, **options))


def test_many_partitions_are_combined_in_a_tree_on_threads():
    with dask.config.set(scheduler="threads"):
        found = quiet_fit(da.from_array(X, (70, 5)), 6, init=X[:6], max_iter=3)
    assert_same_fit(found, quiet_fit(X, 6, init=X[:6], max_iter=3))


def test_a_seed_gives_one_result_for_any_partitioning_and_finds_a_rare_group(monkeypatch):
    monkeypatch.setattr(sampled, "_FEWEST_ROWS", 10)
    rows = np.r_[X, X[:2] + 500]
    first, second = (
        fc.kmeans.fit(da.from_array(rows, (size, 5)), 7, random_state=1) for size in (999, 3002)
    )
    assert (first.centers == second.centers).all()
    assert first.counts.min() == 2
    assert first.inertia < 1.001 * fc.kmeans.fit(rows, 7, random_state=1).inertia


def test_a_cluster_gives_the_in_memory_fit_and_keeps_its_state(client):
    found = fc.kmeans.fit(da.from_array(X, CHUNKS), 8, init=X[:8], algorithm="rows", tol=0)
    assert_same_fit(found, fc.kmeans.fit(X, 8, init=X[:8], tol=0))
    assert found.distance_share < 0.6


@pytest.mark.parametrize("kind", ["full", "tied", "diag", "spherical"])
def test_a_cluster_gives_the_in_memory_mixture(client, kind):
    options = {"covariance_type": kind, "random_state": 0, "sample_weight": 1 + np.arange(3000) % 2}
    found, expected = (fc.mixture.fit(rows, 6, **options) for rows in (da.from_array(X, CHUNKS), X))
    assert found.n_iter == expected.n_iter
    assert found.labels.compute().tolist() == expected.labels.tolist()
    for name in ("means", "covariances", "log_likelihood"):
        assert getattr(found, name) == pytest.approx(getattr(expected, name), rel=1e-9, abs=1e-12)


@pytest.mark.skipif(not hasattr(signal, "SIGKILL"), reason="it needs SIGKILL")
@pytest.mark.parametrize(
    ("fit", "start"), [(fc.kmeans.fit, "init"), (fc.mixture.fit, "means_init")]
)
def test_a_killed_worker_changes_nothing(client, fit, start):
    killed = []

    def kill(step):
        if step.iteration == 2:
            killed.append(min(client.run(os.getpid).values()))
            os.kill(killed[0], signal.SIGKILL)

    rows, options = da.from_array(X, CHUNKS), {start: X[:8], "random_state": 0}
    expected, found = fit(rows, 8, **options), fit(rows, 8, callback=kill, **options)
    assert killed
    for name in ("n_iter", "centers", "inertia", "means", "covariances"):
        np.testing.assert_array_equal(getattr(found, name, 0), getattr(expected, name, 0))
    assert (found.labels == expected.labels).all().compute()


def test_only_sums_come_back(monkeypatch):
    sizes, combine = [], sharded._add_answers

    def spy(first, second):
        sizes.append(len(pickle.dumps(second)))
        return combine(first, second)

    monkeypatch.setattr(sharded, "_add_answers", spy)
    quiet_fit(da.from_array(clustered(40_000, 5, 6), (20_000, 5)), 6, init=X[:6], max_iter=2)
    assert max(sizes) < 4000


@pytest.mark.parametrize(
    "model",
    [fc.KMeans(3), fc.MiniBatchKMeans(3), fc.KMedoids(3), fc.GaussianMixture(3), fc.DBSCAN(1)],
    ids=lambda model: type(model).__name__,
)
@pytest.mark.parametrize("as_frame", [False, True])
def test_every_model_answers_lazily(model, as_frame):
    rows, calls = blobs(np.float32)[0], []
    if as_frame:
        rows = pd.DataFrame(rows, columns=["a", "b"])
        lazy = dd.from_pandas(rows, npartitions=3)
    else:
        lazy = da.from_array(rows, ((0, 100, 200), 1))
        lazy = lazy.map_blocks(lambda block: calls.append(1) or block, meta=lazy._meta)
    model.fit(rows)
    for method in ("predict", "transform", "predict_proba", "score_samples"):
        if hasattr(model, method):
            calls.clear()
            answer = getattr(model, method)(lazy)
            assert not calls
            assert answer.compute() == pytest.approx(getattr(model, method)(rows), rel=1e-5)
            assert answer.compute().dtype == answer.dtype
    if hasattr(model, "score"):
        assert model.score(lazy) == pytest.approx(model.score(rows))


@pytest.mark.parametrize("kind", [fc.KMeans, fc.GaussianMixture])
def test_a_frame_is_fitted_by_name_with_a_column_of_weights(kind, tmp_path):
    rows, truth = blobs()
    table = dd.from_pandas(
        pd.DataFrame(rows, columns=["a", "b"]).assign(w=truth + 1), npartitions=4
    )
    table = table[table.a > -100]  # Its partitions' lengths are now unknown.
    model = kind(3, random_state=0).fit(table[["a", "b"]], sample_weight=table.w)
    assert same_clusters(model.labels_.compute(), truth)
    with pytest.raises(ValueError, match="feature names"):
        model.predict(table[["b", "a"]])
    fc.save(model, tmp_path / "model")
    assert not hasattr(fc.load(tmp_path / "model"), "labels_")


@pytest.mark.parametrize(
    "call",
    [
        fc.MiniBatchKMeans(2).fit,
        fc.KMedoids(2).fit,
        fc.DBSCAN().fit,
        fc.choose_k,
        fc.pairwise_distances,
        lambda rows: fc.metrics.silhouette_score(rows, np.arange(3000) % 2),
        lambda rows: fc.metrics.adjusted_rand_score(rows[:, 0], rows[:, 1]),
        lambda rows: fc.profile(rows, np.arange(3000) % 2),
        lambda rows: fc.record(fc.KMeans(2).fit(X), rows),
    ],
)
def test_what_needs_all_rows_says_so(call):
    with pytest.raises(TypeError, match="Dask collection"):
        call(da.from_array(X))


def test_bad_rows_are_found_in_their_partition():
    rows = X.copy()
    rows[2003, 4] = np.nan
    with pytest.raises(ValueError, match="partition 5: X contains NaN in row 3, column 4"):
        fc.KMeans(2).fit(da.from_array(rows, CHUNKS))
    with pytest.raises(ValueError, match="one weight for each row"):
        fc.KMeans(2).fit(da.from_array(X, CHUNKS), sample_weight=np.ones(5))
    with pytest.raises(ValueError, match="For Dask input, on_empty"):
        fc.KMeans(2, on_empty="random").fit(da.from_array(X))


def test_nothing_else_gathers_the_rows_or_passes_in_silence():
    rows = da.from_array(X, CHUNKS)
    model = fc.KMeans(3).fit(rows)
    assert len(pickle.dumps(model)) < X.nbytes / 10
    with pytest.raises(ValueError, match="zero in every row"):
        model.score(rows, sample_weight=np.zeros(len(X)))
    with pytest.raises(TypeError, match="would gather"):
        model.set_output(transform="pandas").transform(rows)
    for options in ({"init": X[:3], "refine": True}, {"init": lambda X, k, random_state: X[:k]}):
        with pytest.raises(ValueError, match="one process"):
            fc.KMeans(3, **options).fit(rows)
