import dataclasses

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from fastclust import kmeans
from tests.support import assert_same_bits, clustered, column, quiet_fit, run_python

X = clustered(2000, 5, 6)


def test_history_describes_each_iteration():
    result = kmeans.fit(X, 9, init=X[:9], tol=0, trace=True)
    history, steps = result.history, result.n_iter
    labels = np.array([kmeans.assign(X, centers).labels for centers in history.centers[:-1]])
    assert (len(history.inertia), history.inertia[-1]) == (2 * steps - 1, result.inertia)
    assert (np.diff(history.inertia) <= 0).all()
    assert history.counts.tolist() == [np.bincount(each).tolist() for each in labels]
    assert history.moved.tolist() == [len(X), *(labels[1:] != labels[:-1]).sum(axis=1)]
    np.testing.assert_allclose(
        history.shift, np.square(np.diff(history.centers, axis=0)).sum(axis=(1, 2)), rtol=1e-12
    )
    np.testing.assert_array_equal(history.centers[[0, -1]], [X[:9], result.centers])


def test_a_repair_is_logged():
    result = kmeans.fit(column(0, 1, 2, 3, 9, 20, 21, 22, 40, 41), 4, init=column(2, 21, 100, 40))
    assert result.history.repairs == (
        kmeans.Repair(1, 2, 4, (5, 3, 0, 2), (4, 3, 1, 2), 9.0, "farthest", 1),
    )


def test_a_run_that_still_needs_repair_is_not_converged():
    with pytest.warns(kmeans.ConvergenceWarning, match="did not converge"):
        result = kmeans.fit(column(5, 3, 4, 5), 3, init=column(3, 6, 7), tol=1e9, max_iter=2)
    assert (result.converged, len(result.history.repairs)) == (False, 2)


def test_random_repairs_follow_the_seed_and_skip_absent_rows():
    def donor(seed):
        result = kmeans.fit(
            column(0, 1, 2, 3, 4),
            2,
            init=column(0, 99),
            sample_weight=[1, 1, 0, 1, 1],
            on_empty="random",
            random_state=seed,
        )
        return result.history.repairs[0].donor_row

    donors = list(map(donor, range(30)))
    assert (set(donors), donors) == ({1, 3, 4}, list(map(donor, range(30))))


@pytest.mark.parametrize(
    ("options", "reason"),
    [({"tol": 0}, "no_change"), ({"tol": 0.1}, "tolerance"), ({"max_iter": 2}, "max_iter")],
)
def test_the_reason_for_stopping_is_reported(options, reason):
    result = quiet_fit(X, 9, init=X[:9], **options)
    assert (result.stop_reason, result.converged) == (reason, reason != "max_iter")
    np.testing.assert_array_equal(kmeans.assign(X, result.centers).labels, result.labels)


def test_a_callback_sees_every_iteration_and_can_stop_the_fit():
    seen = []
    result = kmeans.fit(X, 9, init=X[:9], callback=seen.append)
    assert [each.iteration for each in seen] == list(range(1, result.n_iter + 1))
    stopped = kmeans.fit(X, 9, n_init=5, callback=lambda step: step.iteration == 2)
    assert (stopped.n_iter, stopped.stop_reason, len(stopped.run_inertias)) == (2, "callback", 1)


@pytest.mark.parametrize(
    "state", [lambda: None, lambda: 5, np.random.default_rng, np.random.RandomState]
)
def test_the_reported_seed_repeats_the_fit(state):
    result = kmeans.fit(X, 9, n_init=2, random_state=state())
    assert_same_bits(kmeans.fit(X, 9, n_init=2, random_state=result.seed), result)


def test_restarts_keep_the_best_however_they_are_scheduled():
    wide = clustered(6000, 20, 12)
    with threadpool_limits(1):
        alone = kmeans.fit(wide, 12, init="random", refine=False, random_state=0)
    with threadpool_limits(3):
        assert_same_bits(kmeans.fit(wide, 12, init="random", refine=False, random_state=0), alone)
    assert len(alone.run_inertias) == 10
    assert alone.inertia == alone.run_inertias.min() < alone.run_inertias.max()


def test_a_callable_start_gets_the_data_and_a_random_state():
    def init(data, k, random_state):
        return data[random_state.randint(len(data), size=k)] * 1e6

    result = kmeans.fit(X, 4, init=init, n_init=3, random_state=0)
    assert (len(result.run_inertias), result.counts.all()) == (3, True)


def test_the_start_is_not_written_to():
    start = np.array(column(0.0, 99.0))
    kmeans.fit(column(0, 1, 2), 2, init=start)
    assert start.tolist() == column(0, 99)


def test_results_are_frozen():
    with pytest.raises(dataclasses.FrozenInstanceError):
        kmeans.fit(X, 2).inertia = 0


def test_verbose_shows_a_progress_bar(capsys):
    kmeans.fit(X, 3, verbose=True)
    assert "inertia=" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"k": 0}, "number of clusters"),
        ({"k": 2.5}, "whole number"),
        ({"k": 2001}, "n_samples=2000 should be >= n_clusters=2001"),
        ({"sample_weight": np.arange(2000) < 2}, "weight zero do not count"),
        ({"init": "best"}, "init must be one of"),
        ({"init": X[:2]}, r"init has shape \(2, 5\)"),
        ({"init": X[:3] * np.nan}, "init contains NaN"),
        ({"n_init": 0}, "n_init"),
        ({"max_iter": 0}, "max_iter"),
        ({"tol": -1}, "tol"),
        ({"algorithm": "fast"}, "algorithm"),
        ({"on_empty": "drop"}, "on_empty"),
        ({"random_state": "x"}, "random_state"),
    ],
)
def test_a_bad_setting_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        kmeans.fit(X, **{"k": 3} | options)


@pytest.mark.parametrize("label", [-1, 2, 0.5, np.nan])
def test_update_names_a_bad_label(label):
    with pytest.raises(ValueError, match="row 1 has"):
        kmeans.update(column(0, 1), [0, label], 2)


def test_the_functions_neither_import_scikit_learn_nor_compile_at_import():
    script = """
        import sys
        from numba.core import event
        with event.install_recorder("numba:compile") as compiled:
            import fastclust.kmeans
        fastclust.kmeans.fit([[0.0], [1.0], [5.0]], 2)
        print(len(compiled.buffer), list({"sklearn", "duckdb", "PIL", "tqdm"} & set(sys.modules)))
    """
    assert run_python("-c", script) == "0 []"
