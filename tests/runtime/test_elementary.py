import math

import numpy as np
import pytest

from fastclust.runtime.arrays import Array
from fastclust.runtime.jit import kernel
from fastclust.runtime.simd import load, store
from fastclust.runtime.simd.elementary import exp, log


@kernel
def _apply(x: Array, exps: Array, logs: Array) -> None:
    for at in range(0, x.shape[0], 8):
        store(exps, at, exp(load(x, at, 8)))
        store(logs, at, log(load(x, at, 8)))


def exp_and_log(values, dtype):
    x = np.resize(np.array(values, dtype), -(-len(values) // 8) * 8)
    results = np.empty((2, len(x)), dtype)
    _apply(x, *results)
    return x[: len(values)].tolist(), *results[:, : len(values)]


def units_off(found, expected):
    return np.abs(found - np.array(expected)) / np.spacing(np.abs(expected).astype(found.dtype))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_exp_is_within_one_unit_over_its_whole_range(dtype):
    info = np.finfo(dtype)
    lowest, highest = math.log(info.smallest_subnormal) - 3, math.log(info.max) - 1e-4
    small = np.geomspace(1e-30, 1, 5000)
    x, found, _ = exp_and_log([*np.linspace(lowest, highest, 200_000), *small, *-small], dtype)
    assert units_off(found, list(map(math.exp, x))).max() <= 1


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_exp_beyond_its_range(dtype):
    _, found, _ = exp_and_log([-np.inf, -1e30, -800, 0, 710, 1e30, np.inf, np.nan], dtype)
    np.testing.assert_array_equal(found, [0, 0, 0, 1, np.inf, np.inf, np.inf, np.nan])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_log_is_within_three_units_over_its_whole_range(dtype):
    info = np.finfo(dtype)
    wide = np.geomspace(float(info.smallest_subnormal), float(info.max) / 2, 100_000)
    x, _, found = exp_and_log([0, *wide, *np.linspace(0.5, 2, 100_001)], dtype)
    assert found[0] == -np.inf
    assert units_off(found[1:], list(map(math.log, x[1:]))).max() <= 3
