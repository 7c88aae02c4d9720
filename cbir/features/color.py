"""Colour: moments and quantiles, the palette, and the colours of what stands out."""

import numpy as np

from cbir.features.maps import DIRECTIONS, GRID, LEVELS, SCALES, Maps, rectify
from cbir.features.pooling import Pooling, center_weights
from cbir.features.wavelets import derivatives, halve

# Dense in the tails: the darkest, lightest and most vivid spots say much about a photo.
_QUANTILES = np.array([0.001, 0.01, 0.05, 0.15, 0.3, 0.5, 0.7, 0.85, 0.95, 0.99, 0.999])

_HUES = np.exp(2j * np.pi * np.arange(8) / 8)
# Grey, eight muted hues, and eight vivid hues between them.
_TINTS = np.r_[0, 0.55 * _HUES, 1.1 * _HUES * np.exp(1j * np.pi / 8)]
_TINT_POINTS = np.c_[_TINTS.real, _TINTS.imag].astype(np.float32)
_TONES = np.linspace(0.2, 0.92, 4, dtype=np.float32)

_Y, _X = (np.indices((GRID, GRID)).reshape(2, -1) / (GRID - 1) - 0.5) * 0.3
# Height and distance from the centre: mirroring a picture changes neither.
_PLACE = np.array([_Y, np.hypot(_Y, _X)], np.float32)
_EVERYWHERE = np.ones(GRID * GRID, np.float32)
_CENTER = center_weights(GRID, 0.3)
_SURROUND = (_CENTER + 0.1) ** -2 / np.sum((_CENTER + 0.1) ** -2)
# Differences in lightness, a and b below these deviations don't make a cell stand out.
_UNREMARKABLE = np.diag(np.square([0.055, 0.01, 0.01])).astype(np.float32)

# Mean edge, dark line and light line, whatever their direction.
_KINDS = np.repeat(np.diag([1 / 8, 1 / 4, 1 / 4]), [DIRECTIONS, 4, 4], axis=1).astype(np.float32)

_PALETTE = Pooling.of(len(_TINTS) + len(_TONES) + len(_PLACE))
_SUBJECT = Pooling.of(5 + 6 + 3 * SCALES + len(_PLACE))

SIZES = {
    "moments": 9 + 3 * len(_QUANTILES),
    "coupling": LEVELS * 5,
    "palette": _PALETTE.size,
    "subject": _SUBJECT.size,
}


def color(maps: Maps) -> dict[str, np.ndarray]:
    """One (n, size) array for each group in SIZES."""
    count = len(maps.cells)
    cells = maps.cells.reshape(count, 3, -1)
    place = np.broadcast_to(_PLACE, (count, *_PLACE.shape))
    kinds = _KINDS @ maps.strokes.reshape(count, SCALES, -1, GRID * GRID)
    # The factors give the channels like ranges, as the matrix root needs.
    subject = [
        0.5 * cells[:, :1],
        0.7 * np.sqrt(rectify(np.hstack([cells[:, 1:], -cells[:, 1:]]))),
        3 * _color_edges(maps.half[:, 1:]),
        1.2 * kinds.reshape(count, 3 * SCALES, -1),
        place,
    ]
    return {
        "moments": np.hstack([moments(maps.half), _quantiles(maps.half)]),
        "coupling": np.hstack([_coupling(level) for level in maps.bands]),
        "palette": _PALETTE(np.hstack([0.4 * np.sqrt(_memberships(cells)), place]), _EVERYWHERE),
        "subject": _SUBJECT(np.hstack(subject), _salience(cells)),
    }


def moments(planes: np.ndarray) -> np.ndarray:
    """Colour moments (Stricker and Orengo, 1995): (n, 3, h, w) to (n, 9).

    Each channel's mean, then its deviation, then the cube root of its third central moment.
    """
    values = planes.reshape(*planes.shape[:2], -1)
    mean = values.mean(-1)
    centred = values - mean[..., None]
    squared = centred * centred
    third = np.vecdot(squared, centred) / values.shape[-1]
    return np.hstack([mean, np.sqrt(squared.mean(-1)), np.cbrt(third)])


def _quantiles(planes: np.ndarray) -> np.ndarray:
    ordered = np.sort(planes.reshape(*planes.shape[:2], -1))
    return ordered[..., (_QUANTILES * ordered.shape[-1]).astype(int)].reshape(len(planes), -1)


def _coupling(level: np.ndarray) -> np.ndarray:
    """How detail in the three channels correlates, and how strong a and b are beside lightness."""
    flat = level.reshape(len(level), 3, -1)
    products = np.vecdot(flat[:, :, None], flat[:, None]) / flat.shape[-1]
    strengths = np.sqrt(products.diagonal(axis1=1, axis2=2) + 1e-7)
    first, second = np.triu_indices(3, 1)
    correlations = products[:, first, second] / (strengths[:, first] * strengths[:, second])
    return np.hstack([correlations, np.log(strengths[:, 1:] / strengths[:, :1])])


def _memberships(cells: np.ndarray) -> np.ndarray:
    """How much each cell belongs to each tint and to each tone; both sets sum to one."""
    light, ab = cells[:, :1], cells[:, 1:]
    # The root of chroma spreads out the muted colours that fill most photos.
    spread = 2.8 * ab / np.sqrt(np.linalg.norm(ab, axis=1, keepdims=True) + 0.005)
    tints = np.exp(16 * _TINT_POINTS @ spread - 8 * np.square(_TINT_POINTS).sum(1)[:, None])
    tints /= tints.sum(1, keepdims=True)
    gaps = np.abs(light.clip(_TONES[0], _TONES[-1]) - _TONES[:, None])
    return np.hstack([tints, rectify(1 - gaps / (_TONES[1] - _TONES[0]))])


def _color_edges(ab: np.ndarray) -> np.ndarray:
    """Root strength of edges and of spots of either sign in a and b: (n, 6, GRID * GRID)."""
    dx, dy, dxx, _, dyy = np.moveaxis(derivatives(ab, stride=1), 2, 0)
    spots = dxx + dyy
    strengths = halve(rectify(np.hstack([np.sqrt(dx * dx + dy * dy), spots, -spots])))
    return np.sqrt(strengths).reshape(len(ab), 6, -1)


def _salience(cells: np.ndarray) -> np.ndarray:
    """Weights that favour central cells whose colour is unusual for the picture's surround."""
    offsets = cells - (cells @ _SURROUND)[..., None]
    covariance = (offsets * _SURROUND) @ offsets.mT + _UNREMARKABLE
    distance = (offsets * (np.linalg.inv(covariance) @ offsets)).sum(1)
    return distance / (distance + 3) * _CENTER + 1e-4
