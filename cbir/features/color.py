"""Colour moments (Stricker and Orengo, 1995) of parts of a picture, and a colour histogram."""

import numpy as np

SIZE = 10 * 9 + 5 * 37


def moments(planes: np.ndarray) -> np.ndarray:
    """Mean, deviation and cube root of the third central moment: (n, 3, h, w) to (n, 9)."""
    values = planes.reshape(*planes.shape[:2], -1)
    mean = values.mean(-1)
    centred = values - mean[..., None]
    squared = centred * centred
    return np.hstack([mean, np.sqrt(squared.mean(-1)), np.cbrt((squared * centred).mean(-1))])


def color(lab: np.ndarray) -> np.ndarray:
    """Describe Oklab planes (n, 3, side, side) by (n, SIZE) numbers."""
    lab = lab[..., ::2, ::2]
    q = lab.shape[-1] // 4
    parts = [lab, lab[..., q:-q, q:-q], *np.split(lab, 4, axis=2)]
    parts += [cell for half in np.split(lab, 2, axis=2) for cell in np.split(half, 2, axis=3)]
    light = np.clip(lab[:, 0] * 5, 0, 4).astype(int)
    chroma = np.digitize(np.hypot(lab[:, 1], lab[:, 2]), [0.02, 0.06, 0.12])
    hue = (np.arctan2(lab[:, 2], lab[:, 1]) * 6 / np.pi + 12).astype(int) % 12
    bins = (light * 37 + np.where(chroma > 0, chroma * 12 - 11 + hue, 0)).reshape(len(lab), -1)
    shares = np.array([np.bincount(row, minlength=185) for row in bins]) / bins.shape[1]
    return np.hstack([*map(moments, parts), np.sqrt(shares)])
