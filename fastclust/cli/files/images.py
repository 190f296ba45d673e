"""Pictures, as one row for each pixel."""

from pathlib import Path

import numpy as np

from fastclust.runtime.arrays import Array

_WITH_ALPHA = (".png", ".webp", ".tif", ".tiff")
_ORIENTATION = 0x0112  # its EXIF tag


class Picture:
    """`X` is RGB, or one channel if the image is deeper than 8 bits."""

    def __init__(self, path: Path) -> None:
        from PIL import Image

        try:
            with Image.open(path) as image:
                is_deep = image.mode.startswith(("I", "F"))
                has_alpha = image.has_transparency_data and not is_deep
                rgba = image.convert("RGBA") if has_alpha else None
                pixels = np.atleast_3d(
                    np.asarray(image if is_deep else (rgba or image).convert("RGB"))
                )
                self._alpha = rgba.getchannel("A") if rgba else None
                self._orientation = image.getexif().get(_ORIENTATION, 1)
        except Image.DecompressionBombError as error:
            raise ValueError(f"{path} is too large: {error}") from None
        self.height, self.width, channels = pixels.shape
        self.X = pixels.reshape(-1, channels)
        self.names = ["red", "green", "blue"] if channels == 3 else ["gray"]

    def write(self, path: Path, labels: Array, palette: Array) -> None:
        """Each pixel in its cluster's colour. Noise keeps its own, and no metadata is copied."""
        from PIL import Image, ImageOps

        if self.X.dtype.kind in "iu":
            limits = np.iinfo(self.X.dtype)
            palette = np.rint(np.nan_to_num(palette)).clip(limits.min, limits.max)
        pixels = np.vstack([palette, self.X[:1]]).astype(self.X.dtype)[labels]
        pixels[labels < 0] = self.X[labels < 0]
        pixels = pixels.reshape(self.height, self.width, -1)
        image = Image.fromarray(pixels if len(self.names) == 3 else pixels[..., 0])
        if self._alpha and path.suffix.lower() in _WITH_ALPHA:
            image.putalpha(self._alpha)
        image.getexif()[_ORIENTATION] = self._orientation
        ImageOps.exif_transpose(image).save(path, lossless=True)
