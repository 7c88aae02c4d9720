"""The next questions: the selector's choice, with no picture asked about twice."""

from collections.abc import Sequence

import numpy as np

from cbir.duplicates import same, sketches
from cbir.errors import CbirError
from cbir.index.records import Picture
from cbir.learn.rankers import Ranked
from cbir.learn.selectors import CANDIDATES
from cbir.search.ranking import Ranking

_SPARE = 3


def questions(ranking: Ranking, count: int) -> Ranked:
    """Fewer than `count` if so many different pictures are not left.

    Copies of labelled pictures come up only when nothing else is, as the user may yet want
    to tell them apart.
    """
    labelled = [label.picture for label in ranking.labels.values()]
    return _distinct(ranking, count, labelled) or _distinct(ranking, count, [])


def _distinct(ranking: Ranking, count: int, labelled: Sequence[Picture]) -> Ranked:
    chosen = _select(ranking, count)
    if _are_new(ranking, chosen, labelled).all():
        return chosen
    # There are copies about. Choose again, among favourites that all differ.
    wanted = _SPARE * count
    while True:
        favourites = _select(ranking, wanted)
        favourites = Ranked.by_score(favourites.rows, favourites.scores)
        distinct = favourites[_are_new(ranking, favourites, labelled)]
        if len(distinct) >= count or len(favourites) < wanted:
            return distinct[_ranks(ranking, distinct, len(distinct), count)]
        wanted *= _SPARE


def _select(ranking: Ranking, count: int) -> Ranked:
    excluded = np.union1d(ranking.settled, ranking.catalog.copies(ranking.pictures("skipped")))
    size = len(ranking.candidates) - int(ranking.space.is_candidate[excluded].sum())
    best = ranking.top(max(count, CANDIDATES) + len(excluded)).without(excluded)
    ranks = _ranks(ranking, best, size, count)
    if ranks.max(initial=-1) >= len(best):
        best = ranking.top(ranks.max() + 1 + len(excluded)).without(excluded)
    return best[ranks]


def _ranks(ranking: Ranking, best: Ranked, size: int, count: int) -> np.ndarray:
    if not (count := min(count, size)):
        return np.empty(0, np.intp)
    ranks = np.asarray(ranking.space.selector(ranking.pool(best, size), count))
    is_valid = ranks.ndim == 1 and ranks.dtype.kind in "iu" and len(np.unique(ranks)) == len(ranks)
    if not (is_valid and ((ranks >= 0) & (ranks < size)).all()):
        raise CbirError(f"A selector returns distinct whole numbers from 0 to {size - 1}.")
    return ranks[:count]


def _are_new(ranking: Ranking, ranked: Ranked, labelled: Sequence[Picture]) -> np.ndarray:
    """Whether each row repeats neither an earlier one nor a labelled picture."""
    catalog, numbers = ranking.catalog, ranking.catalog.contents[ranked.rows]
    known = np.array([each.content_id for each in labelled if each.content_id], int)
    if len(known):
        # Only those that some question resembles are worth comparing.
        known = known[sketches.resemble(catalog.sketches(known), catalog.sketches(numbers))]
    leaders = same.leaders(catalog, [*known, *numbers], reads_files=False)
    are_new = np.zeros(len(leaders), bool)
    are_new[np.unique(leaders, return_index=True)[1]] = True
    return are_new[len(known) :]
