"""JPEG and MPO: decoding at reduced scale, files cut short, and removing metadata."""

import re
from typing import IO

from PIL import Image
from PIL.JpegImagePlugin import JpegImageFile

from cbir.images.errors import UnreadableImageError
from cbir.images.metadata import read_metadata
from cbir.images.request import Request, Stored
from cbir.images.shrink import shrink

_SMALL_BYTES = 65_536
_SMALL_SIDE = 512
# A file that was cut short is still used if it lacks less than this share of its rows.
_MOST_MISSING = 0.25

_START, _END = b"\xff\xd8", b"\xff\xd9"
_SCAN, _COMMENT, _JFIF, _ADOBE = 0xDA, 0xFE, 0xE0, 0xEE
_END_OR_METADATA = re.compile(rb"\xff[\xd9\xe0-\xef\xfe]")
_SCAN_OF_ONE_CHANNEL = b"\xff\xda\x00\x08\x01"
_SCAN_TO_LAST_COEFFICIENT = re.compile(_SCAN_OF_ONE_CHANNEL + rb"(.)..\x3f", re.DOTALL)


class _Jpeg(JpegImageFile):
    """Reads up to where the file ends, without Pillow's process-wide LOAD_TRUNCATED_IMAGES."""

    cut_short = False

    def load_read(self, read_bytes: int) -> bytes:
        assert self.fp is not None
        data = self.fp.read(read_bytes)
        if data or self.cut_short:
            return data
        self.cut_short = True
        return _END


def read_jpeg(file: IO[bytes], length: int, request: Request) -> Stored:
    image = _Jpeg(file)
    size, first_scan = image.size, file.tell()
    factor = request.factor(size)
    scale = min(factor, 8, 1 << (min(size).bit_length() - 1))
    progressive = "progressive" in image.info
    file.seek(first_scan - 10)
    channel_by_channel = image.layers > 1 and file.read(5) == _SCAN_OF_ONE_CHANNEL
    # A picture sent in several scans is held whole, as 16-bit coefficients, at any scale.
    coefficients = 2 * _samples_per_pixel(image) if progressive or channel_by_channel else 0
    request.admit(size, 8 / scale**2 + coefficients)
    if scale > 1:
        image.draft(None, (size[0] // scale, size[1] // scale))
    image.load()
    small_jpeg = None
    if image.cut_short:
        file.seek(first_scan)
        if _ends_in_grey(image) or (progressive and _lacks_detail(file.read(), image.layers)):
            raise UnreadableImageError(
                "the JPEG file is cut short and much of the picture is missing; copy it again"
            )
    elif length <= _SMALL_BYTES and max(size) <= _SMALL_SIDE and image.mode != "CMYK":
        file.seek(0)
        small_jpeg = file.read()
    pixels, metadata = shrink(image, factor // scale), read_metadata(image)
    return Stored(pixels, size, "jpeg", metadata, small_jpeg, is_cut_short=image.cut_short)


def _samples_per_pixel(image: JpegImageFile) -> float:
    samples = [across * down for _, across, down, _ in image.layer]
    return sum(samples) / max(samples)


def _ends_in_grey(image: Image.Image) -> bool:
    """Whether the last rows are all the middle grey that libjpeg puts where data is missing."""
    rows = image.crop((0, int(image.height * (1 - _MOST_MISSING)), image.width, image.height))
    return all(sum(band.histogram()[127:129]) == rows.width * rows.height for band in rows.split())


def _lacks_detail(scans: bytes, channels: int) -> bool:
    """Whether a progressive file ends before the fine detail of some channel begins."""
    return len(set(_SCAN_TO_LAST_COEFFICIENT.findall(scans))) < channels


def without_metadata(jpeg: bytes) -> bytes | None:
    """The same compressed picture without tags, comments or trailing data; None if unsure."""
    kept, position = [_START], len(_START)
    while jpeg[position : position + 1] == b"\xff" and position + 4 < len(jpeg):
        marker = jpeg[position + 1]
        if marker == _SCAN:
            end = _END_OR_METADATA.search(jpeg, position)
            if end is None or end[0] != _END:
                return None
            return b"".join([*kept, jpeg[position : end.end()]])
        following = position + 2 + int.from_bytes(jpeg[position + 2 : position + 4])
        segment = jpeg[position:following]
        # These two say how colour is coded. At their usual length they hold nothing else.
        says_colour = (marker, segment[4:9], len(segment)) in (
            (_JFIF, b"JFIF\0", 18),
            (_ADOBE, b"Adobe", 16),
        )
        if says_colour or 0xC0 <= marker < _JFIF:
            kept.append(segment)
        elif not (_JFIF <= marker <= 0xEF or marker == _COMMENT):
            return None
        position = following
    return None
