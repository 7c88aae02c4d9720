"""How well each picture, and each of its regions, agrees with a search's words."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from cbir.errors import CbirError, add_model
from cbir.features import models
from cbir.index.catalog import Catalog
from cbir.index.records import Picture
from cbir.index.regions import INSTANCES
from cbir.learn.feedback import BACKGROUND, best_of

# A region's share of its affinity. The rest is its picture's: regions alone do worse than that.
REGION_SHARE = 0.55
# The regions of this many pictures are read, those whose own vectors are nearest the words.
_MOST_READ = 2000
_PIECE = 50


class Words:
    """An affinity is (n, INSTANCES) if the search learns on this model's regions, else (n,)."""

    def __init__(self, catalog: Catalog, text: str, regions_model: str | None) -> None:
        self._catalog, self._model = catalog, _text_model(catalog)
        self._vector = models.embed_text(self._model, text)
        self._has_regions = regions_model == self._model

    @cached_property
    def affinity(self) -> np.ndarray:
        """Of every row."""
        whole = self._catalog.all_features(self._model, np.float32) @ self._vector
        if not self._has_regions:
            return whole
        # Also the first rows, which are the learner's sample of typical pictures.
        rows = np.union1d(best_of(whole, _MOST_READ), self._catalog.rows[:BACKGROUND])
        name = f"{self._model}_regions"
        read = [
            self._with_regions(whole[piece], self._catalog.features(name, piece, np.float32))
            for piece in np.split(rows, range(_PIECE, len(rows), _PIECE))
        ]
        # An unread picture gets the typical gain of a best region over its whole picture.
        exact = np.concatenate(read)
        gain = np.median(exact.max(1) - exact[:, 0])
        affinity = np.repeat(whole[:, None] + gain, INSTANCES, 1)
        affinity[rows] = exact
        return affinity

    @cached_property
    def best(self) -> np.ndarray:
        """Each row's highest affinity."""
        return self.affinity.max(1) if self._has_regions else self.affinity

    def of(self, pictures: Sequence[Picture]) -> np.ndarray:
        whole = self._catalog.features_of(pictures, self._model) @ self._vector
        if not self._has_regions:
            return whole
        regions = self._catalog.features_of(pictures, f"{self._model}_regions")
        return self._with_regions(whole, regions)

    def _with_regions(self, whole: np.ndarray, regions: np.ndarray) -> np.ndarray:
        cosines = regions @ self._vector
        return np.c_[whole, (1 - REGION_SHARE) * whole[:, None] + REGION_SHARE * cosines]


def _text_model(catalog: Catalog) -> str:
    for name in catalog.vectors.views:
        if name in models.MODELS and models.MODELS[name].has_text:
            return name
    raise CbirError("Searching by words needs the siglip2 model.", add_model("siglip2"))
