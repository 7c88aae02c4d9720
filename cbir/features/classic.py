"""The published method's vector: global colour moments and wavelet sub-band statistics.

The source names no colour space, wavelet or depth. We take Oklab, and the magnitudes of the
twelve detail bands of a four-level db2 transform of lightness.
"""

import numpy as np

from cbir.features.color import moments
from cbir.features.maps import LEVELS, Maps

SIZES = {"moments": 9, "bands": LEVELS * 3 * 2}


def classic(maps: Maps) -> dict[str, np.ndarray]:
    """One (n, size) array for each group in SIZES: all the bands' means, then deviations."""
    bands = [np.abs(level[:, 0]).reshape(len(level), 3, -1) for level in maps.bands]
    return {
        "moments": moments(maps.half),
        "bands": np.hstack([*(band.mean(-1) for band in bands), *(band.std(-1) for band in bands)]),
    }
