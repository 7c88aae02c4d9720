"""Convert reduced pixels to opaque sRGB."""

import io
from functools import lru_cache

import numpy as np
from PIL import Image, ImageCms

from cbir.images.metadata import Metadata

# Light grey, so that both black and white drawings on a clear ground stay visible.
GROUND = (208, 208, 208)

# From linear RGB in other primaries to linear sRGB, by H.273 number: BT.2020 and Display P3.
_PRIMARIES = {
    9: [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]],
    12: [[1.2249, -0.2249, 0.0], [-0.0421, 1.0421, 0.0], [-0.0196, -0.0786, 1.0983]],
}
_PQ, _HLG = 16, 18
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
    if pixels.mode != "RGB":
        pixels = pixels.convert("RGB")
    if metadata.cicp and not metadata.icc_profile:
        primaries, transfer = metadata.cicp
        if primaries in _PRIMARIES or transfer in (_PQ, _HLG):
            return _from_cicp(pixels, primaries, transfer)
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


def _from_cicp(pixels: Image.Image, primaries: int, transfer: int) -> Image.Image:
    light = _linear_levels(transfer).astype(np.float32)[np.asarray(pixels)]
    if primaries in _PRIMARIES:
        light = light @ np.array(_PRIMARIES[primaries], np.float32).T
    if transfer in (_PQ, _HLG):
        # Highlights brighter than white roll off instead of clipping.
        rolled = _KNEE + (1 - _KNEE) * np.tanh((light - _KNEE) / (1 - _KNEE))
        light = np.where(light > _KNEE, rolled, light)
    light = light.clip(0, 1)
    encoded = np.where(light <= 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)
    return Image.fromarray((255 * encoded).round().astype(np.uint8))


def _linear_levels(transfer: int) -> np.ndarray:
    """Light for each of the 256 codes, with diffuse white at 1 (ITU-R BT.2100 and BT.2408)."""
    code = np.linspace(0, 1, 256)
    if transfer == _PQ:
        power = code ** (1 / 78.84375)
        ratio = np.maximum(power - 0.8359375, 0) / (18.8515625 - 18.6875 * power)
        return 10_000 / 203 * ratio ** (1 / 0.1593017578125)
    if transfer == _HLG:
        bright = (np.exp((code - 0.55991073) / 0.17883277) + 0.28466892) / 12
        return 1_000 / 203 * np.where(code <= 0.5, code**2 / 3, bright) ** 1.2
    return np.where(code <= 0.04045, code / 12.92, ((code + 0.055) / 1.055) ** 2.4)
