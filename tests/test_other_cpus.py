import pytest

from fastclust.runtime.cpu import FEATURES
from tests.support import run_python

FINGERPRINT = """
    import hashlib
    from scipy.sparse import csr_array
    from fastclust import MiniBatchKMeans, density, kmeans, kmedoids, metrics, mixture, profile
    from tests.support import clustered

    for d in (3, 20, 100):
        result = kmeans.fit(clustered(3000, d, 30), 40, random_state=0)
        for part in (result.labels, result.centers, result.history.inertia):
            print(hashlib.sha256(part).hexdigest())
    for X in (clustered(5000, 9, 30), csr_array(clustered(700, 200, 9).clip(3) - 3)):
        model = MiniBatchKMeans(35, random_state=0).fit(X)
        print(hashlib.sha256(model.cluster_centers_).hexdigest())
    X = clustered(2100, 11, 7)
    for method in ("pam", "fasterpam", "sample"):
        print(kmedoids.fit(X, 9, method=method, random_state=0).history.swaps)
    for kind in ("full", "tied", "diag", "spherical"):
        labels = mixture.fit(X, 5, covariance_type=kind, random_state=0).labels
        print(hashlib.sha256(labels).hexdigest())
    for d, eps in ((2, 0.2), (2, 3), (11, 2.6)):
        print(hashlib.sha256(density.dbscan(X[:, :d], eps).labels).hexdigest())
    X = clustered(2100, 50, 7)  # Its 28 words are no multiple of those that are transposed at once.
    print(hashlib.sha256(density.dbscan(X, 8).labels).hexdigest())
    print(kmeans.plusplus(X.repeat(4, axis=0), 64, metric="cosine", random_state=0).indices)
    X = clustered(7001, 11, 7)
    for k in (3, 7):
        labels = kmeans.fit(X, k, random_state=0).labels
        print(round(metrics.silhouette_score(X, labels), 9), profile(X, labels))
"""
TARGETS = [
    pytest.param(
        {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": ""},
        id="haswell",
        marks=pytest.mark.skipif("avx2" not in FEATURES, reason="this CPU cannot run AVX2"),
    ),
    pytest.param({"NUMBA_CPU_NAME": "generic"}, id="generic"),
    pytest.param({"NUMBA_BOUNDSCHECK": "1", "FASTCLUST_LANES": "16"}, id="bounds-checked"),
    pytest.param({"NUMBA_BOUNDSCHECK": "1", "FASTCLUST_LANES": "64"}, id="bounds-checked-64-lanes"),
]


@pytest.mark.parametrize("environment", TARGETS)
def test_another_target_gives_the_same_results(environment):
    assert run_python("-c", FINGERPRINT, **environment) == run_python("-c", FINGERPRINT)
    report = run_python(
        "-m", "pytest", "-q", "tests/kmeans/test_against_reference.py", **environment
    )
    assert "passed" in report
