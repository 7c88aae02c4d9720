"""The frames of an animation and the pages of a document, after the first."""

from collections.abc import Iterator

from PIL import Image
from PIL.ExifTags import Base

from cbir.images.errors import UnreadableImageError
from cbir.images.formats import MAX_FRAME_PIXELS, MAX_FRAMES
from cbir.images.request import Request
from cbir.images.shrink import bytes_per_pixel, shrink

# An MPO's other pictures are previews or the second eye's, and Photoshop's are layers.
_FORMATS = ("GIF", "PNG", "WEBP", "AVIF", "HEIF", "TIFF")


def later_frames(image: Image.Image, request: Request) -> Iterator[Image.Image] | None:
    """None if the image, which is at its first frame or its primary picture, has no others."""
    has_others = image.format in _FORMATS and getattr(image, "is_animated", False)
    return _frames(image, request) if has_others else None


def unreadable_frames() -> Iterator[Image.Image]:
    raise UnreadableImageError("only its first frame can be read")
    yield


def _frames(image: Image.Image, request: Request) -> Iterator[Image.Image]:
    first, pixels = image.tell(), 0
    for number in range(0 if image.format == "HEIF" else first, MAX_FRAMES + 1):
        try:
            image.seek(number)
        except EOFError:
            return
        # TIFF keeps previews, and the levels of a pyramid, as pages with this flag.
        if number == first or getattr(image, "tag_v2", {}).get(Base.NewSubfileType, 0) & 1:
            continue
        if (pixels := pixels + image.width * image.height) > MAX_FRAME_PIXELS:
            break
        request.admit(image.size, 2 * bytes_per_pixel(image.mode))
        image.load()
        yield shrink(image, request.factor(image.size))
    raise UnreadableImageError("it has too many frames to compare")
