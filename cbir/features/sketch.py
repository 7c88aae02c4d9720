"""A tiny smooth picture by which copies are recognised."""

import numpy as np

SIDE = 16
TINT_SIDE = 4
SIZE = SIDE**2 + 2 * TINT_SIDE**2


def sketch(tones: np.ndarray) -> np.ndarray:
    """Rows (n, SIZE) from planes (n, 3, side, side): lightness, then two coarser opponents."""
    parts = _blur(tones[:, :1], SIDE), _blur(tones[:, 1:], TINT_SIDE)
    return np.hstack([part.reshape(len(tones), -1) for part in parts])


def _blur(planes: np.ndarray, side: int) -> np.ndarray:
    # Gaussian cells do not alias, so a small trim changes them in step with their slope.
    pixels = (np.arange(planes.shape[-1]) + 0.5) * side / planes.shape[-1]
    weights = np.exp(-0.5 * ((pixels - np.arange(side)[:, None] - 0.5) / 0.6) ** 2)
    weights[weights < 1e-6] = 0  # Denormal numbers are slow to multiply.
    weights = (weights / weights.sum(1, keepdims=True)).astype(np.float32)
    return weights @ planes @ weights.T
