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
    if mode == image.mode and mode != "F" and applied == 1:
        # Called on the class because JPEG 2000 images use the name `reduce` for a setting.
        return Image.Image.reduce(image, factor) if factor > 1 else image.copy()
    width, height = turned_size(image.size, applied)
    small = Image.new(mode, (-(-width // factor), -(-height // factor)))
    low, high = np.inf, -np.inf
    for top, strip in _strips(image, factor, applied):
        if mode == "F":
            values = np.asarray(strip).astype(np.float32)
            known = np.abs(values) < _LARGEST_VALUE
            low = min(low, float(values.min(where=known, initial=np.inf)))
            high = max(high, float(values.max(where=known, initial=-np.inf)))
            values[~known] = np.nan
            strip = Image.fromarray(values)
        elif strip.mode != mode:
            strip = _convert(strip, mode)
        small.paste(strip.reduce(factor), (0, top // factor))
    return _to_8_bits(small, image.mode, low, high) if mode == "F" else small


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


def _to_8_bits(small: Image.Image, mode: str, low: float, high: float) -> Image.Image:
    """Scale deep grey, given the extremes of the original. `convert` would clip it instead."""
    if mode == "F":
        whites: list[int] = [1]
    else:
        # `convert("I")` leaves 8-bit values as they are.
        depths = (8, *_USUAL_DEPTHS) if mode == "I" else _USUAL_DEPTHS
        whites = [2**depth - 1 for depth in depths]
    white = next((white for white in whites if high <= white), None)
    if low >= 0 and white is not None:
        low, high = 0, white
    scaled = (np.asarray(small, np.float64) - low) * (255 / ((high - low) or 1))
    return Image.fromarray(np.nan_to_num(scaled).round().clip(0, 255).astype(np.uint8))
