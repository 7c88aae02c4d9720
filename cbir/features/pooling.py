"""Second-order pooling: a map of local descriptors becomes their mean and root covariance.

The covariance says which responses occur together. Its matrix square root makes Euclidean
distance between covariances meaningful (Li et al., 2018, "Towards faster training of global
covariance pooling networks by iterative matrix square root normalization").
"""

from dataclasses import dataclass

import numpy as np

# The iteration stops short, so that tiny eigenvalues, which are noise, stay tiny.
_ROOT_STEPS = 5


@dataclass(frozen=True)
class Pooling:
    """Pools maps, and averages the statistics that a symmetry of the picture would exchange."""

    order: np.ndarray
    starts: np.ndarray

    @classmethod
    def of(cls, channels: int, *symmetries: np.ndarray) -> "Pooling":
        """Each symmetry is the permutation of the channels that a mirror or a turn causes."""
        entries = np.arange(channels + channels**2)
        grid = entries[channels:].reshape(channels, channels)
        moves = [np.r_[entries[:channels], grid.T.ravel()]]
        moves += [np.r_[move, grid[np.ix_(move, move)].ravel()] for move in symmetries]
        orbit = entries
        while True:
            least = np.min([orbit, *(orbit[move] for move in moves)], axis=0)
            if np.array_equal(least, orbit):
                break
            orbit = least
        order = np.argsort(orbit, kind="stable")
        return cls(order, np.flatnonzero(np.diff(orbit[order], prepend=-1)))

    @property
    def size(self) -> int:
        return len(self.starts)

    def __call__(self, maps: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Pool (n, channels, places) to (n, size), with weights (places,) or (n, places)."""
        shares = weights / weights.sum(-1, keepdims=True)
        mean = maps @ shares[..., None]
        weighted = maps * np.sqrt(shares)[..., None, :]
        root = matrix_root(weighted @ weighted.mT - mean * mean.mT)
        entries = np.hstack([mean[..., 0], root.reshape(len(maps), -1)])
        sums = np.add.reduceat(entries.take(self.order, 1), self.starts, axis=1)
        return sums / np.diff(self.starts, append=len(self.order))


def matrix_root(covariances: np.ndarray) -> np.ndarray:
    """Approximate square roots of (n, d, d) by Newton-Schulz steps, which need only products."""
    # The floor keeps a flat picture's rounding errors, which may be negative, from diverging.
    scale = np.linalg.norm(covariances, axis=(1, 2), keepdims=True) + np.float32(1e-3)
    root = covariances / scale
    identity = np.eye(root.shape[-1], dtype=np.float32)
    # The inverse root comes along; the product of the two tends to the identity.
    inverse = step = 1.5 * identity - 0.5 * root
    for remaining in reversed(range(_ROOT_STEPS - 1)):
        root = root @ step
        step = 1.5 * identity - 0.5 * (inverse @ root)
        if remaining:
            inverse = step @ inverse
    return root @ step * np.sqrt(scale)


def center_weights(side: int, width: float) -> np.ndarray:
    """A Gaussian over a flattened square map; `width` is a share of the side."""
    offsets = (np.arange(side) + 0.5) / side - 0.5
    profile = np.exp(-0.5 * (offsets / width) ** 2)
    return np.outer(profile, profile).ravel().astype(np.float32)
