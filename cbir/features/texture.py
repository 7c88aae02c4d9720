"""Wavelet texture."""

import numpy as np
import pywt

SIZE = 4 * 3 * 3 * 6


def texture(lab: np.ndarray) -> np.ndarray:
    """Describe Oklab planes (n, 3, side, side) by (n, SIZE) numbers."""
    _, *levels = pywt.wavedec2(lab, "db2", "periodization", level=4)
    columns = []
    for band in (np.abs(band) for level in levels for band in level):
        cells = [cell for half in np.split(band, 2, axis=2) for cell in np.split(half, 2, axis=3)]
        columns += [band.std((2, 3)), *(part.mean((2, 3)) for part in [band, *cells])]
    return np.log(np.hstack(columns) + 1e-3)
