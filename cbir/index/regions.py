"""A model's regions of every picture, in the compact form that searches scan."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from cbir.features.models.segment import REGIONS, unit
from cbir.features.views import View
from cbir.learn.feedback import CODE_SCALE, Rows, project

# A picture's instances: the mean of its regions by salience, then each region.
INSTANCES = 1 + REGIONS
RAW_ARRAYS = ("regions", "salience", "boxes")
ARRAYS = ("codes", "coarse", "boxes")
# How many leading dimensions the scan of a large collection reads.
_COARSE = 24
_BOX_STEPS = 255


@dataclass(frozen=True)
class RegionVectors:
    """Each of the arrays has one flat row a picture. `live` is as in `Vectors`."""

    model: str
    view: View
    codes: np.ndarray
    coarse: np.ndarray
    boxes: np.ndarray
    live: np.ndarray | None = None

    @classmethod
    def encode(cls, model: str, view: View, raw: Mapping[str, np.ndarray]) -> "RegionVectors":
        regions = unit(raw[f"{model}_regions"].astype(np.float32))
        salient = raw[f"{model}_salience"].astype(np.float32)[:, None] @ regions
        codes = encode(view, np.concatenate([salient, regions], 1))
        boxes = np.rint(raw[f"{model}_boxes"].astype(np.float32) * _BOX_STEPS).astype(np.uint8)
        arrays = codes, codes[..., :_COARSE], boxes
        return cls(model, view, *(x.reshape(len(x), x.shape[1] * x.shape[2]) for x in arrays))

    def take(self, rows: Rows) -> np.ndarray:
        """Int8 codes (n, INSTANCES, d) of unit vectors."""
        return self.codes[self._stored_at(rows)].reshape(len(rows), INSTANCES, self.view.width)

    def boxes_of(self, rows: Rows) -> np.ndarray:
        """Shares (n, REGIONS, 4)."""
        return self.boxes[self._stored_at(rows)].reshape(len(rows), REGIONS, 4) / _BOX_STEPS

    def scan(self, direction: np.ndarray) -> np.ndarray:
        """Roughly, each row's largest product of an instance with `direction`."""
        coarse = self.coarse.reshape(len(self.coarse), INSTANCES, -1)
        # numpy reduces a short last axis slowly.
        best = np.ascontiguousarray(project(coarse, direction[: coarse.shape[2]]).T).max(0)
        return best if self.live is None else best[self.live]

    def _stored_at(self, rows: Rows) -> np.ndarray:
        return rows if self.live is None else self.live[rows]


def encode(view: View, vectors: np.ndarray) -> np.ndarray:
    """Raw vectors (..., size) of any length to int8 codes. A missing, zero one stays zero."""
    flat = unit(vectors.reshape(-1, vectors.shape[-1]))
    codes = np.rint(view.apply(flat) * (CODE_SCALE * flat.any(1, keepdims=True)))
    return codes.astype(np.int8).reshape(*vectors.shape[:-1], view.width)
