"""Which pictures may be the same, by their sketches. Those are float16 rows."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np

from cbir.features import copies

_PASSES, _AT_ONCE = 16, 2
_HASH_BITS = 20
_BLOCK = 256
_CHUNK = 16_384
_MOST_SCREENED = 1000


def first_copies(sketches: np.ndarray) -> np.ndarray:
    """For each row, the first row that may show the same picture: often itself.

    Every pair is screened, so this is for a page or a shortlist, and `group` for a collection.
    """
    rows, others = np.nonzero(np.tril(_likely(sketches, sketches), -1))
    firsts = np.arange(len(sketches))
    # A row's first suspect nearly always is its copy, which spares testing the others.
    is_first = np.diff(rows, prepend=-1) > 0
    for wave in (is_first, ~is_first):
        pairs = np.flatnonzero(wave & (firsts[rows] == rows))
        pairs = pairs[_confirm(sketches, rows[pairs], others[pairs])]
        np.minimum.at(firsts, rows[pairs], others[pairs])
    return firsts


def resemble(sketches: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Whether each sketch could be a copy of one of the others."""
    return _likely(sketches, others).sum(1) > 0


def _likely(sketches: np.ndarray, others: np.ndarray) -> np.ndarray:
    keys, theirs = copies.keys(sketches), copies.keys(others)
    likely = np.zeros((len(keys), len(theirs)), bool)
    for pose in copies.KEY_POSES:
        likely |= keys[:, pose] @ theirs.T >= copies.LIKELY
    return likely


def group(sketches: np.ndarray) -> np.ndarray:
    """A label (n,) for each picture, equal for copies: the first row of its group.

    Each pass sorts the pictures by a random-hyperplane hash (Charikar, 2002) and looks for
    copies among neighbours in that order, so the work grows as n log n.
    """
    count = len(sketches)
    if not count:
        return np.empty(0, np.intp)
    keys = np.vstack([copies.keys(sketches[at : at + _CHUNK]) for at in range(0, count, _CHUNK)])
    labels = np.arange(count)
    links, tried = np.empty((2, 0), np.intp), np.empty(0, np.int64)
    with ThreadPoolExecutor(_AT_ONCE) as threads:
        for seeds in np.arange(_PASSES).reshape(-1, _AT_ONCE):
            likely = list(threads.map(partial(_likely_pairs, keys, labels), seeds))
            pairs = np.setdiff1d(np.concatenate(likely), tried)
            tried = np.concatenate([tried, pairs])
            ends = np.array(np.divmod(pairs, count))
            links = np.hstack([links, ends[:, _confirm(sketches, *ends)]])
            labels = _components(links, count)
    _, firsts, labels = np.unique(labels, True, True)
    return firsts[labels]


def leaders(sketches: np.ndarray) -> np.ndarray:
    """As `group`, by whichever route is quicker for so many pictures."""
    if len(sketches) > _MOST_SCREENED:
        return group(sketches)
    firsts = first_copies(sketches)
    for row, first in enumerate(firsts.tolist()):
        firsts[row] = firsts[first]
    return firsts


def _confirm(sketches: np.ndarray, rows: np.ndarray, others: np.ndarray) -> np.ndarray:
    confirmed = np.empty(len(rows), bool)
    for start in range(0, len(rows), _CHUNK):
        part = slice(start, start + _CHUNK)
        confirmed[part] = copies.confirm(sketches[rows[part]], sketches[others[part]])
    return confirmed


def _likely_pairs(keys: np.ndarray, labels: np.ndarray, seed: int) -> np.ndarray:
    """Each row with its likeliest copy in another group, coded as lower row * n + higher row."""
    (count, size), rng = keys.shape, np.random.default_rng(seed)
    planes = rng.standard_normal((size, 1 + _HASH_BITS), np.float32)
    # Copies agree on the pose that leans furthest along a random direction.
    poses = (keys @ planes[np.argsort(copies.KEY_POSES), 0].T).argmax(1)
    posed = np.empty_like(keys)
    for pose, order in enumerate(copies.KEY_POSES):
        posed[poses == pose] = keys[poses == pose].take(order, 1)
    ranked = np.argsort((posed @ planes[:, 1:] > 0) @ (1 << np.arange(_HASH_BITS)), kind="stable")
    pairs = []
    for rows in np.split(ranked, range(rng.integers(1, _BLOCK), count, _BLOCK)):
        block = posed[rows]
        cosines = block @ np.ascontiguousarray(block.T)
        cosines[labels[rows, None] == labels[rows]] = -1
        likely = cosines.max(1) >= copies.LIKELY
        own, other = rows[likely], rows[cosines[likely].argmax(1)]
        pairs.append(np.minimum(own, other) * count + np.maximum(own, other))
    return np.unique(np.concatenate(pairs))


def _components(links: np.ndarray, count: int) -> np.ndarray:
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    graph = coo_array((np.ones(links.shape[1], bool), tuple(links)), (count, count))
    return connected_components(graph, directed=False)[1]
