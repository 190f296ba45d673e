"""How a table's numbers are prepared. It is learnt once, and repeated for new rows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fastclust.runtime.arrays import Doubles
from fastclust.runtime.pool import spread

_ROWS_AT_ONCE = 2**13  # so that a block of the matrix is filled while it is in the cache


@dataclass(frozen=True, eq=False)
class Recipe:
    """A missing value becomes its column's fill, and then x becomes (x - offset) / scale."""

    columns: tuple[str, ...]
    fills: Doubles  # NaN if missing values stay so
    offsets: Doubles
    scales: Doubles

    def apply(self, columns: Sequence[Doubles]) -> Doubles:
        n, X = len(columns[0]), np.empty((len(columns[0]), len(columns)))

        def task(start: int, stop: int, _: int) -> None:
            for top in range(start, stop, _ROWS_AT_ONCE):
                rows = slice(top, min(top + _ROWS_AT_ONCE, stop))
                block = np.array([column[rows] for column in columns], np.float64)
                if not np.isnan(self.fills).all():
                    np.copyto(block, self.fills[:, None], where=np.isnan(block))
                block -= self.offsets[:, None]
                block /= self.scales[:, None]
                X[rows] = block.T

        spread(task, n, 5 * X.size)
        return X

    def undo(self, X: Doubles) -> Doubles:
        return X * self.scales + self.offsets


def _standard(values: Doubles, weights: Doubles | None) -> tuple[float, float]:
    """The mean and standard deviation, or 1 for a constant."""
    origin, reach = float(values[0]), float(values.max() - values.min())
    if not reach:
        return origin, 1.0

    def average(center: float, power: int) -> float:
        """In units of `reach`, so that no square overflows."""
        total = 0.0
        for top in range(0, len(values), 8 * _ROWS_AT_ONCE):
            rows = slice(top, top + 8 * _ROWS_AT_ONCE)
            terms = ((values[rows] - center) * (1 / reach)) ** power
            total += float((terms if weights is None else terms * weights[rows]).sum())
        return total / (len(values) if weights is None else float(weights.sum()))

    mean = origin + average(origin, 1) * reach
    return mean, average(mean, 2) ** 0.5 * reach


def learn_recipe(
    columns: dict[str, Doubles], weights: Doubles | None, *, scale: str, missing: str
) -> Recipe:
    """From the rows of positive weight. NaN is a missing value."""
    d, names = len(columns), tuple(columns)
    recipe = Recipe(
        names,
        np.full(d, np.nan),
        np.zeros(d),
        np.full(d, 180 / np.pi if scale == "degrees" else 1.0),
    )

    def learn(at: int) -> None:
        values, own_weights = columns[names[at]], weights
        is_known = ~np.isnan(values) if weights is None else ~np.isnan(values) & (weights > 0)
        if not is_known.any():
            raise ValueError(f"Column {names[at]!r} has no value. Leave it out.")
        if not is_known.all():
            values, own_weights = values[is_known], None if weights is None else weights[is_known]
        if missing == "median":
            recipe.fills[at] = np.median(values)
        if scale == "standard":
            recipe.offsets[at], recipe.scales[at] = _standard(values, own_weights)

    cost = 10 * sum(map(len, columns.values()))
    spread(lambda start, stop, _: list(map(learn, range(start, stop))), d, cost)
    return recipe
