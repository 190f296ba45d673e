import gc
import inspect
import pickle
import weakref

import numpy as np
import pytest
import sklearn.cluster
from scipy.sparse import csr_array
from sklearn.utils import estimator_checks

from fastclust import DBSCAN, pairwise_distances
from fastclust.density import prediction
from tests.support import blobs, clustered, run_python


@estimator_checks.parametrize_with_checks([DBSCAN()])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_scikit_learn_checks_of_frames():
    estimator_checks.check_dataframe_column_names_consistency("DBSCAN", DBSCAN())


def test_it_takes_scikit_learns_arguments_with_their_defaults():
    theirs, ours = inspect.signature(sklearn.cluster.DBSCAN).parameters, DBSCAN().get_params()
    assert {name: ours[name] for name in theirs} == {
        name: each.default for name, each in theirs.items()
    }


def test_p_is_the_power_of_minkowski():
    X, options = blobs()[0], {"metric": "minkowski", "p": 1}
    expected = sklearn.cluster.DBSCAN(**options).fit_predict(X)
    np.testing.assert_array_equal(DBSCAN(**options).fit_predict(X), expected)


def test_a_model_without_core_rows_predicts_noise():
    model = DBSCAN(min_samples=3).fit([[0], [9]])
    assert (model.predict([[0]]).tolist(), model.components_.shape) == ([-1], (0, 1))


@pytest.mark.parametrize(("n", "d", "eps"), [(700, 2, 0.3), (4100, 6, 0.9), (4100, 50, 8.0)])
def test_new_rows_near_and_far_take_the_lowest_label_around_them(n, d, eps):
    X, new = np.split(clustered(n + 300, d, 6), [n])
    new[:60] *= np.geomspace(1.01, 1e140, 60)[:, None]
    model = DBSCAN(eps).fit(X)
    labels = model.labels_[model.core_sample_indices_]
    expected = [
        min(labels[is_near], default=-1)
        for is_near in pairwise_distances(new, model.components_) <= eps
    ]
    assert len(set(expected)) > 2
    assert model.predict(new).tolist() == expected
    assert model.predict(new[-2:]).tolist() == expected[-2:]


def test_the_tree_is_built_once_and_follows_any_change_to_the_model(monkeypatch):
    built, build = [], prediction.CoreTree
    monkeypatch.setattr(prediction, "CoreTree", lambda *given: built.append(1) or build(*given))
    model, new = DBSCAN(1, min_samples=2).fit([[0.0], [1], [8], [9]]), [[0.5], [8.5]]
    fitted = pickle.dumps(model)
    assert model.predict(new).tolist() == model.predict(new).tolist() == [0, 1]
    assert (len(built), pickle.dumps(model)) == (1, fitted)
    model.labels_[model.labels_ == 0] = 7
    assert model.predict(new).tolist() == [7, 1]
    model.components_ += 8
    assert model.predict(new).tolist() == [-1, 7]
    assert model.set_params(eps=9).fit([[0.0], [1]]).predict(new).tolist() == [0, 0]
    gone = weakref.ref(model)
    del model
    gc.collect()
    assert gone() is None


def test_the_function_does_not_import_scikit_learn():
    program = """
        import sys, fastclust
        fastclust.density.dbscan([[1.0], [2.0]])
        print("sklearn" in sys.modules)
    """
    assert run_python("-c", program) == "False"


def test_sparse_cores_keep_their_tree_until_they_change(monkeypatch):
    built, build = [], prediction.CoreTree
    monkeypatch.setattr(prediction, "CoreTree", lambda *given: built.append(1) or build(*given))
    X = csr_array(blobs()[0])
    model = DBSCAN(1).fit(X)
    for _ in range(2):
        np.testing.assert_array_equal(model.predict(X), model.labels_)
    assert len(built) == 1
    model.components_.data += 1000
    assert set(model.predict(X)) == {-1}
