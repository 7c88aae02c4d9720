"""Regions at four bits a number: their mean, and each one's difference from it in even steps."""

import numpy as np

ARRAYS = ("mean", "steps", "codes")
# The step, in root mean squares of a difference. The error is about an eighth of that.
_STEP = 0.4


def pack(regions: np.ndarray) -> dict[str, np.ndarray]:
    """From unit vectors (regions, d). A byte holds a number from each half of the vector."""
    mean = regions.mean(0).astype(np.float16)
    differences = regions - mean
    steps = (_STEP * np.sqrt(np.mean(differences**2, 1)) + 1e-6).astype(np.float16)
    levels = np.floor(differences / steps[:, None]).clip(-8, 7).astype(np.int8)
    high, low = np.split(levels, 2, axis=1)
    return {"mean": mean, "steps": steps, "codes": high << 4 | low & 15}


def unpack(mean: np.ndarray, steps: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Float32 (n, regions, d) of nearly unit length, for the arrays of n pictures."""
    regions = np.concatenate([codes >> 4, codes << 4 >> 4], axis=2).astype(np.float32)
    regions += 0.5
    regions *= steps.astype(np.float32)[..., None]
    regions += mean.astype(np.float32)[:, None]
    return regions
