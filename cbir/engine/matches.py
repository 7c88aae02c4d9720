"""Which pictures a round believes to match."""

from dataclasses import dataclass

import numpy as np

from cbir.engine.round import Ranked, Round
from cbir.feedback.cutoff import cutoff

_SAMPLE = 2000


@dataclass(frozen=True)
class Tally:
    """`contents` has the `Hit.content` of at least the matches among the results asked about."""

    contents: frozenset[int]
    total: int
    is_estimate: bool


def cut(current: Round) -> int:
    """How many of the open rows are believed to match."""
    count = 0 if _ends_in_head(current) else len(current.candidates)
    return _cutoff(current, current.open_rows(current.learned(count))[1])


def matching(current: Round, count: int | None = None) -> Ranked:
    """Positions and scores of the settled matches, then of the best `count` open rows."""
    lesson = current.lesson
    sure = np.setdiff1d(lesson.rows("example", "source", "relevant"), lesson.rows("irrelevant"))
    likely, scores = current.best_open(cut(current) if count is None else count)
    scores = np.concatenate([np.full(len(sure), scores.max(initial=1)), scores])
    return current.paths_of((np.concatenate([sure, likely]), scores), with_hidden=True)


def tally(current: Round, depth: int) -> Tally:
    """Enough to draw the line in the first results, without scoring a large collection whole."""
    head, scores = current.open_rows(current.learned(0))
    is_estimate = depth <= len(head) and not _ends_in_head(current)
    positions, _ = matching(current, depth if is_estimate else None)
    total = len(positions)
    if is_estimate:
        # Rows are in random order, so the first ones are a fair sample.
        unscored = np.setdiff1d(current.candidates, current.learned(0)[0], assume_unique=True)
        rest = current.open_rows((unscored, unscored))[0]
        sample = rest[:_SAMPLE]
        behind = np.sort(current.score_behind(sample))[::-1]
        found = _cutoff(current, np.concatenate([scores, behind])) - len(head)
        total += len(head) - depth + round(found * len(rest) / max(len(sample), 1))
    numbers = current.catalog.numbers[current.catalog.listing.rows[positions]]
    return Tally(frozenset(numbers.tolist()), total, is_estimate)


def _ends_in_head(current: Round) -> bool:
    head = current.learned(0)
    scores = current.open_rows(head)[1]
    return len(head[0]) == len(current.candidates) or _cutoff(current, scores) < len(scores)


def _cutoff(current: Round, scores: np.ndarray) -> int:
    return cutoff(current.evidence, scores, current.query.strictness)
