"""Which format a saved model or a record has, and which libraries made it."""

import platform
from importlib import metadata
from typing import Any

from fastclust.version import __version__

VERSION = 1  # Raise it with any change that an earlier release could misread.
_LIBRARIES = ("numpy", "numba", "scipy", "scikit-learn")


class FormatError(ValueError):
    """Saved data is damaged, of another kind, or from a later release."""


def libraries() -> dict[str, str]:
    own = {"fastclust": __version__, "python": platform.python_version()}
    return own | {name: metadata.version(name) for name in _LIBRARIES}


def header(kind: str) -> dict[str, Any]:
    return {"format": f"fastclust {kind}", "format_version": VERSION, "versions": libraries()}


def require_readable(document: Any, kind: str, source: str) -> None:
    if not isinstance(document, dict) or document.get("format") != f"fastclust {kind}":
        hint = " Parse it with json.loads first." * isinstance(document, str)
        raise FormatError(f"{source} is not a fastclust {kind}.{hint}")
    if not isinstance(document.get("format_version"), int):
        raise FormatError(f"{source} is damaged: it has no format version.")
    if document["format_version"] > VERSION:
        raise FormatError(
            f"{source} has format version {document['format_version']}, but this release reads "
            f"only up to {VERSION}. Upgrade fastclust."
        )
