"""A decoded picture and its thumbnail."""

import io
from dataclasses import dataclass

from PIL import Image


@dataclass(frozen=True)
class Picture:
    image: Image.Image
    width: int
    height: int
    format: str
    taken: str | None
    pixel_hash: bytes

    def thumbnail(self) -> bytes:
        encoded = io.BytesIO()
        self.image.save(encoded, "JPEG", quality=80, comment=b"")
        return encoded.getvalue()
