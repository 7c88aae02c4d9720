"""Per-collection normalisation: raw rows in, unit vectors out."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class View:
    """An affine map and a scaling to unit length. Dimensions come by falling variance."""

    mean: np.ndarray
    projection: np.ndarray

    def apply(self, raw: np.ndarray) -> np.ndarray:
        """Turn raw rows (n, size) into float32 unit rows (n, d)."""
        rows = (raw.astype(np.float32) - self.mean) @ self.projection
        # A row at the very mean has no direction of its own.
        rows[~rows.any(1), 0] = 1
        return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def fit_view(name: str, raw: np.ndarray) -> View:
    """Fit the view of the feature called `name` to a sample (n, size) of a collection's rows."""
    rows = raw.astype(np.float32)
    mean = rows.mean(0)
    is_look = name in ("color", "texture")
    spread = rows.std(0)
    scale = np.ones_like(mean)
    if is_look or name == "classic":
        scale = 1 / (spread + 0.1 * spread.mean() + 1e-6)
    rows = (rows - mean) * scale
    variances, axes = np.linalg.eigh(rows.T @ rows / len(rows))
    kept = slice(None, -129 if is_look else -257, -1)
    gain = (np.abs(variances[kept]) + 0.1) ** -0.25 if is_look else 1
    return View(mean, (scale[:, None] * axes[:, kept] * gain).astype(np.float32))
