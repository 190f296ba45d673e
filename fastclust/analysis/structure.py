"""Whether the rows cluster any better than uniform noise does."""

import math
from typing import Any

import numpy as np

from fastclust.analysis.judge import Judge, Verdict
from fastclust.analysis.refits import Refits
from fastclust.estimators.inspection import is_mixture
from fastclust.runtime.arrays import Doubles

_ROWS, _ROWS_PER_CLUSTER, _DRAWS = 1000, 30, 2
_FAINT = 0.25  # Kaufman and Rousseeuw (1990) see no substantial structure up to this silhouette.
_MARGIN, _LUCK = 0.01, 0.5  # The best of many k gains about the second over sqrt(n) by chance.


def _strengths(template: Any, rows: Doubles, k: int) -> Doubles:
    """The silhouette and, for a mixture, what a row gains in log-likelihood on one component."""
    judge = Judge(Refits(template, rows, None), None)
    verdict = judge.verdict(k)
    is_sound = is_mixture(template) and not verdict.is_overfitted
    gain = (judge.verdict(1).bic - verdict.bic) / (2 * len(rows)) if is_sound else 0.0
    return np.nan_to_num([verdict.silhouette, max(gain, 0.0)])


def _sides(rows: Doubles) -> Doubles:
    """Of a box along the rows' principal axes, as in Tibshirani, Walther and Hastie (2001).

    They follow the variances, since one outlier would stretch a range.
    """
    offsets = rows - rows.mean(axis=0)
    sides = np.zeros(rows.shape[1])
    sides[: min(rows.shape)] = np.linalg.svd(offsets, compute_uv=False)
    return sides * math.sqrt(12 / len(rows))


def has_structure(judge: Judge, k: int, best: Verdict) -> bool | None:
    """None if there is no noise to compare with, and the silhouette alone does not rule it out."""
    if k == 1 or math.isnan(best.silhouette):
        return False
    if not judge.has_box:
        return None if best.silhouette > _FAINT else False
    assert judge.points
    rng, size = np.random.default_rng(judge.refits.seed), max(_ROWS, _ROWS_PER_CLUSTER * k)
    rows = judge.points.at(rng.choice(judge.rows, min(size, len(judge.rows)), replace=False))
    rows = rows.toarray() if judge.points.is_sparse else rows
    template, sides = judge.refits.template, _sides(rows)
    own = _strengths(template, rows, k) if is_mixture(template) else np.array([best.silhouette, 0])
    noise = [_strengths(template, rng.random(rows.shape) * sides, k) for _ in range(_DRAWS)]
    return bool((own > np.max(noise, axis=0) + _MARGIN + _LUCK / math.sqrt(len(rows))).any())
