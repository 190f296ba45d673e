from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from scipy import stats

from fastclust import kmeans, reference
from fastclust.geometry.space import Space
from fastclust.kmeans.seeding import screening
from fastclust.kmeans.seeding.coverage import Coverage
from fastclust.sources.points import Points
from tests.support import clustered, column, problems

DRAWS = 1500
pytestmark = pytest.mark.usefixtures("seeding_form")


def engine(X, k, seed, **options):
    return kmeans.plusplus(X, k, random_state=seed, **options).indices.tolist()


def plain_python(X, k, seed, **options):
    return reference.plusplus(X, k, seed=seed, **options)[1]


both = pytest.mark.parametrize("choose", [engine, plain_python])


def assert_drawn_by(draws, chances):
    counts = np.bincount(draws, minlength=len(chances))
    possible = np.array(chances) > 0
    assert not counts[~possible].any()
    expected = np.array(chances)[possible] * len(draws) / sum(chances)
    assert stats.chisquare(counts[possible], expected).pvalue > 1e-3


@both
def test_the_next_centre_is_drawn_by_squared_distance(choose):
    pairs = [choose(column(0, 1, 2, 3), 2, seed, n_trials=1) for seed in range(2 * DRAWS)]
    assert_drawn_by([second for first, second in pairs if first == 0], [0, 1, 4, 9])


@both
def test_the_first_centre_is_drawn_by_weight(choose):
    weights = [1, 0, 2, 5]
    assert_drawn_by(
        [choose(column(0, 1, 2, 3), 1, seed, sample_weight=weights)[0] for seed in range(DRAWS)],
        weights,
    )


@both
def test_equal_rows_are_drawn_evenly_from_those_not_yet_chosen(choose):
    pairs = [choose(column(7, 7, 7, 7), 2, seed) for seed in range(DRAWS)]
    assert_drawn_by([second for first, second in pairs if first == 0], [0, 1, 1, 1])


@pytest.mark.parametrize("trials", [1, 3])
def test_later_steps_keep_the_reference_distribution(trials):
    X, weights = column(0, 0.3, 1, 4, 4.2, 9, 11, 20, 20.5, 33), [1, 2, 1, 3, 1, 1, 2, 1, 1, 1]
    tallies = [
        Counter(
            choose(X, 7, seed, n_trials=trials, sample_weight=weights)[-1] for seed in range(DRAWS)
        )
        for choose in (engine, plain_python)
    ]
    table = [[tally[row] for row in tallies[0] + tallies[1]] for tally in tallies]
    assert stats.chi2_contingency(table).pvalue > 1e-3


@pytest.mark.parametrize("packs", [False, True])
@given(problem=problems(rows=(5, 129, 700), most_work=1e6))
def test_screening_misses_no_row_and_underrates_no_gain(monkeypatch, packs, problem):
    monkeypatch.setattr(screening, "pays_to_pack", lambda *_: packs)
    X = problem.X.astype(float)
    weights = 1 if problem.weights is None else problem.weights
    points = Points(problem.X, problem.weights)
    coverage = Coverage(Space(points), 0, 8)
    errors = np.square(X - X[0]).cumsum(axis=1)[:, -1]
    for rows in np.random.default_rng(0).integers(len(X), size=(3, 5)):
        for slot, most_gain in enumerate(coverage.screen(rows)):
            closer = np.minimum(errors, np.square(X - X[rows[slot]]).cumsum(axis=1)[:, -1])
            capture = coverage.measure(slot)
            assert capture.gain == pytest.approx(
                (weights * (errors - closer)).sum(), rel=1e-12, abs=0
            )
            assert capture.gain <= most_gain
            if slot % 2:
                coverage.add(rows[slot], capture)
                errors = closer
        np.testing.assert_array_equal(coverage.errors[: len(X)], errors)


def test_plusplus_gives_the_start_of_a_fit_with_the_same_seed():
    X = clustered(500, 4, 6)
    start = kmeans.fit(X, 6, random_state=3, trace=True).history.centers[0]
    np.testing.assert_array_equal(kmeans.plusplus(X, 6, random_state=3).centers, start)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_a_copy_that_the_seeding_packed_serves_the_lloyd_run(metric):
    X = clustered(3000, 40, 30).repeat([2, 1, 1] * 1000, axis=0)  # Copies of a centre lie on it.
    options = {"metric": metric, "random_state": 0, "refine": False}
    packed = kmeans.fit(X, 70, algorithm="groups", **options)
    plain = kmeans.fit(X, 70, algorithm="lloyd", **options)
    np.testing.assert_array_equal(packed.centers, plain.centers)


@pytest.mark.parametrize("trials", [2, 4, 5, 9])
def test_each_step_keeps_the_best_of_any_number_of_trials(trials):
    """The lone row gains less than the pair, so it is kept only if every trial draws it."""
    X, weights = column(0, -10, 10, 10), [1e9, 2.0, 1.5, 1.5]
    seconds = [
        engine(X, 2, seed, n_trials=trials, sample_weight=weights)[1] for seed in range(DRAWS)
    ]
    lone = 0.4**trials
    assert_drawn_by([min(second, 2) for second in seconds], [0, lone, 1 - lone])
