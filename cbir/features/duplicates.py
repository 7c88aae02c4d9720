"""Which pictures are the same picture. Sketches are float16 rows; `copies` tests a pair."""

import numpy as np

from cbir.features import copies

_PASSES = 16
_HASH_BITS = 20
_BLOCK = 256
_CHUNK = 16_384
_LEADER_ROUNDS = 32
_MOST_SCREENED = 1000


def first_copies(sketches: np.ndarray, start: int = 0) -> np.ndarray:
    """For each row from `start` on, the first row that shows the same picture: often itself.

    Every pair is screened, so this is for a page or a shortlist, and `group` for a collection.
    """
    keys = copies.keys(sketches)
    likely = np.zeros((len(keys) - start, len(keys)), bool)
    for pose in copies.KEY_POSES:
        likely |= keys[start:, pose] @ keys.T >= copies.LIKELY
    rows, others = np.nonzero(np.tril(likely, start - 1))
    rows += start
    firsts = np.arange(len(keys))
    # A row's first suspect nearly always is its copy, which spares testing the others.
    is_first = np.diff(rows, prepend=-1) > 0
    for wave in (is_first, ~is_first):
        pairs = np.flatnonzero(wave & (firsts[rows] == rows))
        pairs = pairs[_confirm(sketches, sketches, rows[pairs], others[pairs])]
        np.minimum.at(firsts, rows[pairs], others[pairs])
    return firsts[start:]


def group(sketches: np.ndarray) -> np.ndarray:
    """A label (n,) for each picture, equal for copies: the first row of its group.

    Each pass sorts the pictures by a random-hyperplane hash (Charikar, 2002) and looks for
    copies among neighbours in that order, so the work grows as n log n.
    """
    count = len(sketches)
    if not count:
        return np.empty(0, np.intp)
    keys = np.vstack([copies.keys(sketches[at : at + _CHUNK]) for at in range(0, count, _CHUNK)])
    rng = np.random.default_rng(0)
    labels = np.arange(count)
    links, tried = np.empty((2, 0), np.intp), np.empty(0, np.int64)
    for _ in range(_PASSES):
        pairs = np.setdiff1d(_likely_pairs(keys, labels, rng), tried, assume_unique=True)
        tried = np.concatenate([tried, pairs])
        ends = np.array(np.divmod(pairs, count))
        links = np.hstack([links, ends[:, _confirm(sketches, sketches, *ends)]])
        labels = _components(links, count)
    _, firsts, labels = np.unique(_split_chains(sketches, links, rng), True, True)
    return firsts[labels]


def leaders(sketches: np.ndarray) -> np.ndarray:
    """As `group`, by whichever route is quicker for so many pictures."""
    if len(sketches) > _MOST_SCREENED:
        return group(sketches)
    firsts = first_copies(sketches)
    for row, first in enumerate(firsts.tolist()):
        firsts[row] = firsts[first]
    return firsts


def _confirm(
    first: np.ndarray, second: np.ndarray, rows: np.ndarray, others: np.ndarray, leeway: float = 1
) -> np.ndarray:
    confirmed = np.empty(len(rows), bool)
    for start in range(0, len(rows), _CHUNK):
        part = slice(start, start + _CHUNK)
        confirmed[part] = copies.confirm(first[rows[part]], second[others[part]], leeway)
    return confirmed


def _likely_pairs(keys: np.ndarray, labels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Each row with its likeliest copy in another group, coded as lower row * n + higher row."""
    count, size = keys.shape
    planes = rng.standard_normal((size, 1 + _HASH_BITS), np.float32)
    # Copies agree on the pose that leans furthest along a random direction.
    poses = (keys @ planes[np.argsort(copies.KEY_POSES), 0].T).argmax(1)
    posed = np.empty_like(keys)
    for pose, order in enumerate(copies.KEY_POSES):
        posed[poses == pose] = keys[poses == pose].take(order, 1)
    ranked = np.argsort((posed @ planes[:, 1:] > 0) @ (1 << np.arange(_HASH_BITS)), kind="stable")
    pairs = []
    for rows in np.split(ranked, range(rng.integers(1, _BLOCK), count, _BLOCK)):
        cosines = posed[rows] @ posed[rows].T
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


def _split_chains(sketches: np.ndarray, links: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """For each row, the row that leads its group.

    The frames of a slow film link into one chain whose ends have nothing in common. So the
    best-linked picture of a component takes only those near it, and the rest try again.
    """
    count = len(sketches)
    leaders = np.arange(count)
    for _ in range(_LEADER_ROUNDS):
        if not links.size:
            break
        members, degrees = np.unique(links, return_counts=True)
        members = members[np.argsort(-degrees - rng.random(len(members)))]
        _, firsts, components = np.unique(_components(links, count)[members], True, True)
        chosen = members[firsts[components]]
        # Two copies of one original may differ by both their edits.
        near = _confirm(sketches, sketches, members, chosen, leeway=2)
        leaders[members[near]] = chosen[near]
        links = links[:, ~np.isin(links, members[near]).any(0)]
    return leaders
