"""Convert reduced pixels to opaque sRGB."""

import io
from functools import lru_cache

import numpy as np
from PIL import Image, ImageCms

from cbir.images.metadata import Metadata
from cbir.images.spaces import ColorSpace

# Light grey, so that both black and white drawings on a clear ground stay visible.
GROUND = (208, 208, 208)

_KNEE = 0.6


def to_srgb(pixels: Image.Image, metadata: Metadata) -> Image.Image:
    """An RGB image from the result of `shrink`. It is `pixels` itself if that needs no change."""
    if pixels.mode == "RGBa":
        straight = pixels.convert("RGBA")
        ground = Image.new("RGB", pixels.size, GROUND)
        ground.paste(to_srgb(straight.convert("RGB"), metadata), mask=straight)
        return ground
    if metadata.icc_profile and (transform := _transform(metadata.icc_profile, pixels.mode)):
        return transform.apply(pixels)
    is_declared = pixels.mode in ("RGB", "L") and not metadata.icc_profile
    if pixels.mode != "RGB":
        pixels = pixels.convert("RGB")
    if is_declared and metadata.space != ColorSpace():
        return _from_space(pixels, metadata.space)
    return pixels


@lru_cache(maxsize=16)
def _transform(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    """None if the profile is damaged, is for another mode, or is sRGB under any name."""
    try:
        transform = ImageCms.buildTransform(
            io.BytesIO(profile), ImageCms.createProfile("sRGB"), mode, "RGB"
        )
    except (ImageCms.PyCMSError, UnicodeDecodeError):
        return None
    if mode == "RGB":
        levels = np.arange(0, 256, 17, dtype=np.uint8)
        probe = np.stack(np.meshgrid(levels, levels, levels), axis=-1).reshape(1, -1, 3)
        converted = np.asarray(transform.apply(Image.fromarray(probe)), np.int16)
        if np.abs(converted - probe).max() <= 1:
            return None
    return transform


def _from_space(pixels: Image.Image, space: ColorSpace) -> Image.Image:
    light = _linear_levels(space).astype(np.float32)[np.asarray(pixels)]
    light = light @ space.to_srgb().astype(np.float32).T
    if space.curve in ("pq", "hlg"):
        # Highlights brighter than white roll off instead of clipping.
        rolled = _KNEE + (1 - _KNEE) * np.tanh((light - _KNEE) / (1 - _KNEE))
        light = np.where(light > _KNEE, rolled, light)
    light = light.clip(0, 1)
    encoded = np.where(light <= 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)
    return Image.fromarray((255 * encoded).round().astype(np.uint8))


def _linear_levels(space: ColorSpace) -> np.ndarray:
    """Light for each of the 256 codes, with diffuse white at 1 (ITU-R BT.2100 and BT.2408)."""
    black, white = (16, 235) if space.is_narrow_range else (0, 255)
    code = ((np.arange(256) - black) / (white - black)).clip(0, 1)
    if isinstance(space.curve, float):
        return code**space.curve
    if space.curve == "pq":
        power = code ** (1 / 78.84375)
        ratio = np.maximum(power - 0.8359375, 0) / (18.8515625 - 18.6875 * power)
        return 10_000 / 203 * ratio ** (1 / 0.1593017578125)
    if space.curve == "hlg":
        bright = (np.exp((code - 0.55991073) / 0.17883277) + 0.28466892) / 12
        return 1_000 / 203 * np.where(code <= 0.5, code**2 / 3, bright) ** 1.2
    return np.where(code <= 0.04045, code / 12.92, ((code + 0.055) / 1.055) ** 2.4)
