"""The next questions: the selector's choice, with no picture asked about twice."""

import numpy as np
import xxhash

from cbir.engine import spaces
from cbir.engine.round import Ranked, Round
from cbir.feedback.selectors import CANDIDATES, SELECTORS
from cbir.ranking.duplicates import same

_FROM_THE_TOP = ("variance", "top")
# Past this many questions at once, the rest are simply the best results.
_MOST_SELECTED = 200
_PIECE = 256


def seed_of(current: Round) -> int:
    """The same marks give the same draw, through every interface."""
    hashes = sorted(each.content.pixel_hash for each in current.lesson.taught)
    return xxhash.xxh3_64_intdigest(b"".join(hashes))


def questions(current: Round, count: int) -> Ranked:
    wanted = count
    while True:
        rows, scores = _select(current, wanted)
        kept = _distinct(current, rows, count)
        if len(kept) == count or len(rows) < wanted:
            return rows[kept], scores[kept]
        wanted *= 2


def _select(current: Round, count: int) -> Ranked:
    name = current.method.selector
    rng = np.random.default_rng(seed_of(current))
    skipped = current.lesson.rows("skipped")
    # Before the first mark, a ranker of regions has no boundary to ask about.
    is_plain = current.is_by_regions and name != "random"
    enough = count if is_plain else max(count, CANDIDATES)
    if name in _FROM_THE_TOP or is_plain:
        rows, scores = current.best_open(enough + len(skipped))
    elif name == "random":
        rows, scores = current.best_open(len(current.candidates))
        step = 1 + len(rows) // max(spaces.SCORE_ALL_UP_TO, 2 * enough)
        rows, scores = rows[::step], scores[::step]
    else:
        rows, scores = current.open_rows(current.learned(enough + len(current.lesson.taught)))
    is_askable = ~np.isin(rows, skipped)
    rows, scores = rows[is_askable], scores[is_askable]
    if is_plain or not len(rows):
        return rows[:count], scores[:count]
    pool = slice(CANDIDATES if name in _FROM_THE_TOP else None)
    items, selected = current.space.items(rows[pool]), min(count, _MOST_SELECTED)
    chosen = SELECTORS[name](current.belief, current.evidence, items, scores[pool], selected, rng)
    chosen = np.concatenate([chosen, np.setdiff1d(np.arange(len(rows)), chosen)])[:count]
    return rows[chosen], scores[chosen]


def _distinct(current: Round, rows: np.ndarray, count: int) -> list[int]:
    """The first places in `rows` that repeat neither each other nor a picture already taught."""
    known = spaces.raw_field(current.catalog, current.lesson.taught, "sketch")
    kept: list[int] = []
    for start in range(0, len(rows), _PIECE):
        sketches = current.catalog.field("sketch", rows[start : start + _PIECE])
        repeats = same(sketches, np.concatenate([known, sketches]))
        counts = np.arange(repeats.shape[1]) < len(known)
        for place, row in enumerate(repeats):
            if len(kept) < count and not row[counts].any():
                counts[len(known) + place] = True
                kept.append(start + place)
        known = np.concatenate([known, sketches])[counts]
        if len(kept) == count:
            break
    return kept
