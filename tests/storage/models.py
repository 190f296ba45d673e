"""One small model of each kind that can be saved.

`python -m tests.storage.models` writes them for the current format version. Those files are never
rewritten: every later release must open them.
"""

import datetime
import json
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
from scipy.sparse import csr_array
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import fastclust as fc
from fastclust.prepare.transformer import TablePreparer
from fastclust.storage.versions import VERSION

SAVED = Path(__file__).parent / "saved"
X = np.array([[i % 3 * 20 + i % 4, i % 3 * 9 - i % 5, i % 2] for i in range(24)], float)
FRAME = pd.DataFrame(X, columns=["a", "b", "c"])
MIXED = {
    "x": X[:, 0].tolist(),
    "town": ["a", "b", None] * 8,
    "day": [datetime.date(2020, 1 + i % 3, 1) for i in range(24)],
}
WORDS = ["data", "date", "dated", "mining", "minning", "dining"]
KINDS = {
    "kmeans": (fc.KMeans(3, init=[[0, 0, 0], [1, 1, 1], [900, 0, 0]], trace=True, refine=True), X),
    "cosine": (fc.KMeans(3, metric="cosine", random_state=0), (X + 1).astype("f4")),
    "minibatch": (fc.MiniBatchKMeans(3, batch_size=8, random_state=0), FRAME),
    "kmedoids": (fc.KMedoids(3, metric="minkowski", metric_params={"p": 3}), X),
    "words": (fc.KMedoids(2, metric="levenshtein"), WORDS),
    "precomputed": (fc.KMedoids(3, metric="precomputed"), abs(X[:, :1] - X[:, 0])),
    "gower": (fc.KMedoids(3, metric="gower"), pd.DataFrame(MIXED).astype({"town": "category"})),
    "mixture": (fc.GaussianMixture(3, random_state=0), X),
    "dbscan": (fc.DBSCAN(3, min_samples=3), X),
    "sparse": (fc.DBSCAN(3, min_samples=3), csr_array(X)),
    "polars": (fc.DBSCAN(0.1, min_samples=3, metric="gower"), pl.DataFrame(MIXED)),
    "pipeline": (make_pipeline(StandardScaler(), PCA(2), fc.KMeans(3, random_state=0)), FRAME),
    "table": (make_pipeline(TablePreparer(["b", "a"]), fc.KMeans(3, random_state=0)), FRAME),
}

if __name__ == "__main__":
    folder = SAVED / str(VERSION)
    folder.mkdir(parents=True)
    runs = {}
    for name, (model, rows) in KINDS.items():
        fc.save(model.fit(rows), folder / f"{name}.fastclust")
        runs[name] = {"labels": model.predict(rows).tolist(), "record": fc.record(model, rows)}
    (folder / "runs.json").write_text(json.dumps(runs) + "\n")
