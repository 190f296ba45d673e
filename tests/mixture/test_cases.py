import tracemalloc

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

from fastclust import GaussianMixture, mixture
from fastclust.mixture.parameters import KINDS
from fastclust.mixture.statistics import Observations
from fastclust.reference import mixture as reference
from fastclust.sources.points import Points
from tests.support import blobs, clustered, column, same_clusters

each_kind = pytest.mark.parametrize("kind", KINDS)
each_unit_free_kind = pytest.mark.parametrize("kind", KINDS[:3])


def test_the_e_step():
    start = {
        "weights_init": [0.5, 0.5],
        "means_init": column(2, 8),
        "precisions_init": [[[0.25]]] * 2,
    }
    X = column(2, 4, 5)
    ours = GaussianMixture(2, max_iter=0, **start).fit(X).predict_proba(X)
    theirs, _ = reference.expect(X, reference.Mixture([0.5, 0.5], column(2, 8), [[[4]]] * 2))
    for found in (ours, np.array(theirs)):
        assert found[:, 0] == pytest.approx([0.989, 0.818, 0.5], abs=5e-4)


def test_the_m_step():
    X, first = column(1, 3, 7, 9), np.array([0.9, 0.8, 0.2, 0.1])
    before = reference.Mixture([0.5, 0.5], column(0, 0), [[[1]]] * 2)
    theirs = reference.maximize(X, np.c_[first, 1 - first].tolist(), before, "full", [0])
    data = Observations(Points(X * 2, np.r_[first, 1 - first]), 2)
    ours = data.summarize("full", np.repeat(np.uint32([0, 1]), 4))
    for means, weights in ((theirs.means, theirs.weights), (ours.means, ours.masses / 4)):
        assert np.ravel(means) == pytest.approx([2.8, 7.2])
        assert weights == pytest.approx([0.5, 0.5])


@each_unit_free_kind
@pytest.mark.parametrize("in_a_row", [False, True])
@pytest.mark.parametrize("change", ["none", "tiny", "noise"])
def test_the_default_finds_blobs_in_any_units(kind, in_a_row, change):
    (X, truth), rng = blobs(), np.random.default_rng(1)
    X = rng.normal(size=(300, 2)) + np.c_[10 * truth, 0 * truth] if in_a_row else X
    X = {"none": X, "tiny": X * 1e-4, "noise": np.c_[X, 1000 * rng.normal(size=300)]}[change]
    for seed in range(20):
        assert same_clusters(
            mixture.fit(X, 3, covariance_type=kind, random_state=seed).labels, truth
        )


@each_unit_free_kind
@pytest.mark.parametrize("share", [0.5, 0.3, 0.1, 0.02])
def test_a_column_of_flags_does_not_outweigh_true_clusters(kind, share):
    X, truth = blobs()
    for seed in range(5):
        rows = np.c_[X, np.random.default_rng(seed).random(300) < share]
        labels = mixture.fit(rows, 3, covariance_type=kind, random_state=seed).labels
        assert adjusted_rand_score(labels, truth) > 0.97


def test_a_wide_cluster_does_not_swamp_tight_ones():
    X, truth = blobs()
    wide = np.random.default_rng(1).normal(1e6, 1e4, (600, 2))
    result = mixture.fit(np.r_[X[:200], wide], 3, means_init=[[0, 0], [10, 0], [1e6, 1e6]])
    assert result.labels.tolist() == [*truth[:200], *[2] * 600]
    assert result.reg_covar.max() < 2e-6


@pytest.mark.parametrize("seed", range(8))
def test_the_log_likelihood_does_not_fall_on_skewed_columns(seed):
    X = np.exp(5 * np.random.default_rng(seed).normal(size=(500, 3)))
    assert np.diff(mixture.fit(X, 4, random_state=0).history.log_likelihood).min() > -1e-3


def test_rows_of_negligible_weight_do_not_decide_the_start():
    (X, truth), rng = blobs(), np.random.default_rng(2)
    X, weights = np.r_[X, rng.uniform(-1, 1, (600, 2)) * [1e4, 10]], [1] * 300 + [1e-30] * 600
    assert same_clusters(
        mixture.fit(X, 3, sample_weight=weights, random_state=0).labels[:300], truth
    )


def test_exact_values_at_a_huge_offset_keep_their_clusters():
    X, truth = blobs()
    assert same_clusters(mixture.fit(X.round() + 1.7e15, 3, random_state=0).labels, truth)


@each_kind
def test_units_do_not_break_ties_between_given_means(kind):
    X = np.random.default_rng(0).integers(1, 6, (200, 3))
    means = np.array([[2, 2, 2], [4, 4, 2], [2, 4, 4]])
    fits = [
        mixture.fit(X * scale + shift, 3, covariance_type=kind, means_init=means * scale + shift)
        for scale, shift in ((1, 0), (0.1, np.array([0.3, 32, 0])))
    ]
    np.testing.assert_array_equal(fits[0].labels, fits[1].labels)


@each_unit_free_kind
@pytest.mark.parametrize("n", [500, 8000])
@pytest.mark.parametrize("rounded", [False, True])
def test_shifting_or_rescaling_a_column_changes_no_label(kind, n, rounded):
    X = clustered(n, 4, 9).round(0 if rounded else 12)
    fits = [
        mixture.fit(rows, 6, covariance_type=kind, random_state=0)
        for rows in (X, (X + np.array([0, 1e3, -7, 0])) * [1e-9, 3, -1, 1e12])
    ]
    np.testing.assert_array_equal(fits[0].labels, fits[1].labels)


@each_kind
@pytest.mark.parametrize(
    ("dtype", "scale", "shift"),
    [("f", 1, 1e6), ("d", 1, 1.7e9), ("f", 1e20, 0), ("f", 1e-25, 0), ("d", 1e100, 0)],
)
def test_offsets_and_extremes_give_the_same_clusters(kind, dtype, scale, shift):
    X, truth = blobs()
    X = (X * scale + shift).astype(dtype)
    model = GaussianMixture(3, covariance_type=kind, random_state=0).fit(X)
    assert same_clusters(model.labels_, truth)
    np.testing.assert_array_equal(model.predict(X), model.labels_)


@each_kind
@pytest.mark.parametrize("reg_covar", ["auto", 0])
@pytest.mark.parametrize("scale", [1e-20, 1, 1e20])
@pytest.mark.parametrize("extra", ["zero", "constant", "sum"])
def test_a_constant_or_dependent_column_fits(kind, reg_covar, scale, extra):
    X, truth = blobs()
    X = (
        scale
        * np.c_[X, {"zero": np.zeros(300), "constant": np.full(300, 0.1), "sum": X.sum(1)}[extra]]
    )
    result = mixture.fit(X, 3, covariance_type=kind, reg_covar=reg_covar, random_state=0)
    assert same_clusters(result.labels, truth)
    is_singular = reg_covar == 0 and kind != "spherical" and (kind, extra) != ("diag", "sum")
    assert {each.kind for each in result.history.collapses} == (
        {"singular"} if is_singular else set()
    )


@each_kind
@pytest.mark.parametrize("copies", [1, 100])
def test_a_far_row_gets_its_own_component(kind, copies):
    X, truth = blobs()
    X = np.r_[np.tile(X, (copies, 1)), [[1e22, 0]]]
    result = mixture.fit(X, 4, covariance_type=kind, random_state=0)
    assert same_clusters(result.labels, [*np.tile(truth, copies), 3])
    np.testing.assert_allclose(result.means[result.labels[0]], X[:100].mean(axis=0), atol=1e-6)


@each_kind
def test_too_few_distinct_rows_give_one_warning_and_a_log(kind):
    X = np.repeat([[0, 1], [5, 2], [9, 9]], 10, axis=0)
    with pytest.warns(mixture.ConvergenceWarning, match="Only 3 of 5 components") as caught:
        result = mixture.fit(X, 5, covariance_type=kind, random_state=0)
    assert (len(caught), len(set(result.labels))) == (1, 3)
    assert [each.kind for each in result.history.collapses] == ["starved"] * 2
    assert np.isfinite([result.log_likelihood, *result.means.flat, *result.covariances.flat]).all()


@each_kind
@pytest.mark.parametrize("init_params", ["kmeans", "k-means++", "random", "random_from_data"])
def test_the_log_likelihood_never_falls(kind, init_params):
    X = clustered(600, 3, 6)
    result = mixture.fit(X, 4, covariance_type=kind, init_params=init_params, random_state=0)
    assert np.diff([*result.history.log_likelihood, result.log_likelihood / 600]).min() > -1e-9


@each_kind
def test_a_weight_is_a_count_of_rows(kind):
    X, counts = clustered(200, 2, 3), np.random.default_rng(0).integers(0, 4, 200)
    X[counts == 0] = 1e30
    options = {"covariance_type": kind, "weights_init": [0.5, 0.5], "means_init": [[0, 0], [2, 2]]}
    options["precisions_init"] = {
        "full": [np.eye(2)] * 2,
        "tied": np.eye(2),
        "diag": np.ones((2, 2)),
        "spherical": [1, 1],
    }[kind]
    weighted = GaussianMixture(2, **options).fit(X, sample_weight=counts)
    repeated = GaussianMixture(2, **options).fit(X.repeat(counts, 0))
    np.testing.assert_allclose(weighted.covariances_, repeated.covariances_, 1e-9)
    np.testing.assert_allclose(weighted.lower_bounds_, repeated.lower_bounds_, 1e-9)
    assert weighted.bic(X, counts) == pytest.approx(repeated.bic(X.repeat(counts, 0)))


def test_a_fit_holds_no_array_of_rows_by_components():
    X = clustered(100_000, 2, 100)
    options = {"means_init": X[:100], "tol": 1e9}
    mixture.fit(X[:500], 100, **options)
    tracemalloc.start()
    mixture.fit(X, 100, **options)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < len(X) * 100


def test_restarts_keep_the_best_and_a_callback_stops_them():
    X, last = clustered(500, 2, 12), {}
    options = {"n_init": 5, "init_params": "random_from_data", "random_state": 0}
    result = mixture.fit(
        X, 6, callback=lambda step: last.update({step.run: step.log_likelihood}), **options
    )
    assert result.history.log_likelihood[-1] == max(last.values()) > min(last.values())
    stopped = mixture.fit(X, 6, callback=lambda step: True, **options)
    assert (stopped.stop_reason, stopped.n_iter) == ("callback", 1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"covariance_type": "round"}, "covariance_type must be one of"),
        ({"reg_covar": -1}, "reg_covar"),
        ({"weights_init": [0.5, 0.6]}, "sum to 1"),
        ({"means_init": [[1], [2]]}, r"means_init should have the shape \(2, 2\)"),
        ({"precisions_init": [[[1, 2], [2, 1]]] * 2}, "positive definite"),
        ({"precisions_init": [[[1, 0], [0.5, 1]]] * 2}, "symmetric"),
        ({"sample_weight": [1] + [0] * 299}, "n_samples=1 should be >= n_components=2"),
    ],
)
def test_bad_settings_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        mixture.fit(blobs()[0], 2, **options)


def test_covariances_that_cannot_fit_are_refused():
    with pytest.raises(MemoryError, match="covariance_type='diag'"):
        mixture.fit(np.zeros((2, 10**6), np.uint8), 2)
