"""Wavelet texture: how much detail there is, and which strokes occur with and beside which."""

import numpy as np

from cbir.features.maps import DIRECTIONS, GRID, LEVELS, SCALES, STROKES, Maps
from cbir.features.pooling import Pooling, center_weights
from cbir.features.wavelets import decompose

_SECOND_LEVELS = 3
# Steps down and right, clockwise from the right as the edge directions run; then the cell itself.
_RING = [(0, 1), (1, 1), (1, 0), (1, -1), (0, -1), (-1, -1), (-1, 0), (-1, 1), (0, 0)]
_RING_RADII = (1, 2)

_MIRRORED = (4 - np.arange(DIRECTIONS)) % DIRECTIONS
_TURNED = (np.arange(DIRECTIONS) + 1) % DIRECTIONS


def _move_strokes(directions: np.ndarray) -> np.ndarray:
    """Where each stroke goes when the directions are permuted. Lines repeat every half turn."""
    lines = directions[:4] % 4
    one_scale = np.r_[directions, DIRECTIONS + lines, DIRECTIONS + 4 + lines]
    return np.add.outer(np.arange(SCALES) * STROKES, one_scale).ravel()


def _move_ring(directions: np.ndarray) -> np.ndarray:
    return np.add.outer(np.r_[directions, DIRECTIONS] * DIRECTIONS, directions).ravel()


_UPRIGHT = Pooling.of(SCALES * STROKES, _move_strokes(_MIRRORED))
_ANY_ANGLE = Pooling.of(SCALES * STROKES, _move_strokes(_MIRRORED), _move_strokes(_TURNED))
_SHAPES = Pooling.of(len(_RING) * DIRECTIONS, _move_ring(_MIRRORED), _move_ring(_TURNED))

_WEIGHTS = center_weights(GRID, 0.4)
_RING_WEIGHTS = np.hstack([center_weights(GRID - 2 * radius, 0.4) for radius in _RING_RADII])

SIZES = {
    "bands": LEVELS * 3 * 2 + 3 * 3 * _SECOND_LEVELS * 3,
    "strokes": _UPRIGHT.size,
    "patterns": _ANY_ANGLE.size,
    "shapes": _SHAPES.size,
}


def texture(maps: Maps) -> dict[str, np.ndarray]:
    """One (n, size) array for each group in SIZES."""
    strokes = maps.strokes.reshape(-1, SCALES * STROKES, GRID * GRID)
    return {
        "bands": np.hstack([*map(_energies, maps.bands), _modulation(maps.bands[0])]),
        "strokes": _UPRIGHT(strokes, np.ones_like(_WEIGHTS)),
        "patterns": _ANY_ANGLE(strokes * _contrast_gain(strokes, 0.05), _WEIGHTS),
        "shapes": np.vstack([_shapes(one) for one in maps.strokes[:, :, :DIRECTIONS]]),
    }


def _energies(level: np.ndarray) -> np.ndarray:
    """Log mean magnitude and log root mean square of one level's sub-bands of lightness."""
    bands = level[:, 0].reshape(len(level), 3, -1)
    squares = np.vecdot(bands, bands) / bands.shape[-1]
    return np.log(np.hstack([_mean_magnitude(level[:, 0]), np.sqrt(squares)]) + 1e-4)


def _modulation(finest: np.ndarray) -> np.ndarray:
    """How fine detail varies over the picture: a second transform of its magnitudes.

    These are second-order scattering coefficients, divided by the first order so that contrast
    cancels (Bruna and Mallat, 2013).
    """
    levels = decompose(np.abs(finest), _SECOND_LEVELS)
    second = np.concatenate([_mean_magnitude(level) for level in levels], -1)
    first = _mean_magnitude(finest)[..., None]
    return np.log((second + 1e-5) / (first + 1e-5)).reshape(len(finest), -1)


def _mean_magnitude(planes: np.ndarray) -> np.ndarray:
    return np.abs(planes).mean((-2, -1))


def _shapes(edges: np.ndarray) -> np.ndarray:
    """Pool the edges of each cell and of a ring around it, a descriptor like DAISY (Tola, 2010).

    The two finest scales share one list of places, which makes the result tolerate zooming.
    This takes one picture at a time, since a batch's rings would not fit in the cache.
    """
    rings = np.empty((len(_RING), DIRECTIONS, len(_RING_WEIGHTS)), np.float32)
    start = 0
    for scale, radius in enumerate(_RING_RADII):
        side = GRID - 2 * radius
        places = rings[..., start : start + side**2].reshape(-1, DIRECTIONS, side, side)
        for place, (down, right) in zip(places, _RING, strict=True):
            y, x = radius * (down + 1), radius * (right + 1)
            place[:] = edges[scale, :, y : y + side, x : x + side]
        start += side**2
    rings = rings.reshape(1, -1, start)
    rings *= _contrast_gain(rings, 0.02)
    return _SHAPES(rings, _RING_WEIGHTS)


def _contrast_gain(maps: np.ndarray, floor: float) -> np.ndarray:
    """What scales each place's descriptor to unit length; faint ones, mostly noise, stay short."""
    return 1 / np.sqrt(np.einsum("ncp,ncp->np", maps, maps) + floor)[:, None]
