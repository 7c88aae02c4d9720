"""Orientation, date and colour space. Damaged tags never cost a picture."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

from PIL import Image
from PIL.ExifTags import IFD, Base

# From the EXIF orientation to the operation that makes the stored pixels upright.
TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}

_DATE = re.compile(r"\s*(\d{4})[-:/.](\d\d)[-:/.](\d\d)[ T](\d\d)[:.](\d\d)(?:[:.](\d\d))?")
# What clocks that were never set count from: QuickTime's, Unix's and DOS's.
_EPOCHS = {datetime(year, 1, 1) for year in (1904, 1970, 1980)}
_YEARS = range(1826, 2100)


@dataclass(frozen=True)
class Metadata:
    orientation: int = 1
    taken: str | None = None
    icc_profile: bytes | None = None
    # Colour primaries and transfer curve, numbered as in ITU-T H.273.
    cicp: tuple[int, int] | None = None


def read_metadata(image: Image.Image) -> Metadata:
    orientation, taken = 1, None
    # Pillow's tag parser raises many kinds of error. What was read before one still counts.
    with suppress(Exception):
        exif = image.getexif()
        if exif.get(Base.Orientation) in TURNS:
            orientation = int(exif[Base.Orientation])
        if exif:
            taken = date_taken(exif)
            taken = date_taken(exif.get_ifd(IFD.Exif)) or taken
    profile = image.info.get("icc_profile")
    nclx = image.info.get("nclx_profile")
    return Metadata(
        orientation,
        taken,
        profile if isinstance(profile, bytes) else None,
        (nclx["color_primaries"], nclx["transfer_characteristics"]) if nclx else None,
    )


def date_taken(tags: Mapping[int, object]) -> str | None:
    """The first plausible date among the tags, as ISO 8601 local time."""
    for tag in (Base.DateTimeOriginal, Base.DateTimeDigitized, Base.DateTime):
        text = tags.get(tag)
        if isinstance(text, bytes):
            text = text.decode("latin-1")
        if isinstance(text, str) and (match := _DATE.match(text)):
            with suppress(ValueError):
                year, month, day, hour, minute, second = map(int, match.groups("0"))
                date = datetime(year, month, day, hour, minute, second)
                if year in _YEARS and date not in _EPOCHS:
                    return date.isoformat()
    return None


def turned_size(size: tuple[int, int], orientation: int) -> tuple[int, int]:
    """The size after the turn; equally, the size before it."""
    return (size[1], size[0]) if orientation >= 5 else size
