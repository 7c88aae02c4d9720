"""One round: the ranking that follows from a query and a lesson. It never changes."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from cbir.engine import spaces
from cbir.engine.lesson import ANSWERS, Lesson
from cbir.engine.query import NO_LEARNER, Method, Query
from cbir.feedback.evidence import BACKGROUND, Evidence
from cbir.feedback.learners import LEARNERS, Belief
from cbir.ranking import citation, emd, fusion, parts

Ranked = tuple[np.ndarray, np.ndarray]

# Only the best part of a shortlist is surely ahead of all that was left off it.
_TRUSTED_SHARE = 1 / 3
# A part's own match is worth this much per standard deviation at first, and half after
# `_PART_HALF_LIFE` marks.
_PART_WEIGHT = 0.2
_PART_HALF_LIFE = 10
_PART_PEERS = 20


def _ordered(rows: np.ndarray, scores: np.ndarray) -> Ranked:
    order = np.argsort(-scores, kind="stable")
    return rows[order], scores[order]


class Round:
    """Ranks rows, examples and marked ones included. `allowed` says which paths may be listed."""

    def __init__(
        self,
        query: Query,
        lesson: Lesson,
        get_space: Callable[[], spaces.Space],
        allowed: np.ndarray | None,
    ) -> None:
        self.query, self.lesson, self.get_space, self.allowed = query, lesson, get_space, allowed
        self.catalog, self.method = lesson.catalog, query.method
        self.examples = lesson.having("example")
        self.answers = [] if self.method.learner == NO_LEARNER else lesson.having(*ANSWERS)
        self.is_first = bool(self.examples) and not self.answers
        # These rankers compare regions, and bypass the learner until the first mark.
        self.is_by_regions = self.is_first and self.method.ranker in ("emd", "citation")
        self._by_regions: Ranked = (np.empty(0, np.intp), np.empty(0))

    @property
    def space(self) -> spaces.Space:
        """Made on demand, so that marks stay in reach when a model they used has been dropped."""
        return self.get_space()

    @cached_property
    def candidates(self) -> np.ndarray:
        if self.allowed is None:
            return self.catalog.live
        return np.flatnonzero(self._is_candidate)

    @cached_property
    def evidence(self) -> Evidence:
        return Evidence(
            self.space.layout,
            self.space.items_of(self.examples),
            self.space.items_of(self.answers),
            np.array([1.0 if each.role == "relevant" else -1.0 for each in self.answers]),
            self.space.items(self.catalog.live[:BACKGROUND]),
        )

    @cached_property
    def belief(self) -> Belief:
        name = Method.learner if self.method.learner == NO_LEARNER else self.method.learner
        return LEARNERS[name](self.evidence, self.method.mix)

    def top(self, count: int) -> Ranked:
        """At least `count` rows if there are so many, best first, with their scores."""
        count = min(count, len(self.candidates))
        if not self.is_by_regions:
            return self.learned(count)
        if len(self._by_regions[0]) < count:
            self._by_regions = self._rank_by_regions(count)
        return self._by_regions

    def learned(self, count: int) -> Ranked:
        is_enough = min(count, len(self.candidates)) <= len(self._head[0])
        return self._head if is_enough else self._everything

    def open_rows(self, ranked: Ranked) -> Ranked:
        """Leave out the pictures that the user has settled, with their copies."""
        is_open = ~np.isin(ranked[0], self._settled)
        return ranked[0][is_open], ranked[1][is_open]

    def best_open(self, count: int) -> Ranked:
        rows, scores = self.open_rows(self.top(count + len(self._settled)))
        return rows[:count], scores[:count]

    def score_behind(self, rows: np.ndarray) -> np.ndarray:
        """The scores of rows that are not in the head."""
        return self._with_part(rows, self.space.score(self.belief, rows))

    def paths_of(self, ranked: Ranked, *, with_hidden: bool = False) -> Ranked:
        """The positions that may be listed for these rows, with their scores."""
        positions, owners = self.catalog.listing.positions_of(ranked[0])
        keep = np.ones(len(positions), bool) if self.allowed is None else self.allowed[positions]
        if not with_hidden:
            keep &= ~np.isin(positions, self.lesson.hidden)
        return positions[keep], ranked[1][owners[keep]]

    def one_path_each(self, ranked: Ranked) -> Ranked:
        positions, scores = self.paths_of(ranked)
        _, firsts = np.unique(self.catalog.listing.rows[positions], return_index=True)
        firsts.sort()
        return positions[firsts], scores[firsts]

    @cached_property
    def _settled(self) -> np.ndarray:
        return self.lesson.rows("example", "source", *ANSWERS)

    @cached_property
    def _is_candidate(self) -> np.ndarray:
        is_candidate = np.zeros(len(self.catalog.numbers), bool)
        is_candidate[self.catalog.listing.rows[self.allowed]] = True
        return is_candidate

    @cached_property
    def _head(self) -> Ranked:
        """The best rows; in a small collection, all."""
        size = spaces.SHORTLIST + len(self._settled)
        if self.space.is_small:
            pool = self.catalog.live
        elif len(self.candidates) <= size:
            pool = self.candidates
        else:
            pool = self.space.shortlist(self.belief, self.candidates, size)
            if self._part_bonus is not None:
                bonus = self._part_bonus[self.candidates]
                pool = np.union1d(pool, self.candidates[spaces.best(bonus, size // 3)])
        if not len(pool):
            return pool, np.empty(0)
        scores = self.space.score_pool(self.belief, self.evidence, pool)
        rows, scores = self._fused(_ordered(pool, self._with_part(pool, scores)))
        if len(pool) < len(self.candidates):
            trusted = int(spaces.SHORTLIST * _TRUSTED_SHARE) + len(self._settled)
            return rows[:trusted], scores[:trusted]
        if self.allowed is None:
            return rows, scores
        return rows[self._is_candidate[rows]], scores[self._is_candidate[rows]]

    @cached_property
    def _everything(self) -> Ranked:
        rows, scores = self._head
        rest = np.setdiff1d(self.candidates, rows, assume_unique=True)
        rest, behind = _ordered(rest, self.score_behind(rest))
        return np.concatenate([rows, rest]), np.concatenate([scores, behind.clip(max=scores[-1])])

    def _fused(self, ranked: Ranked) -> Ranked:
        # Regions mix colour with texture, so they would undo a pinned mix.
        if not self.is_first or self.method.ranker != "fused" or self.method.mix:
            return ranked
        rows, scores = ranked
        best = slice(fusion.SHORTLIST)
        signatures = self.catalog.field("regions", rows[best])
        weight = 1 - self.belief.mix.get("subject", 0)
        fused = fusion.fuse(scores[best], self._of_examples("regions"), signatures, weight)
        rows[best], scores[best] = _ordered(rows[best], fused)
        return rows, scores

    def _rank_by_regions(self, count: int) -> Ranked:
        queries, signatures = self._of_examples("regions"), self.catalog.whole_field("regions")
        if self.allowed is not None:
            signatures = signatures[self._is_candidate[self.catalog.live]]
        if self.method.ranker == "citation":
            places, scores = citation.rank(queries, signatures, count)
            return self.candidates[places], scores
        places, distances = emd.nearest(queries, signatures, count)
        return self.candidates[places], -distances

    @cached_property
    def _part_scores(self) -> np.ndarray:
        def blocks_of(places: np.ndarray) -> np.ndarray:
            # Only the likeliest pictures' are needed, and all would take 1.7 kB each.
            return self.catalog.field("blocks", self.catalog.live[places])

        def find() -> np.ndarray:
            regions = self.catalog.whole_field("regions")
            examples = zip(self._of_examples("regions"), self._of_examples("blocks"), strict=True)
            found = [parts.find_part(*part, regions, blocks_of) for part in examples]
            scores = np.zeros(len(self.catalog.numbers), np.float32)
            scores[self.catalog.live] = np.max(found, 0)
            return scores

        return self.space.derived(("parts", *(each.content.digest for each in self.examples)), find)

    @cached_property
    def _part_bonus(self) -> np.ndarray | None:
        """What a part's match adds to the learner's score. The best few gain and the rest lose."""
        if self.method.ranker != "parts" or not self.examples:
            return None
        live = self._part_scores[self.catalog.live]
        level = live[spaces.best(live, _PART_PEERS)].min()
        weight = _PART_WEIGHT / (1 + len(self.answers) / _PART_HALF_LIFE)
        return (self._part_scores - level) * (weight / (live.std() + 1e-9))

    def _with_part(self, rows: np.ndarray, scores: np.ndarray) -> np.ndarray:
        return scores if self._part_bonus is None else scores + self._part_bonus[rows]

    def _of_examples(self, name: str) -> np.ndarray:
        return spaces.raw_field(self.catalog, self.examples, name)
