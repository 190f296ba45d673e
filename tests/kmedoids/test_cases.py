import tracemalloc

import numpy as np
import pytest
from scipy.sparse.csgraph import shortest_path

from fastclust import kmedoids, pairwise_distances, reference
from fastclust.kmedoids import runs, sample
from tests.support import blobs, clustered, column, same_clusters

METHODS = ["pam", "fasterpam", "alternate", "sample"]
each_method = pytest.mark.parametrize("method", METHODS)
TEN = [(3, 8), (4, 7), (2, 6), (3, 4), (7, 6), (8, 5), (6, 4), (7, 4), (7, 3), (6, 2)]
WORDS = ["data", "date", "dated", "mining", "minning", "dining"]


def test_alternating_medoids():
    X = column(1, 2, 3, 8, 9, 10, 25)
    ours = kmedoids.fit(X, 2, method="alternate", init=[0, 1])
    theirs = reference.alternate(X, [0, 1])
    assert ours.history.cost.tolist() == theirs.costs == [45, 23, 20]
    assert ours.medoids.tolist() == theirs.medoids == [1, 4]
    assert ours.centers.tolist() == [[2], [9]]


@pytest.mark.parametrize("outlier", [11, 12, 35.5, 60])
def test_an_outlier_does_not_move_the_medoid(outlier):
    X = column(8, 9, 10, outlier)
    assert kmedoids.fit(X, 1).medoids.tolist() == reference.pam(X, 1).medoids == [1]


def test_edit_distance():
    assert sorted(kmedoids.fit(WORDS, 2, metric="levenshtein").centers) == ["date", "mining"]
    assert sorted(reference.pam(WORDS, 2, metric="levenshtein").medoids) == [1, 3]


def test_the_best_of_sixteen_swaps():
    costs = kmedoids.swap_costs(pairwise_distances(TEN, metric="manhattan"), [0, 6])
    assert (costs[0, 0], costs[1, 9], costs[1, 7], costs.min()) == (19, 26, 18, 18)
    ours = kmedoids.fit(TEN, 2, metric="manhattan", init=[0, 6])
    theirs = reference.pam(TEN, [0, 6], metric="manhattan")
    assert ours.history.cost.tolist() == theirs.costs == [19, 18]
    assert list(ours.history.swaps) == theirs.swaps == [(1, 7)]


@each_method
@pytest.mark.parametrize("init", ["auto", "build", "random"])
def test_too_few_distinct_rows_give_k_medoids_and_one_warning(method, init):
    with pytest.warns(kmedoids.ConvergenceWarning, match="only 2 distinct rows") as caught:
        result = kmedoids.fit(column(*[0, 5] * 5), 3, method=method, init=init, random_state=0)
    assert (len(caught), len(set(result.medoids)), result.inertia) == (1, 3, 0)


@each_method
def test_a_start_on_duplicates_still_ends_with_k_clusters(method):
    result = kmedoids.fit(
        column(0, 0, 0, 5, 5, 9), 3, method=method, init=[0, 1, 2], random_state=0
    )
    assert (result.inertia, sorted(result.counts)) == (0, [1, 2, 3])


@pytest.mark.parametrize(
    ("D", "message"),
    [
        ([[0, np.nan], [1, 0]], "NaN in row 0, column 1"),
        ([[0, 1], [-1, 0]], "Negative .* row 1, column 0"),
        ([[0, 1, 2], [1, 0, 3]], r"square, but has shape \(2, 3\)"),
        ([0, 1, 2], "2D array"),
    ],
)
def test_a_bad_matrix_is_named(D, message):
    with pytest.raises(ValueError, match=message):
        kmedoids.fit(D, 1, metric="precomputed")


@each_method
@pytest.mark.parametrize("order", "CF")
def test_a_row_is_a_point_and_a_column_a_medoid(method, order):
    D = np.array([[0, 1, 9], [9, 0, 9], [9, 1, 0]], float, order=order)
    result = kmedoids.fit(D, 1, metric="precomputed", method=method, random_state=0)
    assert (result.medoids.tolist(), result.inertia) == ([1], 2)


@each_method
def test_a_function_need_not_be_symmetric(method):
    def uphill(point, medoid):
        return max(medoid[0] - point[0], 0)

    assert kmedoids.fit(column(5, 1, 3), 1, metric=uphill, method=method).medoids == [1]


@each_method
def test_undefined_dissimilarities_are_named(method):
    with pytest.raises(ValueError, match=r"row \d to row \d is nan.*share a column"):
        kmedoids.fit([[1, 1], [1, np.nan], [np.nan, 1]], 2, metric="nan_euclidean", method=method)
    with pytest.raises(ValueError, match=r"-1\.0"):
        kmedoids.fit(column(1, 2), 1, metric=lambda a, b: -1, method=method)


@each_method
@pytest.mark.parametrize(
    ("dtype", "scale", "shift"),
    [("f", 1, 1e6), ("d", 1, 1.7e9), ("f", 1e20, 0), ("f", 1e-25, 0), ("d", 1e100, 0)],
)
def test_offsets_and_units_do_not_change_the_clusters(method, dtype, scale, shift):
    X, truth = blobs()
    result = kmedoids.fit((X * scale + shift).astype(dtype), 3, method=method, init="build")
    assert same_clusters(result.labels, truth)


@each_method
def test_a_far_row_gets_its_own_cluster_and_disturbs_no_other(method):
    X, _ = blobs()
    result = kmedoids.fit(
        np.r_[X, [[1e22, 0]]], 4, method=method, init=[0, 100, 200, 300], random_state=0
    )
    assert result.inertia == pytest.approx(kmedoids.fit(X, 3).inertia, rel=1e-3)


@pytest.mark.parametrize("method", METHODS[:3])
def test_a_row_of_weight_zero_changes_nothing(method):
    X, start = clustered(700, 3, 9), np.arange(7)
    plain = kmedoids.fit(X, 7, method=method, init=start)
    result = kmedoids.fit(
        np.r_[[[1e9] * 3], X], 7, method=method, init=start + 1, sample_weight=[0] + [1] * 700
    )
    np.testing.assert_array_equal(result.medoids, plain.medoids + 1)
    np.testing.assert_array_equal(result.history.cost, plain.history.cost)


@pytest.mark.parametrize("method", ["pam", "alternate"])
def test_weight_three_is_the_row_three_times(method):
    X, counts = clustered(60, 2, 5), np.random.default_rng(0).integers(1, 4, 60)
    weighted = kmedoids.fit(X, 5, method=method, init="build", sample_weight=counts)
    repeated = kmedoids.fit(X.repeat(counts, 0), 5, method=method, init="build")
    np.testing.assert_array_equal(weighted.centers, repeated.centers)
    np.testing.assert_array_equal(weighted.history.cost, repeated.history.cost)


def test_a_matrix_that_cannot_fit_is_refused_with_the_way_out():
    with pytest.raises(
        MemoryError, match=r"3,000,000 x 3,000,000 .* 36,000\.\d GB.*method='sample'"
    ):
        kmedoids.fit(np.zeros((3_000_000, 1), np.uint8), 2, method="fasterpam")


@pytest.mark.parametrize("order", "CF")
def test_the_callers_matrix_is_read_in_place(order):
    D = np.asarray(pairwise_distances(clustered(2500, 2, 5)), order=order)
    D.setflags(write=False)
    kmedoids.fit(D, 5, metric="precomputed")
    tracemalloc.start()
    kmedoids.fit(D, 5, metric="precomputed")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < D.nbytes / 10


def test_auto_goes_by_the_number_of_rows(monkeypatch):
    monkeypatch.setattr(runs, "MOST_FOR_PAM", 10)
    monkeypatch.setattr(runs, "MOST_FOR_MATRIX", 20)
    chosen = [kmedoids.fit(clustered(n, 2, 2), 2).method for n in (10, 11, 20, 21)]
    assert chosen == ["pam", "fasterpam", "fasterpam", "sample"]


@pytest.mark.parametrize("refine", [False, True])
def test_a_sample_reports_the_true_cost_and_keeps_rare_clusters(monkeypatch, refine):
    monkeypatch.setattr(sample, "sample_size", lambda k: 1500)
    X = np.r_[clustered(4000, 4, 7), np.full((3, 4), 1e4)]
    result = kmedoids.fit(X, 8, method="sample", init="random", refine=refine, random_state=0)
    distances = pairwise_distances(X, result.centers)
    assert result.inertia == pytest.approx(distances.min(axis=1).sum(), rel=1e-12)
    np.testing.assert_array_equal(result.labels, distances.argmin(axis=1))
    assert (np.diff([*result.history.cost, *result.refinements]) < 0).all()
    assert result.inertia < 1.01 * kmedoids.fit(X, 8, method="fasterpam", random_state=0).inertia


@pytest.mark.parametrize("method", METHODS[:3])
def test_refining_finds_the_optimum_of_a_graph(method):
    from scipy.optimize import LinearConstraint, milp
    from scipy.sparse import block_array, eye_array, kron

    rng, n, k = np.random.default_rng(3), 60, 9
    D = shortest_path(rng.integers(1, 100, (n, n)) * (rng.random((n, n)) < 0.08), directed=False)
    eye, ones = eye_array(n), np.ones((1, n))
    rules = block_array(
        [[kron(eye, ones), None], [eye_array(n * n), -kron(ones.T, eye)], [None, ones]]
    )
    lowest = np.r_[np.ones(n), np.full(n * n, -1), k]
    highest = np.r_[np.ones(n), np.zeros(n * n), k]
    optimum = milp(
        np.r_[D.ravel(), np.zeros(n)],
        constraints=LinearConstraint(rules, lowest, highest),
        integrality=np.r_[np.zeros(n * n), np.ones(n)],
    ).fun
    results = [
        kmedoids.fit(
            D, k, metric="precomputed", method=method, init="random", refine=True, random_state=seed
        )
        for seed in range(5)
    ]
    assert [result.inertia for result in results] == [round(optimum)] * 5
    assert {r.refinements[-1] for r in results if r.refinements} == {round(optimum)}


def test_restarts_keep_the_best_and_a_callback_stops_them():
    X, steps = clustered(300, 2, 20), []
    result = kmedoids.fit(X, 9, method="alternate", n_init=5, random_state=0)
    assert result.inertia == result.run_inertias.min() < result.run_inertias.max()
    stopped = kmedoids.fit(
        X, 9, n_init=5, refine=True, callback=lambda step: steps.append(step) or True
    )
    assert (stopped.stop_reason, len(steps), steps[0].cost) == ("callback", 1, stopped.inertia)


def test_running_out_of_iterations_warns():
    with pytest.warns(kmedoids.ConvergenceWarning, match="in 1 iterations"):
        assert not kmedoids.fit(clustered(50, 2, 5), 5, init=range(5), max_iter=1).converged


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"init": [0, 0]}, "a row twice"),
        ({"init": [0, 9]}, "rows from 0 to 2"),
        ({"init": [0, 1], "sample_weight": [0, 1, 1]}, "with a weight"),
        ({"init": [[1.0], [2.0]]}, "must list 2 row indices"),
        ({"method": "clara"}, "method must be one of"),
        ({"refine": "auto"}, "True or False"),
        ({"sample_weight": [1, 0, 0]}, "n_samples=1 should be >= n_clusters=2"),
        ({"sample_weight": [1, 1, 1e300]}, "sample_weight must be 0, or from"),
    ],
)
def test_bad_settings_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        kmedoids.fit(column(1, 2, 3), 2, **options)
