import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn.cluster
from hypothesis import given
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GridSearchCV, ShuffleSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_checks

from fastclust import KMeans, MiniBatchKMeans
from tests.support import blobs, clustered, problems


def expected_failures(_):
    reason = "the check shuffles the rows, which changes a random start"
    return {
        f"check_sample_weight_equivalence_on_{kind}_data": reason for kind in ("dense", "sparse")
    }


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@estimator_checks.parametrize_with_checks(
    [
        KMeans(),
        KMeans(3, init="random", n_init=2),
        MiniBatchKMeans(),
        MiniBatchKMeans(3, batch_size=10, n_init=2),
    ],
    expected_failed_checks=expected_failures,
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    "check",
    [
        estimator_checks.check_dataframe_column_names_consistency,
        estimator_checks.check_transformer_get_feature_names_out_pandas,
        estimator_checks.check_set_output_transform,
    ],
)
@pytest.mark.parametrize("estimator", [KMeans, MiniBatchKMeans])
def test_scikit_learn_checks_of_frames(estimator, check):
    check(estimator.__name__, estimator(2))


@pytest.mark.parametrize("tol", [0, 1e-4, 1e-2])
def test_the_same_start_gives_scikit_learns_result(tol):
    X = clustered(1500, 6, 5)
    weights = np.ones(len(X))
    ours, theirs = (
        cls(8, init=X[:8], tol=tol).fit(X, sample_weight=weights)
        for cls in (KMeans, sklearn.cluster.KMeans)
    )
    assert set(theirs.get_params()) <= set(ours.get_params())
    assert {name for name in vars(theirs) if name.endswith("_")} <= set(vars(ours))
    assert (ours.n_iter_, ours.labels_.tolist()) == (theirs.n_iter_, theirs.labels_.tolist())
    np.testing.assert_allclose(ours.transform(X), theirs.transform(X))
    assert ours.score(X) == -ours.inertia_ == pytest.approx(theirs.score(X))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@given(problems(most_work=1e6))
def test_predict_score_and_transform_agree_with_the_fit(problem):
    X = problem.X
    model = KMeans(len(problem.start), init=problem.start, max_iter=2).fit(
        X, sample_weight=problem.weights
    )
    np.testing.assert_array_equal(model.predict(X), model.labels_)
    assert model.predict(X[-1:]) == model.labels_[-1]
    assert model.score(X, sample_weight=problem.weights) == -model.inertia_
    distances = model.transform(X)
    defined = np.sqrt(np.square(X.astype(float)[:, None] - model.cluster_centers_).sum(axis=2))
    assert distances.dtype == model.cluster_centers_.dtype
    np.testing.assert_allclose(distances, defined, rtol=1e-12 if distances.dtype == float else 1e-7)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_frames_keep_their_column_names(frame):
    X, _ = blobs()
    model = KMeans(3, random_state=0).fit(frame({"a": X[:, 0], "b": X[:, 1]}))
    assert model.feature_names_in_.tolist() == ["a", "b"]
    with pytest.raises(ValueError, match="same order"):
        model.predict(frame({"b": X[:, 1], "a": X[:, 0]}))
    assert not hasattr(model.fit(X), "feature_names_in_")


def test_a_failed_fit_leaves_the_earlier_one_intact():
    def interrupt(_):
        raise KeyboardInterrupt

    X, _ = blobs()
    model = KMeans(3, random_state=0).fit(pd.DataFrame(X, columns=["a", "b"]))
    before = pickle.dumps(model)
    with pytest.raises(ValueError, match="NaN"):
        model.fit(np.full((9, 5), np.nan))
    with pytest.raises(KeyboardInterrupt):
        model.set_params(callback=interrupt).fit(np.eye(5))
    assert pickle.dumps(model.set_params(callback=None)) == before


def test_it_warns_when_it_stops_short():
    with pytest.warns(ConvergenceWarning, match="Raise max_iter"):
        model = KMeans(20, max_iter=1).fit(clustered(500, 3, 2))
    assert (model.converged_, model.stop_reason_) == (False, "max_iter")


def test_it_works_in_a_pipeline_under_grid_search():
    X, truth = blobs()
    pipeline = make_pipeline(StandardScaler(), KMeans(random_state=0))
    search = GridSearchCV(
        pipeline,
        {"kmeans__n_clusters": [2, 3, 6]},
        scoring="adjusted_rand_score",
        cv=ShuffleSplit(3, random_state=0),
    )
    assert search.fit(X, truth).best_params_ == {"kmeans__n_clusters": 3}


def test_a_transform_that_cannot_fit_is_refused():
    model = KMeans(1).fit([[0.0]])
    model.cluster_centers_ = np.zeros((10**6, 1))
    with pytest.raises(MemoryError, match=r"80,000\.0 GB.*fewer rows"):
        model.transform(np.zeros((10**7, 1), np.uint8))


@pytest.mark.parametrize("rows", [1, 500])
@pytest.mark.parametrize("method", ["predict", "transform", "score"])
def test_new_rows_are_checked(method, rows):
    X, _ = blobs()
    call = getattr(KMeans(3, random_state=0).fit(X), method)
    for value, message in [(np.nan, f"NaN in row {rows - 1}, column 1"), (1e200, "overflow")]:
        new = np.zeros((rows, 2))
        new[-1, 1] = value
        with pytest.raises(ValueError, match=message):
            call(new)


def test_rows_far_beyond_the_centres_are_still_labelled():
    model = KMeans(2, init=[[-1.0], [1.0]]).fit([[-1.0], [1.0]])
    assert model.predict([[0.5]] * 50 + [[1e9], [-1e9]])[-3:].tolist() == [1, 1, 0]
