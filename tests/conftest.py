import os

import pytest
from hypothesis import HealthCheck, settings

from fastclust.kmeans import seeding
from fastclust.runtime import pool

# EXAMPLES=20000 draws that many fresh cases for each property, in place of a fixed few.
EXAMPLES = int(os.environ.get("EXAMPLES", "0"))
settings.register_profile(
    "fastclust",
    max_examples=EXAMPLES or 60,
    derandomize=not EXAMPLES,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("fastclust")


@pytest.fixture
def eager_threads(monkeypatch):
    """Cut even tiny jobs into many chunks, so that small inputs exercise the threads."""
    monkeypatch.setattr(pool, "THREAD_COST", 200)


@pytest.fixture(params=["direct", "pruned"])
def seeding_form(request, monkeypatch):
    """Force each form of k-means++ in turn, whatever the size of the input."""
    monkeypatch.setattr(seeding, "is_small", lambda *_: request.param == "direct")
