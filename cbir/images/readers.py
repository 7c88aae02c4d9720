"""Recognise a format by its first bytes, and read those that need little special care.

Readers build Pillow's plug-in classes directly. `Image.open` would try formats that are not
listed here, and would apply a process-wide pixel limit that is not ours to change.
"""

import re
import struct
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import IO

from PIL import Image

from cbir.images.boxes import find_box
from cbir.images.errors import UnreadableImageError
from cbir.images.frames import later_frames
from cbir.images.heif import read_avif, read_heic
from cbir.images.jpeg import read_jpeg
from cbir.images.jxl import read_jxl
from cbir.images.metadata import read_metadata
from cbir.images.raw import read_raw
from cbir.images.request import Request, Stored
from cbir.images.shrink import bytes_per_pixel, shrink
from cbir.images.spaces import from_cicp
from cbir.images.tiff import read_tiff

# Takes a file at its start, and the file's length.
Reader = Callable[[IO[bytes], int, Request], Stored]

HEAD_BYTES = 64
_SHORTEST_RAW = 50_000


def read_image(image: Image.Image, name: str, request: Request, copies: float = 1) -> Stored:
    """Read an opened image at full size, of which its codec holds `copies` at once."""
    request.admit(image.size, copies * bytes_per_pixel(image.mode))
    image.load()
    return Stored(shrink(image, request.factor(image.size)), image.size, name, read_metadata(image))


def _read_animated(image: Image.Image, name: str, request: Request, copies: float) -> Stored:
    return replace(read_image(image, name, request, copies), later=later_frames(image, request))


def _read_png(file: IO[bytes], length: int, request: Request) -> Stored:
    from PIL.PngImagePlugin import PngImageFile

    # An animated file allocates its canvas as it opens.
    chunk, width, height = struct.unpack(">12x4sII", file.read(24))
    if chunk == b"IHDR":
        request.admit((width, height), 0)
    file.seek(0)
    image = PngImageFile(file)
    # Pillow passes over this chunk, which overrules any profile. It comes before the pixels.
    start = file.tell()
    file.seek(0)
    cicp = re.search(rb"\0\0\0\x04cICP(.)(.)\0(.)", file.read(min(start, 1 << 22)), re.DOTALL)
    stored = _read_animated(image, "png", request, copies=2 if image.is_animated else 1)
    if cicp is None:
        return stored
    space = from_cicp(cicp[1][0], cicp[2][0], is_narrow_range=not cicp[3][0])
    return replace(stored, metadata=replace(stored.metadata, icc_profile=None, space=space))


def _read_gif(file: IO[bytes], length: int, request: Request) -> Stored:
    from PIL.GifImagePlugin import GifImageFile

    # Opening allocates the canvas.
    request.admit(struct.unpack("<6xHH", file.read(10)), 0)
    file.seek(0)
    return _read_animated(GifImageFile(file), "gif", request, copies=2)


def _read_bmp(file: IO[bytes], length: int, request: Request) -> Stored:
    from PIL.BmpImagePlugin import BmpImageFile

    image = BmpImageFile(file)
    return read_image(image, "bmp", request, copies=1 if image.tile[0].codec_name == "raw" else 3)


def _read_webp(file: IO[bytes], length: int, request: Request) -> Stored:
    from PIL.WebPImagePlugin import WebPImageFile

    if int.from_bytes(file.read(8)[4:], "little") + 8 > length:
        raise EOFError
    file.seek(0)
    return _read_animated(WebPImageFile(file), "webp", request, copies=4)


def _read_pnm(file: IO[bytes], length: int, request: Request) -> Stored:
    from PIL.PpmImagePlugin import PpmImageFile

    image = PpmImageFile(file)
    tile = image.tile[0]
    if tile.codec_name == "ppm" and tile.args == ("RGB", 65535):
        # Pillow would unpack 16-bit colour one sample at a time, in Python.
        image.tile = [tile._replace(codec_name="raw", args="RGB;16B")]
    return read_image(image, "pnm", request, copies=1 if image.tile[0].codec_name == "raw" else 3)


def _read_psd(file: IO[bytes], length: int, request: Request) -> Stored:
    from PIL.PsdImagePlugin import PsdImageFile

    head = file.read(24)
    if head[5:6] == b"\2" or head[22:] in (b"\0\x10", b"\0\x20"):
        raise UnreadableImageError(
            "Photoshop files of 16 or 32 bits, and large documents (PSB), are not supported; "
            "save a copy as TIFF"
        )
    file.seek(0)
    return read_image(PsdImageFile(file), "psd", request)


def _read_jpeg2000(file: IO[bytes], length: int, request: Request) -> Stored:
    from PIL.Jpeg2KImagePlugin import Jpeg2KImageFile

    image = Jpeg2KImageFile(file)
    size, factor = image.size, request.factor(image.size)
    file.seek(find_box(file, 0, length, b"jp2c")[0] if image.codec == "jp2" else 0)
    # Each wavelet level left undecoded halves the size. The coding style says how many there are.
    style = re.search(rb"\xff\x52\0.{6}(.)", file.read(4096), re.DOTALL)
    levels = min(style[1][0] if style else 0, (factor & -factor).bit_length() - 1)
    request.admit(size, 0.5 + (6 * len(image.getbands()) + 4) / 4**levels, 2 * length)
    # Pillow's own `reduce` rounds the size to the nearest, and fails where the codec rounds up.
    image._size = (-(-size[0] >> levels), -(-size[1] >> levels))
    tile = image.tile[0]
    assert isinstance(tile.args, tuple)
    arguments = (tile.args[0], levels, *tile.args[2:])
    image.tile = [tile._replace(extents=(0, 0, *image.size), args=arguments)]
    image.load()
    return Stored(shrink(image, factor >> levels), size, "jpeg2000")


# The allow-list: the name in messages, how the file starts, and its reader. First match wins.
_FORMATS: list[tuple[str, bytes, Reader]] = [
    ("JPEG", rb"\xff\xd8\xff", read_jpeg),
    ("PNG", rb"\x89PNG\r\n\x1a\n", _read_png),
    ("GIF", rb"GIF8[79]a", _read_gif),
    ("BMP", rb"BM.{12}[\x0c\x28\x34\x38\x40\x6c\x7c]\0\0\0", _read_bmp),
    ("WebP", rb"RIFF....WEBP", _read_webp),
    (
        "camera RAW",
        rb"IIR[OS]|MMOR|IIU\0|FUJIFILM|II....HEAPCCDR|\0MRM|....ftypcrx |(.{8})?IIII.waR",
        read_raw,
    ),
    ("TIFF", rb"II[*+]\0|MM\0[*+]", read_tiff),
    ("AVIF", rb"....ftyp(avi[fs]|m[is]f1(....)+?avi[fs])", read_avif),
    ("HEIC", rb"....ftyp(hei[cxms]|hev[cxms]|m[is]f1)", read_heic),
    ("JPEG 2000", rb"\xff\x4f\xff\x51|\0\0\0\x0cjP  \r\n\x87\n", _read_jpeg2000),
    ("JPEG XL", rb"\xff\x0a|\0\0\0\x0cJXL \r\n\x87\n", read_jxl),
    ("PNM", rb"P[1-6f]\s", _read_pnm),
    ("Photoshop", rb"8BPS", _read_psd),
]

# What often hides behind a picture's extension.
_OTHER_FILES = {
    rb"%!|\xc5\xd0\xd3\xc6": "PostScript (EPS), which is never run; export it as PNG",
    rb"%PDF": "a PDF document; export its pages as pictures",
    rb"(?i)(\xef\xbb\xbf)?\s*<(!doctype|html|head|\?xml|svg)": (
        "a web page, SVG or other markup, not a photo; if it was a download, fetch it again"
    ),
    rb"....ftyp|RIFF....AVI |\x1aE\xdf\xa3": "a video, not a picture",
    rb"PK\x03\x04": "a ZIP archive, not a picture",
    rb"version https://git-lfs": "a Git LFS pointer; fetch the picture with `git lfs pull`",
    rb"\x00\x05\x16\x07": "macOS's metadata about another file, not a picture",
    rb"\0+\Z": "blank at its start, as after a failed copy; copy it again",
}


def recognise(head: bytes) -> tuple[str, Reader]:
    """The name and reader of the format that starts with these `HEAD_BYTES`."""
    for name, signature, reader in _FORMATS:
        if re.match(signature, head, re.DOTALL):
            return name, reader
    return "camera RAW", _read_headerless


def _read_headerless(file: IO[bytes], length: int, request: Request) -> Stored:
    """Some cameras write bare sensor data, which LibRaw knows by the file's length."""
    head = file.read(HEAD_BYTES)
    if length >= _SHORTEST_RAW:
        with suppress(UnreadableImageError):
            return read_raw(file, length, request)
    for signature, description in _OTHER_FILES.items():
        if re.match(signature, head, re.DOTALL):
            raise UnreadableImageError(f"the file is {description}")
    raise UnreadableImageError(
        "the file is not a picture in a supported format (such as JPEG, PNG, HEIC, WebP, TIFF "
        "or camera RAW)"
    )
