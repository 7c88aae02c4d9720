"""A map of the collection by kernel PCA (Schoelkopf et al., 1998)."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from cbir.arguments import as_list
from cbir.collection import Collection
from cbir.errors import CbirError
from cbir.index.hits import Hits, Member
from cbir.svm.kernels import RBF, blocks
from cbir.tagging.settings import DEFAULT_GAMMA, settings_for

_LANDMARKS = 1000


@dataclass(frozen=True)
class CollectionMap:
    """`coordinates[i]` is the (x, y) of `hits[i]`, each from 0 to 1."""

    hits: Hits
    coordinates: np.ndarray

    @property
    def paths(self) -> list[Path]:
        return [hit.path for hit in self.hits]


def collection_map(
    photos: Collection, limit: int | None = 5000, include: Iterable[Member] = ()
) -> CollectionMap:
    """Place a fair sample of `limit` distinct pictures (None for all), and those of `include`.

    The axes come from a fixed 1,000 pictures, so the time grows with `limit` and not with the
    collection. To colour the map, pass its `hits` to `Tagger.tags`, or `include` a search's
    results and look up their scores. Any hit can start a search.
    """
    from scipy.stats import rankdata
    from sklearn.decomposition import KernelPCA

    if limit is not None and (not isinstance(limit, int) or limit < 1):
        raise CbirError(f"A map shows a whole number of pictures, from 1 up, not {limit!r}.")
    catalog, settings = photos.index.searchable(), settings_for(photos)
    layout = catalog.layout()
    # A tuned gamma suits a boundary between classes, and may show nothing of the whole.
    kernel = RBF(DEFAULT_GAMMA)

    def vectors(rows: np.ndarray) -> np.ndarray:
        return settings.embed(catalog.vectors.take(rows, layout), layout).astype(np.float64)

    paths = catalog.paths(catalog.rows[:limit]).one_each() | catalog.paths_at(as_list(include))
    rows, landmarks = paths.rows, vectors(catalog.rows[:_LANDMARKS])
    coordinates = np.zeros((len(rows), 2))
    if len(landmarks) > 1:
        axes = KernelPCA(2, kernel="precomputed", random_state=0).fit(kernel(landmarks, landmarks))
        for part in blocks(len(rows), len(landmarks)):
            coordinates[part] = axes.transform(kernel(vectors(rows[part]), landmarks))
    low, high = coordinates.min(0), coordinates.max(0)
    scaled = 0.5 + (coordinates - (low + high) / 2) / np.maximum(high - low, 1e-6)
    # Halfway to their ranks, or one outlying class would crowd the rest into a corner.
    even = (rankdata(scaled.round(6), axis=0) - 0.5) / len(scaled)
    return CollectionMap(paths.hits(), (scaled.clip(0, 1) + even) / 2)
