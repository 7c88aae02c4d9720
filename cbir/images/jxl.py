"""JPEG XL, through the optional plug-in."""

from dataclasses import replace
from typing import IO

from cbir.images.boxes import find_box
from cbir.images.errors import UnreadableImageError
from cbir.images.frames import unreadable_frames
from cbir.images.metadata import read_metadata
from cbir.images.request import Request, Size, Stored
from cbir.images.shrink import shrink

_SIGNATURE = b"\xff\x0a"
_RATIOS = ((1, 1), (12, 10), (4, 3), (3, 2), (16, 9), (5, 4), (2, 1))


def read_jxl(file: IO[bytes], length: int, request: Request) -> Stored:
    try:
        from pillow_jxl.JpegXLImagePlugin import JXLImageFile
    except ImportError:
        raise UnreadableImageError(
            "JPEG XL needs an extra: pip install pillow-jxl-plugin "
            "(in a checkout: uv sync --extra jxl)"
        ) from None

    # The plug-in decodes as it opens, so the limits need a header read of our own.
    size, applied, is_plain, may_be_animated = _read_header(file, length)
    request.admit(size, 8.3 if is_plain else 16, 2 * length)
    file.seek(0)
    image = JXLImageFile(file)
    image.load()
    metadata = read_metadata(image)
    if image.jpeg:
        # The plug-in rebuilt the original JPEG, which is not turned yet.
        applied = 1
    elif applied != 1:
        metadata = replace(metadata, orientation=applied)
    later = unreadable_frames() if may_be_animated else None
    return Stored(shrink(image, request.factor(size), applied), size, "jxl", metadata, later=later)


def _read_header(file: IO[bytes], length: int) -> tuple[Size, int, bool, bool]:
    """The stored size, the orientation, whether it is surely 8-bit and opaque, and may be animated.

    These come from SizeHeader and ImageMetadata in ISO/IEC 18181-1.
    """
    if file.read(2) != _SIGNATURE:
        file.seek(find_box(file, 0, length, b"jxlc", b"jxlp")[0])
        # In a `jxlp` box, four bytes of numbering come first.
        if file.read(2) != _SIGNATURE:
            file.read(4)
    stream = int.from_bytes(file.read(16), "little")

    def bits(count: int) -> int:
        nonlocal stream
        stream, value = divmod(stream, 1 << count)
        return value

    def dimension() -> int:
        return 8 * (bits(5) + 1) if in_eighths else bits((9, 13, 18, 30)[bits(2)]) + 1

    in_eighths = bits(1)
    height = dimension()
    if ratio := bits(3):
        across, down = _RATIOS[ratio - 1]
        width = height * across // down
    else:
        width = dimension()
    if bits(1):  # all fields have their defaults
        return (width, height), 1, True, False
    orientation, has_more_headers = (bits(3) + 1, bits(3)) if bits(1) else (1, 0)
    is_deep, _, has_extra_channels = bits(3), bits(1), bits(2)
    is_plain = not (has_more_headers or is_deep or has_extra_channels)
    return (width, height), orientation, is_plain, bool(has_more_headers)
