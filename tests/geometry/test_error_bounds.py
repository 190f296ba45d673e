"""Each bound holds on inputs that strain it, and fails on them once a term is taken away."""

import numba
import numpy as np
import pytest

from fastclust.geometry.centers import centers_at
from fastclust.geometry.frame import frame_for, highest_score, lower_bound, tolerance, upper_bound
from fastclust.geometry.octets import cut_centers, cut_to_octets, new_octets
from fastclust.geometry.quantized import (
    blur_of,
    farthest_possible,
    margin_for,
    nearest_possible,
    new_packing,
    quantize,
)
from fastclust.geometry.tiles import new_bench, pack, score_tile, squared_norms
from fastclust.geometry.words import encode, load_words, new_codes, score_pairs, score_words
from fastclust.runtime.cpu import LANES, WORDS
from fastclust.runtime.simd import full, iota, load, store, to_float32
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
def fill_word_bounds(Y, packing, codes, octets, tile, out):
    """Bounds on each row's distances: by tile, pair by pair, and the lower one in 8 bits."""
    margin, lanes, scores = codes.margin, packing.lanes, np.empty((K, LANES), np.float32)
    for i in range(LANES):
        quantize(Y, i, margin, packing.rows, i)
    terms = load_words(packing.rows, lanes, tile, None)
    score_words(codes, tile, terms, lanes, K, scores)
    for j in range(K):
        score, steps = load(scores, (j, 0), LANES), (terms[0], codes.centers.steps[j])
        store(out, (0, j, 0), nearest_possible(score, blur_of(steps, margin)))
        store(out, (1, j, 0), farthest_possible(score, steps, margin))
        for at in range(0, LANES, WORDS):
            rows, scratch = iota(WORDS) + at, np.empty((3, WORDS), np.uint32)
            label = full(np.uint32(j), WORDS, 1)
            near, far = score_pairs(packing.rows, rows, codes, label, WORDS, scratch, rows, False)
            store(out, (2, j, at), near)
            store(out, (3, j, at), far)
    steps, squares, spills = cut_to_octets(tile, octets.words.shape[1], terms, margin)
    for kept in range(2):
        score_words(octets, tile, (steps, squares, spills * kept), lanes, K, scores)
        for j in range(K):
            blur = blur_of((terms[0], codes.centers.steps[j]), margin)
            store(out, (5 - kept, j, 0), nearest_possible(load(scores, (j, 0), LANES), blur))


def word_bounds_hold(Y, Z, **removed):
    """By tile, by pair, in 8 bits, and in 8 bits without the rows' spills."""
    d, out = Y.shape[1], np.empty((6, K, LANES), np.float32)
    codes = new_codes(K, d)._replace(margin=margin_for(d)._replace(**removed))
    encode(padded(Z).astype(np.float32), np.ones(K), codes)
    cut_centers(codes, octets := new_octets(codes))
    narrow = padded(Y).astype(np.float32)
    width, tile = narrow.shape[1], np.empty((narrow.shape[1], LANES), np.float32)
    fill_word_bounds(narrow, new_packing(LANES, width), codes, octets, tile, out)
    true = np.linalg.norm(Y - Z[:, None], axis=2)
    below, above = (out <= true).all(axis=(1, 2)), (out >= true).all(axis=(1, 2))
    return [below[0] & above[1], below[2] & above[3], below[4], below[5]]


@pytest.mark.parametrize("d", [1, 30, 768])
@pytest.mark.parametrize("tails", [rng.normal, rng.standard_cauchy])
@pytest.mark.parametrize(("row_size", "offset"), [(1, 0), (1e-6, 0), (1e6, 0), (1, 1e3), (0, 0)])
def test_integer_scores_bound_the_distance(d, tails, row_size, offset):
    Y, Z = row_size * tails(size=(LANES, d)) + offset, tails(size=(K, d)) + offset
    assert all(word_bounds_hold(Y, Z)[:3])


@pytest.mark.parametrize("d", [32, 768])
@pytest.mark.parametrize(
    ("row_size", "center_size", "removed"),
    [
        (1e10, 1e10, {"turn": np.float32(0)}),
        (1e10, 1e3, {"low": np.float32(1), "gap": np.float32(0)}),
        (1e-15, 1e-15, {"underflow": np.float32(0)}),
    ],
)
def test_16_bit_scores_need_each_term(d, row_size, center_size, removed):
    Y, Z = row_size * rng.normal(size=(LANES, d)), center_size * rng.normal(size=(K, d))
    assert all(word_bounds_hold(Y, Z)[:2])
    if d == 32 or "turn" not in removed:  # At large d, float32's term hides random rounding.
        assert not any(word_bounds_hold(Y, Z, **removed)[:2])


def test_8_bit_scores_need_their_spills():
    """Each row's rounding points straight at a centre, and the other way about."""
    signs = np.resize([1.0, -1.0], 63)
    vector = np.append(127, 60 * signs[::-1] * np.resize([1, 1, -1, -1], 63))
    Y = np.tile(vector + np.append(0, 0.49 * signs), (LANES, 1))
    Z = np.tile(np.append(0, signs), (K, 1)) * 100 + 0.49 * np.sign(vector)
    Z[:, 0] = 127
    assert word_bounds_hold(Y, Z) == [True, True, True, False]


def test_integer_scores_survive_the_worst_rounding_and_the_largest_coordinate():
    # Equal coordinates all round the same way, and by almost half a step for some count of them.
    for Y in np.tril(np.ones((768, 768))).reshape(-1, LANES, 768):
        assert all(word_bounds_hold(Y, Y[:K])[:3])
        assert all(word_bounds_hold(Y, -Y[:K])[:3])
