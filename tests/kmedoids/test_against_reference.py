import warnings
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from threadpoolctl import threadpool_limits

from fastclust import kmedoids, reference
from fastclust.kmedoids import assignment, methods, table
from tests.support import NUMERIC_METRICS, clustered, problems, rows_for

BOTH = pytest.mark.parametrize("method", ["pam", "alternate"])


def quiet_fit(*args, **kwargs):
    with warnings.catch_warnings(action="ignore", category=kmedoids.ConvergenceWarning):
        return kmedoids.fit(*args, **kwargs)


def assert_equals_reference(method, X, start, weights=None, metric="euclidean", **params):
    listed = None if weights is None else weights.tolist()
    expected = getattr(reference, method)(
        X.tolist(), start, metric=metric, sample_weight=listed, **params
    )
    k, init = (start, "build") if isinstance(start, int) else (len(start), start)
    options = {"method": method, "metric": metric, "metric_params": params}
    for most_kept in (0, np.inf):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(assignment, "_MOST_KEPT", most_kept)
            result = quiet_fit(X, k, init=init, sample_weight=weights, **options)
        assert list(result.history.swaps) == expected.swaps
        assert result.medoids.tolist() == expected.medoids
        assert result.labels.tolist() == expected.labels
        assert result.history.cost.tolist() == expected.costs
        assert (result.inertia, result.n_iter) == (expected.inertia, expected.n_iter)


@st.composite
def starts(draw, n, weights):
    present = list(range(n)) if weights is None else np.flatnonzero(weights).tolist()
    k = min(draw(st.sampled_from([1, 2, 3, 5, max(n // 2, 1), n])), len(present))
    return k if draw(st.booleans()) else draw(st.permutations(present))[:k]


@st.composite
def matrices(draw):
    """Not symmetric, unless by choice; with ties, near-ties and far entries."""
    n, rng = draw(st.integers(1, 19)), np.random.default_rng(draw(st.integers(0, 2**32)))
    grid = rng.integers(0, 4, (n, n))
    D = {
        "uniform": rng.random((n, n)),
        "single": rng.random((n, n), np.float32),
        "ties": grid,
        "thirds": grid / 3,
        "near-ties": grid + rng.random((n, n)) * 1e-15,
        "far": rng.random((n, n)) * 10.0 ** (25 * (grid == 0)),
    }[draw(st.sampled_from(["uniform", "single", "ties", "thirds", "near-ties", "far"]))]
    D = np.minimum(D, D.T) if draw(st.booleans()) else D
    D = D * ~np.eye(n, dtype=bool) if draw(st.integers(0, 3)) else D
    weights = draw(st.sampled_from([None, grid[0] + np.eye(n)[0], rng.lognormal(sigma=4, size=n)]))
    return D, draw(starts(n, weights)), weights


@BOTH
@given(st.data(), problems(rows=(1, 2, 3, 4, 7, 8, 9, 16, 17, 23), most_work=500))
def test_hard_rows_give_the_references_swaps(method, data, problem):
    metric = data.draw(st.sampled_from(["euclidean", "euclidean", "manhattan"]))
    X = problem.X if problem.X.dtype == np.float32 else problem.X.astype(float)
    start = data.draw(starts(len(X), problem.weights))
    assert_equals_reference(method, X, start, problem.weights, metric)


@BOTH
@given(matrices())
def test_hard_matrices_give_the_references_swaps(method, case):
    assert_equals_reference(method, *case, metric="precomputed")


@BOTH
@pytest.mark.parametrize(("metric", "params"), NUMERIC_METRICS, ids=str)
def test_every_metric_gives_the_references_swaps(method, metric, params):
    for start in (4, [0, 1, 2, 25]):
        assert_equals_reference(method, rows_for(metric, 26, 6), start, metric=metric, **params)


@given(matrices())
def test_fasterpam_ends_where_no_swap_helps(case):
    (D, start, weights), patch = case, pytest.MonkeyPatch()
    k, init = (start, "random") if isinstance(start, int) else (len(start), start)
    with patch.context() as patch:
        patch.setattr(methods, "BLOCK", 3)
        options = {"metric": "precomputed", "sample_weight": weights}
        result = quiet_fit(D, k, init=init, method="fasterpam", random_state=0, **options)
    check = reference.pam(D.tolist(), result.medoids.tolist(), **options)
    assert (check.swaps, check.inertia) == ([], result.inertia)
    assert check.labels == result.labels.tolist()
    assert (np.diff(result.history.cost) <= 0).all()


@given(matrices())
def test_swap_costs_are_the_costs_after_each_swap(case):
    D, _, weights = case
    medoids = (np.arange(len(D)) if weights is None else np.flatnonzero(weights))[::4].tolist()
    expected = [
        [
            np.sum(
                D[:, [*medoids[:i], j, *medoids[i + 1 :]]].min(axis=1)
                * np.float64(1 if weights is None else weights)
            )
            for j in range(len(D))
        ]
        for i in range(len(medoids))
    ]
    np.testing.assert_allclose(
        kmedoids.swap_costs(D, medoids, sample_weight=weights), expected, 1e-12
    )


def test_a_gain_that_float32_cannot_see_needs_the_slack(monkeypatch):
    X = np.array([[0], [1], [1 + 2.0**-40], [2], [3]])
    assert kmedoids.fit(X, 1, init=[1]).medoids == [2]
    monkeypatch.setattr(table, "_SPARE", 0)
    assert kmedoids.fit(X, 1, init=[0]).medoids != [2]


def test_a_gain_that_a_float64_sum_cannot_see_is_found():
    D = np.array([[1e20, 1e20], [1 + 2.0**-52, 1]])
    assert sum(map(Fraction, D[:, 1])) < sum(map(Fraction, D[:, 0]))
    assert kmedoids.fit(D, 1, metric="precomputed", init=[0]).medoids == [1]


@pytest.mark.usefixtures("eager_threads")
@pytest.mark.parametrize("method", ["pam", "fasterpam", "alternate", "sample"])
def test_threads_change_nothing(method):
    X, results = clustered(1100, 9, 30), set()
    for count in (1, 2, 7):
        with threadpool_limits(count):
            result = kmedoids.fit(X, 12, method=method, random_state=0)
        results.add((result.history.swaps, result.history.cost.tobytes(), result.labels.tobytes()))
    assert len(results) == 1
