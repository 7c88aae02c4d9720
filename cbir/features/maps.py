"""The coarse maps that colour and texture statistics are pooled from."""

from dataclasses import dataclass

import numpy as np

from cbir.features.wavelets import average_pairs, decompose, derivatives, halve

SIDE = 128
GRID = 32
SCALES = 3
DIRECTIONS = 8
# At each scale: edges that face 8 directions, then dark lines and light lines at 4 angles.
STROKES = 16
LEVELS = 4

# Taking this share of the slope from every edge response narrows it to 45 degrees either way.
_NARROWING = 0.7


def _steering() -> np.ndarray:
    """From five derivatives and the slope's length to the 16 strokes (Freeman and Adelson)."""
    angles = np.arange(DIRECTIONS) * 2 * np.pi / DIRECTIONS
    cos, sin, zero = np.cos(angles), np.sin(angles), np.zeros(DIRECTIONS)
    edges = np.c_[cos, sin, zero, zero, zero, zero - _NARROWING]
    lines = np.c_[zero, zero, cos * cos, 2 * cos * sin, sin * sin, zero][:4]
    # Narrowing weakens the edges, and their gain makes up for that.
    return np.vstack([4.6 * edges, 1.4 * lines, -1.4 * lines]).astype(np.float32)


_STEERING = _steering()


@dataclass(frozen=True)
class Maps:
    """A batch of n pictures, analysed once for all features."""

    # Oklab at half size: (n, 3, SIDE / 2, SIDE / 2).
    half: np.ndarray
    # Oklab by cell: (n, 3, GRID, GRID).
    cells: np.ndarray
    # How strong each stroke of lightness is, by cell: (n, SCALES, STROKES, GRID, GRID).
    strokes: np.ndarray
    # The db2 details, finest level first: each (n, 3 channels, 3 orientations, s, s).
    bands: list[np.ndarray]

    @classmethod
    def of(cls, lab: np.ndarray) -> "Maps":
        """Analyse float32 Oklab squares (n, 3, SIDE, SIDE)."""
        half = halve(lab)
        light = half[:, 0]
        strokes = [
            halve(_strokes(lab[:, 0], stride=2)),
            halve(_strokes(light, stride=1)),
            _strokes(halve(light), stride=1),
        ]
        return cls(half, average_pairs(half), np.sqrt(np.stack(strokes, 1)), decompose(lab, LEVELS))


def rectify(values: np.ndarray) -> np.ndarray:
    """Zero what is negative, in place."""
    # NumPy compares with a row three times as fast as with a scalar.
    return np.maximum(values, np.zeros(values.shape[-1], np.float32), out=values)


def _strokes(light: np.ndarray, stride: int) -> np.ndarray:
    responses = derivatives(light, stride)
    count, _, side, _ = responses.shape
    flat = responses.reshape(count, 5, -1)
    slope = np.sqrt(np.square(flat[:, :1]) + np.square(flat[:, 1:2]))
    return rectify(_STEERING @ np.hstack([flat, slope])).reshape(count, STROKES, side, side)
