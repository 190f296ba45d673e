"""Reading arrays and images."""

import zipfile
import zlib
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
        if isinstance(loaded, np.ndarray):
            X = loaded
        else:
            with loaded:
                X = loaded[loaded.files[0] if len(loaded) == 1 else "X"]
    except KeyError:
        raise ValueError(f"{path} holds several arrays, or none. Name the data 'X'.") from None
    except (ValueError, EOFError, zipfile.BadZipFile, zlib.error):
        raise ValueError(f"{path} is damaged, or is not a NumPy file of numbers.") from None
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
