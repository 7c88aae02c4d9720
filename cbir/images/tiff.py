"""TIFF, and telling it from the camera RAW formats that are built on it."""

from typing import IO

from PIL import ImageChops
from PIL.ExifTags import Base
from PIL.TiffImagePlugin import ImageFileDirectory_v2, TiffImageFile

from cbir.images.errors import UnreadableImageError
from cbir.images.frames import later_frames
from cbir.images.metadata import read_metadata
from cbir.images.raw import read_raw
from cbir.images.request import Request, Stored
from cbir.images.shrink import bytes_per_pixel, shrink

_WHITE_IS_ZERO, _YCBCR, _MOSAIC, _LINEAR_RAW = 0, 6, 32803, 34892
_MOST_DIRECTORIES = 8


class _Tiff(TiffImageFile):
    """Loads the pixels as they are stored, and under our pixel limit instead of Pillow's."""

    def load_prepare(self) -> None:
        self._size = self._tile_size
        super(TiffImageFile, self).load_prepare()

    def load_end(self) -> None:
        """Pillow would turn the full-size picture here, doubling the memory needed."""


def read_tiff(file: IO[bytes], length: int, request: Request) -> Stored:
    directories = _read_directories(file)
    first = directories[0]
    kinds = {tags.get(Base.PhotometricInterpretation) for tags in directories}
    from_camera = Base.Make in first
    file.seek(8)
    is_raw = (
        file.read(3) == b"CR\x02"
        or Base.DNGVersion in first
        or kinds & {_MOSAIC, _LINEAR_RAW}
        or (from_camera and _is_preview(first) and not first.next)
    )
    # Some makers mark nothing, but their first picture is far too small to explain the file.
    first_pixels = first.get(Base.ImageWidth, 0) * first.get(Base.ImageLength, 0)
    if is_raw or (from_camera and length > 20 * first_pixels):
        try:
            return read_raw(file, length, request, mosaic=_LINEAR_RAW not in kinds)
        except UnreadableImageError:
            if is_raw:
                raise
    file.seek(0)
    return _read_plain_tiff(file, length, request)


def _read_plain_tiff(file: IO[bytes], length: int, request: Request) -> Stored:
    try:
        image = _Tiff(file)
    except SyntaxError as error:
        if "unknown pixel mode" not in str(error):
            raise
        raise UnreadableImageError(
            "this TIFF's kind of pixel (such as floating-point colour, or many bands) is not "
            "supported; save it as 8-bit or 16-bit RGB"
        ) from error
    if _is_preview(image.tag_v2) and image.is_animated:
        image.seek(1)
    tags = image.tag_v2
    size = tags[Base.ImageWidth], tags[Base.ImageLength]
    request.admit(size, bytes_per_pixel(image.mode), _buffer_bytes(image, length))
    metadata = read_metadata(image)
    image.load()
    pixels = shrink(image, request.factor(size))
    # Pillow inverts such files only up to 8 bits.
    negative = tags.get(Base.PhotometricInterpretation) == _WHITE_IS_ZERO
    if negative and image.mode[0] in "IF" and pixels.mode == "L":
        pixels = ImageChops.invert(pixels)
    return Stored(pixels, size, "tiff", metadata, later=later_frames(image, request))


def _buffer_bytes(image: TiffImageFile, length: int) -> int:
    """What libtiff holds: the compressed file, and one whole strip or tile."""
    if not image.use_load_libtiff:
        return 0
    tags = image.tag_v2
    width = tags.get(Base.TileWidth, tags[Base.ImageWidth])
    height = tags[Base.ImageLength]
    rows = tags.get(Base.TileLength) or min(tags.get(Base.RowsPerStrip, height), height)
    bits = tags.get(Base.BitsPerSample, (1,))[0] * tags.get(Base.SamplesPerPixel, 1)
    if tags.get(Base.PhotometricInterpretation) == _YCBCR:
        bits += 32
    return min(length, sum(tags.get(Base.StripByteCounts, (length,)))) + width * rows * bits // 8


def _is_preview(tags: ImageFileDirectory_v2) -> bool:
    return tags.get(Base.NewSubfileType) == 1


def _read_directories(file: IO[bytes]) -> list[ImageFileDirectory_v2]:
    """The tags of the first picture, then those of the pictures nested in it."""
    header = file.read(16)
    header = header if header[2] == 43 else header[:8]

    def read(offset: int) -> ImageFileDirectory_v2:
        tags = ImageFileDirectory_v2(header)
        file.seek(offset)
        tags.load(file)
        return tags

    first = read(ImageFileDirectory_v2(header).next)
    nested = first.get(Base.SubIFDs, ())
    offsets = nested if isinstance(nested, tuple) else (nested,)
    return [first, *map(read, offsets[:_MOST_DIRECTORIES])]
