"""What a picture looks like, as the rows that the index stores. Nothing here needs a download."""

import numpy as np
from PIL import Image

from cbir.features import classic, color, texture
from cbir.features.maps import SIDE, Maps

__all__ = ["FIELDS", "GROUPS", "SIDE", "VERSION", "describe", "square"]

# Stored rows are kept for as long as this stays the same. A test fails when the rows change.
VERSION = "4"
# Each field's groups of columns, in order, with their sizes.
GROUPS = {"color": color.SIZES, "texture": texture.SIZES, "classic": classic.SIZES}
FIELDS: dict[str, tuple[int, ...]] = {
    name: (sum(sizes.values()),) for name, sizes in GROUPS.items()
}

_DESCRIBERS = {"color": color.color, "texture": texture.texture, "classic": classic.classic}


def square(image: Image.Image) -> np.ndarray:
    """Squeeze a whole upright RGB picture to uint8 (SIDE, SIDE, 3)."""
    return np.asarray(image.resize((SIDE, SIDE), Image.Resampling.BILINEAR))


def describe(lab: np.ndarray) -> dict[str, np.ndarray]:
    """Turn Oklab squares (n, 3, SIDE, SIDE) into float16 rows, one array for each of FIELDS.

    A row depends on its own picture alone, to the last bit. Batches of about 8 are fastest.
    """
    maps = Maps.of(lab)
    rows = {}
    for name, describer in _DESCRIBERS.items():
        groups = describer(maps)
        rows[name] = np.hstack([groups[group] for group in GROUPS[name]]).astype(np.float16)
    return rows
