import pickle

import numpy as np
import pytest
import sklearn.cluster
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import threadpool_limits

from fastclust import KMeans, MiniBatchKMeans, kmeans, reference
from fastclust.kmeans.minibatch.batches import Dealer
from fastclust.sources.points import Points
from fastclust.sources.sampling import generator
from tests.support import blobs, center_dtype, clustered, column, problems, same_clusters

METRICS = st.sampled_from(["euclidean", "cosine"])
FORMS = st.sampled_from([np.array, sparse.csr_array])
SMALL = problems(rows=(5, 17, 64, 129), dtypes=[np.float64, np.float32], most_work=20_000)


def assert_follows(model, expected):
    assert model.cluster_centers_.tolist() == expected.centers
    assert model.history_.reassigned.tolist() == expected.reassigned
    np.testing.assert_allclose(model.history_.inertia, expected.inertias, rtol=1e-12)


@given(SMALL, METRICS, FORMS)
def test_partial_fit_equals_the_reference(problem, metric, form):
    X, k = problem.X, len(problem.start)
    assume(metric == "euclidean" or (X.any(axis=1).all() and problem.start.any(axis=1).all()))
    weights = np.ones(len(X)) if problem.weights is None else problem.weights
    parts = [np.arange(len(X)), *np.random.default_rng(0).integers(len(X), size=(5, 3 * k))]
    parts = [part for part in parts if weights[part].any()]
    model = MiniBatchKMeans(k, init=problem.start, metric=metric)
    for part in parts:
        model.partial_fit(form(X[part]), sample_weight=weights[part])
    expected = reference.minibatch(
        [X[part].tolist() for part in parts],
        problem.start.tolist(),
        sample_weights=[weights[part].tolist() for part in parts],
        metric=metric,
        dtype=center_dtype(X),
    )
    assert_follows(model, expected)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@given(SMALL, FORMS)
def test_fit_equals_the_reference_on_its_recorded_batches(problem, form):
    X, weights = problem.X, problem.weights
    model = MiniBatchKMeans(
        len(problem.start),
        batch_size=30,
        max_iter=3,
        compute_labels=False,
        trace=True,
        random_state=0,
    )
    history = model.fit(form(X), sample_weight=weights).history_
    assert weights is None or weights[np.concatenate(history.batches)].all()
    assert history.size.tolist() == list(map(len, history.batches))
    whole, present = (
        (len(X), len(X)) if weights is None else (weights.sum(), np.count_nonzero(weights))
    )
    expected = reference.minibatch(
        [X[batch].tolist() for batch in history.batches],
        history.start.tolist(),
        sample_weights=[[whole / present] * len(batch) for batch in history.batches],
        whole_weight=whole,
        dtype=center_dtype(X),
    )
    assert_follows(model, expected)


def test_partial_fit_gives_scikit_learns_centres():
    X = clustered(3000, 5, 6)
    ours, theirs = (
        cls(6, init=X[:6], reassignment_ratio=0)
        for cls in (MiniBatchKMeans, sklearn.cluster.MiniBatchKMeans)
    )
    for part in np.split(X, 10):
        ours.partial_fit(part), theirs.partial_fit(part)
    np.testing.assert_allclose(ours.cluster_centers_, theirs.cluster_centers_)
    assert (ours.n_steps_, ours.inertia_) == (10, pytest.approx(theirs.inertia_))
    assert set(theirs.get_params()) <= set(ours.get_params())
    assert {name for name in vars(theirs.fit(X)) if name.endswith("_")} <= set(vars(ours.fit(X)))


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("common", [2500, 100_000])
def test_ten_far_rows_keep_a_centre(common, seed):
    truth = np.repeat([0, 1, 2], [common, common, 10])
    X = np.array([[0, 0], [10, 0], [500, 500]])[truth] + np.random.default_rng(0).normal(
        size=(len(truth), 2)
    )
    assert same_clusters(MiniBatchKMeans(3, random_state=seed).fit(X).labels_, truth)


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("init", ["k-means++", "random", np.zeros((12, 2))])
def test_twelve_clusters_of_sixteen_distinct_rows_are_all_in_use(init, seed):
    X = np.indices((4, 4)).reshape(2, -1).T.repeat([5000] + [3] * 15, axis=0).astype(float)
    model = MiniBatchKMeans(12, init=init, random_state=seed).fit(X)
    assert len(set(model.labels_)) == 12
    np.testing.assert_array_equal(model.predict(X), model.labels_)
    assert model.score(X) == -model.inertia_


def test_too_few_distinct_rows_get_one_warning():
    with pytest.warns(ConvergenceWarning, match="only 3 distinct rows") as caught:
        model = MiniBatchKMeans(5, random_state=0).fit(np.eye(3).repeat(10, axis=0))
    assert (len(caught), model.inertia_) == (1, 0)


@pytest.mark.parametrize(
    ("far", "ratio", "centers"), [(900, 0.01, [900]), (900, 0, []), (4, 0.01, [])]
)
def test_a_centre_moves_to_a_row_only_if_that_lowers_the_inertia(far, ratio, centers):
    model = MiniBatchKMeans(2, init=column(0, 1), reassignment_ratio=ratio)
    common = column(0, 1) * 50
    model.partial_fit(common).partial_fit([*common, [far]])
    assert [c for c in model.cluster_centers_.ravel() if c == far] == centers


def test_a_stream_revives_centres_that_its_first_part_could_not_use():
    model = MiniBatchKMeans(3, random_state=0).partial_fit(np.zeros((30, 1)))
    assert sorted(model.partial_fit(column(0, 5, 9) * 10).cluster_centers_.ravel()) == [0, 5, 9]


def test_thin_starts_do_not_waste_centres_on_outliers():
    X = np.random.default_rng(0).normal(size=(20_000, 60))
    sizes = np.bincount(MiniBatchKMeans(150, batch_size=128, random_state=0).fit(X).labels_)
    assert np.count_nonzero(sizes < 10) < 15


@pytest.mark.usefixtures("eager_threads")
def test_the_seed_repeats_a_fit_on_any_number_of_threads():
    X = clustered(6000, 9, 12)
    first = MiniBatchKMeans(12, trace=True).fit(X)
    with threadpool_limits(7, "fastclust"):
        second = MiniBatchKMeans(12, trace=True, random_state=first.seed_).fit(X)
    np.testing.assert_array_equal(first.cluster_centers_, second.cluster_centers_)
    np.testing.assert_array_equal(
        *(np.concatenate(each.history_.batches) for each in (first, second))
    )
    np.testing.assert_array_equal(first.history_.error, second.history_.error)


@pytest.mark.parametrize(
    ("dtype", "offset", "scale"),
    [("f4", 1e6, 1), ("f8", 1.7e9, 1), ("f4", 0, 1e20), ("f4", 0, 1e-25), ("f8", 0, 1e100)],
)
def test_offsets_and_scales_change_no_cluster(dtype, offset, scale):
    X, truth = blobs()
    X = ((X + offset) * scale).astype(dtype)
    model = MiniBatchKMeans(3, batch_size=32, random_state=0).fit(X)
    assert same_clusters(model.labels_, truth)
    np.testing.assert_array_equal(model.predict(X), model.labels_)


def test_a_far_row_of_weight_zero_is_never_a_centre():
    X, truth = blobs()
    model = MiniBatchKMeans(3, random_state=0).fit([*X, [1e9, 0]], sample_weight=[1] * 300 + [0])
    assert same_clusters(model.labels_[:300], truth)


def test_each_way_to_stop_is_reported():
    X, seen = clustered(3000, 4, 5), []

    def fit(**options):
        model = MiniBatchKMeans(5, batch_size=100, random_state=0, **options).fit(X)
        assert model.n_steps_ == len(model.history_.shift)
        return model.stop_reason_, model.converged_

    assert fit() == ("no_improvement", True)
    assert fit(tol=1e-3, max_no_improvement=None) == ("tolerance", True)
    assert fit(callback=lambda step: seen.append(step.iteration) or len(seen) == 3) == (
        "callback",
        False,
    )
    assert seen == [1, 2, 3]
    with pytest.warns(ConvergenceWarning, match="did not converge in 60 batches"):
        assert fit(max_iter=2, max_no_improvement=None) == ("max_iter", False)


def test_without_labels_the_inertia_is_an_estimate():
    X = clustered(9000, 4, 5)
    model = MiniBatchKMeans(5, random_state=0).fit(X).set_params(compute_labels=False)
    labels = model.fit_predict(X)
    assert not hasattr(model, "labels_")
    np.testing.assert_array_equal(labels, kmeans.assign(X, model.cluster_centers_).labels)
    assert model.inertia_ == pytest.approx(-model.score(X), rel=0.05)


def test_a_stream_survives_a_bad_part_and_a_pickle():
    X, _ = blobs()
    model = MiniBatchKMeans(3, random_state=0).fit(X)
    saved = pickle.dumps(model)
    with pytest.raises(ValueError, match="NaN in row 0, column 1"):
        model.partial_fit([[0, np.nan]])
    with pytest.raises(ValueError, match="X has 3 features"):
        model.partial_fit(np.eye(3))
    with pytest.raises(ValueError, match="X has 3 features"):
        model.partial_fit(sparse.eye_array(3))
    again = pickle.loads(saved).partial_fit(X[:1])
    np.testing.assert_array_equal(model.partial_fit(X[:1]).cluster_centers_, again.cluster_centers_)
    assert model.history_.size.tolist() == again.history_.size.tolist()


@pytest.mark.parametrize(
    "name",
    [
        "batch_size",
        "init_size",
        "max_iter",
        "max_no_improvement",
        "n_init",
        "reassignment_ratio",
        "tol",
    ],
)
def test_a_bad_setting_is_named(name):
    with pytest.raises(ValueError, match=name):
        MiniBatchKMeans(2, **{name: -1}).fit(np.eye(3))


def test_the_scale_of_the_weights_changes_nothing():
    X = np.random.default_rng(0).normal(size=(20_000, 5))
    heavy, light = (
        MiniBatchKMeans(40, random_state=0)
        .fit(X, sample_weight=weight)
        .partial_fit(X[:999], sample_weight=weight)
        for weight in (1.0, 2.0**-20)
    )
    np.testing.assert_array_equal(heavy.cluster_centers_, light.cluster_centers_)
    assert not light.history_.reassigned.any()


def test_a_part_that_the_centres_dtype_cannot_hold_is_refused():
    X, _ = blobs()
    model = MiniBatchKMeans(3).partial_fit(X.astype(np.float32))
    with pytest.raises(ValueError, match="too large for the centres"):
        model.partial_fit(X * 1e40)
    assert model.partial_fit(X).cluster_centers_.dtype == np.float32


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize(("copies", "far"), [(1, 1e22), (100, 1e4), (100, 1e6), (100, 1e22)])
def test_one_outlier_merges_no_clusters(copies, far, seed):
    X, truth = blobs()
    X, truth = np.vstack([X] * copies + [[[far, far]]]), [*np.tile(truth, copies), 3]
    model = MiniBatchKMeans(4, random_state=seed).fit(X)
    assert same_clusters(model.labels_, truth)
    assert model.inertia_ < 2.1 * len(X)


def test_weights_of_one_and_zero_change_nothing():
    X = np.random.default_rng(0).random((5000, 4))
    model = MiniBatchKMeans(30, init=X[:30], random_state=0)
    expected = model.fit(X).cluster_centers_
    model.fit([[99] * 4, *X], sample_weight=[0] + [1] * len(X))
    np.testing.assert_array_equal(model.cluster_centers_, expected)
    for model in (MiniBatchKMeans(9, random_state=0), KMeans(9, random_state=0)):
        np.testing.assert_array_equal(
            model.fit(X).labels_, model.fit(X, sample_weight=np.ones(len(X))).labels_
        )


def test_partial_fit_takes_edited_centres_and_refuses_another_problem():
    model = MiniBatchKMeans(2, init=column(0, 9)).partial_fit(column(1, 8))
    model.cluster_centers_[1] = 20
    assert model.partial_fit(column(3, 22)).cluster_centers_.tolist() == column(2, 21)
    for change in ({"n_clusters": 3}, {"n_clusters": 2, "metric": "cosine"}):
        with pytest.raises(ValueError, match="partial_fit cannot change"):
            model.set_params(**change).partial_fit(column(1, 2, 3))


def test_an_edited_cosine_centre_counts_by_its_direction():
    X, centers = clustered(200, 3, 4), []
    for length in (1, 64):
        model = MiniBatchKMeans(4, metric="cosine", random_state=0).partial_fit(X)
        model.cluster_centers_[0] = [length, 0, 0]
        centers.append(model.partial_fit(X).cluster_centers_)
    np.testing.assert_array_equal(*centers)


@pytest.mark.parametrize("n", [2, 3, 8, 1000])
def test_uneven_weights_draw_the_rows_that_a_plain_search_finds(n):
    weights = np.arange(1, n + 1) % 3 / 2
    places = (1 - generator(7, 0, 2).random(500)) * weights.sum()
    drawn = Dealer(Points(np.zeros((n, 1)), weights), 7).draw(500)
    np.testing.assert_array_equal(drawn, weights.cumsum().searchsorted(places))
