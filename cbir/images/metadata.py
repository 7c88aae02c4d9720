"""Orientation, date and colour space. Damaged tags never cost a picture."""

from contextlib import suppress
from dataclasses import dataclass

from PIL import Image
from PIL.ExifTags import IFD, Base

from cbir.images import dates, spaces, xmp
from cbir.images.spaces import ColorSpace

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

_IPTC_DATE, _IPTC_TIME = (2, 55), (2, 60)


@dataclass(frozen=True)
class Metadata:
    orientation: int = 1
    taken: str | None = None
    icc_profile: bytes | None = None
    # It counts only where there is no profile.
    space: ColorSpace = ColorSpace()  # noqa: RUF009


def read_metadata(image: Image.Image) -> Metadata:
    orientation, original, later, space = 1, None, None, ColorSpace()
    # Pillow's tag parser raises many kinds of error. What was read before one still counts.
    with suppress(Exception):
        main = image.getexif()
        if main.get(Base.Orientation) in TURNS:
            orientation = int(main[Base.Orientation])
        if main:
            later = dates.in_exif(main)
            exif = main.get_ifd(IFD.Exif)
            original = dates.in_text(
                exif.get(Base.DateTimeOriginal, main.get(Base.DateTimeOriginal))
            )
            later = dates.in_exif(exif) or later
            is_needed = IFD.Interop in exif and exif.get(Base.ColorSpace) != 1
            space = spaces.from_exif(main, exif, main.get_ifd(IFD.Interop) if is_needed else {})
    info = image.info
    if nclx := info.get("nclx_profile"):
        space = spaces.from_cicp(nclx["color_primaries"], nclx["transfer_characteristics"])
    elif "srgb" not in info and (info.get("gamma") or info.get("chromaticity")):
        space = spaces.from_numbers(info.get("chromaticity"), 1 / (info.get("gamma") or 0.4545))
    profile = info.get("icc_profile")
    taken = original or _date_elsewhere(image) or later
    return Metadata(orientation, taken, profile if isinstance(profile, bytes) else None, space)


def _date_elsewhere(image: Image.Image) -> str | None:
    """In XMP, IPTC or PNG's text. EXIF's other dates may be those of a scan or an edit."""
    packet = image.info.get("xmp")
    said = xmp.parse(packet.strip(b"\0 \r\n")) if isinstance(packet, bytes) else xmp.Xmp()
    if not said.taken and ("photoshop" in image.info or image.format == "TIFF"):
        from PIL.IptcImagePlugin import getiptcinfo

        with suppress(Exception):
            iptc: dict = getiptcinfo(image) or {}  # type: ignore[arg-type]
            day, time = iptc[_IPTC_DATE].decode(), iptc.get(_IPTC_TIME, b"").decode()
            clock = f" {time[:2]}:{time[2:4]}:{time[4:6]}" if time else ""
            if found := dates.in_text(f"{day[:4]}-{day[4:6]}-{day[6:8]}{clock}"):
                return found
    return said.taken or said.digitised or dates.in_text(image.info.get("Creation Time"))


def turned_size(size: tuple[int, int], orientation: int) -> tuple[int, int]:
    """The size after the turn; equally, the size before it."""
    return (size[1], size[0]) if orientation >= 5 else size
