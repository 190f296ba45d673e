import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from sklearn.model_selection import cross_val_score
from sklearn.utils import estimator_checks

from fastclust import KMedoids, pairwise_distances
from fastclust.geometry.dissimilarity.items import LARGEST
from tests.support import NUMERIC_METRICS, blobs, problems, rows_for, run_python


def expected_failures(estimator):
    reason = "the check shuffles the rows, which changes a random start, and who wins a tie"
    return {
        f"check_sample_weight_equivalence_on_{kind}_data": reason for kind in ("dense", "sparse")
    }


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@estimator_checks.parametrize_with_checks(
    [KMedoids(), *(KMedoids(3, method=name) for name in ("fasterpam", "alternate", "sample"))],
    expected_failed_checks=expected_failures,
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_scikit_learn_checks_of_frames():
    estimator_checks.check_dataframe_column_names_consistency("KMedoids", KMedoids(2))
    estimator_checks.check_set_output_transform("KMedoids", KMedoids(2))


def assert_predicts_its_labels(model, X):
    model = pickle.loads(pickle.dumps(model.fit(X)))
    np.testing.assert_array_equal(model.predict(X), model.labels_)
    assert model.score(X) == -model.inertia_
    assert model.transform(X).min(axis=1).sum() == pytest.approx(model.inertia_)


@pytest.mark.parametrize(("metric", "params"), NUMERIC_METRICS, ids=str)
def test_every_metric_predicts_and_transforms(metric, params):
    X, model = rows_for(metric, 80, 7), KMedoids(6, metric=metric, metric_params=params)
    assert_predicts_its_labels(model, X)
    np.testing.assert_array_equal(model.cluster_centers_, X[model.medoid_indices_])


@pytest.mark.parametrize("form", [list, np.array, pd.Series, pl.Series, pd.DataFrame])
def test_words_are_clustered_in_any_container(form):
    words = form(["data", "date", "dated", "mining", "minning", "dining"])
    model = KMedoids(2, metric="levenshtein")
    assert_predicts_its_labels(model, words)
    assert sorted(model.cluster_centers_) == ["date", "mining"]


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_gower_keeps_the_training_ranges_and_takes_new_categories(frame):
    X = frame({"size": [0, 1, 2, 8, 9, 10], "kind": ["a", "a", None, "b", "b", "b"]})
    model = KMedoids(2, metric="gower", init=[1, 4])
    assert_predicts_its_labels(model, X)
    assert list(model.cluster_centers_["size"]) == [1, 9]
    found = model.transform(frame({"size": [6, 1000], "kind": ["new", "a"]}))
    np.testing.assert_allclose(found, [[0.75, 0.65], [0.5, 1]])


def test_precomputed_takes_distances_to_the_training_rows():
    X, _ = blobs()
    D, model = pairwise_distances(X), KMedoids(3, metric="precomputed")
    assert_predicts_its_labels(model, D)
    assert len(pickle.dumps(model)) < D.nbytes / 50
    new = X[::50] + 0.5
    np.testing.assert_array_equal(
        model.predict(pairwise_distances(new, X)), KMedoids(3).fit(X).predict(new)
    )
    with pytest.raises(ValueError, match="expecting 300 features"):
        model.predict(D[:, :3])
    np.testing.assert_allclose(cross_val_score(model, D), cross_val_score(KMedoids(3), X))


def test_the_seed_repeats_a_fit_and_a_failed_one_changes_nothing():
    X, model = blobs()[0], KMedoids(9, method="alternate")
    medoids = model.fit(X).medoid_indices_
    with pytest.raises(ValueError, match="NaN"):
        model.fit(X * np.nan)
    assert model.medoid_indices_ is medoids
    np.testing.assert_array_equal(
        model.set_params(random_state=model.seed_).fit(X).medoid_indices_, medoids
    )


def test_the_functions_do_not_import_scikit_learn():
    program = """
        import sys, fastclust
        fastclust.kmedoids.fit([[1], [2]], 1), fastclust.pairwise_distances([[1]])
        print("sklearn" in sys.modules)
    """
    assert run_python("-c", program) == "False"


def with_medoids(medoids, metric):
    model = KMedoids(1, metric=metric).fit(medoids)
    model.cluster_centers_ = medoids
    return model


@given(problems(rows=(256, 257, 330)), st.sampled_from(["euclidean", "sqeuclidean", "cosine"]))
def test_many_rows_get_the_medoids_that_they_get_a_few_at_a_time(problem, metric):
    # Larger values are refused, which the next test covers.
    assume(pairwise_distances(np.r_[problem.X, problem.start], metric=metric).max() < LARGEST / 2)
    model = with_medoids(problem.start, metric)
    expected = np.concatenate([model.predict(part) for part in np.array_split(problem.X, 2)])
    np.testing.assert_array_equal(model.predict(problem.X), expected)


@pytest.mark.parametrize("n", [1, 300])
def test_too_large_a_dissimilarity_is_refused_among_few_rows_or_many(n):
    model = with_medoids(np.array([[-1e109], [1e109]]), "sqeuclidean")
    with pytest.raises(ValueError, match="must be a number from 0 to"):
        model.predict(np.full((n, 1), 1e111))


def test_squares_whose_roots_are_equal_tie():
    medoids, X = np.array([[1, 2.0**-26], [1, 0]]), np.zeros((300, 2))
    assert set(with_medoids(medoids, "euclidean").predict(X)) == {0}
    assert set(with_medoids(medoids, "sqeuclidean").predict(X)) == {1}
