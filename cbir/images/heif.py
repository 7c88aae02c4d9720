"""HEIC and AVIF, which share one container."""

import io
import re
from dataclasses import replace
from typing import IO

from cbir.images.boxes import find_box
from cbir.images.frames import later_frames
from cbir.images.metadata import read_metadata, turned_size
from cbir.images.request import Request, Stored
from cbir.images.shrink import shrink
from cbir.images.spaces import from_cicp

# EXIF orientations by mirror axis, then by quarter turns anticlockwise.
_ORIENTATIONS = {None: (1, 8, 3, 6), 0: (4, 5, 2, 7), 1: (2, 7, 4, 5)}
_LARGEST_HEADER = 4_000_000
# Flags in the AV1 codec configuration.
_DEEP, _HALF_CHROMA_ROWS = 0x40, 0x04


def read_heic(file: IO[bytes], length: int, request: Request) -> Stored:
    from pillow_heif import HeifImageFile

    header = _read_header(file, length, request)
    # libheif would decode a file that was cut short, with green in place of the missing tiles.
    if _end_of_data(header) > length:
        raise EOFError
    file.seek(0)
    image = HeifImageFile(file)
    # libheif turns the picture itself. `shrink` undoes the turn and the decoder makes it again,
    # so a wrong guess at it can change the pixel hash but not the picture.
    applied = _orientation(header)
    size = turned_size(image.size, applied)
    image.draft(None, (request.shortest, request.shortest))
    request.admit(image.size, _heic_bytes_per_pixel(image.info, image.mode), 2 * length)
    image.load()
    pixels = shrink(image, request.factor(image.size), applied)
    metadata = replace(read_metadata(image), orientation=applied)
    return Stored(pixels, size, "heic", metadata, later=later_frames(image, request))


def _heic_bytes_per_pixel(info: dict, mode: str) -> float:
    """Measured: libheif converts deep or finely sampled colour through full-size planes."""
    colour = 15.5 if info["bit_depth"] > 8 else 7.3 if info.get("chroma", 420) == 420 else 9.5
    return colour * (1.75 if mode[-1] in "Aa" else 1)


def read_avif(file: IO[bytes], length: int, request: Request) -> Stored:
    from PIL.AvifImagePlugin import AvifImageFile

    class Avif(AvifImageFile):
        def load_prepare(self) -> None:
            # The frame is decoded by now: free the codec's planes before Pillow makes its copy.
            if not self.is_animated:
                del self._decoder
            super().load_prepare()

    header = _read_header(file, length, request)
    file.seek(0)
    image = Avif(file)
    request.admit(image.size, _avif_bytes_per_pixel(header, len(image.getbands())), 2 * length)
    image.load()
    metadata = read_metadata(image)
    # Pillow does not pass on a colour space that is given by number.
    if nclx := re.search(rb"colrnclx\0(.)\0(.)", header, re.DOTALL):
        metadata = replace(metadata, space=from_cicp(nclx[1][0], nclx[2][0]))
    pixels = shrink(image, request.factor(image.size))
    return Stored(pixels, image.size, "avif", metadata, later=later_frames(image, request))


def _avif_bytes_per_pixel(header: bytes, bands: int) -> float:
    """Measured: the codec's planes with their overhead, and two interleaved copies."""
    configuration = re.search(rb"av1C\x81.(.)", header, re.DOTALL)
    flags = configuration[1][0] if configuration else _DEEP
    samples = (1.5 if flags & _HALF_CHROMA_ROWS else 3) + (bands == 4)
    return 1.45 * samples * (2 if flags & _DEEP else 1) + 2 * bands


def _read_header(file: IO[bytes], length: int, request: Request) -> bytes:
    """The boxes that describe the pictures."""
    start, end = find_box(file, 0, length, b"meta", b"moov")
    if end > length:
        raise EOFError
    file.seek(start)
    header = file.read(min(end - start, _LARGEST_HEADER))
    # Past limits of their own, the codecs refuse to open a file without saying why.
    for width, height in re.findall(rb"\0\0\0\x14ispe\0{4}(.{4})(.{4})", header, re.DOTALL):
        request.admit((int.from_bytes(width), int.from_bytes(height)), 0)
    return header


def _orientation(header: bytes) -> int:
    turn = re.search(rb"\0\0\0\x09irot([\0-\3])", header)
    mirror = re.search(rb"\0\0\0\x09imir([\0\1])", header)
    return _ORIENTATIONS[mirror[1][0] if mirror else None][turn[1][0] if turn else 0]


def _end_of_data(header: bytes) -> int:
    """How long the file must be to hold every item in its table of locations."""
    table = io.BytesIO(header)

    def number(size: int) -> int:
        data = table.read(size)
        if len(data) < size:
            raise EOFError
        return int.from_bytes(data)

    table.seek(find_box(table, 4, len(header), b"iloc")[0])
    version = number(4) >> 24
    offset_size, length_size = divmod(number(1), 16)
    base_size, index_size = divmod(number(1), 16)
    count_size = 4 if version == 2 else 2
    end = 0
    for _ in range(number(count_size)):
        number(count_size)  # the item's id
        in_file = version == 0 or number(2) % 16 == 0
        number(2)  # data reference
        base, extents = number(base_size), number(2)
        for _ in range(extents if offset_size or length_size else 0):
            number(index_size if version else 0)
            last = base + number(offset_size) + number(length_size)
            if in_file:
                end = max(end, last)
    return end
