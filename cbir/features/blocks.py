"""Colour and texture of each block in a grid over the picture."""

from functools import cache

import numpy as np

from cbir.features.wavelets import average_pairs

GRID = 12
_SCALES = 3
SIZE = 8 + 4 * _SCALES
PATTERNS = 11
# Slopes below this are noise, and are kept from swaying logarithms and ratios.
_FAINT = 0.008
_FAINT_POWERS = np.array([4e-5, 2e-6, 2e-6], np.float32)[:, None, None]
_RING = [(-1, -1), (-1, 0), (-1, 1), (0, 1), (1, 1), (1, 0), (1, -1), (0, -1)]


def blocks(lab: np.ndarray, tones: np.ndarray) -> np.ndarray:
    """Descriptors (n, SIZE, GRID, GRID), scaled so that Euclidean distance means something.

    `tones` is `lab` with its shadows compressed. The first five planes are lightness, a, b,
    edge energy, and how far fine edges lean to the vertical.
    """
    colour = _shrink(lab)
    half = average_pairs(tones)
    pyramid = tones[:, 0], half[:, 0], average_pairs(half[:, 0])
    slope, upright, oblique, power = np.stack([_edges(light) for light in pyramid], 2)
    slope += _FAINT
    energy = np.log(slope)
    columns = [
        4 * colour[:, :1],
        # The root of chroma spreads out the muted colours that fill most photos.
        5 * colour[:, 1:] / np.sqrt(np.hypot(colour[:, 1:2], colour[:, 2:]) + 0.01),
        0.8 * energy.mean(1, keepdims=True),
        2 * upright / slope,
        3 * np.diff(energy, axis=1),
        3 * np.sqrt(upright**2 + oblique**2) / slope,
        4 * np.log((np.sqrt(power) + _FAINT) / slope),
        _colour_edges(half),
    ]
    return np.concatenate(columns, 1)


def patterns(light: np.ndarray) -> np.ndarray:
    """Count each block's local binary patterns (Ojala et al., 2002): (n, GRID**2, PATTERNS).

    A pixel whose brighter neighbours form one arc is binned by the arc's length, 0 to 8. The
    paper has one bin for the rest; we have one for two arcs and one for more.
    """
    count, side, _ = light.shape
    pixels, rim = light.reshape(count, -1), side + 1
    # The margin makes equal pixels compare as equal, whatever their rounding.
    middle = pixels[:, rim:-rim] + 1e-5
    starts = [rim + down * side + across for down, across in _RING]
    ring = [(pixels[:, at : at + middle.shape[1]] > middle).view(np.uint8) for at in starts]
    arcs = sum(ring[place] & ~ring[place - 1] for place in range(len(ring)))
    broken = np.greater(arcs, 1).view(np.uint8)
    bins = sum(ring) * (1 - broken) + 9 * broken + np.greater(arcs, 2).view(np.uint8)
    offsets, size = _pattern_offsets(side)[rim:-rim], GRID**2 * PATTERNS
    counts = [np.bincount(offsets + each, minlength=size)[:size] for each in bins]
    return np.array(counts, np.float32).reshape(count, GRID**2, PATTERNS)


@cache
def _pattern_offsets(side: int) -> np.ndarray:
    """Where each pixel's block starts among the bins. The rim has no ring, so it lies beyond."""
    along = np.arange(side) * GRID // side
    block = np.pad(np.add.outer(along * GRID, along)[1:-1, 1:-1], 1, constant_values=GRID**2)
    return block.ravel() * PATTERNS


def _edges(light: np.ndarray) -> np.ndarray:
    """By block (4, n, GRID, GRID): the mean slope, its doubled-angle vector, and its square."""
    across = light[:, 1:-1, 2:] - light[:, 1:-1, :-2]
    down = light[:, 2:, 1:-1] - light[:, :-2, 1:-1]
    wide, tall = across * across, down * down
    power = wide + tall
    slope = np.sqrt(power + 1e-8)
    planes = slope, (wide - tall) / slope, 2 * across * down / slope, power
    return np.stack([_shrink(plane) for plane in planes])


def _colour_edges(tones: np.ndarray) -> np.ndarray:
    """How the slopes of the three channels correlate, and how strong those of a and b are.

    This tells shading, where colour follows light, from a change of material.
    """
    corner = tones[..., 1:, 1:]
    across, down = corner - tones[..., 1:, :-1], corner - tones[..., :-1, 1:]
    turn = [1, 2, 0]
    powers = _shrink(across * across + down * down) + _FAINT_POWERS
    products = _shrink(across * across[:, turn] + down * down[:, turn])
    correlations = products / np.sqrt(powers * powers[:, turn])
    return np.concatenate([1.5 * correlations, 0.4 * np.log(powers[:, 1:] / powers[:, :1])], 1)


def _shrink(planes: np.ndarray) -> np.ndarray:
    pool = _pool(planes.shape[-1])
    return pool.T @ planes @ pool


@cache
def _pool(pixels: int) -> np.ndarray:
    """The matrix (pixels, GRID) that averages a row by area."""
    slivers = np.arange(pixels * GRID)
    pool = np.zeros((pixels, GRID), np.float32)
    np.add.at(pool, (slivers // GRID, slivers // pixels), 1 / pixels)
    return pool
