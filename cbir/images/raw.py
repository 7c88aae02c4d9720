"""Camera RAW and DNG, through LibRaw: the embedded preview if it is large enough."""

import io
from contextlib import suppress
from dataclasses import replace
from typing import IO, TYPE_CHECKING, BinaryIO, cast

from PIL import Image
from PIL.ExifTags import IFD

from cbir.images import dates
from cbir.images.errors import UnreadableImageError
from cbir.images.jpeg import read_jpeg
from cbir.images.metadata import TURNS, Metadata
from cbir.images.request import Request, Stored
from cbir.images.shrink import shrink

if TYPE_CHECKING:
    import rawpy

# EXIF orientations by LibRaw's `flip`.
_ORIENTATIONS = (1, 2, 4, 3, 5, 8, 6, 7)


def read_raw(file: IO[bytes], length: int, request: Request, mosaic: bool = True) -> Stored:
    """`mosaic` is false for files with three colours at every pixel, which cost far more."""
    try:
        import rawpy
    except ImportError:
        raise UnreadableImageError(
            "camera RAW needs rawpy, which has no build for this computer and this Python; "
            "use Python 3.13 or older"
        ) from None

    # LibRaw streams only from a name, and not every name survives the way there.
    name = getattr(file, "name", None)
    by_name = isinstance(name, str) and name.isascii()
    held = 0 if by_name else length
    request.admit((1, 1), 0, held)
    file.seek(0)
    try:
        with rawpy.imread(str(name) if by_name else cast(BinaryIO, file)) as raw:
            size = raw.sizes.width, raw.sizes.height
            orientation = _ORIENTATIONS[raw.sizes.flip % 8]
            request.admit(size, 0)
            # This covers the formats that are not built on TIFF. An older rawpy lacks it.
            stamp = raw.other.timestamp if hasattr(raw, "other") else None
            stored = _preview(raw, request)
            if stored is None or min(stored.size) < min(request.shortest, min(size) // 2):
                request.admit(size, 8 if mosaic else 23, held)
                taken = stored.metadata.taken if stored else None
                stored = Stored(_develop(raw, request), size, "raw", Metadata(taken=taken))
    except rawpy.LibRawError as error:
        raise UnreadableImageError(
            "the camera RAW file is damaged, cut short or of a kind that LibRaw cannot read; "
            "copy it again or export a JPEG"
        ) from error
    # A few programs store the preview upright already.
    if orientation >= 5 and (stored.size[0] - stored.size[1]) * (size[0] - size[1]) < 0:
        back = TURNS[{6: 8, 8: 6}.get(orientation, orientation)]
        stored = replace(stored, pixels=stored.pixels.transpose(back))
    taken = _date_in_tags(file) or stored.metadata.taken
    if not taken and stamp and stamp.year > 1970:
        taken = dates.plausible(stamp)
    metadata = replace(stored.metadata, orientation=orientation, taken=taken)
    return Stored(stored.pixels, size, "raw", metadata)


def _preview(raw: "rawpy.RawPy", request: Request) -> Stored | None:
    import rawpy

    # Whatever is wrong with the preview, the sensor's data may still be whole.
    # rawpy raises NotImplementedError for a preview in H.265 or JPEG XL.
    with suppress(
        rawpy.LibRawError,
        NotImplementedError,
        UnreadableImageError,
        OSError,
        SyntaxError,
        ValueError,
    ):
        data = raw.extract_thumb().data
        if isinstance(data, bytes):
            return read_jpeg(io.BytesIO(data), len(data), request)
        image = Image.fromarray(data[..., 0] if data.shape[2] == 1 else data)
        return Stored(shrink(image, request.factor(image.size)), image.size, "raw")
    return None


def _develop(raw: "rawpy.RawPy", request: Request) -> Image.Image:
    # At half size each cell of the mosaic is one pixel, so nothing is interpolated.
    halve = request.factor((raw.sizes.width, raw.sizes.height)) > 1
    image = Image.fromarray(
        raw.postprocess(
            half_size=halve, use_camera_wb=True, user_flip=0, gamma=(2.4, 12.92)
        ).squeeze()
    )
    return shrink(image, request.factor(image.size))


def _date_in_tags(file: IO[bytes]) -> str | None:
    """The date in a RAW file that is built on TIFF."""
    with suppress(Exception):
        file.seek(0)
        exif = Image.Exif()
        exif.load_from_fp(file)
        return dates.in_exif(exif.get_ifd(IFD.Exif)) or dates.in_exif(exif)
    return None
