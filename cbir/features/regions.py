"""A picture as a grid of blocks, a weighted bag of regions, and a sketch for finding copies."""

import numpy as np

from cbir.features import sketch

GRID = 16
REGIONS = 8
VERSION = "regions-2"
FIELDS: dict[str, tuple[int, ...]] = {
    "regions": (REGIONS, 5),
    "blocks": (4, GRID, GRID),
    "sketch": (sketch.SIZE,),
}


def describe(lab: np.ndarray) -> dict[str, np.ndarray]:
    """Turn Oklab planes (n, 3, side, side) into float16 arrays with the rows of `FIELDS`."""
    light = lab[:, :1]
    edges = np.abs(light - np.roll(light, 1, 2)) + np.abs(light - np.roll(light, 1, 3))
    blocks = np.concatenate([_shrink(lab, GRID), np.sqrt(_shrink(edges, GRID))], 1)
    blocks[:, 1:3] *= 3
    points = blocks.reshape(len(lab), 4, -1)
    centres = points[:, :, 18::31]
    for _ in range(4):
        gaps = (centres**2).sum(1)[:, :, None] - 2 * centres.mT @ points
        members = (gaps.argmin(1)[:, :, None] == np.arange(REGIONS)).astype(np.float32)
        sizes = members.sum(1, keepdims=True)
        centres = points @ members / np.maximum(sizes, 1)
    regions = np.concatenate([sizes / GRID**2, centres], 1).mT
    tones = lab * np.sqrt(np.maximum(light, 0))
    fields = {"regions": regions, "blocks": blocks, "sketch": sketch.sketch(tones)}
    return {name: rows.astype(np.float16, order="C") for name, rows in fields.items()}


def _shrink(planes: np.ndarray, side: int) -> np.ndarray:
    step = planes.shape[-1] // side
    pool = np.repeat(np.eye(side, dtype=np.float32), step, 0) / step
    return pool.T @ planes @ pool
