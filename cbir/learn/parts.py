"""Search by a part of a picture.

Blocks are planes (planes, grid, grid) whose last plane holds region numbers.
"""

from collections.abc import Callable

import numpy as np

from cbir.learn import emd

_CHUNK = 256
_PLANE_WEIGHTS = np.array([1, 0.8, 0.8, 0.5, 0.3], np.float32)[:, None, None]
# Layout counts little, unless it fits better than in all but a few pictures: then the part
# itself is probably there.
_LAYOUT_WEIGHT, _STANDOUT_WEIGHT, _FEW = 0.4, 4, 8


def _spans(lengths: list[float], step: float) -> np.ndarray:
    """Rows of (start, length), as shares of a side, for windows along one axis."""
    return np.array(
        [
            (start, length)
            for length in lengths
            for start in np.linspace(0, 1 - length, 1 + int(np.ceil((1 - length) / step)))
        ]
    )


_COARSE = _spans([0.33, 0.47, 0.67, 1], 1 / 8)
_FINE = _spans([0.22, 0.28, 0.35, 0.43, 0.53, 0.65, 0.8, 1], 1 / 14)


def find_part(
    part_regions: np.ndarray,
    part_blocks: np.ndarray,
    regions: np.ndarray,
    blocks_of: Callable[[np.ndarray], np.ndarray],
) -> np.ndarray:
    """Score (n,) every picture by how well it contains a part; higher is better.

    The part is a crop described as a picture of its own: pass its rows of "regions" and
    "blocks", then the regions of the n pictures, and a function that gives the blocks of some
    of them. Windows of many shapes are tried, so its aspect ratio is not needed.

    Each of the part's regions goes to the nearest region of a picture, whose other regions
    cost nothing. The best pictures by that cost are searched for a window laid out like the
    part, and the best of those again with finer steps.
    """
    count = len(regions)
    if not count:
        return np.empty(0)
    unmatched = np.log(_partial_costs(part_regions, regions) + 0.05)
    costs, rows = unmatched.copy(), np.arange(count)
    layout = unmatched
    for spans, kept in (_COARSE, int(np.clip(count // 10, 2000, 20_000))), (_FINE, 120):
        best = np.union1d(np.argsort(costs[rows])[:kept], np.argsort(layout)[: kept // 3])
        rows = rows[best]
        layout = np.log(_window_costs(part_blocks, blocks_of(rows), spans) + 0.01)
        standout = np.minimum(layout - np.sort(layout)[:_FEW].max(), 0)
        refined = unmatched[rows] + _LAYOUT_WEIGHT * layout + _STANDOUT_WEIGHT * standout
        # The pictures that were dropped stay behind those that were kept.
        costs[rows] = refined - refined.max() + costs[rows].max()
    return -costs


def _partial_costs(part: np.ndarray, regions: np.ndarray) -> np.ndarray:
    """The earth mover's distance (n,) when a picture's regions take any amount."""
    # A crop is magnified, which changes its pixels' patterns beyond recognition.
    part, regions = part[:, : emd.LOOK.stop], regions[..., : emd.LOOK.stop]
    found = []
    for start in range(0, len(regions), 8 * _CHUNK):
        supply, demands, costs = emd.rough_costs(part, regions[start : start + 8 * _CHUNK])
        found.append(supply @ np.where(demands[:, None] > 0, costs, np.inf).min(0))
    return np.concatenate(found)


def _window_costs(part: np.ndarray, blocks: np.ndarray, spans: np.ndarray) -> np.ndarray:
    """For each row, the least root mean square difference between the part and a window.

    A window is a vertical span by a horizontal one. Stretching the part onto it is one matrix
    product for each axis, so all windows share most of their work.
    """
    grid, count = part.shape[-1], len(spans)
    stretch = _overlaps(spans, grid)
    covered = stretch.sum(1)
    stretch /= np.maximum(covered, 1e-6)[:, None]
    masks = covered**2 / (covered**2).sum(1, keepdims=True)
    masked = stretch * masks[:, None]
    # Axes: horizontal span, the part's row, then plane and column of the picture.
    wide = ((part[:-1] * _PLANE_WEIGHTS) @ stretch[:, None]).swapaxes(1, 2)
    across = (wide * masks[:, None, None]).reshape(count, grid, -1)
    own = (across @ wide.reshape(across.shape).mT).reshape(count, -1)
    own = own @ (masked @ stretch.mT).reshape(count, -1).T
    # A small window has fewer blocks to disagree in, so it matches by chance more often.
    handicap = (np.outer(spans[:, 1], spans[:, 1]) ** -0.3).astype(np.float32)
    found = []
    for start in range(0, len(blocks), _CHUNK):
        planes = blocks[start : start + _CHUNK, :-1] * _PLANE_WEIGHTS
        planes = np.ascontiguousarray(planes.transpose(1, 3, 2, 0))
        products = across.reshape(count * grid, -1) @ planes.reshape(across.shape[2], -1)
        squares = masks @ np.einsum("pxyn,pxyn->xyn", planes, planes).reshape(grid, -1)
        gaps = masks @ squares.reshape(count, grid, -1) + own[..., None]
        gaps -= 2 * masked.reshape(count, -1) @ products.reshape(count, grid * grid, -1)
        found.append((gaps * handicap[..., None]).min((0, 1)))
    return np.sqrt(np.maximum(np.concatenate(found), 0))


def _overlaps(spans: np.ndarray, grid: int) -> np.ndarray:
    """How much (spans, grid, grid) of each block is under each of a span's equal pieces."""
    cuts = grid * spans[:, :1] + spans[:, 1:] * np.arange(grid + 1)
    return np.diff(np.clip(cuts[..., None] - np.arange(grid), 0, 1), axis=1).astype(np.float32)
