"""Ways to look at a collection without a query."""

import numpy as np

from cbir.index.catalog import Catalog
from cbir.index.hits import Hits

_SAMPLE_PER_TILE = 8
_MOST_VARIED = 120


def gallery(catalog: Catalog, count: int, seed: int) -> Hits:
    """Varied and typical pictures, by greedy facility location."""
    size = min(len(catalog.rows), max(count, _SAMPLE_PER_TILE * min(count, _MOST_VARIED)))
    rows = np.random.default_rng(seed).choice(catalog.rows, size, replace=False)
    if count <= _MOST_VARIED:
        vectors = catalog.vectors.take(rows, catalog.layout())
        similarity = vectors @ vectors.T
        covered = np.full(size, similarity.min(initial=0))
        chosen: list[int] = []
        for _ in range(min(count, size)):
            gains = np.maximum(similarity, covered).sum(1)
            gains[chosen] = -np.inf
            chosen.append(int(gains.argmax()))
            covered = np.maximum(covered, similarity[chosen[-1]])
        rows = rows[chosen]
    return catalog.paths(rows).one_each().hits()
