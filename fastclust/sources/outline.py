"""What is known of a job's rows, wherever they live."""

import math
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np

from fastclust.sources.extent import Extent

SMALLEST_MAGNITUDE = 1e-140  # Below it, squared differences lose digits to underflow.
UNIT_WEIGHTS = Extent(1.0, 1.0, 1.0)
_HEADROOM = 2**12  # Exact summation needs this much room above its largest term.


class Outline(ABC):
    """
    Attributes
    ----------
    n, d, n_present : the number of rows, of columns, and of rows of positive weight
    width : d, padded to whole vectors
    dtype : the dtype of centres
    """

    n: int
    d: int
    width: int
    n_present: int
    dtype: np.dtype[Any]
    weighted: bool
    on_sphere: bool
    weight_extent: Extent
    is_sparse = False

    @property
    @abstractmethod
    def extent(self) -> Extent: ...

    @property
    @abstractmethod
    def total_weight(self) -> float: ...

    @abstractmethod
    def map_parts[T](self, function: Callable[[Any], T]) -> list[T]:
        """Call `function` with each part of the rows, as `Points`, where that part lives."""

    def require_summable(self, magnitude: float | None = None) -> None:
        """Refuse coordinates of this size, or the rows', if float64 cannot hold their inertia."""
        magnitude = self.extent.magnitude if magnitude is None else magnitude
        heaviest = self.weight_extent.highest
        largest_term = max(4 * magnitude * magnitude * self.d, 1.0) * max(heaviest, 1.0)
        if largest_term * (self.n + _HEADROOM) > sys.float_info.max / 4:
            raise ValueError(
                f"Squared distances overflow float64: values reach {magnitude:.3g}"
                + (f" and weights {heaviest:.3g}" if self.weighted else "")
                + ". Scale the data down."
            )
        if magnitude and magnitude * math.sqrt(min(heaviest, 1.0)) < SMALLEST_MAGNITUDE:
            raise ValueError(
                f"Squared distances underflow float64: no value exceeds {magnitude:.3g}"
                + (f" and no weight {heaviest:.3g}" if self.weighted else "")
                + (". Scale them up." if self.weighted else ". Scale the data up.")
            )
