"""Wavelet texture: how much detail there is, and which strokes occur with and beside which."""

import numpy as np

from cbir.features.maps import DIRECTIONS, GRID, LEVELS, SCALES, STROKES, Maps
from cbir.features.pooling import Pooling, center_weights
from cbir.features.wavelets import decompose

_SECOND_LEVELS = 3
# Clockwise from the right, as the edge directions run; then the cell itself.
_RING = [(0, 1), (1, 1), (1, 0), (1, -1), (0, -1), (-1, -1), (-1, 0), (-1, 1), (0, 0)]
_RING_RADII = (1, 2)

_MIRRORED = (4 - np.arange(DIRECTIONS)) % DIRECTIONS
_TURNED = (np.arange(DIRECTIONS) + 1) % DIRECTIONS


def _move_strokes(directions: np.ndarray) -> np.ndarray:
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
        "bands": np.hstack([band_energies(maps.bands, slice(1)), _modulation(maps.bands[0])]),
        "strokes": _UPRIGHT(strokes, _WEIGHTS),
        "patterns": _ANY_ANGLE(_discount_contrast(strokes, 0.05), _WEIGHTS),
        "shapes": _SHAPES(_discount_contrast(_rings(maps.strokes), 0.02), _RING_WEIGHTS),
    }


def band_energies(bands: list[np.ndarray], channels: slice) -> np.ndarray:
    """Log mean and log root mean square of each sub-band of the given channels."""
    columns = []
    for level in bands:
        flat = level[:, channels].reshape(len(level), -1, level.shape[-1] ** 2)
        columns += [flat.mean(-1), np.sqrt(np.vecdot(flat, flat) / flat.shape[-1])]
    return np.log(np.hstack(columns) + 1e-4)


def _modulation(finest: np.ndarray) -> np.ndarray:
    """How fine detail varies over the picture: a second transform of its magnitudes.

    These are second-order scattering coefficients, divided by the first order so that contrast
    cancels (Bruna and Mallat, 2013).
    """
    _, levels = decompose(finest, _SECOND_LEVELS)
    second = np.concatenate([np.abs(level).mean((-2, -1)) for level in levels], -1)
    first = finest.mean((-2, -1))[..., None]
    return np.log((second + 1e-5) / (first + 1e-5)).reshape(len(finest), -1)


def _rings(strokes: np.ndarray) -> np.ndarray:
    """The edges of each cell and of a ring around it, as in DAISY (Tola et al., 2010).

    The two finest scales share one list of places, which makes the result tolerate zooming.
    """
    scales = []
    for scale, radius in enumerate(_RING_RADII):
        side = GRID - 2 * radius
        edges = strokes[:, scale, :DIRECTIONS]
        corners = radius * (np.array(_RING) + 1)
        ring = np.hstack([edges[..., y : y + side, x : x + side] for y, x in corners])
        scales.append(ring.reshape(len(ring), -1, side * side))
    return np.concatenate(scales, -1)


def _discount_contrast(maps: np.ndarray, floor: float) -> np.ndarray:
    """Scale each place's descriptor to unit length; faint ones, mostly noise, stay short."""
    return maps * (1 / np.sqrt(np.einsum("ncp,ncp->np", maps, maps) + floor))[:, None]
