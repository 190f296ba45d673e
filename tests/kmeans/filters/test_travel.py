import numba
import numpy as np

from fastclust.kmeans.filters.travel import extend, stored_lower, stored_upper


@numba.njit
def read_back(bounds, travels, moves, lower, upper):
    for i in range(len(bounds)):
        later = np.float32(extend(travels[i], moves[i] ** 2, 1.0))
        lower[i] = stored_lower(bounds[i], travels[i]) - later
        upper[i] = stored_upper(bounds[i], travels[i]) + later


def test_stored_bounds_round_outwards():
    bounds, travels, moves = 10 ** np.random.default_rng(0).uniform(-5, 5, (3, 100_000))
    moves[::2] = 0
    bounds, travels = bounds.astype(np.float32), travels.astype(np.float32)
    lower, upper = np.empty((2, len(bounds)), np.float32)
    read_back(bounds, travels, moves, lower, upper)
    assert (lower <= bounds - moves).all()
    assert (upper >= bounds + moves).all()
    without_slack = (bounds + travels) - (travels + moves).astype(np.float32)
    assert (without_slack > bounds - moves).any()
