"""Reduce an image of any mode to 8 bits a channel, without a second full-size copy."""

from collections.abc import Iterator

import numpy as np
from PIL import Image

from cbir.images.metadata import TURNS, turned_size

_STRIP_PIXELS = 2_000_000
_USUAL_DEPTHS = (10, 12, 14, 16)
# Rasters mark "no data" with NaN, infinity or a number near the end of the float range.
_LARGEST_VALUE = 1e30


def bytes_per_pixel(mode: str) -> int:
    """What Pillow holds in memory for one pixel."""
    return 1 if mode in ("1", "L", "P") else 2 if mode.startswith("I;16") else 4


def shrink(image: Image.Image, factor: int, applied: int = 1) -> Image.Image:
    """Average blocks of `factor` pixels a side into a new L, RGB, RGBa, CMYK or LAB image.

    `applied` is an EXIF orientation that the codec has already carried out. It is undone here,
    so that the result does not depend on it.
    """
    mode = _working_mode(image)
    if mode == "F":
        return _shrink_deep_grey(image, factor, applied)
    if mode == image.mode and applied == 1:
        # Called on the class because JPEG 2000 images use the name `reduce` for a setting.
        return Image.Image.reduce(image, factor) if factor > 1 else image.copy()
    width, height = turned_size(image.size, applied)
    small = Image.new(mode, (-(-width // factor), -(-height // factor)))
    for top, strip in _strips(image, factor, applied):
        small.paste(_convert(strip, mode).reduce(factor), (0, top // factor))
    return small


def _working_mode(image: Image.Image) -> str:
    if image.mode in ("I", "F") or image.mode.startswith("I;16"):
        return "F"
    if image.mode in ("CMYK", "LAB"):
        return image.mode
    if image.has_transparency_data:
        # Premultiplied, so that the colour of invisible pixels does not bleed into the average.
        return "RGBa"
    return "L" if image.mode in ("1", "L") else "RGB"


def _convert(strip: Image.Image, mode: str) -> Image.Image:
    if strip.mode == mode:
        return strip
    if strip.mode == "La":
        strip = strip.convert("LA")
    if mode == "RGBa" and strip.mode != "RGBA":
        strip = strip.convert("RGBA")
    return strip.convert(mode)


def _strips(image: Image.Image, factor: int, applied: int) -> Iterator[tuple[int, Image.Image]]:
    """Bands of whole blocks, in the orientation in which they were stored, with their top row."""
    width, height = turned_size(image.size, applied)
    rows = factor * max(1, _STRIP_PIXELS // (width * factor))
    undo = TURNS.get({6: 8, 8: 6}.get(applied, applied))
    for top in range(0, height, rows):
        start, end = top, min(top + rows, height)
        if applied in (3, 4, 6, 7):
            start, end = height - end, height - start
        strip = image.crop((start, 0, end, width) if applied >= 5 else (0, start, width, end))
        yield top, strip if undo is None else strip.transpose(undo)


def _shrink_deep_grey(image: Image.Image, factor: int, applied: int) -> Image.Image:
    """Scale to 8 bits, where `convert` would clip. Pixels without a value become clear."""
    low, high = np.inf, -np.inf
    means, coverages = [], []
    for _, strip in _strips(image, factor, applied):
        values = np.asarray(strip).astype(np.float32)
        known = (np.abs(values) < _LARGEST_VALUE) & (
            values != image.info.get("transparency", np.nan)
        )
        low = min(low, float(values.min(where=known, initial=np.inf)))
        high = max(high, float(values.max(where=known, initial=-np.inf)))
        values[~known] = 0
        means.append(np.asarray(Image.fromarray(values).reduce(factor)))
        coverages.append(np.asarray(Image.fromarray(known.astype(np.float32)).reduce(factor)))
    black, white = _black_and_white(image.mode, low, high)
    coverage = np.vstack(coverages)
    premultiplied = (np.vstack(means) - black * coverage) / ((white - black) or 1)
    grey, alpha = (
        Image.fromarray((255 * plane.clip(0, 1)).round().astype(np.uint8))
        for plane in (premultiplied, coverage)
    )
    is_opaque = alpha.getextrema() == (255, 255)
    return grey if is_opaque else Image.merge("RGBa", (grey, grey, grey, alpha))


def _black_and_white(mode: str, low: float, high: float) -> tuple[float, float]:
    """The smallest usual range that holds the values from `low` to `high`, or else their own."""
    # Floats run from 0 to 1, and `convert("I")` leaves 8-bit values as they are.
    for depth in {"F": (1,), "I": (8, *_USUAL_DEPTHS)}.get(mode, _USUAL_DEPTHS):
        if low >= 0 and high < 2**depth - 1 + 1e-6:
            return 0, 2**depth - 1
    return low, high
