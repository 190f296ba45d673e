"""What benchmarks run on: public sets from a folder, or else generated and shipped data."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path

import numpy as np
from PIL import Image
from scipy.sparse import csr_array
from sklearn.datasets import load_sample_image
from sklearn.feature_extraction.text import TfidfTransformer

KINDS = ("clustered", "unclustered", "heavy-tailed")


@dataclass(frozen=True)
class Workload:
    name: str
    k: int
    make: Callable[[], np.ndarray]

    @lru_cache(1)  # noqa: B019 (holding the one latest matrix is the point)
    def load(self) -> np.ndarray:
        return np.ascontiguousarray(self.make())

    def start(self) -> np.ndarray:
        """Random rows, distinct if the data allows."""
        X = self.load()
        drawn = X[np.random.default_rng(0).choice(len(X), min(len(X), 20 * self.k), replace=False)]
        is_repeat = np.ones(len(drawn), bool)
        is_repeat[np.unique(drawn, axis=0, return_index=True)[1]] = False
        return drawn[is_repeat.argsort(kind="stable")[: self.k]]

    def __str__(self) -> str:
        return f"{self.name}-k{self.k}"


def generate(kind: str, n: int, d: int, k: int, dtype: str, seed: int = 0) -> np.ndarray:
    """Standard normal rows: around k random centres, as they are, or with Student's t(3) tails."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n, d), np.float64 if dtype == "float64" else np.float32)
    if kind == "clustered":
        X += rng.uniform(-10, 10, (k, d)).astype(X.dtype)[rng.integers(k, size=n)]
    if kind == "heavy-tailed":
        X /= np.sqrt(rng.chisquare(3, (n, 1)) / 3)
    return (10 * X + 128).clip(0, 255).astype(dtype) if dtype == "uint8" else X


def documents(n: int = 100_000, d: int = 50_000, topics: int = 100, words: int = 105) -> csr_array:
    """TF-IDF rows of words with Zipf's frequencies. Three in ten follow the row's own topic."""
    rng, frequencies = np.random.default_rng(0), 1 / (np.arange(d) + 10)
    ranks = rng.choice(d, (n, words), p=frequencies / frequencies.sum())
    shifts = rng.integers(d, size=topics)[rng.integers(topics, size=(n, 1))]
    columns = ((ranks + shifts * (rng.random((n, words)) < 0.3)) % d).astype(np.int32)
    rows = np.arange(n, dtype=np.int32).repeat(words)
    return TfidfTransformer().fit_transform(
        csr_array((np.ones(n * words), (rows, columns.ravel())), (n, d))
    )


def sampled(folder: Path, name: str, n: int | None, dtype: str) -> np.ndarray:
    """`n` random rows of a stored set, or all."""
    X = np.load(folder / f"{name}.npz")["X"].astype(dtype)
    return (
        X if n in (None, len(X)) else X[np.random.default_rng(0).choice(len(X), n, replace=False)]
    )


def _pixels(photo: Callable[[], np.ndarray]) -> np.ndarray:
    return photo().reshape(-1, 3).astype(np.float32)


def _patches(photo: Callable[[], np.ndarray]) -> np.ndarray:
    windows = np.lib.stride_tricks.sliding_window_view(photo(), (4, 4), (0, 1))
    return windows[::2, ::2].reshape(-1, 48).astype(np.float64)


def standard(folder: Path | None) -> list[Workload]:
    noise = Workload("noise", 64, partial(generate, "unclustered", 10**6, 16, 1, "float32"))
    if folder is None:
        photo = partial(load_sample_image, "china.jpg")
        return [
            Workload("photo", 64, partial(_pixels, photo)),
            Workload("plane", 1000, partial(generate, "heavy-tailed", 200_000, 2, 1, "float64")),
            noise,
            Workload("patches", 50, partial(_patches, photo)),
            Workload("blobs", 256, partial(generate, "clustered", 30_000, 512, 100, "float32")),
        ]

    def retina() -> np.ndarray:
        return np.asarray(Image.open(folder / "photos/retina.jpg"))

    def stored(name: str, dtype: str) -> Callable[[], np.ndarray]:
        return lambda: np.load(folder / f"{name}.npz")["X"].astype(dtype)

    fashion = stored("vectors/fashion_mnist", "float32")
    return [
        Workload("retina", 64, partial(_pixels, retina)),
        Workload("cities", 1000, stored("geo/geonames_cities", "float64")),
        Workload("letter", 26, stored("tabular/letter", "float64")),
        noise,
        Workload("patches", 50, partial(_patches, retina)),
        Workload("glove", 1000, stored("vectors/glove_100k", "float32")),
        Workload("fashion", 10, fashion),
        Workload("fashion", 256, fashion),
    ]


def sweep(seed: int, count: int, most_work: float = 1e11, most_rows: int = 10**7) -> list[Workload]:
    """Shapes drawn log-uniformly, with every kind of data and dtype in turn."""
    rng, drawn = np.random.default_rng(seed), []
    lowest, highest = np.log([1000, 1, 2]), np.log([most_rows, 1536, 10**4])
    while len(drawn) < count:
        n, d, k = (round(math.exp(each)) for each in rng.uniform(lowest, highest))
        kind = KINDS[len(drawn) % 3]
        dtype = ("float32", "float64", "uint8")[(len(drawn) + len(drawn) // 3) % 3]
        if k <= n / 10 and n * d * np.dtype(dtype).itemsize < 2e9 and n * d * k < most_work:
            drawn.append(Workload(kind, k, partial(generate, kind, n, d, k, dtype, seed)))
    return drawn
