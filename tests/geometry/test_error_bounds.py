"""Each bound holds on inputs that strain it, and fails on them once a term is taken away."""

import numba
import numpy as np
import pytest

from fastclust.geometry import quantized
from fastclust.geometry.centers import centers_at
from fastclust.geometry.frame import frame_for, highest_score, lower_bound, tolerance, upper_bound
from fastclust.geometry.quantized import QUAD
from fastclust.geometry.tiles import new_bench, pack, score_tile, squared_norms
from fastclust.runtime.cpu import LANES
from fastclust.runtime.simd import gather, iota, load, store, to_float32
from fastclust.sources.points import Points
from fastclust.sources.rows import as_rows, padded

rng = np.random.default_rng(0)
K = 16


def in_frame(X, centers, magnitude=None):
    """A frame with its origin at 0, and the true (k, n) distances in it."""
    frame = frame_for(
        Points(X), magnitude or max(np.abs(X).max(), np.abs(centers).max()), np.zeros_like(X)
    )
    return frame, np.linalg.norm((X - centers[:, None]) * frame.scale[0], axis=2)


@numba.njit
def fill_tile_bounds(rows, frame, centers, bench, true, out):
    d = rows.values.shape[1]
    pack(rows, bench.ids, frame, bench.tile)
    norms = squared_norms(bench.tile, d)
    score_tile(bench.tile, d, norms, centers, centers.everyone, K, bench.scores)
    within = tolerance(centers.slack, norms)
    for j in range(K):
        score = load(bench.scores, (j, 0), LANES)
        store(out, (0, j, 0), lower_bound(score, within))
        store(out, (1, j, 0), upper_bound(score, within))
        store(out, (2, j, 0), highest_score(to_float32(load(true, (j, 0), LANES)), within) - score)


def tile_bounds_hold(X, positions, by_products, magnitude, **removed):
    frame, true = in_frame(X, positions, magnitude)
    centers = centers_at(Points(X), padded(positions), frame, by_products=by_products)
    bench, out = new_bench(Points(X), K), np.empty((3, K, LANES), np.float32)
    bench.ids[:] = np.arange(LANES)
    fill_tile_bounds(
        as_rows(X),
        frame,
        centers._replace(slack=centers.slack._replace(**removed)),
        bench,
        true,
        out,
    )
    return bool(((out[0] <= true) & (true <= out[1]) & (out[2] >= 0)).all())


@pytest.mark.parametrize("d", [3, 70, 700])
@pytest.mark.parametrize(
    ("term", "by_products", "row_size", "offset", "magnitude"),
    [
        ("relative", False, 1e-3, 0, None),
        ("relative", True, 1e-4, 0, None),
        ("rounding", False, 1, 1e5, None),
        ("cancellation", True, 1, 1e3, None),
        ("underflow", False, 1, 0, 1e37),
        ("underflow", True, 1, 0, 1e37),
    ],
)
def test_float32_scores_need_each_term(d, term, by_products, row_size, offset, magnitude):
    X, centers = row_size * rng.normal(size=(LANES, d)) + offset, rng.normal(size=(K, d)) + offset
    assert tile_bounds_hold(X, centers, by_products, magnitude)
    all_but_zero = np.float32(1e-37)  # A cancellation of 0 would select the other form of score.
    assert not tile_bounds_hold(X, centers, by_products, magnitude, **{term: all_but_zero})


@numba.njit
def fill_quantized_bounds(narrow, packed, margin, out):
    """For each row of the first half, against the matching row of the second."""
    for i in range(len(narrow)):
        quantized.quantize(narrow, i, packed, i)
    for at in range(0, out.shape[1], QUAD):
        rows = iota(QUAD) + at
        steps = gather(packed.steps, rows), gather(packed.steps, rows + out.shape[1])
        squares = quantized.least_squares(packed, rows, packed, rows + out.shape[1], steps, margin)
        store(out, (0, at), quantized.nearest_possible(squares, margin))
        store(out, (1, at), quantized.farthest_possible(squares, steps, margin))


def quantized_bounds_hold(Y, Z, **removed):
    narrow, out = np.vstack([Y, Z]).astype(np.float32), np.empty((2, len(Y)), np.float32)
    margin = quantized.margin_for(Y.shape[1])._replace(**removed)
    fill_quantized_bounds(narrow, quantized.new_quantized(*narrow.shape), margin, out)
    true = np.linalg.norm(Y - Z, axis=1)
    return bool(((out[0] <= true) & (true <= out[1])).all())


@pytest.mark.parametrize("d", [32, 768])
@pytest.mark.parametrize(
    ("row_size", "center_size", "removed"),
    [
        (1e10, 1e10, {"spill": np.uint32(0)}),
        (1e10, 1e3, {"low": np.float32(quantized.LENGTH**2), "gap": np.float32(0)}),
        (1e-15, 1e-15, {"underflow": np.float32(0)}),
    ],
)
def test_16_bit_scores_need_each_term(d, row_size, center_size, removed):
    Y, Z = row_size * rng.normal(size=(200, d)), center_size * rng.normal(size=(200, d))
    assert quantized_bounds_hold(Y, Z)
    assert not quantized_bounds_hold(Y, Z, **removed)


def test_16_bit_scores_survive_the_worst_rounding_and_the_largest_coordinate():
    # Equal coordinates all round the same way, and by almost half a step for some count of them.
    Y = np.tril(np.ones((768, 768)))
    assert quantized_bounds_hold(Y, Y)
    assert quantized_bounds_hold(Y, -Y)
