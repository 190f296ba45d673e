"""The engine's answers are the reference's. `test_other_cpus.py` reruns this file."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from threadpoolctl import threadpool_limits

from fastclust import kmeans, reference
from tests.support import (
    FILTERS,
    assert_equals_reference,
    assert_same_bits,
    center_dtype,
    problems,
    quiet_fit,
)

LARGER = (257, 1023, 1025, 4097, 9000)


@given(problems(), st.sampled_from([0, "auto", 0.0123]), st.sampled_from([1, 2, 8]))
def test_every_filter_equals_the_reference(problem, tol, max_iter):
    assert_equals_reference(problem, FILTERS, tol=tol, max_iter=max_iter)


@given(problems(most_work=4e6))
def test_bounds_renewed_in_8_bits_change_no_bit(monkeypatch, problem):
    monkeypatch.setattr("fastclust.kmeans.filters.bounds.filter.pays_in_octets", lambda *_: True)
    options = {"init": problem.start, "sample_weight": problem.weights, "tol": 0, "max_iter": 8}
    expected, *results = (
        quiet_fit(problem.X, len(problem.start), algorithm=name, **options)
        for name in ("lloyd", "groups", "centers")
    )
    for result in results:
        assert_same_bits(result, expected)


@given(problems(rows=LARGER, most_work=4e6))
def test_labels_found_in_16_bits_are_the_same(monkeypatch, problem):
    def labels(in_words):
        monkeypatch.setattr("fastclust.geometry.nearest.pays_in_words", lambda *_: in_words)
        return kmeans.assign(problem.X, problem.start).labels

    np.testing.assert_array_equal(labels(True), labels(False))


@given(problems())
def test_assign_and_update_equal_the_reference(problem):
    X, start, k = problem.X, problem.start, len(problem.start)
    weights = [1.0] * len(X) if problem.weights is None else problem.weights.tolist()
    labels, distances = kmeans.assign(X, start)
    assert labels.tolist() == reference.assign(X.tolist(), start.tolist())
    assert distances.tolist() == list(
        map(reference.squared_distance, X.tolist(), start[labels].tolist(), strict=True)
    )
    centers, counts = kmeans.update(X, labels, k, sample_weight=problem.weights)
    empty = np.full(start.shape, np.nan).tolist()
    np.testing.assert_array_equal(
        centers, reference.update(X.tolist(), labels.tolist(), empty, weights, center_dtype(X))
    )
    assert counts.tolist() == np.bincount(labels[np.array(weights) > 0], minlength=k).tolist()


@pytest.mark.usefixtures("eager_threads")
@given(problems(rows=LARGER, most_work=4e6))
def test_neither_filter_nor_thread_count_changes_a_bit(problem):
    def fit(algorithm, threads):
        with threadpool_limits(threads, "fastclust"):
            return quiet_fit(
                problem.X,
                len(problem.start),
                init=problem.start,
                sample_weight=problem.weights,
                tol=0,
                max_iter=12,
                algorithm=algorithm,
            )

    expected = fit("lloyd", 1)
    for algorithm in ["auto", *FILTERS]:
        for threads in (1, 2, 7):
            assert_same_bits(fit(algorithm, threads), expected)


@pytest.mark.usefixtures("eager_threads", "seeding_form")
@given(problems(rows=(17, 129, *LARGER), most_work=1e6), st.sampled_from([1, None]))
def test_seeding_is_the_same_on_any_number_of_threads(problem, trials):
    def seed(threads):
        with threadpool_limits(threads, "fastclust"):
            return kmeans.plusplus(
                problem.X,
                len(problem.start),
                sample_weight=problem.weights,
                n_trials=trials,
                random_state=1,
            )

    centers, rows = seed(1)
    assert len(set(rows)) == len(rows)
    assert problem.weights is None or problem.weights[rows].all()
    np.testing.assert_array_equal(centers, problem.X[rows])
    np.testing.assert_array_equal(seed(7).indices, rows)
