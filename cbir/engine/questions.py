"""The next questions: the selector's choice, with no picture asked about twice."""

from collections.abc import Sequence

import numpy as np
import xxhash

from cbir.engine import spaces
from cbir.engine.lesson import Taught
from cbir.engine.round import Ranked, Round
from cbir.feedback.selectors import CANDIDATES, SELECTORS
from cbir.ranking.duplicates import first_copies

_FROM_THE_TOP = ("variance", "top")
_PIECE = 256


def seed_of(current: Round) -> int:
    """The same marks give the same draw, through every interface."""
    hashes = sorted(each.content.pixel_hash for each in current.lesson.taught)
    return xxhash.xxh3_64_intdigest(b"".join(hashes))


def questions(current: Round, count: int) -> Ranked:
    """Fewer than `count` if so many different pictures are not left.

    Near copies of taught pictures come up only when nothing else is, as the user may yet want
    to tell them apart.
    """
    found = _questions(current, count, current.lesson.taught)
    return found if len(found[0]) else _questions(current, count, [])


def _questions(current: Round, count: int, taught: Sequence[Taught]) -> Ranked:
    rows, scores = _pool(current, count)
    chosen = _select(current, (rows, scores), count)
    if _are_new(current, rows[chosen], taught).all():
        return rows[chosen], scores[chosen]
    # There are copies about. Choose again, among pictures that all differ.
    wanted = max(count, CANDIDATES)
    while True:
        if current.method.selector not in _FROM_THE_TOP:
            favourites = np.sort(_select(current, (rows, scores), wanted))
            rows, scores = rows[favourites], scores[favourites]
        is_new = _are_new(current, rows, taught)
        if is_new.sum() >= count or len(rows) < wanted:
            rows, scores = rows[is_new], scores[is_new]
            chosen = _select(current, (rows, scores), count)
            return rows[chosen], scores[chosen]
        wanted *= 2
        rows, scores = _pool(current, wanted)


def _pool(current: Round, count: int) -> Ranked:
    """The open rows that a selector may choose from, best first."""
    skipped = current.lesson.rows("skipped")
    enough = max(count, CANDIDATES) + len(skipped)
    if current.method.selector == "random":
        rows, scores = current.best_open(len(current.candidates))
        step = 1 + len(rows) // max(spaces.SCORE_ALL_UP_TO, 2 * enough)
        rows, scores = rows[::step], scores[::step]
    elif current.method.selector in _FROM_THE_TOP or current.is_by_regions:
        rows, scores = current.best_open(enough)
    else:
        rows, scores = current.open_rows(current.learned(enough + len(current.lesson.taught)))
    is_askable = ~np.isin(rows, skipped)
    return rows[is_askable], scores[is_askable]


def _select(current: Round, pool: Ranked, count: int) -> np.ndarray:
    """Places in the pool."""
    name, (rows, scores) = current.method.selector, pool
    # Before the first mark, a ranker of regions has no boundary to ask about.
    if not len(rows) or (current.is_by_regions and name != "random"):
        return np.arange(len(rows))[:count]
    seen = slice(CANDIDATES if name in _FROM_THE_TOP else None)
    items, rng = current.space.items(rows[seen]), np.random.default_rng(seed_of(current))
    chosen = SELECTORS[name](current.belief, current.evidence, items, scores[seen], count, rng)
    return np.concatenate([chosen, np.arange(len(items), len(rows))])[:count]


def _are_new(current: Round, rows: np.ndarray, taught: Sequence[Taught]) -> np.ndarray:
    """Whether each row repeats neither an earlier one nor a picture already taught."""
    known = spaces.raw_field(current.catalog, taught, "sketch")
    are_new = np.zeros(len(rows), bool)
    for start in range(0, len(rows), _PIECE):
        piece = slice(start, start + _PIECE)
        sketches = current.catalog.field("sketch", rows[piece])
        firsts = first_copies(np.concatenate([known, sketches]), len(known))
        are_new[piece] = firsts == np.arange(len(sketches)) + len(known)
        known = np.concatenate([known, sketches[are_new[piece]]])
    return are_new
