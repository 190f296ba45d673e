"""What a file's name says it is."""

from pathlib import Path

IMAGES = (".png", ".jpg", ".jpeg", ".bmp", ".gif", ".tif", ".tiff", ".webp")
ARRAYS = (".npy", ".npz")
PARQUET = (".parquet", ".pq")
TEXT = (".csv", ".tsv", ".tab", ".txt")
_COMPRESSIONS = (".gz", ".zst", ".bz2", ".xz")


def compression_of(path: Path) -> str:
    return path.suffix.lower() if path.suffix.lower() in _COMPRESSIONS else ""


def suffix_of(path: Path) -> str:
    """Without that of a compression."""
    return (path.with_suffix("") if compression_of(path) else path).suffix.lower()
