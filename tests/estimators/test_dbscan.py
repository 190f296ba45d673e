import inspect

import numpy as np
import sklearn.cluster
from sklearn.utils import estimator_checks

from fastclust import DBSCAN
from tests.support import blobs, run_python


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


def test_the_function_does_not_import_scikit_learn():
    program = """
        import sys, fastclust
        fastclust.density.dbscan([[1.0], [2.0]])
        print("sklearn" in sys.modules)
    """
    assert run_python("-c", program) == "False"
