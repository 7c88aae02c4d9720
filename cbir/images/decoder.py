"""Decode a file, bytes or a PIL image to a `DecodedImage`."""

import errno
import io
import os
import stat
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import xxhash
from PIL import Image, ImageFile

from cbir.errors import CbirError
from cbir.images.color import to_srgb
from cbir.images.decoded import DecodedImage
from cbir.images.errors import UnreadableImageError
from cbir.images.formats import MAX_FILE_BYTES
from cbir.images.metadata import TURNS, turned_size
from cbir.images.readers import HEAD_BYTES, read_image, recognise
from cbir.images.request import Request, Stored

# Sharp on a tile, and just low enough for 10-megapixel JPEGs to decode at 1/8 scale.
DEFAULT_SIDE = 340

# Formats, by Pillow's names, whose unread images are decoded from their file instead.
_REREAD = {"JPEG", "MPO", "PNG", "GIF", "BMP", "TIFF", "AVIF", "JPEG2000", "PPM"}
# Threads may share a caller's image, and an unread one has a single position in its file.
_callers_images = threading.Lock()


def decode(
    source: bytes | Path | Image.Image, side: int = DEFAULT_SIDE, memory: int | None = None
) -> DecodedImage:
    """The picture in `source`, upright and in sRGB, reduced to about `side` on its short side.

    The short side is 0.9 to 1.8 times `side`, or less for small pictures and long panoramas.
    Raises `HeavyImageError`, before decoding, if that would take more than `memory` bytes, and
    `UnreadableImageError` for every other failure.
    """
    request = Request(side, memory)
    if isinstance(source, Image.Image):
        with _callers_images, _explained("image"):
            return _finish(_read_callers_image(source, request))
    if isinstance(source, bytes):
        return _finish(_read_file(io.BytesIO(source), request))
    try:
        # Opening a pipe would wait for ever.
        if not stat.S_ISREG(os.stat(source).st_mode):
            raise UnreadableImageError("this is a folder, pipe or device, not a picture file")
        with open(source, "rb") as file:
            return _finish(_read_file(file, request))
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or "invalid name"
        raise UnreadableImageError(f"the file cannot be read: {cause.lower()}") from error


def _read_file(file: IO[bytes], request: Request) -> Stored:
    length = file.seek(0, os.SEEK_END)
    if length == 0:
        raise UnreadableImageError("the file is empty")
    if length > MAX_FILE_BYTES:
        raise UnreadableImageError(
            f"the file is over the limit of {MAX_FILE_BYTES // 10**9} GB; save a smaller copy"
        )
    file.seek(0)
    name, reader = recognise(file.read(HEAD_BYTES))
    file.seek(0)
    with _explained(f"{name} file"):
        return reader(file, length, request)


def _read_callers_image(image: Image.Image, request: Request) -> Stored:
    if isinstance(image, ImageFile.ImageFile) and image.tile:
        file = image.fp
        if file is None or getattr(file, "closed", False):
            raise UnreadableImageError(
                "the image's file was closed before it was read; pass the path, or call load()"
            )
        # EPS goes this way to be refused: loading it would start Ghostscript.
        if image.format == "EPS" or (image.format in _REREAD and image.tell() == 0):
            position = file.tell()
            try:
                return _read_file(file, request)
            finally:
                file.seek(position)
    name = (image.format or "image").lower()
    return read_image(image, {"mpo": "jpeg", "ppm": "pnm", "heif": "heic"}.get(name, name), request)


@contextmanager
def _explained(subject: str) -> Iterator[None]:
    """Codecs raise all kinds of error on bad input. Turn each into a reason that users can read."""
    try:
        yield
    except CbirError:
        raise
    except MemoryError as error:
        raise UnreadableImageError(f"there is not enough memory to decode the {subject}") from error
    except (Image.DecompressionBombError, Image.DecompressionBombWarning) as error:
        raise UnreadableImageError(
            f"the {subject} is over Pillow's limit of "
            f"{2 * (Image.MAX_IMAGE_PIXELS or 0) / 1e6:.0f} megapixels for this format; "
            "save a JPEG or a smaller copy"
        ) from error
    except Exception as error:
        # A failing disk is not a damaged file. (A wild offset in the file gives EINVAL.)
        if isinstance(error, OSError) and error.strerror and error.errno != errno.EINVAL:
            reason = f"the file cannot be read: {error.strerror.lower()}"
        elif isinstance(error, EOFError) or "truncated" in str(error).lower():
            reason = f"the {subject} is cut short or damaged; copy it again"
        else:
            reason = (
                f"the {subject} is damaged, cut short or of a kind that is not supported; "
                "copy it again, or save it anew from a program that opens it"
            )
        raise UnreadableImageError(reason) from error


def _finish(stored: Stored) -> DecodedImage:
    pixels, metadata = stored.pixels, stored.metadata
    digest = xxhash.xxh3_128(f"{pixels.mode} {pixels.size}".encode())
    digest.update(pixels.tobytes())
    image = to_srgb(pixels, metadata)
    if metadata.orientation in TURNS:
        image = image.transpose(TURNS[metadata.orientation])
    # Tags left here would be applied a second time, or saved into a thumbnail.
    image.info = {}
    shown_as_stored = metadata.orientation == 1 and (image is pixels or not metadata.icc_profile)
    return DecodedImage(
        image,
        *turned_size(stored.size, metadata.orientation),
        stored.format,
        metadata.taken,
        digest.digest(),
        stored.small_jpeg if shown_as_stored else None,
    )
