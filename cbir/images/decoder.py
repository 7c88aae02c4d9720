"""Decode a file, bytes or a PIL image to a `DecodedImage`."""

import errno
import hashlib
import io
import os
import stat
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import IO

import xxhash
from PIL import Image, ImageFile

from cbir.errors import CbirError
from cbir.images import sidecars
from cbir.images.color import to_srgb
from cbir.images.decoded import DecodedImage
from cbir.images.errors import UnreadableImageError
from cbir.images.formats import MAX_FILE_BYTES
from cbir.images.metadata import TURNS, Metadata, turned_size
from cbir.images.readers import HEAD_BYTES, read_image, recognise
from cbir.images.request import Request, Stored
from cbir.images.spaces import ColorSpace

# Sharp on a tile, and just low enough for 10-megapixel JPEGs to decode at 1/8 scale.
DEFAULT_SIDE = 340

# Formats, by Pillow's names, whose unread images are decoded from their file instead.
_REREAD = {"JPEG", "MPO", "PNG", "GIF", "BMP", "TIFF", "AVIF", "JPEG2000", "PPM"}
# Threads may share a caller's image, and an unread one has a single position in its file.
_callers_images = threading.Lock()


def decode(
    source: bytes | Path | Image.Image,
    side: int = DEFAULT_SIDE,
    memory: int | None = None,
    orientation: int | None = None,
) -> DecodedImage:
    """The picture in `source`, upright and in sRGB, reduced to about `side` on its short side.

    The short side is 0.9 to 1.8 times `side`, or less for small pictures and long panoramas.
    `orientation`, or else that in a path's sidecar, overrules the file's own.
    Raises `HeavyImageError`, before decoding, if that would take more than `memory` bytes, and
    `UnreadableImageError` for every other failure.
    """
    request = Request(side, memory)
    if isinstance(source, Image.Image):
        with _callers_images, _explained("image"):
            return _decode_callers_image(source, request, orientation)
    with _opened(source) as file:
        if isinstance(source, Path):
            orientation = orientation or sidecars.orientation_of(source)
        return _decode_file(file, request, orientation)


def decode_frames(path: Path, side: int, memory: int | None = None) -> Iterator[Image.Image]:
    """Each frame or page in turn, as `decode` gives the first."""
    with _opened(path) as file:
        stored = _read_file(file, Request(side, memory))
        orientation = sidecars.orientation_of(path) or stored.metadata.orientation
        with _explained("file"):
            for pixels in chain([stored.pixels], stored.later or ()):
                yield _upright(pixels, stored.metadata, orientation)


@contextmanager
def _opened(source: bytes | Path) -> Iterator[IO[bytes]]:
    if isinstance(source, bytes):
        yield io.BytesIO(source)
        return
    try:
        # Opening a pipe would wait for ever.
        if not stat.S_ISREG(os.stat(source).st_mode):
            raise UnreadableImageError("this is a folder, pipe or device, not a picture file")
        with open(source, "rb") as file:
            yield file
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


def _decode_file(file: IO[bytes], request: Request, orientation: int | None) -> DecodedImage:
    stored = _read_file(file, request)
    first = _finish(stored, orientation)
    return _with_later_frames(first, stored.later, file) if stored.later else first


def _decode_callers_image(
    image: Image.Image, request: Request, orientation: int | None
) -> DecodedImage:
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
                return _decode_file(file, request, orientation)
            finally:
                file.seek(position)
    name = (image.format or "image").lower()
    name = {"mpo": "jpeg", "ppm": "pnm", "heif": "heic"}.get(name, name)
    return _finish(read_image(image, name, request), orientation)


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


def _finish(stored: Stored, corrected: int | None) -> DecodedImage:
    pixels, metadata = stored.pixels, stored.metadata
    orientation = corrected or metadata.orientation
    image = _upright(pixels, metadata, orientation)
    is_converted = image is not pixels and (metadata.icc_profile or metadata.space != ColorSpace())
    return DecodedImage(
        image,
        *turned_size(stored.size, orientation),
        stored.format,
        metadata.taken,
        _hash(pixels),
        1,
        metadata.orientation,
        None if orientation == metadata.orientation else orientation,
        stored.is_cut_short,
        None if orientation != 1 or is_converted else stored.small_jpeg,
    )


def _upright(pixels: Image.Image, metadata: Metadata, orientation: int) -> Image.Image:
    image = to_srgb(pixels, metadata)
    if orientation in TURNS:
        image = image.transpose(TURNS[orientation])
    # Tags left here would be applied a second time, or saved into a thumbnail.
    image.info = {}
    return image


def _hash(pixels: Image.Image) -> bytes:
    digest = xxhash.xxh3_128(f"{pixels.mode} {pixels.size}".encode())
    digest.update(pixels.tobytes())
    return digest.digest()


def _with_later_frames(
    first: DecodedImage, later: Iterator[Image.Image], file: IO[bytes]
) -> DecodedImage:
    try:
        with _explained("file"):
            hashes = list(map(_hash, later))
    except UnreadableImageError:
        # Damage or a limit in a later frame must not cost the picture. Its bytes stand for them.
        file.seek(0)
        hashes = [hashlib.file_digest(file, xxhash.xxh3_128).digest()]  # type: ignore[call-overload]
    rest = xxhash.xxh3_128_digest(b"".join(hashes)) if hashes else b""
    return replace(first, pixel_hash=first.pixel_hash + rest, frames=1 + len(hashes))
