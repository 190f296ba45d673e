import json

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import fastclust as fc
from tests.storage.models import FRAME, KINDS, X


@pytest.mark.parametrize("name", KINDS)
def test_a_record_is_strict_json_and_replays(name):
    estimator, rows = KINDS[name]
    run = json.loads(json.dumps(fc.record(clone(estimator).fit(rows), rows), allow_nan=False))
    assert fc.replay(run, rows).same
    assert sum(run["sizes"]) + run["noise"] == np.shape(rows)[0]


def test_a_record_holds_the_whole_run():
    model = clone(KINDS["kmeans"][0]).fit(FRAME)
    run = fc.record(model, FRAME, "v7")
    assert (run["k"], run["seed"], run["tol"], run["max_iter"]) == (3, model.seed_, "auto", 300)
    assert (run["data"]["version"], run["start"]["method"]) == ("v7", "given")
    assert run["history"]["counts"] == model.history_.counts.tolist()
    assert run["history"]["inertia"] == model.history_.inertia.tolist()
    assert run["history"]["repairs"][0]["policy"] == "farthest"
    assert run["versions"]["numpy"] == np.__version__


def test_an_unseeded_weighted_fit_replays_from_any_memory_order():
    rng = np.random.default_rng(0)
    rows, weights = rng.random((300, 4)), rng.random(300)
    run = fc.record(fc.KMeans(9).fit(rows, sample_weight=weights), rows, sample_weight=weights)
    assert fc.replay(run, np.asfortranarray(rows), sample_weight=weights)
    assert "sample_weight differs" in repr(fc.replay(run, rows))


@pytest.mark.parametrize(
    ("changed", "message"),
    [
        (FRAME.assign(b=FRAME.b + 1e-9), r"values or their order differ in ['b']"),
        (FRAME[:-1], "had 24 rows, and has 23"),
        (FRAME[["b", "a", "c"]], "another order"),
        (FRAME.rename(columns={"c": "z"}), "['c'] are missing"),
        (FRAME.astype({"c": "int64"}), "column 'c' was float64, and is int64"),
        (FRAME.assign(a="text"), "cannot be repeated"),
    ],
)
@pytest.mark.parametrize("name", ["pipeline", "mixture"])
def test_a_difference_in_the_data_is_named(name, changed, message):
    replayed = fc.replay(fc.record(clone(KINDS[name][0]).fit(FRAME), FRAME), changed)
    assert not replayed
    assert message in " ".join(replayed.differences)


def test_another_result_is_named_with_its_likely_cause():
    run = fc.record(fc.KMeans(3).fit(X), X)
    run["inertia"] += 1
    run["versions"]["numpy"] = "1.0"
    replayed = fc.replay(run, X)
    assert (replayed.same_data, replayed.same_result) == (True, False)
    assert "numpy was at version 1.0" in replayed.differences[-1]


def test_bad_records_are_refused():
    run = fc.record(model := fc.KMeans(3).fit(X), X)
    for bad, message in (
        ({}, "not a"),
        (run | {"format_version": 2}, "Upgrade"),
        (run | {"data": 1}, "damaged"),
        (run | {"versions": None, "inertia": 0.0}, "damaged"),
        (run | {"inertia": 10**400}, "damaged"),
    ):
        with pytest.raises(ValueError, match=message):
            fc.replay(bad, X)
    with pytest.raises(ValueError, match="fitted to 24"):
        fc.record(model, X[:5])


def test_a_record_is_refused_for_other_columns_or_settings():
    model = fc.KMeans(3).fit(FRAME)
    for other in (X[:, :2], FRAME.rename(columns={"a": "z"})):
        with pytest.raises(ValueError, match="columns"):
            fc.record(model, other)
    with pytest.raises(ValueError, match="settings have changed"):
        fc.record(model.set_params(n_clusters=5), FRAME)


def test_a_column_that_became_categories_is_named():
    run = fc.record(fc.KMedoids(3, metric="gower").fit(FRAME), FRAME)
    assert "is category" in fc.replay(run, FRAME.astype({"c": "category"})).differences[0]


def test_a_fit_in_parts_is_recorded_over_all_rows():
    run = fc.record(fc.MiniBatchKMeans(3).partial_fit(X[:12]).partial_fit(X[12:]), X)
    assert sum(run["sizes"]) == len(X)


def test_replay_never_writes_to_the_rows():
    rows, model = X.copy(), make_pipeline(StandardScaler(copy=False), fc.KMeans(3)).fit(X.copy())
    assert fc.replay(fc.record(model, rows), rows).same
    assert (rows == X).all()
