"""The columns that an estimator was fitted on, kept as scikit-learn keeps them."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted, validate_data

from fastclust.runtime.arrays import Array
from fastclust.sources.checks import is_dask, is_sparse


def stand_in(X: Any) -> Any:
    """For a Dask collection, something small with its columns."""
    if not is_dask(X):
        return X
    return X._meta_nonempty if hasattr(X, "divisions") else np.empty((1, *X.shape[1:]))


def column_names(X: Any) -> Array | None:
    """A frame's column names, found without touching the estimator whose fit may yet fail."""
    X = stand_in(X)
    if isinstance(X, np.ndarray | list) or is_sparse(X):
        return None
    probe = BaseEstimator()
    validate_data(probe, X, skip_check_array=True, ensure_2d=False)
    return getattr(probe, "feature_names_in_", None)


def remember_columns(estimator: BaseEstimator, count: int | None, names: Array | None) -> None:
    for attribute, value in (("n_features_in_", count), ("feature_names_in_", names)):
        vars(estimator).pop(attribute, None)
        if count is not None and value is not None:
            setattr(estimator, attribute, value)


def _plainly_matches(estimator: Any, X: Any) -> bool:
    """scikit-learn's own check takes longer than a small prediction."""
    if hasattr(estimator, "feature_names_in_"):
        return list(getattr(X, "columns", ())) == list(estimator.feature_names_in_)
    is_array = isinstance(X, np.ndarray) or is_sparse(X)
    return is_array and (X.ndim != 2 or X.shape[1] == estimator.n_features_in_)


def check_columns(estimator: BaseEstimator, X: Any) -> None:
    """Raise unless `estimator` is fitted, and on the columns that `X` has."""
    if not hasattr(estimator, "n_features_in_"):
        check_is_fitted(estimator)  # Strings and other objects have no columns.
        return
    if not _plainly_matches(estimator, X):
        validate_data(estimator, X, skip_check_array=True, reset=False)
