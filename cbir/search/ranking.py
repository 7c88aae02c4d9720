"""The ranking that follows from a search's options and labels. It is lazy, and never changes."""

from collections.abc import Mapping
from functools import cached_property

import numpy as np
import xxhash

from cbir.index.paths import Paths
from cbir.index.records import Picture
from cbir.labels.label import MARKS, Label
from cbir.learn import learners
from cbir.learn.feedback import BACKGROUND, Feedback, Rows, best_of
from cbir.learn.rankers import Ranked
from cbir.learn.smoothing import score_pool
from cbir.search import space as spaces
from cbir.search.space import SearchSpace

# Only the best part of a shortlist is surely ahead of all that was left off it.
_TRUSTED_SHARE = 1 / 3
# So many marks halve a ranker's bonus.
_BONUS_HALF_LIFE = 10


class Ranking:
    """It ranks every candidate, the examples and marked pictures included."""

    def __init__(self, space: SearchSpace, labels: Mapping[tuple, Label]) -> None:
        self.space, self.catalog, self.labels = space, space.catalog, labels
        self._top = Ranked(np.empty(0, np.intp), np.empty(0))

    # Labels

    def pictures(self, *answers: str) -> list[Picture]:
        return [label.picture for label in self.labels.values() if label.answer in answers]

    @cached_property
    def examples(self) -> list[Picture]:
        return sorted(self.pictures("example"), key=lambda picture: picture.key)

    @cached_property
    def marks(self) -> list[Label]:
        """Those that teach, in an order that does not depend on the order of marking."""
        answers = MARKS if self.space.learner else ()
        marks = (label for label in self.labels.values() if label.answer in answers)
        known = (label for label in marks if self.catalog.knows(label.picture))
        return sorted(known, key=lambda label: label.picture.key)

    @cached_property
    def settled(self) -> Rows:
        """The rows of the examples and the marked pictures, with their copies."""
        return self.catalog.copies(self.pictures("example", "source", *MARKS))

    @cached_property
    def departed(self) -> list[Picture]:
        """The marked pictures that are no longer in the collection."""
        marked = self.pictures("skipped", *MARKS)
        return [picture for picture in marked if not self.catalog.pointed_at(picture)]

    def rng(self) -> np.random.Generator:
        """The same labels give the same draws, through every interface."""
        keys = sorted(label.picture.key for label in self.labels.values())
        return np.random.default_rng(xxhash.xxh3_64_intdigest(b"".join(keys)))

    # Ranking

    @property
    def is_learned(self) -> bool:
        """Whether `top` has the learner's scores."""
        return self.space.ranker.is_learned or not self._is_first

    def top(self, count: int) -> Ranked:
        """At least `count` candidates, if there are so many."""
        count = min(count, len(self.candidates))
        if len(self._top) < max(count, 1) and len(self.candidates):
            rank = self.space.ranker.rank if self._is_first else Ranking.learned
            ranked = rank(self, count)
            self._top = ranked if self.space.allowed is None else self.filtered(ranked)
        return self._top

    def filtered(self, ranked: Ranked) -> Ranked:
        return ranked[self.space.is_candidate[ranked.rows]]

    def unsettled(self, count: int) -> Ranked:
        return self.top(count + len(self.settled)).without(self.settled)

    def paths(self, ranked: Ranked) -> Paths:
        return self.catalog.paths(ranked.rows, ranked.scores).where(self.space.allowed)

    def unmarked_paths(self, ranked: Ranked) -> Paths:
        return self.paths(ranked).without(self.pictures("example", "source", *MARKS))

    def score(self, rows: Rows) -> np.ndarray:
        """For rows behind the shortlist."""
        return self._with_bonus(rows, self.space.score(self.model, rows))

    # `RankerInput`

    @property
    def candidates(self) -> Rows:
        return self.space.candidates

    @cached_property
    def feedback(self) -> Feedback:
        space = self.space
        return Feedback(
            space.layout,
            space.bags_of(self.examples),
            space.bags_of([label.picture for label in self.marks]),
            np.array([1.0 if label.answer == "relevant" else -1.0 for label in self.marks]),
            space.bags(self.catalog.rows[:BACKGROUND]),
            space.query.mix,
        )

    @cached_property
    def model(self) -> learners.RelevanceModel:
        return (self.space.learner or learners.lssvm)(self.feedback)

    def learned(self, count: int) -> Ranked:
        """A small collection is ranked whole, so that a filter does not change the order."""
        is_enough = min(count, len(self.candidates)) <= len(self._head)
        return self._head if is_enough else self._everything

    def features(self, name: str, rows: Rows | None = None) -> np.ndarray:
        if rows is None:
            return self.catalog.all_features(name)
        return self.catalog.features(name, rows)

    def example_features(self, name: str) -> np.ndarray:
        return self.catalog.features_of(self.examples, name)

    @property
    def _is_first(self) -> bool:
        return bool(self.examples) and not self.marks

    @cached_property
    def _head(self) -> Ranked:
        space, size = self.space, spaces.SHORTLIST + len(self.settled)
        if space.scores_all:
            pool = self.catalog.rows
        elif len(self.candidates) <= size:
            pool = self.candidates
        else:
            pool = space.shortlist(self.model, size)
            if self._bonus is not None:
                favoured = best_of(self._bonus[self.candidates], size // 3)
                pool = np.union1d(pool, self.candidates[favoured])
        scores = score_pool(self.model, self.feedback, space.bags(pool))
        ranked = Ranked.by_score(pool, self._with_bonus(pool, scores))
        trusted = int(spaces.SHORTLIST * _TRUSTED_SHARE) + len(self.settled)
        return ranked[:trusted] if len(pool) < len(self.candidates) else ranked

    @cached_property
    def _everything(self) -> Ranked:
        rest = np.setdiff1d(self.candidates, self._head.rows, assume_unique=True)
        behind = Ranked.by_score(rest, self.score(rest))
        return self._head + Ranked(behind.rows, behind.scores.clip(max=self._head.scores[-1]))

    @cached_property
    def _bonus(self) -> np.ndarray | None:
        bonuses, key = self.space.bonuses, tuple(self.examples)
        if key and key not in bonuses:
            bonuses[key] = self.space.ranker.bonus(self)
        return bonuses.get(key)

    def _with_bonus(self, rows: Rows, scores: np.ndarray) -> np.ndarray:
        if self._bonus is None:
            return scores
        return scores + self._bonus[rows] / (1 + len(self.marks) / _BONUS_HALF_LIFE)
