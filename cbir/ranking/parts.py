"""Search by a part of a picture, and pictures as bags of sub-images."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view


def find_part(part: np.ndarray, blocks: np.ndarray) -> np.ndarray:
    """Score (n,) each picture by its window that is most like the part; higher is better.

    `part` is the "blocks" row of the crop, described as a picture of its own, and `blocks` has
    one such row for each picture. Windows of many shapes are tried, so no aspect is needed.
    """
    small = np.float32(part).reshape(-1, 8, 2, 8, 2).mean((2, 4))
    scores = np.empty(len(blocks), np.float32)
    for start in range(0, len(blocks), 256):
        windows = sliding_window_view(np.float32(blocks[start : start + 256]), (8, 8), (2, 3))
        gaps = ((windows - small[:, None, None]) ** 2).mean((1, 4, 5))
        scores[start : start + 256] = -gaps.min((1, 2))
    return scores


def sub_images(blocks: np.ndarray) -> np.ndarray:
    """Descriptors (n, windows, d) of the whole picture, then of five overlapping windows."""
    blocks = np.asarray(blocks, np.float32)
    corners = [(0, 0), (0, 6), (6, 0), (6, 6), (3, 3)]
    windows = [blocks] + [blocks[:, :, y : y + 10, x : x + 10] for y, x in corners]
    return np.stack([np.hstack([w.mean((2, 3)), w.std((2, 3))]) for w in windows], 1)
