"""What any fitted model can be asked, whatever its method and whether or not it is a pipeline."""

import copy
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastclust.runtime.arrays import Array
from fastclust.sources.checks import as_weights


def is_pipeline(model: Any) -> bool:
    return hasattr(model, "named_steps")


def final_step(model: Any) -> Any:
    return model[-1] if is_pipeline(model) else model


def as_clustered(model: Any, X: Any) -> Any:
    """`X` as the clusterer sees it."""
    for _, step in model.steps[:-1] if is_pipeline(model) else ():
        if step not in (None, "passthrough"):  # With copy=False, a step would write to X.
            X = step.transform(X if getattr(step, "copy", True) else copy.deepcopy(X))
    return X


def is_mixture(clusterer: Any) -> bool:
    return hasattr(clusterer, "covariance_type")


def count_name(clusterer: Any) -> str:
    return "n_components" if is_mixture(clusterer) else "n_clusters"


def objective_name(clusterer: Any) -> str:
    return "negative log-likelihood" if is_mixture(clusterer) else "inertia"


def objective_of(clusterer: Any, X: Any, sample_weight: ArrayLike | None) -> float:
    """On the training rows. Lower is better."""
    if not is_mixture(clusterer):
        return float(clusterer.inertia_)
    scores = clusterer.score_samples(X)
    weights = 1 if sample_weight is None else as_weights(sample_weight, len(scores))
    return -float((scores * weights).sum())


def centers_of(clusterer: Any) -> Array | None:
    """Its centres, medoids or means, if they are rows of numbers."""
    centers: Any = getattr(clusterer, "means_", getattr(clusterer, "cluster_centers_", None))
    centers = centers.toarray() if hasattr(centers, "toarray") else centers
    is_numeric = isinstance(centers, np.ndarray) and centers.dtype.kind in "biuf"
    return centers if is_numeric else None
