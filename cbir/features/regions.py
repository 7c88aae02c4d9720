"""A picture as a grid of blocks, a weighted bag of regions, and a sketch for finding copies.

- "regions": a row for each region: its weight, the mean descriptor of its blocks, and the
  root of its histogram of local binary patterns.
- "blocks": planes of lightness, two opponent colours, edge energy and edge direction, and last
  a plane with the number of each block's region.
- "sketch": see `cbir.features.sketch`.
"""

import numpy as np

from cbir.features import blocks, sketch
from cbir.features.blocks import GRID

REGIONS = 8
VERSION = "regions-4"
_PLANES = 5
FIELDS: dict[str, tuple[int, ...]] = {
    "regions": (REGIONS, 1 + blocks.SIZE + blocks.PATTERNS),
    "blocks": (_PLANES + 1, GRID, GRID),
    "sketch": (sketch.SIZE,),
}

_ROWS, _COLUMNS = (np.indices((GRID, GRID), np.float32).reshape(2, -1) + 0.5) * 2 / GRID - 1
# Photographers put the subject near the middle.
_IMPORTANCE = np.exp(-(_ROWS**2 + _COLUMNS**2))
_SEEDS = np.ravel_multi_index(([1, 1, 4, 5, 6, 7, 10, 10], [2, 9, 6, 1, 10, 5, 2, 9]), (GRID, GRID))


def describe(lab: np.ndarray) -> dict[str, np.ndarray]:
    """Turn Oklab planes (n, 3, side, side) into float16 arrays with the rows of `FIELDS`."""
    count = len(lab)
    # Oklab magnifies the noise in shadows. This is close to the scale that JPEG rounds on.
    tones = lab * np.sqrt(np.maximum(lab[:, :1], 0))
    described = blocks.blocks(lab, tones).reshape(count, blocks.SIZE, GRID**2)
    labels = _segment(described[:, :4])
    members = (labels[:, None] == np.arange(REGIONS)[:, None]) * _IMPORTANCE
    weights = members.sum(2, keepdims=True)
    means = members @ described.mT / np.maximum(weights, 1e-6)
    counts = members @ blocks.patterns(lab[:, 0])
    histograms = 10 * np.sqrt(counts / np.maximum(counts.sum(2, keepdims=True), 1e-6))
    planes = np.concatenate([described[:, :_PLANES], labels[:, None]], 1, dtype=np.float32)
    fields = {
        "regions": np.concatenate([weights / _IMPORTANCE.sum(), means, histograms], 2),
        "blocks": planes.reshape(count, *FIELDS["blocks"]),
        "sketch": sketch.sketch(tones),
    }
    return {name: rows.astype(np.float16, order="C") for name, rows in fields.items()}


def _segment(points: np.ndarray) -> np.ndarray:
    """Cluster each picture's blocks (n, d, blocks) by k-means from fixed seeds: (n, blocks)."""
    heights = np.broadcast_to(0.4 * _ROWS, (len(points), 1, GRID**2))
    points = np.concatenate([points, heights], 1)
    centres = points.take(_SEEDS, 2)
    for _ in range(4):
        labels = ((centres**2).sum(1)[:, None] - 2 * points.mT @ centres).argmin(2)
        members = (labels[..., None] == np.arange(REGIONS)).astype(np.float32)
        sizes = members.sum(1, keepdims=True)
        centres = np.where(sizes > 0, points @ members / np.maximum(sizes, 1), centres)
    return labels


def sub_images(fields: np.ndarray) -> np.ndarray:
    """Descriptors (n, 6, d) of the whole picture, its centre and four overlapping corners.

    A descriptor is the mean and the deviation of each plane over the window's blocks.
    """
    blocks = fields["blocks"]
    count, planes, grid, _ = blocks.shape
    inset = grid // 6
    windows = np.zeros((6, grid, grid), np.float32)
    windows[0] = 1
    for window, (y, x) in zip(windows[1:], [(1, 1), (0, 0), (0, 2), (2, 0), (2, 2)], strict=True):
        window[y * inset : grid - (2 - y) * inset, x * inset : grid - (2 - x) * inset] = 1
    pool = (windows / windows.sum((1, 2), keepdims=True)).reshape(6, -1).T
    values = np.asarray(blocks[:, :-1], np.float32).reshape(count, planes - 1, grid**2)
    means = values @ pool
    deviations = np.sqrt(np.maximum(values**2 @ pool - means**2, 0))
    return np.ascontiguousarray(np.concatenate([means, deviations], 1).mT)
