"""The ranking that follows from a search's options and labels. It is lazy, and never changes."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property, partial

import numpy as np
import xxhash

from cbir.index.paths import Paths
from cbir.index.records import Picture
from cbir.index.regions import RegionVectors
from cbir.labels.label import MARKS, Label
from cbir.learn import learners
from cbir.learn.feedback import BACKGROUND, CODE_SCALE, Bags, Feedback, Rows, best_of
from cbir.learn.instances import choose_instances
from cbir.learn.rankers import Ranked
from cbir.learn.regions import partial_matches
from cbir.learn.smoothing import score_pool
from cbir.search import boxes, teaching
from cbir.search import space as spaces
from cbir.search.space import SearchSpace

# Only the best part of a shortlist is surely ahead of all that was left off it.
_TRUSTED_SHARE = 1 / 3
# So many marks halve a ranker's bonus.
_BONUS_HALF_LIFE = 10
# What partial matching adds to a first score, times the cube of the subject's share of the mix.
_MATCHING_WEIGHT = 0.9
# More examples than this say enough as whole pictures, and each costs a pass over the regions.
_MOST_MATCHED = 8
_PIECE = 4096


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
        paths = self.catalog.paths(ranked.rows, ranked.scores).where(self.space.allowed)
        return replace(paths, locate=partial(boxes.of_rows, self))

    def unmarked_paths(self, ranked: Ranked) -> Paths:
        return self.paths(ranked).without(self.pictures("example", "source", *MARKS))

    def score(self, rows: Rows) -> np.ndarray:
        """For rows behind the shortlist."""
        pieces = np.split(rows, range(_PIECE, len(rows), _PIECE))
        scores = [self.model.score(self.bags(piece)) + self._matched(piece) for piece in pieces]
        return self._with_bonus(rows, np.concatenate(scores))

    def bags(self, rows: Rows) -> Bags:
        return self.space.bags(rows, self.regions)

    # Regions

    @property
    def regions(self) -> RegionVectors | None:
        """Those that the learner sees. A whole picture alone does not say which one is meant."""
        is_region_meant = self.marks or self.space.words or self.space.ranker.seeks_part
        return self.space.regions if is_region_meant else None

    @cached_property
    def matched(self) -> tuple[np.ndarray, np.ndarray] | None:
        """The examples' regions and their salience, if partial matching takes part."""
        regions = self.space.regions
        if regions is None or self.regions or not self.space.ranker.matches_regions:
            return None
        examples = self.examples[:_MOST_MATCHED]
        salience = self.catalog.features_of(examples, f"{regions.model}_salience")
        codes = self.catalog.region_codes(regions, examples)
        return codes[:, 1:] / np.float32(CODE_SCALE), salience.astype(np.float32)

    @cached_property
    def wanted_region(self) -> np.ndarray | None:
        """The direction in which regions score higher, scaled as the learner's linear part."""
        if self.regions:
            return self.model.direction[self.feedback.layout.whole_width :]
        if self.matched is None:
            return None
        examples, salience = self.matched
        return (salience[:, None] @ examples).mean((0, 1)) * self.model.process.mix["subject"]

    @property
    def chosen(self) -> np.ndarray:
        """The instance that each mark teaches, then each example."""
        return self._taught[1]

    # `RankerInput`

    @property
    def candidates(self) -> Rows:
        return self.space.candidates

    @property
    def feedback(self) -> Feedback:
        return self._taught[0]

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
    def _taught(self) -> tuple[Feedback, np.ndarray]:
        space, regions = self.space, self.regions
        feedback = Feedback(
            space.layout.with_regions("regions", regions.view.width) if regions else space.layout,
            teaching.bags_of(self, teaching.examples_of(self)),
            teaching.bags_of(self, self.marks),
            np.array([1.0 if label.answer == "relevant" else -1.0 for label in self.marks]),
            self.bags(self.catalog.rows[:BACKGROUND]),
            space.query.mix,
            self.catalog.trust(space.layout),
        )
        whole = np.zeros(len(feedback.marked) + len(feedback.examples), np.intp)
        return choose_instances(feedback) if regions else (feedback, whole)

    def _matched(self, rows: Rows) -> np.ndarray | float:
        """Counted from a typical picture's, so that the cut-off keeps its meaning."""
        if self.matched is None or self.space.regions is None:
            return 0.0
        codes = self.space.regions.take(np.append(rows, self.catalog.rows[:BACKGROUND]))
        own, typical = np.split(partial_matches(*self.matched, codes[:, 1:]), [len(rows)])
        weight = _MATCHING_WEIGHT * self.model.process.mix["subject"] ** 3
        return np.float32(weight) * (own - np.median(typical))

    def _beyond_whole_vectors(self) -> np.ndarray | None:
        """What regions and words add to each row, on the scale of the learner's linear part."""
        space, direction, added = self.space, self.model.direction, []
        if space.regions and (wanted := self.wanted_region) is not None:
            added.append(space.regions.scan(wanted))
        if space.words:
            sample = self.model.best(self.bags(self.catalog.rows[:512]))
            terms = np.c_[sample.vectors @ direction, sample.affinity, np.ones(len(sample))]
            linear, words, _ = np.linalg.lstsq(terms, self.model.score(sample))[0]
            added.append(space.words.best * np.float32(words / max(linear, 1e-3)))
        return np.sum(added, 0) if added else None

    @cached_property
    def _head(self) -> Ranked:
        space, size = self.space, spaces.SHORTLIST + len(self.settled)
        if space.scores_all:
            pool = self.catalog.rows
        elif len(self.candidates) <= size:
            pool = self.candidates
        else:
            pool = space.shortlist(self.model, size, self._beyond_whole_vectors())
            if self._bonus is not None:
                favoured = best_of(self._bonus[self.candidates], size // 3)
                pool = np.union1d(pool, self.candidates[favoured])
        scores = score_pool(self.model, self.feedback, self.bags(pool), self._matched(pool))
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
