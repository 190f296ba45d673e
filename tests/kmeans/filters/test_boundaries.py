"""Rows placed where only the definition can tell which centre is nearer."""

import numpy as np
import pytest

from fastclust import kmeans
from fastclust.geometry.nearest import pays_in_words
from fastclust.geometry.space import Space
from fastclust.kmeans.assigner import Assigner
from fastclust.kmeans.seeding.coverage import Coverage
from fastclust.runtime.cpu import LANES
from fastclust.sources.points import Points
from fastclust.sources.rows import padded
from tests.support import FILTERS, assert_same_bits, clustered, quiet_fit

every_filter = pytest.mark.parametrize("algorithm", FILTERS)


def defined(X, centers):
    return np.square(X[:, None] - centers).cumsum(axis=2)[:, :, -1]


def assert_follows(X, positions, algorithm):
    """The labels are the definition's as the centres take each of `positions` in turn."""
    assigner = Assigner(Space(Points(X), np.abs(positions).max()), padded(positions[0]), algorithm)
    rows = assigner.space.points.X
    for centers in positions:
        assigner.assign(padded(centers))
        np.testing.assert_array_equal(
            assigner.labels[: len(X)], defined(rows, centers).argmin(axis=1)
        )


@every_filter
@pytest.mark.parametrize(("spread", "nudge"), [(1, 1e-9), (1e-6, 1e-9), (1e-3, 1e-13)])
def test_whole_tiles_of_rows_on_a_bisector(algorithm, spread, nudge):
    rng = np.random.default_rng(0)
    middles, halves = 100 * rng.normal(size=(40, 3)), spread * rng.normal(size=(40, 3))
    centers = np.vstack([middles - halves, middles + halves])
    X = np.repeat(middles, 128, axis=0)
    assert_follows(X, centers + nudge * rng.normal(size=(6, 80, 3)), algorithm)


@every_filter
def test_boxes_of_rows_midway_between_far_centres(algorithm):
    rng = np.random.default_rng(0)
    far = rng.normal(size=3)
    assert_follows(
        np.zeros((300, 3)),
        np.array([far, -far[::-1]]) + 1e-9 * rng.normal(size=(40, 2, 3)),
        algorithm,
    )


@every_filter
def test_centres_that_differ_only_in_the_order_of_their_columns(algorithm):
    rng = np.random.default_rng(0)
    values = rng.normal(size=40)
    centers = np.array([rng.permutation(values) for _ in range(20)])
    assert_follows(rng.normal(size=(200, 1)).repeat(40, axis=1), centers[None], algorithm)


@every_filter
def test_a_centre_that_creeps_straight_through_the_rows(algorithm):
    """Along a line the triangle inequality is tight, and tiny steps vanish beside a long travel."""
    X = 0.5 + np.linspace(0, 2e-5, 300)[:, None]
    steps = np.concatenate([[-900], np.linspace(0, 4e-5, 200)])
    assert_follows(X, np.array([[[step], [1.0]] for step in steps]), algorithm)


@pytest.mark.parametrize("seed", range(8))
def test_seeding_does_not_prune_a_row_that_rounding_hands_over(seed):
    rng = np.random.default_rng(seed)
    first, second = rng.normal(size=(2, 50))
    X = np.vstack([first, second, (first + second) / 2 + 1e-16 * rng.normal(size=(5000, 50))])
    points = Points(X)
    coverage = Coverage(Space(points), 0, 2)
    coverage.screen(np.array([1]))
    coverage.add(1, coverage.measure(0))
    np.testing.assert_array_equal(coverage.errors[: len(X)], defined(X, X[:2]).min(axis=1))


def test_bounds_start_afresh_after_a_leap_that_swamps_their_digits():
    X = clustered(5000, 8, 10)
    start = np.vstack([X[:9], np.full(8, 1e15)])
    assert quiet_fit(X, 10, init=start, tol=0, algorithm="rows").distance_share < 0.5


@pytest.mark.parametrize("algorithm", ["packed", "groups", "centers"])
def test_bounds_work_without_room_for_a_packed_copy(monkeypatch, algorithm):
    X = clustered(3000, 20, 30)
    monkeypatch.setattr("fastclust.kmeans.filters.packed.keeps_packed_rows", lambda *_: False)
    assert_same_bits(
        *(kmeans.fit(X, 40, random_state=0, algorithm=name) for name in (algorithm, "lloyd"))
    )


def test_groups_of_many_centres():
    X = clustered(8000, 6, 50)
    assert_same_bits(
        *(kmeans.fit(X, 1500, init=X[:1500], algorithm=name) for name in ("groups", "lloyd"))
    )


@pytest.mark.parametrize("algorithm", ["groups", "centers"])
@pytest.mark.parametrize("n", [LANES + 1, LANES + 3, LANES + 5])
def test_just_more_rows_than_a_band_holds(algorithm, n):
    X = np.random.default_rng(0).integers(0, 256, (n, 40_000), dtype=np.uint8)
    assert_same_bits(
        *(kmeans.fit(X, 3, init=X[:3], algorithm=name) for name in (algorithm, "lloyd"))
    )


@every_filter
def test_a_move_whose_square_underflows_is_still_a_move(algorithm):
    X = np.random.default_rng(0).normal(size=(5000, 1)) * 1e-161
    X[0] = 1
    result = kmeans.fit(X, 9, init=X[:9], algorithm=algorithm)
    np.testing.assert_array_equal(result.labels, defined(X, result.centers).argmin(axis=1))


@pytest.mark.parametrize("value", [1e30, np.nan, -np.inf])
def test_labelling_in_16_bits_notices_a_row_outside_the_frame(value):
    X = clustered(1000, 40, 120)
    centers, X[700, 39] = X[:120].copy(), value
    assert pays_in_words(Points(X, lazy=True), len(centers))
    if np.isfinite(value):
        labels = kmeans.assign(X, centers).labels
        np.testing.assert_array_equal(labels, defined(X, centers).argmin(axis=1))
    else:
        with pytest.raises(ValueError, match="700"):
            kmeans.assign(X, centers)


@pytest.mark.parametrize("algorithm", ["rows", "packed"])
def test_a_rechecked_row_keeps_no_lead_from_the_centre_that_scored_best(algorithm):
    """Centre 0 travels far to tie in float32, loses the recheck, and then centre 1 steps away."""
    space = Space(Points(np.zeros((100, 1))), reach=300)
    steps = padded(np.c_[[-90, 1, 300, -1 - 1e-12, 1, 100, -1, 2, 100]]).reshape(3, 3, -1)
    assigner = Assigner(space, steps[0], algorithm)
    assert [set(assigner.assign(each).labels[:100]) for each in steps] == [{1}, {1}, {0}]
