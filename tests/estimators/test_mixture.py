import inspect

import numpy as np
import pytest
import sklearn.mixture
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import estimator_checks

from fastclust import GaussianMixture
from fastclust.mixture.parameters import KINDS
from tests.support import blobs, clustered, run_python


def expected_failures(estimator):
    reason = "the check shuffles the rows, which changes a random start"
    return (
        {"check_sample_weight_equivalence_on_dense_data": reason}
        if estimator.n_components > 1
        else {}
    )


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@estimator_checks.parametrize_with_checks(
    [GaussianMixture(), *(GaussianMixture(2, covariance_type=kind) for kind in KINDS)],
    expected_failed_checks=expected_failures,
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_scikit_learn_checks_of_frames():
    estimator_checks.check_dataframe_column_names_consistency("GaussianMixture", GaussianMixture())


def test_it_takes_scikit_learns_arguments_with_their_defaults():
    theirs = inspect.signature(sklearn.mixture.GaussianMixture).parameters
    ours = GaussianMixture().get_params()
    assert [name for name, each in theirs.items() if ours[name] != each.default] == ["reg_covar"]


def test_warm_starts_add_up_to_one_fit():
    X = clustered(400, 2, 8)
    whole = GaussianMixture(4, tol=1e-5, max_iter=500, random_state=0).fit(X)
    stepped = GaussianMixture(4, tol=1e-5, max_iter=1, warm_start=True, random_state=0)
    for _ in range(whole.n_iter_ - 1):
        with pytest.warns(ConvergenceWarning):
            stepped.fit(X)
    assert stepped.fit(X).converged_
    np.testing.assert_array_equal(stepped.covariances_, whole.covariances_)
    with pytest.raises(ValueError, match="A warm start cannot change"):
        stepped.set_params(n_components=3).fit(X)


@pytest.mark.parametrize("kind", KINDS)
def test_samples_follow_the_mixture(kind):
    X = blobs()[0] @ [[1, 0.5], [0, 1]]
    model = GaussianMixture(3, covariance_type=kind, random_state=0).fit(X)
    rows, labels = model.sample(60_000)
    again = GaussianMixture(3, covariance_type=kind, means_init=model.means_).fit(rows)
    assert np.mean(again.labels_ == labels) > 0.99
    for name in ("weights_", "means_", "covariances_"):
        np.testing.assert_allclose(getattr(again, name), getattr(model, name), atol=0.05)


def test_parameters_set_by_hand_are_used():
    model = GaussianMixture(2, covariance_type="spherical")
    model.weights_, model.means_ = [0.5, 0.5], [[2], [8]]
    model.precisions_cholesky_ = [0.5, 0.5]
    assert model.predict([[4], [5], [6], [1e200]]).tolist() == [0, 0, 1, 0]


def test_the_function_does_not_import_scikit_learn():
    program = """
        import sys, fastclust
        fastclust.mixture.fit([[1], [2], [8], [9]], 2)
        print("sklearn" in sys.modules)
    """
    assert run_python("-c", program) == "False"
