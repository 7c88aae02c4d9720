"""sRGB to Oklab (Ottosson, 2020), where equal steps look about equally large."""

import numpy as np

_ENCODED = np.arange(256) / 255
_LINEAR = np.where(_ENCODED <= 0.04045, _ENCODED / 12.92, ((_ENCODED + 0.055) / 1.055) ** 2.4)
_LINEAR = _LINEAR.astype(np.float32)
_CONES = np.array(
    [
        [0.4122214708, 0.5363325363, 0.0514459929],
        [0.2119034982, 0.6806995451, 0.1073969566],
        [0.0883024619, 0.2817188376, 0.6299787005],
    ],
    np.float32,
)
_OPPONENTS = np.array(
    [
        [0.2104542553, 0.7936177850, -0.0040720468],
        [1.9779984951, -2.4285922050, 0.4505937099],
        [0.0259040371, 0.7827717662, -0.8086757660],
    ],
    np.float32,
)


def oklab(pixels: np.ndarray) -> np.ndarray:
    """Turn uint8 (n, height, width, 3) into float32 planes (n, 3, height, width)."""
    count, height, width, _ = pixels.shape
    linear = _LINEAR.take(pixels).reshape(count, -1, 3).transpose(0, 2, 1)
    return (_OPPONENTS @ np.cbrt(_CONES @ linear)).reshape(count, 3, height, width)
