"""Labels of any kind, as groups of rows."""

from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from fastclust.runtime.arrays import Array, Indices
from fastclust.sources.checks import refuse_dask

NOISE = -1


def as_label_array(labels: ArrayLike, name: str = "labels", n: int | None = None) -> Array:
    refuse_dask(labels, name)
    if hasattr(labels, "fit"):
        raise TypeError(f"{name} must be an array, such as the model's labels_, and not the model.")
    values = np.asarray(labels)
    if values.shape[1:] == (1,):
        values = values[:, 0]
    if values.ndim != 1 or n not in (None, len(values)):
        wanted = "" if n is None else f", ({n},)"
        raise ValueError(f"{name} has shape {values.shape}; it needs one for each row{wanted}.")
    if values.dtype.kind == "f" and not (is_finite := np.isfinite(values)).all():
        found = "NaN" if np.isnan(values[row := is_finite.argmin()]) else "infinity"
        raise ValueError(f"{name} contains {found} in row {row}. Drop that row, or label it -1.")
    return values


def is_noise(labels: Array) -> Array:
    mask: Array = labels == NOISE if labels.dtype.kind in "ifO" else np.zeros(len(labels), bool)
    return mask


def noise_note(noise: int, n: int) -> list[str]:
    return [f"Noise is left out: {noise:,} of {n:,} rows ({noise / n:.1%})."] if noise else []


def _encode(labels: Array) -> tuple[Array, Array, Array]:
    if labels.dtype.kind in "iu" and len(labels):
        lowest, highest = int(labels.min()), int(labels.max())
        if highest - lowest < len(labels) and highest < 2**31:  # Counting beats sorting.
            offsets = np.subtract(labels, lowest, dtype=np.intp, casting="unsafe")
            counts = np.bincount(offsets)
            [used] = counts.nonzero()
            codes = offsets if counts.all() else ((counts > 0).cumsum() - 1)[offsets]
            return (used + lowest).astype(labels.dtype), codes, counts[used]
    try:
        return np.unique(labels, return_inverse=True, return_counts=True)
    except TypeError:
        raise TypeError("Labels must be all numbers or all strings, with none missing.") from None


class Groups:
    """The sorted distinct `names`, each row's position among them in `codes`, and their `sizes`."""

    def __init__(self, labels: Array) -> None:
        self.names, codes, self.sizes = _encode(labels)
        self.codes: Indices = codes.astype(np.uint32)
        self.n, self.k = len(labels), len(self.names)

    @cached_property
    def order(self) -> Array:
        """The rows, group after group. Narrow keys get NumPy's radix sort."""
        return self.codes.astype(np.min_scalar_type(self.k)).argsort(kind="stable")

    @cached_property
    def members(self) -> list[Array]:
        return np.split(self.order, self.sizes.cumsum()[:-1])

    @property
    def can_be_scored(self) -> bool:
        return 1 < self.k < self.n

    def require_several(self, noise: int = 0) -> None:
        if not self.can_be_scored:
            raise ValueError(
                f"Number of labels is {self.k}{', without the noise' * bool(noise)}. "
                "Valid values are 2 to n_samples - 1 (inclusive): the score compares clusters."
            )
