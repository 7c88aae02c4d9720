"""Ask about a few randomly drawn pictures, then say how good the set of matches is."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from cbir.engine.hits import Hits, hits_at
from cbir.engine.matches import cut
from cbir.engine.pictures import Member, as_list
from cbir.engine.questions import seed_of
from cbir.engine.round import Round
from cbir.errors import CbirError
from cbir.feedback import spotcheck
from cbir.feedback.spotcheck import Estimate


class SpotCheck:
    """It judges the matches as they were when it was drawn. Marks that the search chose to ask
    for are a biased sample, so they play no part in the estimate."""

    questions: Hits

    def __init__(self, current: Round, size: int) -> None:
        rows, self._scores = current.best_open(len(current.candidates))
        self._cut = cut(current)
        confirmed = current.lesson.rows("example", "relevant")
        self._confirmed = int(np.isin(confirmed, current.candidates).sum())
        self._ranks = spotcheck.draw(
            self._scores, self._cut, np.random.default_rng(seed_of(current)), size
        )
        drawn = current.one_path_each((rows[self._ranks], self._scores[self._ranks]))
        self.questions = hits_at(current.catalog, *drawn)

    def estimate(
        self, relevant: Iterable[Member] = (), irrelevant: Iterable[Member] = ()
    ) -> Estimate:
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
