import numpy as np
import pytest

from fastclust.geometry.order import spatial_order
from fastclust.geometry.space import Space
from fastclust.sources.points import Points


def order_of(X):
    space = Space(Points(X))
    return spatial_order(space.points, space.frame)


@pytest.mark.parametrize("sides", [(1, 1), (1, 1, 1), (1, 1, 1, 1), (1, 1e-30, 1)])
def test_the_curve_never_leaps(sides):
    """A curve that interleaved the bits would cross the whole box."""
    X = np.random.default_rng(0).random((50_000, len(sides))) * sides
    assert np.abs(np.diff(X[order_of(X)], axis=0)).max() < 0.45


@pytest.mark.parametrize("sides", [(1,), (1, 0), (0, 0), (1e-3, 1, 50), (1,) * 40])
def test_every_row_has_one_place(sides):
    X = np.random.default_rng(0).standard_cauchy((1000, len(sides))) * sides
    assert sorted(order_of(X).tolist()) == list(range(1000))
