"""Reading arrays and images."""

import zipfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from fastclust.runtime.arrays import Array

IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".gif", ".tif", ".tiff", ".webp")


@dataclass(frozen=True)
class Dataset:
    X: Array
    notes: tuple[str, ...] = ()  # what was done to the file's contents, for the summary


def read_array(path: Path) -> Dataset:
    """A .npy file, or the array named X (or the only one) in a .npz file."""
    try:
        loaded = np.load(path)
    except (ValueError, EOFError, zipfile.BadZipFile):
        raise ValueError(f"{path} is damaged, or is not a NumPy file of numbers.") from None
    if isinstance(loaded, np.ndarray):
        X = loaded
    else:
        with loaded:
            if "X" not in loaded and len(loaded) != 1:
                raise ValueError(f"{path} holds the arrays {', '.join(loaded)}. Name the data 'X'.")
            X = loaded["X" if "X" in loaded else loaded.files[0]]
    return Dataset(X[:, None] if X.ndim == 1 else X)


def read_pixels(path: Path) -> Array:
    """An image as (height, width, channels): RGB, or one channel if it is deeper than 8 bits."""
    from PIL import Image

    try:
        with Image.open(path) as image:
            is_deep = image.mode.startswith(("I", "F"))
            return np.atleast_3d(np.asarray(image if is_deep else image.convert("RGB")))
    except Image.DecompressionBombError as error:
        raise ValueError(f"{path} is too large: {error}") from None


def read_image(path: Path) -> Dataset:
    pixels = read_pixels(path)
    height, width, channels = pixels.shape
    return Dataset(pixels.reshape(-1, channels), (f"one row for each pixel of {width} x {height}",))
