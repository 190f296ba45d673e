"""What each command does."""

import importlib.resources
import sys
import textwrap
import time
import warnings
from argparse import Namespace
from pathlib import Path

import numpy as np

from fastclust import kmeans
from fastclust.cli.files import IMAGE_SUFFIXES, Dataset, read_array, read_image, read_pixels
from fastclust.cli.tables import Dialect, read_table
from fastclust.runtime.cpu import LANES
from fastclust.runtime.threads import thread_count

_DEMO_COLORS = 16
_LABEL_WIDTH = 12


def _say(label: str, text: str) -> None:
    printable = "".join(each if each.isprintable() else " " for each in text)  # No escape codes.
    print(
        textwrap.fill(
            printable,
            100,
            initial_indent=label.ljust(_LABEL_WIDTH),
            subsequent_indent=" " * _LABEL_WIDTH,
        )
    )


def _read(options: Namespace) -> Dataset:
    path = options.file
    if not path.is_file():
        raise ValueError(f"{path} is not a file.")
    if not path.stat().st_size:
        raise ValueError(f"{path} is empty.")
    if path.suffix.lower() in (".npy", ".npz"):
        return read_array(path)
    if path.suffix.lower() in IMAGE_SUFFIXES:
        return read_image(path)
    dialect = Dialect(options.delimiter, options.decimal, options.skip_rows, options.header)
    return read_table(path, dialect, standardise=options.scale == "standard")


def _fit_and_report(data: Dataset, k: int, seed: int) -> kmeans.Result:
    began = time.perf_counter()
    with warnings.catch_warnings(action="ignore", category=kmeans.ConvergenceWarning):
        result = kmeans.fit(data.X, k, random_state=seed, verbose=sys.stderr.isatty())
    seconds = time.perf_counter() - began
    _say("data", f"{data.X.shape[0]:,} rows x {data.X.shape[1]:,} columns, {data.X.dtype}")
    for note in data.notes:
        _say("", note)
    _say("sizes", " ".join(map(str, result.counts)))
    _say("inertia", f"{result.inertia:.10g}")
    _say("iterations", f"{result.n_iter} ({'converged' if result.converged else 'not converged'})")
    _say("seed", str(result.seed))
    _say(
        "engine",
        f"{result.algorithm}, {result.distance_share:.1%} of distances computed, "
        f"{LANES} lanes, {thread_count()} thread(s)",
    )
    _say("time", f"{seconds:.2f} s")
    if result.converged and result.shortfall:
        print(f"fastclust: warning: {result.shortfall}", file=sys.stderr)
    return result


def run_kmeans(options: Namespace) -> None:
    _fit_and_report(_read(options), options.k, options.seed)


def run_demo(options: Namespace) -> None:
    from PIL import Image

    photo = importlib.resources.files("sklearn") / "datasets" / "images" / "china.jpg"
    pixels = read_pixels(Path(str(photo)))
    print(f"Reducing a photo to {_DEMO_COLORS} colours. The first run also compiles the kernels.")
    credit = "china.jpg from scikit-learn, by danielbuechele on Flickr (CC BY 2.0)"
    result = _fit_and_report(Dataset(pixels.reshape(-1, 3), (credit,)), _DEMO_COLORS, options.seed)
    palette = np.rint(result.centers).astype(np.uint8)
    Image.fromarray(palette[result.labels].reshape(pixels.shape)).save(options.output)
    _say("picture", str(options.output))
