"""Which pictures are the same picture."""

import numpy as np


def same(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Whether each of a sketches shows the same picture as each of b: bool (a, b)."""
    a, b = np.asarray(first, np.float32), np.asarray(second, np.float32)
    size = int(np.prod(a.shape[1:]))
    poses = [np.rot90(x, turn, (2, 3)) for x in (a, a[..., ::-1]) for turn in range(4)]
    dots = np.max([x.reshape(-1, size) @ b.reshape(-1, size).T for x in poses], 0)
    return (a**2).sum((1, 2, 3))[:, None] + (b**2).sum((1, 2, 3)) - 2 * dots < 0.002


def group(sketches: np.ndarray) -> np.ndarray:
    """A label (n,) for each picture, equal for copies: the first row of its group."""
    labels = np.arange(len(sketches))
    for start in range(0, len(sketches), 512):
        labels[start : start + 512] = same(sketches[start : start + 512], sketches).argmax(1)
    return labels
