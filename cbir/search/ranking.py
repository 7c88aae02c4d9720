"""The ranking that follows from a search's options and labels. It is lazy, and never changes.

No score depends on the filter, so a filter only leaves pictures out.
"""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

import numpy as np
import xxhash

from cbir.index.paths import Paths
from cbir.index.records import Picture
from cbir.index.regions import RegionVectors
from cbir.labels.label import MARKS, Label
from cbir.learn import learners
from cbir.learn.calibration import Calibration
from cbir.learn.feedback import BACKGROUND, CODE_SCALE, Bags, Feedback, Rows, best_of
from cbir.learn.instances import choose_instances
from cbir.learn.rankers import Ranked
from cbir.learn.regions import partial_matches
from cbir.learn.selectors import Pool
from cbir.learn.smoothing import Scored, score_pool
from cbir.search import boxes, teaching
from cbir.search import space as spaces
from cbir.search.evidence import evidence_of
from cbir.search.space import SearchSpace
from cbir.threads import cached_property

# Only the best part of a shortlist is surely ahead of all that was left off it.
_TRUSTED_SHARE = 1 / 3
# So many marks halve a ranker's bonus.
_BONUS_HALF_LIFE = 10
# What partial matching adds to a first score, times the cube of the subject's share of the mix.
_MATCHING_WEIGHT = 0.9
# More examples than this say enough as whole pictures, and each costs a pass over the regions.
_MOST_MATCHED = 8
_NEAR_COPY_CHANCE = 0.999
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
    def signs(self) -> np.ndarray:
        """+1 or -1 for each of `marks`."""
        return np.array([1.0 if label.answer == "relevant" else -1.0 for label in self.marks])

    @cached_property
    def passed(self) -> tuple[Rows, np.ndarray]:
        """The rows that the user passed over, and their weights: above zero if presumed right."""
        return teaching.passed_over(self)

    @cached_property
    def settled(self) -> Rows:
        """The rows of the examples and the marked pictures, with their copies."""
        return self.catalog.copies(self.pictures("example", "source", *MARKS))

    @cached_property
    def wrong(self) -> Rows:
        """The rows of the pictures marked irrelevant, with their copies."""
        return self.catalog.copies(self.pictures("irrelevant"))

    @cached_property
    def departed(self) -> list[Picture]:
        """The marked pictures that are no longer in the collection."""
        marked = self.pictures("skipped", *MARKS)
        return [picture for picture in marked if not self.catalog.pointed_at(picture)]

    def rng(self) -> np.random.Generator:
        """The same labels give the same draws, through every interface."""
        keys = sorted(label.picture.key for label in self.labels.values())
        return np.random.default_rng(xxhash.xxh3_64_intdigest(b"".join(keys)))

    def before_marks(self) -> "Ranking":
        start = {key: x for key, x in self.labels.items() if x.answer in ("example", "source")}
        return Ranking(self.space, start)

    # Ranking

    @cached_property
    def unfiltered(self) -> "Ranking":
        query = self.space.query.adjusted(where=None)
        return (
            Ranking(SearchSpace(self.catalog, query), self.labels)
            if self.space.query.where
            else self
        )

    @property
    def is_learned(self) -> bool:
        """Whether `top` has the learner's scores."""
        return self.space.ranker.is_learned or not self._is_first

    def top(self, count: int) -> Ranked:
        """At least `count` candidates, if there are so many."""
        count = min(count, len(self.candidates))
        if len(self._top) < max(count, 1) and len(self.candidates):
            self._top = self.filtered(self.ranked(count))
        return self._top

    def ranked(self, count: int) -> Ranked:
        """The same, with any rows that the filter leaves out."""
        return self.space.ranker.rank(self, count) if self._is_first else self.learned(count)

    def filtered(self, ranked: Ranked) -> Ranked:
        is_filtered = self.space.allowed is not None
        return ranked[self.space.is_candidate[ranked.rows]] if is_filtered else ranked

    def unsettled(self, count: int) -> Ranked:
        return self.top(count + len(self.settled)).without(self.settled)

    def paths(self, ranked: Ranked, marked: "Ranking | None" = None) -> Paths:
        """The user's own answers and boxes come from `marked`, if that has newer ones."""
        marked = marked or self
        return replace(
            self.catalog.paths(ranked.rows, ranked.scores).where(self.space.allowed),
            locate=partial(boxes.of_rows, self, marked.labels.values()),
            judge=partial(self.chances, marked=marked) if self.is_learned else None,
        )

    def unmarked_paths(self, ranked: Ranked) -> Paths:
        return self.paths(ranked).without(self.pictures("example", "source", *MARKS))

    def behind(self, rows: Rows) -> Ranked:
        """Rank rows that are not in the head."""
        pieces = np.split(rows, range(_PIECE, len(rows), _PIECE))
        scores = [self.model.score(self.bags(piece)) + self._matched(piece) for piece in pieces]
        ranked = Ranked.by_score(rows, self._with_bonus(rows, np.concatenate(scores)))
        return Ranked(ranked.rows, ranked.scores.clip(max=self.head.scores[-1]))

    def bags(self, rows: Rows) -> Bags:
        return self.space.bags(rows, self.regions)

    # Chances

    @cached_property
    def calibration(self) -> Calibration:
        return Calibration.of(evidence_of(self))

    def chances(
        self, rows: Rows, scores: np.ndarray, marked: "Ranking | None" = None
    ) -> np.ndarray:
        """That each is wanted, given the learner's scores."""
        chances = self.calibration.chances(scores)
        pool, scored = self.scored
        chances[np.isin(rows, pool[scored.is_near_copy])] = _NEAR_COPY_CHANCE
        chances[np.isin(rows, (marked or self).settled)] = 1
        chances[np.isin(rows, (marked or self).wrong)] = 0
        return chances

    def pool(self, best: Ranked, size: int) -> Pool:
        """What a selector chooses from: `size` pictures, of which these are the best."""
        return Pool(
            size,
            best.scores,
            lambda ranks: self.model.best(self.bags(best.rows[ranks])),
            self.is_learned,
            self.model,
            self.feedback,
            self.rng(),
            self.chances(best.rows, best.scores) if self.is_learned else None,
        )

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
        """It also holds rows that the filter leaves out."""
        count = min(count, len(self.candidates))
        if not count or len(self.filtered(self.head)) >= count:
            return self.head
        is_long = self.space.allowed is not None and len(self._rest) > self._shortlist_size
        if is_long and count <= self._trusted:
            return self.head + self.behind(self._shortlist(self._rest))[: self._trusted]
        return self.head + self.behind(self._rest)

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
        passed, presumed = self.passed
        feedback = Feedback(
            space.layout.with_regions("regions", regions.view.width) if regions else space.layout,
            teaching.bags_of(self, teaching.examples_of(self)),
            teaching.bags_of(self, self.marks),
            self.signs,
            self.bags(self.catalog.rows[:BACKGROUND]),
            space.query.mix,
            self.catalog.trust(space.layout),
            self.bags(passed),
            presumed,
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

    @cached_property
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

    def _shortlist(self, rows: Rows) -> Rows:
        size = self._shortlist_size
        pool = self.space.shortlist(rows, self.model, size, self._beyond_whole_vectors)
        if self._bonus is None:
            return pool
        return np.union1d(pool, rows[best_of(self._bonus[rows], size // 3)])

    @property
    def _shortlist_size(self) -> int:
        return spaces.SHORTLIST + len(self.settled)

    @property
    def _trusted(self) -> int:
        return int(spaces.SHORTLIST * _TRUSTED_SHARE) + len(self.settled)

    @cached_property
    def scored(self) -> tuple[Rows, Scored]:
        """All rows, or in a large collection a shortlist, with their scores."""
        rows = self.catalog.rows
        pool = rows if self.space.scores_all else self._shortlist(rows)
        scored = score_pool(self.model, self.feedback, self.bags(pool), self._matched(pool))
        return pool, replace(scored, scores=self._with_bonus(pool, scored.scores))

    @cached_property
    def head(self) -> Ranked:
        """The learner's best rows, whether or not they pass the filter."""
        pool, scored = self.scored
        ranked = Ranked.by_score(pool, scored.scores)
        return ranked[: self._trusted] if len(pool) < len(self.catalog.rows) else ranked

    @cached_property
    def _rest(self) -> Rows:
        return np.setdiff1d(self.candidates, self.head.rows, assume_unique=True)

    @cached_property
    def _bonus(self) -> np.ndarray | None:
        key, bonus = ("bonus", *self.examples), partial(self.space.ranker.bonus, self)
        return self.space.kept(key, bonus) if self.examples else None

    def _with_bonus(self, rows: Rows, scores: np.ndarray) -> np.ndarray:
        if self._bonus is None:
            return scores
        return scores + self._bonus[rows] / (1 + len(self.marks) / _BONUS_HALF_LIFE)
