"""What a picture looks like, as the rows that the index stores. Nothing here needs a download."""

import numpy as np
from PIL import Image

from cbir.features import classic, color, texture

SIDE = 128
VERSION = "1"
FIELDS: dict[str, tuple[int, ...]] = {
    "color": (color.SIZE,),
    "texture": (texture.SIZE,),
    "classic": (classic.SIZE,),
}


def square(image: Image.Image) -> np.ndarray:
    """Squeeze a whole upright RGB picture to uint8 (SIDE, SIDE, 3)."""
    return np.asarray(image.resize((SIDE, SIDE), Image.Resampling.BILINEAR))


def describe(lab: np.ndarray) -> dict[str, np.ndarray]:
    """Turn Oklab squares (n, 3, SIDE, SIDE) into float16 rows, one array for each of FIELDS."""
    rows = {
        "color": color.color(lab),
        "texture": texture.texture(lab),
        "classic": classic.classic(lab),
    }
    return {name: values.astype(np.float16) for name, values in rows.items()}
