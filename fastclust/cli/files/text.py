"""Text in any encoding that the user names."""

import bz2
import gzip
import lzma
import zlib
from collections.abc import Iterator
from compression import zstd
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

from fastclust.cli.files.kinds import compression_of

_OPENERS: dict[str, Any] = {
    "": open,
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": zstd.open,
}


@contextmanager
def opened(path: Path, encoding: str | None, newline: str | None = None) -> Iterator[TextIO]:
    try:
        with _OPENERS[compression_of(path)](
            path, "rt", encoding=encoding or "utf-8-sig", newline=newline
        ) as file:
            yield file
    except UnicodeError:
        raise ValueError(
            f"{path} is not text in {encoding or 'UTF-8'}. Pass its --encoding: spreadsheets on "
            "Windows save cp1252, or utf-16 for 'Unicode text'."
        ) from None
    except (EOFError, lzma.LZMAError, zlib.error, zstd.ZstdError, OSError) as error:
        if getattr(error, "errno", None):  # The system's own. Those of gzip and bz2 have none.
            raise
        raise ValueError(f"{path} is damaged: {error}") from None


def read_lines(path: Path, encoding: str | None) -> list[str]:
    with opened(path, encoding) as file:
        return [line.rstrip("\n").removeprefix("\ufeff") for line in file]
