"""Decode a file, bytes or a PIL image to a `Picture`."""

import io
from pathlib import Path

import xxhash
from PIL import Image, ImageOps

from cbir.images.errors import UnreadableImageError
from cbir.images.picture import Picture


def decode(
    source: bytes | Path | Image.Image, side: int = 352, memory: int | None = None
) -> Picture:
    try:
        if isinstance(source, Image.Image):
            image = source
            width, height = image.size
        else:
            file = io.BytesIO(source) if isinstance(source, bytes) else source
            image = Image.open(file, formats=["JPEG", "PNG", "GIF", "BMP", "WEBP", "TIFF"])
            width, height = image.size
            image.draft(None, (side, side))
        small = image.convert("RGB")
        small = small.reduce(max(1, min(small.size) // side))
        if image.getexif().get(0x0112) in (5, 6, 7, 8):
            width, height = height, width
        digest = xxhash.xxh3_128_digest(small.tobytes())
        name = (image.format or "image").lower()
        return Picture(ImageOps.exif_transpose(small), width, height, name, None, digest)
    except Exception as error:
        raise UnreadableImageError("not a readable picture") from error
