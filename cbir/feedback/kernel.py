"""The kernel on pictures, and the mix of colour, texture and subject that shapes it."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from cbir.errors import CbirError

KINDS = {
    "color": "color",
    "classic": "color",
    "texture": "texture",
    "dinov2": "subject",
    "siglip2": "subject",
}
DEFAULT_WEIGHTS = {"color": 1.0, "texture": 1.0, "subject": 6.0}


def shares(layout: Mapping[str, slice], pinned: Mapping[str, float] | None) -> dict[str, float]:
    """The pinned or default mix, over the kinds of view that are present, summing to 1."""
    kinds = list(dict.fromkeys(KINDS[name] for name in layout))
    weights = DEFAULT_WEIGHTS if pinned is None else pinned
    total = sum(weights.get(kind, 0.0) for kind in kinds)
    if not (
        0 < total < np.inf and all(k in DEFAULT_WEIGHTS and w >= 0 for k, w in weights.items())
    ):
        raise CbirError(
            f"The mix {dict(weights)} cannot be used. Give weights of zero or more, "
            f"at least one of them above zero, for: {', '.join(kinds)}."
        )
    return {kind: weights.get(kind, 0.0) / total for kind in kinds}


@dataclass(frozen=True)
class Kernel:
    """exp(similarity - 1), where similarity is the weighted mean of the views' cosines."""

    weights: np.ndarray

    @classmethod
    def mixing(cls, layout: Mapping[str, slice], mix: Mapping[str, float]) -> "Kernel":
        kinds = [KINDS[name] for name in layout]
        weights = np.zeros(max(columns.stop for columns in layout.values()), np.float32)
        for kind, columns in zip(kinds, layout.values(), strict=True):
            weights[columns] = mix[kind] / kinds.count(kind)
        return cls(weights)

    def similarity(self, many: np.ndarray, few: np.ndarray) -> np.ndarray:
        return many @ (few * self.weights).T

    def __call__(self, many: np.ndarray, few: np.ndarray) -> np.ndarray:
        return np.exp(self.similarity(many, few) - 1)
