"""The published method's vector: global colour moments and wavelet sub-band statistics."""

import numpy as np
import pywt

from cbir.features.color import moments

SIZE = 9 + 2 * 10


def classic(lab: np.ndarray) -> np.ndarray:
    """Describe Oklab planes (n, 3, side, side) by (n, SIZE) numbers."""
    low, *levels = pywt.wavedec2(lab[:, :1], "db2", "periodization", level=3)
    bands = [np.abs(band) for band in [low, *(band for level in levels for band in level)]]
    return np.hstack(
        [moments(lab), *(b.mean((2, 3)) for b in bands), *(b.std((2, 3)) for b in bands)]
    )
