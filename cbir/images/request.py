"""What the caller asks of a format's reader, and what the reader hands back."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from PIL import Image

from cbir.images.errors import HeavyImageError, UnreadableImageError
from cbir.images.formats import MAX_MEMORY, MAX_PIXELS
from cbir.images.metadata import Metadata

Size = tuple[int, int]

# In units of `side`. Falling a little short often allows a scale that is four times cheaper.
_SHORTEST = 0.9
_LONGEST = 16
_LARGEST_AREA = 8


@dataclass(frozen=True)
class Request:
    side: int
    memory: int | None

    @property
    def shortest(self) -> int:
        """The least short side that will do."""
        return max(1, round(_SHORTEST * self.side))

    def factor(self, size: Size) -> int:
        """By how much to reduce: 1, 2, 4 or a multiple of 8.

        Those are the steps that JPEG decodes cheaply. Every format takes the same ones, so that
        a picture comes out at one size however it was saved.
        """
        short, long = sorted(size)
        factor = 1
        while True:
            following = factor + min(factor, 8)
            oversized = (
                long > _LONGEST * self.side * factor
                or short * long > _LARGEST_AREA * (self.side * factor) ** 2
            )
            if not oversized and short < self.shortest * following:
                return factor
            factor = following

    def admit(self, size: Size, bytes_per_pixel: float, other_bytes: int = 0) -> None:
        """Refuse, from its header, a picture that is too large or too costly to decode."""
        width, height = size
        if width < 1 or height < 1:
            raise UnreadableImageError("the picture has no pixels")
        if width * height > MAX_PIXELS:
            raise UnreadableImageError(
                f"{width} x {height} pixels is over the limit of {MAX_PIXELS // 10**6} "
                "megapixels; save a smaller copy"
            )
        row_pointers = 8 * height
        needed = width * height * bytes_per_pixel + row_pointers + other_bytes
        cost = f"decoding these {width} x {height} pixels needs about {needed / 1e6:,.0f} MB"
        if needed > MAX_MEMORY:
            raise UnreadableImageError(
                f"{cost}, over the memory limit of {MAX_MEMORY // 10**6:,} MB; "
                "save a JPEG or a smaller copy"
            )
        if self.memory is not None and needed > self.memory:
            raise HeavyImageError(f"{cost}, and only {self.memory / 1e6:,.0f} MB is allowed")


@dataclass(frozen=True)
class Stored:
    """A picture as its file stores it: reduced, but not yet turned or converted to sRGB."""

    pixels: Image.Image
    size: Size  # of the original, before turning
    format: str
    metadata: Metadata = field(default_factory=Metadata)
    small_jpeg: bytes | None = None  # the whole file, if it might serve as its own thumbnail
    # Its other frames or pages, reduced alike, while the file is open.
    later: Iterator[Image.Image] | None = None
    is_cut_short: bool = False
