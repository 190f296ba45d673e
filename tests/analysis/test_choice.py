import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn.metrics
from sklearn.base import clone
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from fastclust import DBSCAN, GaussianMixture, KMeans, KMedoids, MiniBatchKMeans, choose_k
from fastclust.analysis.elbow import drops, elbow
from tests.support import blobs, clustered, column


def grid_of_blobs(k):
    places = np.stack(divmod(np.arange(k), 6), axis=1) * 10
    return places.repeat(30, axis=0) + np.random.default_rng(0).normal(size=(30 * k, 2))


def test_the_worked_example():
    choice = choose_k(column(1, 2, 3, 8, 9, 10), range(1, 5), random_state=0)
    assert choice.table["objective"].tolist() == [77.5, 4, 2.5, 1]
    assert choice.elbow == choice.best_k == 2


def test_uneven_steps():
    ks, inertias = [2, 3, 4, 10], [100, 55, 43, 31]
    assert drops(ks, inertias)[1:].tolist() == [45, 12, 2]
    assert elbow(ks, inertias) in (3, 4)


def test_a_last_step_that_gains_nothing_makes_no_elbow():
    assert elbow(range(1, 11), [100, 50, 45, 41, 37, 34, 31, 28, 25, 25]) == 2
    assert elbow([1, 2, 3], [3, 2, 1]) is None


@pytest.mark.parametrize("kind", [KMeans, MiniBatchKMeans, KMedoids, GaussianMixture])
def test_each_method_finds_three_blobs_and_its_models_repeat(kind):
    X, _ = blobs()
    choice = choose_k(X, range(2, 7), kind(random_state=0))
    assert (choice.best_k, choice.has_structure, choice.criteria_agree) == (3, True, True)
    for at, model in enumerate(choice.models.values()):
        assert clone(model).fit(X).labels_.tolist() == model.labels_.tolist()
        for name in ("silhouette", "calinski_harabasz"):
            expected = getattr(sklearn.metrics, f"{name}_score")(X, model.labels_)
            assert choice.table[name][at] == pytest.approx(expected)
        if kind is GaussianMixture:
            assert choice.table["bic"][at] == pytest.approx(model.bic(X))


def test_the_search_widens_to_many_clusters():
    assert choose_k(grid_of_blobs(30), random_state=0).best_k == 30
    assert list(choose_k(blobs()[0], random_state=0).models) == list(range(2, 21))


def test_a_best_at_the_end_of_ks_warns():
    with pytest.warns(UserWarning, match="largest k"):
        assert choose_k(blobs()[0], [2, 3], random_state=0).is_at_limit


def test_inertia_never_rises_even_from_poor_starts():
    X, poor = grid_of_blobs(18), KMeans(init="random", n_init=1, refine=False, random_state=0)
    choice = choose_k(X, range(10, 30), poor)
    assert (np.diff(choice.table["objective"]) <= 0).all()
    mended = [model for model in choice.models.values() if not isinstance(model.init, str)]
    assert clone(mended[0]).fit(X).inertia_ == mended[0].inertia_


@pytest.mark.parametrize("kind", [KMeans, GaussianMixture])
@pytest.mark.parametrize("shape", [(400, 1), (600, 2), (400, 8)])
def test_uniform_noise_is_called_so(kind, shape):
    choice = choose_k(np.random.default_rng(0).random(shape), estimator=kind(random_state=0))
    assert "no more structure than uniform noise" in repr(choice)


def test_disagreement_is_told():
    assert "disagree" in repr(
        choose_k(column(*(x + y for x in (0, 10, 300) for y in (0, 1, 2))), range(2, 5))
    )


def test_a_mixture_is_not_chosen_for_components_of_a_few_rows():
    assert choose_k(clustered(150, 10, 3), estimator=GaussianMixture(random_state=0)).best_k <= 3


def test_a_costly_metric_is_measured_once():
    calls = []
    words = ["a", "bb", "cc", "ddddddd", "eeeeeeee", "fffffffff"]
    estimator = KMedoids(metric=lambda a, b: calls.append(1) or abs(len(a) - len(b)))
    assert choose_k(words, range(2, 5), estimator).best_k == 2
    assert len(calls) == len(words) ** 2


def test_the_search_ends_with_the_distinct_rows():
    assert list(choose_k(column(0, 5, 9) * 10).models) == [2, 3]
    with pytest.raises(ValueError, match="No k could be scored"):
        choose_k(column(1) * 10)


def test_rows_of_no_weight_change_nothing():
    X, _ = blobs()
    weights = np.r_[np.ones(300), np.zeros(50)]
    choice = choose_k(np.r_[X, X[:50] + 900], range(2, 6), sample_weight=weights, random_state=0)
    expected = choose_k(X, range(2, 6), random_state=0)
    for name in ("objective", "silhouette", "calinski_harabasz"):
        assert choice.table[name][1] == pytest.approx(expected.table[name][1])


def test_a_pipeline_keeps_its_transform_and_results_become_frames():
    X = pd.DataFrame(blobs()[0] * [1, 1000], columns=["a", "b"])
    choice = choose_k(X, range(2, 6), make_pipeline(StandardScaler(), KMeans()), sample_size=100)
    assert choice.best_model.predict(X).tolist() == choice.models[3][-1].labels_.tolist()
    assert choice.to_frame().shape == pl.DataFrame(choice.table).shape == (4, 6)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"ks": 5}, "must list"),
        ({"ks": []}, "empty"),
        ({"ks": range(2, 10**12)}, "only 300 rows"),
        ({"estimator": DBSCAN()}, "must be one of"),
        ({"estimator": KMeans(2, init=[[0, 0], [1, 1]])}, "only one k"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises((ValueError, TypeError), match=message):
        choose_k(blobs()[0], **arguments)


def test_uneven_weights_do_not_make_rows_their_own_neighbours():
    X, weights = np.random.default_rng(0).random((60, 2)), np.r_[1.001, np.ones(59)]
    assert choose_k(X, sample_weight=weights, random_state=0).has_structure is False


def test_weights_that_are_shares_keep_bics_penalty():
    mixture = GaussianMixture(random_state=0)
    assert (
        choose_k(blobs()[0], range(2, 7), mixture, sample_weight=np.full(300, 1 / 300)).best_k == 3
    )


def test_only_bic_passes_over_overfitted_mixtures_and_says_so():
    X = 30 * np.eye(30)[:4].repeat(25, 0) + np.random.default_rng(0).normal(size=(100, 30))
    choice = choose_k(X, range(2, 7), GaussianMixture(random_state=0))
    assert (choice.picks["silhouette"], choice.has_structure) == (4, True)
    assert "BIC passes over" in repr(choice)


@pytest.mark.parametrize(("X", "ks"), [(blobs()[0], range(3, 9)), (column(0, 5, 9) * 20, None)])
def test_the_criteria_agree_at_either_end_of_the_range(X, ks):
    assert set(choose_k(X, ks, random_state=0).picks.values()) == {3}
