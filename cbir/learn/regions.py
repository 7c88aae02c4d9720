"""Bags of a model's regions: partial matching, and the way from boxes to regions and back."""

import numpy as np

from cbir.learn.feedback import CODE_SCALE

_PIECE = 256
_BOX_LEVEL = 0.75
_GROWTH_STEPS = 2


def partial_matches(examples: np.ndarray, salience: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """One less the earth mover's distance with partial matching (n,), as a mean over examples.

    `examples` (e, regions, d) are unit vectors with the masses `salience`, and `codes`
    (n, regions, d) the pictures'. The ground distance is one less the cosine. All of an example's
    mass must be placed, and a picture's regions take any amount, so the rest of its scene costs
    nothing. The best plan then sends each region to its nearest.
    """
    sources, masses = examples.reshape(-1, examples.shape[2]), salience.ravel() / len(examples)
    found = np.empty(len(codes), np.float32)
    for start in range(0, len(codes), _PIECE):
        piece = codes[start : start + _PIECE].swapaxes(0, 1).astype(np.float32, order="C")
        found[start : start + _PIECE] = (piece @ sources.T).max(0) @ masses
    return found / CODE_SCALE


def weights_in_box(numbers: np.ndarray, box: tuple[float, ...], count: int) -> np.ndarray:
    """How much each region stands for a box, given the grid of region numbers. They sum to 1.

    A region that reaches far outside the box is its background, and counts little.
    """
    edges = np.linspace(0, 1, len(numbers) + 1)
    across, down = (np.diff(edges.clip(box[axis], box[axis + 2])) for axis in (0, 1))
    inside = np.bincount(numbers.ravel(), np.outer(down, across).ravel(), count)
    areas = np.bincount(numbers.ravel(), minlength=count) / numbers.size
    weights = inside * (inside / np.maximum(areas, 1e-9)) ** 2
    return weights / weights.sum()


def central_weights(numbers: np.ndarray, count: int) -> np.ndarray:
    """The same for a picture that was cut out around a thing, whose corners are background."""
    profile = np.exp(-4 * ((np.arange(len(numbers)) + 0.5) / len(numbers) - 0.5) ** 2)
    weights = np.bincount(numbers.ravel(), np.outer(profile, profile).ravel(), count)
    return weights / weights.sum()


def locate(
    scores: np.ndarray, boxes: np.ndarray, level: float = _BOX_LEVEL
) -> tuple[np.ndarray, np.ndarray]:
    """A box (n, 4) around each picture's best region and the good ones that adjoin it.

    `scores` are (n, regions) and `boxes` (n, regions, 4). A good region scores `level` of the way
    from the median to the best. Also returns which regions it took.
    """
    best, usual = scores.max(1, keepdims=True), np.median(scores, 1, keepdims=True)
    is_good = scores >= usual + level * (best - usual)
    low, high = boxes[..., :2], boxes[..., 2:]
    box = boxes[np.arange(len(boxes)), scores.argmax(1)]
    for _ in range(_GROWTH_STEPS):
        touches = ((low <= box[:, None, 2:]) & (high >= box[:, None, :2])).all(2)
        taken = (is_good & touches)[..., None]
        box = np.hstack([np.where(taken, low, 1).min(1), np.where(taken, high, 0).max(1)])
    return box, taken[..., 0]
