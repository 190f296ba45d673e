"""NumPy's files."""

import zipfile
import zlib
from pathlib import Path

import numpy as np

from fastclust.runtime.arrays import Array


def read_array(path: Path) -> Array:
    """A .npy file, mapped and not loaded; or the array named X (or the only one) in a .npz file."""
    try:
        loaded = np.load(path, mmap_mode="r")
        if isinstance(loaded, np.ndarray):
            X = loaded
        else:
            with loaded:
                X = loaded[loaded.files[0] if len(loaded) == 1 else "X"]
    except KeyError:
        raise ValueError(f"{path} holds several arrays, or none. Name the data 'X'.") from None
    except ValueError, EOFError, zipfile.BadZipFile, zlib.error:
        raise ValueError(f"{path} is damaged, or is not a NumPy file of numbers.") from None
    if X.ndim not in (1, 2) or not X.size:
        raise ValueError(f"{path} has shape {X.shape}. It needs a row for each point.")
    return X[:, None] if X.ndim == 1 else X


def write_array(path: Path, X: Array, labels: Array) -> None:
    """A masked label becomes NaN."""
    if np.ma.is_masked(labels):
        labels = np.ma.filled(labels.astype(np.float64), np.nan)
    labels = np.asarray(labels)
    if path.suffix.lower() == ".npz":
        with path.open("wb") as file:
            np.savez(file, X=X, cluster=labels)
    else:
        dtype = np.promote_types(X.dtype, np.int16 if labels.max() < 2**15 else np.int32)
        dtype = np.promote_types(dtype, np.float32) if labels.dtype.kind == "f" else dtype
        shape = len(X), X.shape[1] + 1
        with path.open("wb") as file:  # In blocks, since X may be larger than memory.
            header = {"descr": dtype.str, "fortran_order": False, "shape": shape}
            np.lib.format.write_array_header_1_0(file, header)
            for top in range(0, len(X), height := 1 + 2**20 // shape[1]):
                rows = slice(top, top + height)
                np.column_stack([X[rows], labels[rows]]).astype(dtype).tofile(file)
