"""Scores that judge a clustering. They do not import scikit-learn."""

from fastclust.metrics.agreement import adjusted_rand_score
from fastclust.metrics.dispersion import (
    calinski_harabasz_score,
    davies_bouldin_score,
    within_between_ratio,
)
from fastclust.metrics.silhouettes import (
    Silhouette,
    silhouette,
    silhouette_samples,
    silhouette_score,
)

__all__ = [
    "Silhouette",
    "adjusted_rand_score",
    "calinski_harabasz_score",
    "davies_bouldin_score",
    "silhouette",
    "silhouette_samples",
    "silhouette_score",
    "within_between_ratio",
]
