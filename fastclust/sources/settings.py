"""Checks of the settings that callers pass. Each error names the cause and the way out."""

import math
import numbers
from collections.abc import Collection

import numpy as np

type RandomState = int | np.random.Generator | np.random.RandomState | None


def as_count(value: object, name: str, *, least: int = 1) -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or int(value) < least:
        raise ValueError(f"{name} must be a whole number of at least {least}, not {value!r}.")
    return int(value)


def as_cluster_count(value: object, n_present: int, n: int, name: str = "n_clusters") -> int:
    k = as_count(value, f"The number of clusters ({name}, or k)")
    if k > n_present:
        counted = "" if n_present == n else " (rows of weight zero do not count)"
        raise ValueError(
            f"n_samples={n_present} should be >= {name}={k}{counted}. Ask for fewer clusters."
        )
    return k


def as_flag(value: object, name: str) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{name} must be True or False, not {value!r}.")
    return bool(value)


def as_amount(value: object, name: str) -> float:
    if (
        isinstance(value, bool)
        or not isinstance(value, numbers.Real)
        or not 0 <= float(value) < math.inf
    ):
        raise ValueError(f"{name} must be a number of at least 0, not {value!r}.")
    return float(value)


def as_choice(value: object, name: str, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}.")
    return value


def as_callback[Function](callback: Function | None) -> Function | None:
    if callback is not None and not callable(callback):
        raise TypeError(f"callback must be a function or None, not {callback!r}.")
    return callback


def as_seed(random_state: object) -> int:
    """The integer that repeats a run. A generator is advanced to draw it."""
    if random_state is None:
        # As in scikit-learn, np.random.seed governs a fit that is given no seed.
        return int.from_bytes(np.random.bytes(4), "little")  # noqa: NPY002
    if isinstance(random_state, np.random.Generator | np.random.RandomState):
        return int.from_bytes(random_state.bytes(4), "little")
    if isinstance(random_state, numbers.Integral) and int(random_state) >= 0:
        return int(random_state)
    raise ValueError(
        f"random_state must be None, an int of at least 0, a Generator or a RandomState, "
        f"not {random_state!r}."
    )
