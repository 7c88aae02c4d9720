"""The one decoder: a file, bytes or a PIL image in; small, upright sRGB pixels out."""

import importlib
from typing import TYPE_CHECKING, Any

from cbir.images.errors import HeavyImageError, UnreadableImageError

if TYPE_CHECKING:
    from cbir.images.decoded import DecodedImage
    from cbir.images.decoder import decode, decode_frames

__all__ = ["DecodedImage", "HeavyImageError", "UnreadableImageError", "decode", "decode_frames"]

_LAZY = {"decode": "decoder", "decode_frames": "decoder", "DecodedImage": "decoded"}


def __getattr__(name: str) -> Any:
    # Pillow loads on first use: the scanner needs only `formats`.
    if name not in _LAZY:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    value = globals()[name] = getattr(importlib.import_module(f"{__name__}.{_LAZY[name]}"), name)
    return value
