"""Colour and texture of each block in a grid over the picture."""

from functools import cache

import numpy as np

GRID = 12
SCALES = 3
SIZE = 6 + 7 * SCALES - 1
# Slopes below this are noise, and are kept from swaying logarithms and ratios.
_FAINT = 0.008


def blocks(lab: np.ndarray, tones: np.ndarray) -> np.ndarray:
    """Descriptors (n, SIZE, GRID, GRID), scaled so that Euclidean distance means something."""
    colour = _shrink(lab, GRID)
    chroma = np.hypot(colour[:, 1:2], colour[:, 2:])
    light, moments = tones[:, 0], []
    for _ in range(SCALES):
        moments.append(_moments(light))
        light = _shrink(light, light.shape[-1] // 2)
    slope, upright, oblique, power, bend, lean, bend_power = np.stack(moments, 2).swapaxes(0, 1)
    slope += _FAINT
    energy = np.log(slope)
    tint = _shrink(tones[:, 1:], lab.shape[-1] // 4)
    tint_slope = np.abs(np.gradient(tint, axis=2)) + np.abs(np.gradient(tint, axis=3))
    columns = [
        4 * colour[:, :1],
        5 * colour[:, 1:] / np.sqrt(chroma + 0.01),
        0.8 * energy.mean(1, keepdims=True),
        2 * upright / slope,
        3 * np.diff(energy, axis=1),
        3 * np.log((bend + _FAINT) / slope),
        3 * np.hypot(upright, oblique) / slope,
        2 * np.abs(oblique) / slope,
        4 * np.log((np.sqrt(power) + _FAINT) / slope),
        2 * lean / (bend_power + _FAINT**2),
        0.6 * np.log(_shrink(tint_slope, GRID) + 0.001),
    ]
    return np.concatenate(columns, 1)


def _moments(light: np.ndarray) -> np.ndarray:
    middle, left, right = light[:, 1:-1, 1:-1], light[:, 1:-1, :-2], light[:, 1:-1, 2:]
    above, below = light[:, :-2, 1:-1], light[:, 2:, 1:-1]
    across, down = right - left, below - above
    laplacian = left + right + above + below - 4 * middle
    power = across * across + down * down
    slope, bend = np.sqrt(power) + 1e-4, np.abs(laplacian)
    planes = [slope, (across * across - down * down) / slope, 2 * across * down / slope, power]
    planes += [bend, laplacian * bend, bend * bend]
    return np.stack([_shrink(plane, GRID) for plane in planes], 1)


def _shrink(planes: np.ndarray, side: int) -> np.ndarray:
    pool = _pool(planes.shape[-1], side)
    return pool.T @ planes @ pool


@cache
def _pool(pixels: int, cells: int) -> np.ndarray:
    """The matrix (pixels, cells) that averages a row by area."""
    shares = np.arange(pixels * cells) // cells, np.arange(pixels * cells) // pixels
    pool = np.zeros((pixels, cells), np.float32)
    np.add.at(pool, shares, 1 / pixels)
    return pool
