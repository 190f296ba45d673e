"""A table's preparation as a scikit-learn transformer."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from fastclust.prepare.recipe import Recipe, learn_recipe
from fastclust.runtime.arrays import Doubles
from fastclust.sources.checks import as_matrix, as_weights
from fastclust.sources.settings import as_choice


def _named(X: Any, names: list[str]) -> dict[str, Doubles]:
    """A frame's columns by name, and a matrix's by position."""
    if not hasattr(X, "columns"):
        matrix = as_matrix(X)[0]
        if matrix.shape[1] != len(names):
            raise ValueError(f"X has {matrix.shape[1]} columns, but needs {names}, in that order.")
        return dict(zip(names, matrix.T.astype(np.float64), strict=True))
    if lacking := [name for name in names if name not in X.columns]:
        raise ValueError(f"X lacks the columns {lacking}.")
    return {
        name: as_matrix(np.asarray(X[name])[:, None], f"Column {name!r}")[0][:, 0].astype(
            np.float64
        )
        for name in names
    }


class TablePreparer(TransformerMixin, BaseEstimator):
    """The first step of a model that the command line saves from a table.

    Parameters
    ----------
    columns : list of str
    scale : {"standard", "none", "degrees"}, default="standard"
        "degrees" converts to radians.
    missing : {"skip", "median"}, default="skip"
        "skip" passes NaN on. The command line leaves such rows out beforehand.

    Attributes
    ----------
    recipe_ : with `columns`, and each one's `fills`, `offsets` and `scales`
    """

    recipe_: Recipe

    def __init__(
        self, columns: list[str], *, scale: str = "standard", missing: str = "skip"
    ) -> None:
        self.columns = columns
        self.scale = scale
        self.missing = missing

    def fit(self, X: Any, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        self.recipe_ = learn_recipe(
            _named(X, list(self.columns)),
            None if sample_weight is None else as_weights(sample_weight, len(X)),
            scale=as_choice(self.scale, "scale", ("standard", "none", "degrees")),
            missing=as_choice(self.missing, "missing", ("skip", "median")),
        )
        return self

    def transform(self, X: Any) -> Doubles:
        check_is_fitted(self)
        return self.recipe_.apply(list(_named(X, list(self.recipe_.columns)).values()))

    def inverse_transform(self, X: ArrayLike) -> Doubles:
        return self.recipe_.undo(np.asarray(X))
