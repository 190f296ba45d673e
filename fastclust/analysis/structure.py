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


def _strength(template: Any, rows: Doubles, k: int) -> float:
    """The silhouette or, for a mixture, the log-likelihood gained on one component by a row."""
    judge = Judge(Refits(template, rows, None), None)
    if is_mixture(template):
        return (judge.verdict(1).bic - judge.verdict(k).bic) / (2 * len(rows))
    return judge.verdict(k).silhouette


def _sides(rows: Doubles) -> Doubles:
    """Of a box along the rows' principal axes, as in Tibshirani, Walther and Hastie (2001).

    They follow the variances, since one outlier would stretch a range.
    """
    offsets = rows - rows.mean(axis=0)
    sides = np.zeros(rows.shape[1])
    sides[: min(rows.shape)] = np.linalg.svd(offsets, compute_uv=False)
    return sides * math.sqrt(12 / len(rows))


def has_structure(judge: Judge, k: int, best: Verdict, single: Verdict | None) -> bool:
    """`single` is the verdict on one cluster, if there is one."""
    if k == 1 or math.isnan(best.silhouette) or (single and single.bic <= best.bic):
        return False
    if not judge.has_box:
        return best.silhouette > _FAINT
    assert judge.points
    rng, size = np.random.default_rng(judge.refits.seed), max(_ROWS, _ROWS_PER_CLUSTER * k)
    rows = judge.points.at(rng.choice(judge.rows, min(size, len(judge.rows)), replace=False))
    own = _strength(best.model, rows, k) if is_mixture(best.model) else best.silhouette
    template, sides = judge.refits.template, _sides(rows)
    noise = max(
        _strength(template, rng.random((len(rows), len(sides))) * sides, k) for _ in range(_DRAWS)
    )
    return not own <= noise + _MARGIN + _LUCK / math.sqrt(len(rows))
