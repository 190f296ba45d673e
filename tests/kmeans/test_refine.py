import numpy as np
import pytest
from hypothesis import given
from scipy import sparse
from threadpoolctl import threadpool_limits

from fastclust import KMeans, kmeans
from fastclust.kmeans import runs
from fastclust.kmeans.refine.effort import Effort
from fastclust.kmeans.refine.sample import is_clear_cut
from fastclust.kmeans.starts import Starts
from fastclust.sources.points import Points
from fastclust.sources.rows import padded
from tests.support import FILTERS, assert_same_bits, clustered, column, problems, quiet_fit

TRAP = [[0, 0], [1, 0], [0, 4], [1, 4], [10, 1.7], [11, 1.7], [10, 2.3], [11, 2.3]]
TRAP_START = [[0.5, 2], [10.5, 2.3], [10.5, 1.7]]


def grid_of_blobs(side, rows_each):
    """Unit-variance groups 6 apart, and their true centres."""
    truth = 6.0 * np.indices((side, side)).reshape(2, -1).T
    return truth.repeat(rows_each, 0) + np.random.default_rng(0).normal(
        size=(len(truth) * rows_each, 2)
    ), truth


def finds_all(centers, truth):
    return len(set(kmeans.assign(centers, truth).labels)) == len(truth)


@pytest.mark.parametrize("seed", range(10))
def test_split_and_merge_leaves_a_local_optimum(seed):
    model = KMeans(3, init=TRAP_START, refine=True, random_state=seed).fit(TRAP)
    assert model.history_.inertia[-1] == model.run_inertias_[0] == pytest.approx(18)
    assert model.refinements_[-1].inertia == model.inertia_ == pytest.approx(2.36)
    assert model.refinements_[0].moved


@pytest.mark.parametrize("seed", range(20))
def test_the_default_fit_finds_the_optimum_of_seven_points(seed):
    assert kmeans.fit(column(1, 2, 3, 8, 9, 10, 25), 2, random_state=seed).inertia == 77.5


@pytest.mark.parametrize("init", [TRAP_START, lambda X, k, random_state: TRAP_START])
def test_the_default_leaves_given_centres_alone(init):
    result = kmeans.fit(TRAP, 3, init=init)
    assert (result.inertia, result.refinements) == (pytest.approx(18), ())


def test_the_default_leaves_an_unconverged_or_stopped_run_alone():
    X, _ = grid_of_blobs(6, 50)
    assert kmeans.fit(X, 36, random_state=0).refinements
    assert not quiet_fit(X, 36, max_iter=1, random_state=0).refinements
    assert not kmeans.fit(X, 36, refine=True, callback=lambda _: True, random_state=0).refinements


@pytest.mark.parametrize("rows_each", [40, 600], ids=["all rows", "a sample"])
def test_the_default_finds_every_cluster_where_lloyd_does_not(rows_each):
    X, truth = grid_of_blobs(8, rows_each)
    plain, default = (
        sum(
            finds_all(kmeans.fit(X, 64, refine=refine, random_state=seed).centers, truth)
            for seed in range(10)
        )
        for refine in (False, "auto")
    )
    assert plain <= 5
    assert default == 10


def test_a_sample_keeps_a_far_row_in_its_own_cluster():
    X, truth = grid_of_blobs(6, 8000)
    X[0] = 1e5
    result = kmeans.fit(X, 37, init=[X[0], X[-1], *truth[1:]], refine=True, random_state=0)
    assert result.refinements
    assert result.counts[result.labels[0]] == 1
    assert finds_all(result.centers, truth)


@pytest.mark.parametrize("options", [{}, {"metric": "cosine"}])
def test_sparse_rows_are_refined_too(options):
    X = sparse.csr_array(np.c_[np.array(TRAP), np.full(8, 100), np.zeros((8, 200))])
    start = np.c_[TRAP_START, np.full(3, 100), np.zeros((3, 200))]
    stuck, refined = (
        kmeans.fit(X, 3, init=start, refine=refine, random_state=0, **options)
        for refine in (False, True)
    )
    assert refined.inertia / stuck.inertia == pytest.approx(2.36 / 18, rel=0.02)


@given(problems(most_work=20_000))
def test_it_is_never_worse_and_ends_on_a_lloyd_run(problem):
    X, k = problem.X, len(problem.start)
    options = {
        "init": problem.start,
        "sample_weight": problem.weights,
        "tol": 0,
        "algorithm": "lloyd",
    }
    plain, result = (
        quiet_fit(X, k, **options),
        quiet_fit(X, k, refine=True, random_state=0, **options),
    )
    inertias = [plain.inertia, *(step.inertia for step in result.refinements)]
    assert inertias == sorted(set(inertias), reverse=True)
    assert inertias[-1] == result.inertia
    np.testing.assert_array_equal(result.history.inertia, plain.history.inertia)
    np.testing.assert_array_equal(kmeans.assign(X, result.centers).labels, result.labels)
    if result.converged:
        again = quiet_fit(X, k, **options | {"init": result.centers})
        np.testing.assert_array_equal(again.centers, result.centers)


@pytest.mark.usefixtures("eager_threads")
@pytest.mark.parametrize("n_init", [1, 2])
@pytest.mark.parametrize("repeats", [1, 60])
def test_the_seed_repeats_it_with_any_filter_and_threads(n_init, repeats):
    X = np.tile(clustered(3000 if repeats == 1 else 600, 3, 40), (repeats, 1))
    expected = kmeans.fit(X, 25, refine=True, n_init=n_init, algorithm="lloyd", random_state=0)
    assert expected.refinements
    for algorithm, threads in zip(FILTERS, [1, 2, 7, 7, 1, 2], strict=True):
        with threadpool_limits(threads, "fastclust"):
            result = kmeans.fit(
                X, 25, refine=True, n_init=n_init, algorithm=algorithm, random_state=expected.seed
            )
        assert_same_bits(result, expected)


def test_later_runs_keep_the_first_ones_bounds(monkeypatch):
    lloyd, filters = runs.lloyd, []

    def watching(partition, *rest):
        filters.append(partition.assigner.filter)
        return lloyd(partition, *rest)

    monkeypatch.setattr(runs, "lloyd", watching)
    assert kmeans.fit(grid_of_blobs(6, 50)[0], 36, algorithm="groups", random_state=0).refinements
    assert filters[0] is filters[1]


def test_an_unknown_refine_is_refused():
    with pytest.raises(ValueError, match="refine must be True, False or 'auto', not 'yes'"):
        kmeans.fit(TRAP, 2, refine="yes")


@pytest.mark.parametrize(("gap", "expected"), [(3, False), (12, True), (1000, True)])
def test_only_clusters_far_apart_are_too_clear_cut_to_search(gap, expected):
    truth = gap * np.indices((3, 3)).reshape(2, -1).T
    X = truth.repeat(100, 0) + np.random.default_rng(0).normal(size=(900, 2))
    assert is_clear_cut(Points(X), kmeans.fit(X, 9, init=truth)) is expected


@pytest.mark.parametrize(("stray", "expected"), [(0, True), (1e4, False)])
def test_a_far_row_that_a_sample_misses_still_calls_for_a_search(stray, expected):
    truth = np.array(column(0, 20, 40))
    X = truth.repeat(25_000, 0) + np.random.default_rng(0).normal(size=(75_000, 1))
    X[1] -= stray
    assert is_clear_cut(Points(X), kmeans.fit(X, 3, init=truth)) is expected


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_a_k_too_large_to_search_is_refined_by_paired_moves(metric, monkeypatch):
    monkeypatch.setattr(Effort, "sample_size", lambda *_: 0)
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60, 8)).repeat(30, axis=0) + 0.02 * rng.normal(size=(1800, 8))
    options = {"init": "random", "n_init": 1, "metric": metric, "random_state": 0}
    options["sample_weight"] = np.arange(1800) % 3
    plain, refined = (kmeans.fit(X, 60, refine=refine, **options) for refine in (False, True))
    assert refined.inertia < 0.01 * plain.inertia
    assert (
        refined.labels.tolist() == kmeans.assign(X, refined.centers, metric=metric).labels.tolist()
    )


@pytest.mark.parametrize("refine", ["auto", True])
def test_a_far_row_gets_a_centre_though_its_gain_is_within_a_samples_luck(refine, monkeypatch):
    monkeypatch.setattr(Effort, "sample_size", lambda *_: 2500)
    X = np.random.default_rng(0).normal(size=(30_000, 30))
    start = kmeans.fit(X, 100, random_state=0).centers
    X[0] = 12
    monkeypatch.setattr(Starts, "centers", lambda *_, **__: padded(start))
    plain, refined = (kmeans.fit(X, 100, refine=each, random_state=0) for each in (False, refine))
    assert plain.counts[plain.labels[0]] > 100
    assert refined.counts[refined.labels[0]] == 1
    assert refined.inertia < plain.inertia - 3000
