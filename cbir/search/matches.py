"""Which pictures are believed to match, and a spot check of that belief."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from cbir.arguments import as_list
from cbir.errors import CbirError
from cbir.index.hits import Member
from cbir.index.paths import Paths
from cbir.learn import spotcheck
from cbir.learn.cutoff import cutoff
from cbir.learn.rankers import Ranked
from cbir.search.ranking import Ranking

_SAMPLE = 2000


@dataclass(frozen=True)
class Tally:
    """`contents` has the `Hit.content` of at least the matches among the results asked about."""

    contents: frozenset[int]
    total: int
    is_estimate: bool


def cut(ranking: Ranking) -> int:
    """How many of the unsettled rows are believed to match."""
    count = 0 if _ends_in_head(ranking) else len(ranking.candidates)
    return _cutoff(ranking, _learned(ranking, count).without(ranking.settled).scores)


def matching(ranking: Ranking, count: int | None = None) -> Paths:
    """The settled matches, then the best `count` unsettled rows."""
    wanted = ranking.catalog.copies(ranking.pictures("example", "source", "relevant"))
    sure = np.setdiff1d(wanted, ranking.catalog.copies(ranking.pictures("irrelevant")))
    count = cut(ranking) if count is None else count
    likely = ranking.unsettled(count)[:count]
    return ranking.paths(Ranked(sure, np.full(len(sure), likely.scores.max(initial=1))) + likely)


def tally(ranking: Ranking, depth: int) -> Tally:
    """Enough to draw the line in the first results, without scoring a large collection whole."""
    scored = _learned(ranking, 0)
    head = scored.without(ranking.settled)
    if depth > len(head) or _ends_in_head(ranking):
        paths = matching(ranking)
        return Tally(paths.contents(), len(paths), False)
    is_behind = ranking.space.is_candidate.copy()
    is_behind[scored.rows] = is_behind[ranking.settled] = False
    behind = np.flatnonzero(is_behind)
    sample = np.sort(ranking.score(behind[:_SAMPLE]))[::-1]
    found = _cutoff(ranking, np.concatenate([head.scores, sample])) - len(head)
    paths = matching(ranking, depth)
    estimate = len(head) - depth + round(found * len(behind) / max(len(sample), 1))
    return Tally(paths.contents(), len(paths) + estimate, True)


class SpotCheck:
    """It judges the matches as they were when it was drawn. Marks that the search chose to ask
    for are a biased sample, so they play no part in the estimate."""

    def __init__(self, ranking: Ranking, size: int) -> None:
        ranked = ranking.unsettled(len(ranking.candidates))
        self._scores, self._cut = ranked.scores, cut(ranking)
        confirmed = ranking.catalog.copies(ranking.pictures("example", "relevant"))
        self._confirmed = int(ranking.space.is_candidate[confirmed].sum())
        self._ranks = spotcheck.draw(self._scores, self._cut, ranking.rng(), size)
        self.questions = ranking.paths(ranked[self._ranks]).one_each().hits()

    def estimate(
        self, relevant: Iterable[Member] = (), irrelevant: Iterable[Member] = ()
    ) -> spotcheck.Estimate:
        """The matches' precision and the number missed, each with a 90% interval."""
        rank_of = dict(zip((hit.path for hit in self.questions), self._ranks.tolist(), strict=True))
        answers = {}
        for members, answer in ((relevant, True), (irrelevant, False)):
            for member in as_list(members):
                if (rank := rank_of.get(Path(member).absolute())) is None:
                    raise CbirError(
                        f"{Path(member)} is not one of this spot check's questions. "
                        "Answer those, with the same marks as when they were drawn."
                    )
                answers[rank] = answer
        if self.questions and not answers:
            raise CbirError("An estimate needs answers. Answer some of the spot check's questions.")
        return spotcheck.estimate(self._scores, self._cut, answers, self._confirmed)


def _learned(ranking: Ranking, count: int) -> Ranked:
    """The cut-off needs the learner's scores, whatever orders the results."""
    return ranking.top(count) if ranking.is_learned else ranking.filtered(ranking.learned(count))


def _ends_in_head(ranking: Ranking) -> bool:
    head = _learned(ranking, 0)
    scores = head.without(ranking.settled).scores
    return len(head) == len(ranking.candidates) or _cutoff(ranking, scores) < len(scores)


def _cutoff(ranking: Ranking, scores: np.ndarray) -> int:
    return cutoff(ranking.feedback, scores, ranking.space.query.strictness)
