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
from cbir.learn.rankers import Ranked
from cbir.search.ranking import Ranking

_SAMPLE = 2000


@dataclass(frozen=True)
class Tally:
    """`contents` has the `Hit.content` of at least the matches among the results asked about.

    `unmarked` is how many of the `total` are neither marked nor an example. With `is_settled`,
    more answers are unlikely to change the matches much.
    """

    contents: frozenset[int]
    total: int
    is_estimate: bool
    unmarked: int
    is_settled: bool


def likely(ranking: Ranking) -> Ranked:
    """The unsettled candidates that are believed to match, best first."""
    if not ranking.is_learned:
        # The learner says how many match in the whole collection, and the ranker which.
        count = ranking.calibration.count(ranking.space.query.strictness)
        return ranking.filtered(ranking.unfiltered.unsettled(count)[:count])
    ranked = ranking.top(0 if _ends_in_head(ranking) else len(ranking.candidates))
    return _matching(ranking, ranked.without(ranking.settled))


def matching(ranking: Ranking, latest: Ranking, unmarked: Ranked | None = None) -> Paths:
    """The examples and the pictures marked right, then the `unmarked` or else the likely ones.

    The ticks of `latest`, which may be newer than the ranking, add to them, and its crosses take
    away. A picture whose mark it has only cleared stays as it was shown.
    """
    answers = ("example", "source", "relevant")
    wanted = ranking.catalog.copies([*ranking.pictures(*answers), *latest.pictures(*answers)])
    sure = np.setdiff1d(wanted, latest.wrong)
    others = (likely(ranking) if unmarked is None else unmarked).without(latest.settled)
    return ranking.paths(
        Ranked(sure, np.full(len(sure), others.scores.max(initial=1))) + others, latest
    )


def tally(ranking: Ranking, latest: Ranking, depth: int) -> Tally:
    """Enough to draw the line in the first results, without scoring a large collection whole."""
    is_settled = bool(ranking.marks) and ranking.calibration.is_settled
    head = ranking.top(depth)
    if not ranking.is_learned or len(head) == len(ranking.candidates) or _ends_in_head(ranking):
        unmarked, unseen = likely(ranking), 0
    else:
        unmarked = _matching(ranking, head.without(ranking.settled))
        is_behind = ranking.space.is_candidate.copy()
        is_behind[head.rows] = is_behind[ranking.settled] = False
        behind = np.flatnonzero(is_behind)
        sample = ranking.behind(behind[:_SAMPLE])
        unseen = round(len(_matching(ranking, sample)) * len(behind) / max(len(sample), 1))
    paths, unmarked = matching(ranking, latest, unmarked), unmarked.without(latest.settled)
    return Tally(
        paths.contents(), len(paths) + unseen, unseen > 0, len(unmarked) + unseen, is_settled
    )


class SpotCheck:
    """It judges the matches as they were when it was drawn. Marks that the search chose to ask
    for are a biased sample, so they count only through the chances."""

    def __init__(self, ranking: Ranking, size: int) -> None:
        ranked = ranking.unsettled(len(ranking.candidates))
        learned = ranked
        if not ranking.is_learned:
            learned = ranking.filtered(ranking.learned(len(ranking.candidates)))
        self._chances = ranking.calibration.chances(learned.without(ranking.settled).scores)
        self._cut = len(likely(ranking))
        confirmed = ranking.catalog.copies(ranking.pictures("example", "relevant"))
        self._confirmed = int(ranking.space.is_candidate[confirmed].sum())
        self._ranks = spotcheck.draw(len(ranked), self._cut, ranking.rng(), size)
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
        return spotcheck.estimate(self._chances, self._cut, answers, self._confirmed)


def _matching(ranking: Ranking, ranked: Ranked) -> Ranked:
    return ranked[ranking.chances(ranked.rows, ranked.scores) > _threshold(ranking)]


def _ends_in_head(ranking: Ranking) -> bool:
    [last] = ranking.calibration.chances(ranking.head.scores[-1:])
    return len(ranking.head) == len(ranking.catalog.rows) or last <= _threshold(ranking)


def _threshold(ranking: Ranking) -> float:
    return ranking.calibration.threshold(ranking.space.query.strictness)
