"""The kernel on pictures."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from cbir.learn.feedback import Layout

SHARPNESS = 1.25


@dataclass(frozen=True)
class MixedKernel:
    """exp(SHARPNESS (similarity - 1)), where similarity is a weighted mean of the views' cosines.

    On unit views this is a product of one RBF kernel a view. `weights` has one entry a column.
    """

    weights: np.ndarray

    @classmethod
    def of(cls, layout: Layout, mix: Mapping[str, float]) -> "MixedKernel":
        """Views of one kind split its share equally."""
        kinds = list(layout.kinds.values())
        weights = np.zeros(layout.width, np.float32)
        for kind, columns in zip(kinds, layout.values(), strict=True):
            weights[columns] = mix.get(kind, 0.0) / kinds.count(kind)
        return cls(weights)

    def embed(self, vectors: np.ndarray) -> np.ndarray:
        """Rows whose plain dot products are the similarities."""
        return vectors * np.sqrt(self.weights)

    def similarity(self, many: np.ndarray, few: np.ndarray) -> np.ndarray:
        return many @ (few * self.weights).T

    def __call__(self, many: np.ndarray, few: np.ndarray) -> np.ndarray:
        return from_similarity(self.similarity(many, few))


def from_similarity(similarity: np.ndarray) -> np.ndarray:
    """Turn similarities into kernel values, in place."""
    similarity -= 1
    similarity *= SHARPNESS
    return np.exp(similarity, out=similarity)
