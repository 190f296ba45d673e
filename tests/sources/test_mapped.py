import numpy as np
import pytest
from scipy.sparse import csr_array

import fastclust as fc
from fastclust.kmeans import seeding
from fastclust.kmeans.minibatch import batches
from fastclust.kmeans.seeding import sampled
from fastclust.kmedoids import sample
from fastclust.sources import points
from tests.support import clustered

MODELS = [
    fc.KMeans(20, random_state=0),
    fc.MiniBatchKMeans(20, random_state=0),
    fc.GaussianMixture(4, covariance_type="diag", random_state=0),
    fc.KMedoids(4, method="sample", random_state=0),
]


@pytest.fixture
def as_if_huge(monkeypatch):
    monkeypatch.setattr(points, "_WORTH_SPARING", 0)
    monkeypatch.setattr(points, "_PART", 7000)
    monkeypatch.setattr(batches, "_LEAST_READ_AHEAD", 1e6)
    monkeypatch.setattr(sampled, "_FEWEST_ROWS", 1000)
    monkeypatch.setattr(sample, "_NOMINEES", 20_000)
    for module in (sampled, sample):
        monkeypatch.setattr(module, "MANY_ROWS", 10_000)


@pytest.fixture(scope="module")
def mapped(tmp_path_factory):
    path = tmp_path_factory.mktemp("mapped") / "rows.npy"
    np.save(path, clustered(40_000, 24, 20, np.float32))
    return np.load(path, mmap_mode="r")


@pytest.mark.parametrize("model", MODELS, ids=lambda model: type(model).__name__)
def test_a_mapped_file_gives_the_in_memory_result(model, mapped, as_if_huge):
    assert points.Points(mapped).is_mapped
    assert model.fit_predict(mapped).tolist() == model.fit_predict(np.array(mapped)).tolist()


def test_k_means_keeps_no_packed_copy_of_a_mapped_file(mapped, as_if_huge):
    assert fc.kmeans.fit(np.array(mapped), 200, random_state=0).algorithm == "groups"
    assert fc.kmeans.fit(mapped, 200, random_state=0).algorithm == "rows"


def test_mini_batches_read_a_mapped_file_in_order(mapped, as_if_huge, monkeypatch):
    reads, subset = [], points.Points.subset

    def spy(self, ids):
        if self.is_mapped:
            reads.append(bool((np.diff(ids.astype(int)) > 0).all()))
        return subset(self, ids)

    monkeypatch.setattr(points.Points, "subset", spy)
    model = fc.MiniBatchKMeans(20, init=mapped[:20], compute_labels=False, random_state=0).fit(
        mapped
    )
    assert all(reads[1:])
    assert 1 < len(reads) < model.n_steps_ / 3


@pytest.mark.parametrize("weights", [None, np.arange(40_003) % 5])
def test_seeding_many_rows_takes_a_sample_that_has_the_rare_group(
    mapped, as_if_huge, weights, monkeypatch
):
    X, sizes, among_all = np.r_[mapped, mapped[:3] + 1000], [], seeding._among_all
    monkeypatch.setattr(
        seeding, "_among_all", lambda *a: sizes.append(a[-1].points.n) or among_all(*a)
    )
    for seed in range(5):
        centers, rows = fc.kmeans.plusplus(X, 21, sample_weight=weights, random_state=seed)
        assert (centers == X[rows]).all()
        assert rows.max() >= 40_000
        assert weights is None or weights[rows].all()
    assert max(sizes) < 3000


@pytest.mark.parametrize("form", [np.asarray, csr_array])
def test_a_sample_of_tiny_rows_is_not_refused(form):
    X = np.r_[clustered(34_000, 2, 3) * 1e-150, [[1, 1]]]
    assert 34_000 in fc.kmeans.plusplus(form(X), 3, random_state=0).indices
