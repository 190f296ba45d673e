import math
import tracemalloc
from fractions import Fraction

import numpy as np
import pytest

from fastclust import kmeans, reference
from fastclust.kmeans import means
from tests.support import (
    FILTERS,
    assert_same_bits,
    blobs,
    clustered,
    column,
    quiet_fit,
    same_clusters,
)

every_filter = pytest.mark.parametrize("algorithm", FILTERS)


@every_filter
@pytest.mark.parametrize(
    ("dtype", "offset", "scale"),
    [
        ("f4", 1e6, 1),
        ("f8", 1.7e9, 1),
        ("f4", 0, 1e20),
        ("f4", 0, 1e-22),
        ("f4", 0, 1e-25),
        ("f8", 0, 1e100),
        ("f8", 0, 1e-100),
    ],
)
def test_offset_and_scale_change_no_cluster(algorithm, dtype, offset, scale):
    X, truth = blobs()
    moved = (X * scale + offset).astype(dtype)
    result = kmeans.fit(moved, 3, random_state=0, algorithm=algorithm)
    assert same_clusters(result.labels, truth)
    assert result.inertia / scale**2 == pytest.approx(
        kmeans.fit(X, 3, random_state=0).inertia, rel=0.01
    )
    np.testing.assert_array_equal(kmeans.assign(moved, result.centers).labels, result.labels)


@pytest.mark.parametrize(("scale", "cause"), [(1e160, "overflow"), (1e-170, "underflow")])
def test_data_beyond_float64_is_refused(scale, cause):
    with pytest.raises(ValueError, match=cause):
        kmeans.fit(blobs()[0] * scale, 3)


@every_filter
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_far_row_leaves_no_trace_in_the_cluster_it_passed_through(algorithm, dtype):
    X, truth = blobs(dtype)
    with_far_row = np.vstack([X, np.full((1, 2), 1e22, dtype)])
    start = np.vstack([X[[0, 100, 200]], [[-1e3, -1e3]]])
    result = kmeans.fit(with_far_row, 4, init=start, algorithm=algorithm)
    assert result.history.repairs[0].donor_row == 300
    np.testing.assert_array_equal(result.labels[:300], truth)
    np.testing.assert_array_equal(result.centers[:3], kmeans.update(X, truth, 3).centers)
    assert same_clusters(kmeans.fit(with_far_row, 4, random_state=0).labels, [*truth, 3])


def test_one_outlier_does_not_end_the_fit():
    X = np.random.default_rng(0).integers(0, 16, (5000, 16)).astype(float)
    outlier = np.full((1, 16), 999999.0)
    plain = kmeans.fit(X, 26, init=X[:26])
    spoiled = kmeans.fit(np.vstack([X, outlier]), 27, init=np.vstack([X[:26], outlier]))
    assert (spoiled.n_iter, spoiled.inertia) == (plain.n_iter, plain.inertia)
    assert plain.n_iter > 20


def test_float32_means_of_half_a_million_rows_are_correctly_rounded():
    halves = (np.random.default_rng(0).random((2, 500_000)) + np.array([[0], [100]])).astype(
        np.float32
    )
    result = kmeans.fit(halves.reshape(-1, 1), 2, init=column(0, 100))
    assert result.centers.ravel().tolist() == [
        np.float32(math.fsum(half.tolist()) / len(half)) for half in halves
    ]


@pytest.mark.parametrize(("dtype", "ulp"), [(np.float32, 2.0**-23), (np.float64, 2.0**-52)])
@pytest.mark.parametrize("sign", [1, -1])
def test_a_mean_just_off_a_tie_is_settled_exactly(monkeypatch, dtype, ulp, sign):
    exact_mean, calls = means._exact_mean, []
    monkeypatch.setattr(means, "_exact_mean", lambda *args: calls.append(args) or exact_mean(*args))
    X = np.array(column(2, 2, 2 * ulp, sign * 2.0**-140), dtype)
    assert kmeans.update(X, [0] * 4, 1).centers[0, 0] == (1 + ulp if sign > 0 else 1)
    assert calls


@every_filter
@pytest.mark.parametrize("tol", ["auto", 1e-4, 0])
def test_zero_weight_row_changes_nothing(algorithm, tol):
    X = clustered(400, 3, 2)
    options = {"init": X[:6], "tol": tol, "algorithm": algorithm}
    plain = kmeans.fit(X, 6, **options)
    weighted = kmeans.fit(np.vstack([X, [[1e9] * 3]]), 6, sample_weight=[1] * 400 + [0], **options)
    np.testing.assert_array_equal(weighted.centers, plain.centers)
    np.testing.assert_array_equal(weighted.history.moved, plain.history.moved)
    np.testing.assert_array_equal(weighted.history.inertia, plain.history.inertia)


def test_weight_two_is_the_row_twice():
    X = clustered(300, 5, 3)
    counts = np.random.default_rng(1).integers(0, 4, 300)
    weighted = kmeans.fit(X, 5, init=X[:5], sample_weight=counts)
    repeated = kmeans.fit(X.repeat(counts, axis=0), 5, init=X[:5])
    np.testing.assert_array_equal(weighted.centers, repeated.centers)
    assert weighted.n_iter == repeated.n_iter


@pytest.mark.parametrize("init", ["k-means++", "k-means++-plain", "random"])
def test_too_few_distinct_rows_end_at_once_with_one_warning(init):
    X = np.repeat([[0.1, 0], [1, 5], [7, 7]], 10, axis=0)
    with pytest.warns(kmeans.ConvergenceWarning, match="only 3 distinct rows") as caught:
        result = kmeans.fit(X, 5, init=init, random_state=0)
    assert (len(caught), result.inertia) == (1, 0)
    assert np.isfinite(result.centers).all()
    assert result.n_iter <= 4


def test_integers_do_not_wrap_around():
    pixels = np.array(column(0, 0, 255, 255), np.uint8)
    assert kmeans.fit(pixels, 1).inertia == 255**2
    large = 2**53 - np.array(column(0, 2, 1000, 1002))
    assert sorted(kmeans.fit(large, 2, random_state=0).centers.ravel()) == [2**53 - 1001, 2**53 - 1]


@pytest.mark.parametrize("algorithm", ["lloyd", "boxes", "rows"])
def test_more_than_two_to_the_31_pairs(algorithm):
    n, k = 2**19, 2**12 + 1
    X = np.arange(n, dtype=np.float32)[:, None] - n / 2
    start = X[:: n // (k - 1)]
    result = quiet_fit(X, k, init=np.vstack([start, [[n / 2]]]), max_iter=1, algorithm=algorithm)
    np.testing.assert_array_equal(result.history.counts[0], [65, *[128] * (k - 2), 63])
    assert 0 < result.distance_share < 1.1


@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.float16, np.uint8])
def test_a_read_only_memmap_is_read_in_place(tmp_path, dtype):
    X = np.abs(clustered(20_000, 200, 4)).astype(dtype)
    np.save(tmp_path / "X.npy", X)
    mapped = np.load(tmp_path / "X.npy", mmap_mode="r")
    expected = kmeans.fit(X, 4, refine=False, random_state=0)
    tracemalloc.start()
    result = kmeans.fit(mapped, 4, refine=False, random_state=0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert_same_bits(result, expected)
    assert peak < min(X.size * 2.5, X.nbytes * 1.25)  # room for a 16-bit copy, never a wider one


def test_sums_that_cancel_keep_their_small_parts():
    values = [1e150, 1e-150, -1e150, 3e-150]
    expected = float(sum(map(Fraction, values)) / 4)
    assert kmeans.update(column(*values), [0] * 4, 1).centers[0, 0] == expected


@pytest.mark.parametrize("weights", [[5e-324, 5e-324, 1, 1], [1e300, 1, 1e-20, 1], [2.0**980] * 4])
def test_extreme_weights_give_exact_means(weights):
    X, start = column(0.3, 0.4, 10, 11), column(0, 10)
    expected = reference.kmeans(X, start, sample_weight=weights).centers
    assert kmeans.fit(X, 2, init=start, sample_weight=weights).centers.tolist() == expected


def test_the_history_keeps_its_digits_when_a_far_row_is_donated():
    X = np.vstack([clustered(400, 2, 3), [[1e22, 1e22]]])
    start = np.vstack([X[:4], [[-1e3, -1e3]]])
    expected = reference.kmeans(X.tolist(), start.tolist())
    result = kmeans.fit(X, 5, init=start)
    np.testing.assert_allclose(result.history.inertia, expected.inertias, rtol=1e-12)
