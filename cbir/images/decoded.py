"""A decoded picture and its thumbnail."""

import io
from dataclasses import dataclass, field

from PIL import Image

from cbir.images.jpeg import without_metadata

# Tiles are about 200 CSS pixels wide, at two device pixels each.
_TILE_SIDE = 400
_TILE_LENGTH = 1200
# Resizing costs more time than a slightly smaller file is worth.
_WORTH_RESIZING = 0.85


@dataclass(frozen=True)
class DecodedImage:
    """`image` is reduced, upright sRGB; `width` and `height` are those of the upright original.

    `taken` is ISO 8601 local time. `pixel_hash` covers the reduced pixels before orientation and
    colour profile apply, so rewriting tags does not change it; it does depend on `side`. Where
    there are several `frames` or pages, 16 more bytes cover the later ones.

    `orientation` is the file's own, and `corrected` the one that was used, if that differs.
    """

    image: Image.Image
    width: int
    height: int
    format: str
    taken: str | None
    pixel_hash: bytes
    frames: int
    orientation: int
    corrected: int | None
    is_cut_short: bool
    _small_jpeg: bytes | None = field(default=None, repr=False)

    def thumbnail(self) -> bytes:
        """A JPEG for a tile, without metadata. A small JPEG original is not encoded again."""
        if self._small_jpeg and (stripped := without_metadata(self._small_jpeg)):
            return stripped
        tile = self.image
        scale = min(_TILE_SIDE / min(tile.size), _TILE_LENGTH / max(tile.size))
        if scale < _WORTH_RESIZING:
            size = max(1, round(tile.width * scale)), max(1, round(tile.height * scale))
            tile = tile.resize(size, Image.Resampling.HAMMING)
        encoded = io.BytesIO()
        tile.save(encoded, "JPEG", quality=78)
        return encoded.getvalue()
