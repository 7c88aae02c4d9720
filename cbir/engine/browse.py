"""Ways to look at a collection without a query."""

import numpy as np

from cbir.index.catalog import Catalog
from cbir.ranking import duplicates

_SAMPLE_PER_TILE = 8
_MOST_VARIED = 120
_FOLD_AT_ONCE = 1000


def gallery(catalog: Catalog, count: int, seed: int) -> np.ndarray:
    """Positions of varied and typical pictures: each covers most of what the others leave."""
    size = min(len(catalog.live), max(count, _SAMPLE_PER_TILE * min(count, _MOST_VARIED)))
    rows = np.random.default_rng(seed).choice(catalog.live, size, replace=False)
    if count <= _MOST_VARIED:
        vectors = catalog.vectors.take(rows, catalog.vectors.layout(catalog.default_views))
        likeness = vectors @ vectors.T
        covered = np.full(size, likeness.min(initial=0))
        chosen: list[int] = []
        for _ in range(min(count, size)):
            gains = np.maximum(likeness, covered).sum(1)
            gains[chosen] = -np.inf
            chosen.append(int(gains.argmax()))
            covered = np.maximum(covered, likeness[chosen[-1]])
        rows = rows[chosen]
    positions, owners = catalog.listing.positions_of(rows)
    return positions[np.unique(owners, return_index=True)[1]]


def duplicate_groups(catalog: Catalog) -> list[np.ndarray]:
    """Positions that show the same picture. Groups come by path, and the largest copy first."""
    if not len(catalog.live):
        return []
    label_of = np.zeros(len(catalog.numbers), np.intp)
    label_of[catalog.live] = duplicates.group(catalog.whole_field("sketch"))
    labels = label_of[catalog.listing.rows]
    positions = np.flatnonzero(np.bincount(labels)[labels] > 1)
    facts = catalog.facts[catalog.listing.rows[positions]]
    positions = positions[np.lexsort((-facts["width"] * facts["height"], labels[positions]))]
    groups = np.split(positions, np.flatnonzero(np.diff(labels[positions])) + 1)
    return sorted((group for group in groups if len(group)), key=np.min)


def fold(sketches: np.ndarray) -> list[list[int]]:
    """Group the places in a short list that show the same picture, keeping its order."""
    if len(sketches) > _FOLD_AT_ONCE:
        leaders = duplicates.group(sketches).tolist()
    else:
        leaders = duplicates.first_copies(sketches).tolist()
        for place, first in enumerate(leaders):
            leaders[place] = leaders[first]
    groups: dict[int, list[int]] = {}
    for place, leader in enumerate(leaders):
        groups.setdefault(leader, []).append(place)
    return list(groups.values())
