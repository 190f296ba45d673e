"""A saved model: a zip archive of one JSON document and .npy arrays."""

import json
import os
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from fastclust.runtime.arrays import Array
from fastclust.storage.atomic import replacing
from fastclust.storage.models import assemble, describe, give_functions, steps_of
from fastclust.storage.values import decode, encode
from fastclust.storage.versions import FormatError, header, require_readable

_DOCUMENT = "model.json"
_SIGNS_OF_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError),
    *(ValueError, TypeError, LookupError, AttributeError),
)


def save(model: Any, path: str | os.PathLike[str]) -> None:
    """Write a fitted estimator, alone or in a `Pipeline` behind `StandardScaler` and `PCA`.

    The file holds no code. If writing fails, an earlier file at `path` stays as it was.
    """
    arrays: list[Array] = []
    steps = encode([describe(*step) for step in steps_of(model)], arrays)
    with replacing(path) as draft, zipfile.ZipFile(draft, "w") as archive:
        archive.writestr(zipfile.ZipInfo(_DOCUMENT), json.dumps(header("model") | {"steps": steps}))
        for number, array in enumerate(arrays):
            with archive.open(f"{number}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)


def _read(archive: zipfile.ZipFile, source: str) -> Any:
    def stored_array(number: int) -> Array:
        with archive.open(f"{number}.npy") as member:
            return np.lib.format.read_array(member, allow_pickle=False)

    if damaged := archive.testzip():  # A damaged header could otherwise ask for any memory.
        raise zipfile.BadZipFile(f"bad checksum of {damaged}")
    document = json.loads(archive.read(_DOCUMENT))
    require_readable(document, "model", source)
    return decode(document["steps"], stored_array)


def load(path: str | os.PathLike[str], **functions: Callable[..., Any]) -> Any:
    """Read what `save` wrote. Pass again any function that was the `metric` or `init`."""
    with Path(path).open("rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                model = assemble(_read(archive, str(path)))
        except FormatError:
            raise
        except _SIGNS_OF_DAMAGE as error:
            raise FormatError(f"{path} is damaged, or is not a fastclust model: {error}") from error
    give_functions(model, functions)
    return model
