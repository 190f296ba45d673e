"""Each kernel alone, on one thread, with its rate."""

from functools import partial

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from bench.workloads import generate
from fastclust.geometry.distance import inertia_of
from fastclust.geometry.labeling import new_labeling
from fastclust.geometry.nearest import nearest
from fastclust.geometry.order import spatial_order
from fastclust.geometry.pairwise import distances_to
from fastclust.geometry.space import Space
from fastclust.kmeans.assigner import Assigner
from fastclust.kmeans.means import move_to_means
from fastclust.kmeans.seeding.coverage import Coverage
from fastclust.kmeans.seeding.screening import MOST_CANDIDATES
from fastclust.kmeans.sums import new_sums, tally
from fastclust.sources.extent import measure
from fastclust.sources.points import Points

SHAPES = [(500_000, 3, 64), (200_000, 16, 64), (20_000, 128, 256), (10_000, 784, 256)]


def jobs(points, k):
    """For each kernel: a call, and how many operations or bytes it gets through."""
    n, d, X = points.n, points.d, points.X
    space, centers = Space(points), points.as_centers(np.arange(k))
    labeling, sums = new_labeling(n), new_sums(points, k)
    labeling.labels[:n] = nearest(points, centers, points.extent.magnitude)
    tally(points, centers, labeling, sums)

    def means():
        sums.stale[:] = True
        move_to_means(sums, centers.copy(), points.dtype)

    def first_pass(algorithm):
        return lambda: Assigner(space, centers, algorithm).assign(centers)

    screen = partial(Coverage(space, 0, 2).screen, np.arange(MOST_CANDIDATES))
    flops, read = (2 * n * d * k, "GFLOP/s"), (X.nbytes, "GB/s")
    return {
        "float32 tiles: nearest centre": (first_pass("lloyd"), *flops),
        "int16 tiles: nearest centre": (first_pass("packed"), *flops),
        "integer tiles: bounds for all groups": (first_pass("groups"), *flops),
        "float32 tiles: k-means++ screening": (screen, 2 * n * d * MOST_CANDIDATES, "GFLOP/s"),
        "float64 panels: all distances": (
            partial(distances_to, points, Points(X[:k]), X.dtype),
            *flops,
        ),
        "validation": (partial(measure, X), *read),
        "spatial order": (partial(spatial_order, points, space.frame), *read),
        "exact sums": (lambda: tally(points, centers, labeling, new_sums(points, k)), *read),
        "exact inertia": (partial(inertia_of, points, centers, labeling.labels), *read),
        "rounded means": (means, sums.rows.slices.nbytes, "GB/s"),
    }


@pytest.mark.parametrize("name", list(jobs(Points(np.eye(MOST_CANDIDATES)), 2)))
@pytest.mark.parametrize(("n", "d", "k"), SHAPES)
def bench_kernel(contest, benchmark, n, d, k, name):
    call, amount, unit = jobs(Points(generate("unclustered", n, d, k, "float32")), k)[name]
    with threadpool_limits(1):
        contest("kernels", f"{name} ({unit})", f"{n:,} x {d}, k={k}", call, 5)
    benchmark.extra_info["figure"] = f"{amount / benchmark.stats['min'] / 1e9:.1f}"
