import warnings

import numpy as np
import pytest
import sklearn.mixture
from hypothesis import example, given
from hypothesis import strategies as st
from threadpoolctl import threadpool_limits

from fastclust import GaussianMixture, mixture, reference
from fastclust.mixture.parameters import KINDS, covariance_shape
from tests.support import blobs, clustered

each_kind = pytest.mark.parametrize("kind", KINDS)


def as_matrices(kind, covariances, k, d):
    if kind in ("full", "tied"):
        return np.broadcast_to(covariances, (k, d, d))
    return covariances.reshape(k, -1, 1) * np.eye(d)


def start_at(kind, means, variance=1.0):
    k, d = means.shape
    unit = np.eye(d) if kind in ("full", "tied") else 1.0
    precisions = np.ones(covariance_shape(kind, k, d)) * unit / variance
    return {"weights_init": np.full(k, 1 / k), "means_init": means, "precisions_init": precisions}


def assert_equals_reference(kind, X, means, variance, weights=None, reg_covar=1e-3, max_iter=3):
    (k, d), options = means.shape, {"covariance_type": kind, "tol": 0, "max_iter": max_iter}
    with warnings.catch_warnings(action="ignore", category=mixture.ConvergenceWarning):
        start = start_at(kind, means, variance)
        result = mixture.fit(X, k, sample_weight=weights, reg_covar=reg_covar, **start, **options)
    expected = reference.em(
        X.tolist(),
        [1 / k] * k,
        means.tolist(),
        [(variance * np.eye(d)).tolist()] * k,
        sample_weight=None if weights is None else weights.tolist(),
        reg_covar=result.reg_covar.tolist(),
        **options,
    )
    spreads = np.sqrt(np.diagonal(expected.covariances, 0, 1, 2))
    errors = as_matrices(kind, result.covariances, k, d) - expected.covariances
    assert np.abs(errors / spreads[:, None] / spreads[:, :, None]).max() < 1e-9
    assert np.abs((result.means - expected.means) / spreads).max() < 1e-9
    np.testing.assert_allclose(result.weights, expected.weights, rtol=1e-9)
    np.testing.assert_allclose(result.history.log_likelihood, expected.log_likelihoods, 1e-9)
    assert result.labels.tolist() == expected.labels


@given(
    kind=st.sampled_from(KINDS),
    shape=st.sampled_from(
        [(9, 1), (33, 3), (127, 2), (128, 4), (129, 5), (60, 8), (70, 9), (50, 17)]
    ),
    k=st.integers(1, 5),
    dtype=st.sampled_from([np.float64, np.float32, np.float16, np.uint8]),
    is_weighted=st.booleans(),
    reg_covar=st.sampled_from([0.1, 1e-3]),
    seed=st.integers(0, 2**32),
)
# A component shrinks onto a few rows, so that rows of tiny responsibility matter to it.
@example(
    kind="full",
    shape=(50, 17),
    k=4,
    dtype=np.float64,
    is_weighted=False,
    reg_covar=1e-3,
    seed=3351095,
)
def test_it_equals_the_reference(kind, shape, k, dtype, is_weighted, reg_covar, seed):
    X, rng = (3 * clustered(*shape, k, seed=seed) + 100).astype(dtype), np.random.default_rng(seed)
    weights = np.r_[np.ones(k), rng.integers(0, 4, len(X) - k) / 3] if is_weighted else None
    assert_equals_reference(kind, X, X[:k].astype(float), 30.0, weights, reg_covar)


@each_kind
@pytest.mark.parametrize("gap", [1e3, 1e9])
def test_far_groups_and_a_far_start_lose_no_digits(kind, gap):
    X, truth = blobs()
    X = X[::5] + gap * truth[::5, None] + 1.7e9
    assert_equals_reference(kind, X, X[::20] + gap / 7, 1.0, max_iter=1)
    assert_equals_reference(kind, X, X[::20], 1.0, reg_covar="auto", max_iter=1)


@each_kind
@pytest.mark.parametrize("gap", [50, 3e3, 1e7])
def test_one_far_component_among_overlapping_ones_loses_no_digits(kind, gap):
    X = np.random.default_rng(0).normal(size=(140, 6))
    X[6::7] += gap
    assert_equals_reference(kind, X, X[:7], 1.0, max_iter=1)


@each_kind
@pytest.mark.parametrize("distance", [7, 1e4])
def test_a_component_that_loses_its_rows_follows_the_reference(kind, distance):
    X = blobs()[0][:100]
    assert_equals_reference(kind, X, np.array([[0.0, 0], [distance, 0]]), 0.5, max_iter=1)


@each_kind
@pytest.mark.parametrize("d", [1, 6, 21])
def test_the_same_start_gives_scikit_learns_result(kind, d):
    X = clustered(1500, d, 4) / 2
    ours, theirs = (
        cls(4, covariance_type=kind, reg_covar=1e-4, **start_at(kind, X[:4])).fit(X)
        for cls in (GaussianMixture, sklearn.mixture.GaussianMixture)
    )
    for name in (name for name in vars(theirs) if name.endswith("_")):
        np.testing.assert_allclose(
            getattr(ours, name), getattr(theirs, name), 1e-9, 1e-12, err_msg=name
        )
    for name in ("predict", "predict_proba", "score_samples", "score", "bic", "aic"):
        np.testing.assert_allclose(
            getattr(ours, name)(X), getattr(theirs, name)(X), 1e-8, 1e-300, err_msg=name
        )


@each_kind
@pytest.mark.usefixtures("eager_threads")
def test_threads_change_no_bit(kind):
    X, results = clustered(9000, 7, 9), set()
    for count in (1, 2, 7):
        with threadpool_limits(count):
            result = mixture.fit(X, 6, covariance_type=kind, random_state=0)
        parts = result.means, result.covariances, result.labels, result.history.log_likelihood
        results.add(b"".join(part.tobytes() for part in parts))
    assert len(results) == 1
