"""Ways to look at a collection without a query."""

import numpy as np

from cbir.features import duplicates
from cbir.index.catalog import Catalog
from cbir.index.hits import Hits
from cbir.threads import one_blas_thread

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


@one_blas_thread()
def duplicate_groups(catalog: Catalog) -> list[Hits]:
    """Groups come by path, and the largest copy first."""
    if not len(catalog.rows):
        return []
    groups = catalog.derived("duplicates", lambda: duplicates.group(catalog.all_features("sketch")))
    paths = catalog.paths()
    paths = paths[np.bincount(groups[paths.rows])[groups[paths.rows]] > 1]
    if not len(paths):
        return []
    _, firsts, numbers = np.unique(groups[paths.rows], return_index=True, return_inverse=True)
    facts = catalog.facts[paths.rows]
    order = np.lexsort((-facts["width"] * facts["height"], firsts[numbers]))
    return [paths[x].hits() for x in np.split(order, np.flatnonzero(np.diff(numbers[order])) + 1)]
