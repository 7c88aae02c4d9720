"""Rankers: how the examples order the pictures, until the first mark."""

from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol

import numpy as np

from cbir.arguments import check_choice
from cbir.learn import citation, emd, fusion, parts
from cbir.learn.feedback import Feedback, Rows, best_of
from cbir.learn.learners import RelevanceModel

# A part's match adds to a score only where it stands out, as the part's own source does: this
# much for each standard deviation beyond so many above the 20th best match.
_PART_WEIGHT = 0.5
_PART_THRESHOLD = 0.5
# The same where a model's regions or the part's source teach too, and chance fits would do harm.
_STRICT_PART_THRESHOLD = 4.5
_PART_PEERS = 20


@dataclass(frozen=True)
class Ranked:
    """Rows with their scores, best first. Index it as an array."""

    rows: Rows
    scores: np.ndarray

    @classmethod
    def by_score(cls, rows: Rows, scores: np.ndarray) -> "Ranked":
        return cls(rows, scores)[np.argsort(-scores, kind="stable")]

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, chosen: np.ndarray | slice) -> "Ranked":
        return Ranked(self.rows[chosen], self.scores[chosen])

    def __add__(self, behind: "Ranked") -> "Ranked":
        return Ranked(np.append(self.rows, behind.rows), np.append(self.scores, behind.scores))

    def without(self, rows: Rows) -> "Ranked":
        return self[~np.isin(self.rows, rows)]


class RankerInput(Protocol):
    """What a search offers its ranker. `candidates` are the rows that pass its filter."""

    @property
    def candidates(self) -> Rows: ...

    @property
    def feedback(self) -> Feedback: ...

    @property
    def model(self) -> RelevanceModel: ...

    def learned(self, count: int) -> Ranked:
        """The learner's own ranking, with at least `count` candidates."""

    def features(self, name: str, rows: Rows | None = None) -> np.ndarray:
        """A raw array of these rows, or of all."""

    def example_features(self, name: str) -> np.ndarray: ...


class Ranker:
    """Ranks as the learner does. A subclass overrides either method."""

    # Whether its scores are the learner's. If not, selectors and the cut-off cannot use them.
    is_learned = True
    # Whether the examples are cut out around a thing, which may be anywhere in other pictures.
    seeks_part = False
    # Whether partial matching of a model's regions adds to the learner's first scores.
    matches_regions = False

    def rank(self, search: RankerInput, count: int) -> Ranked:
        """At least the best `count` candidates."""
        return search.learned(count)

    def bonus(self, search: RankerInput) -> np.ndarray | None:
        """What the examples add to every row's score. It is computed once, and fades with marks."""
        return None


class FusedRanker(Ranker):
    matches_regions = True

    def rank(self, search: RankerInput, count: int) -> Ranked:
        ranked = search.learned(count)
        # Regions mix colour with texture, so they would undo a pinned mix.
        if search.feedback.mix:
            return ranked
        best = ranked[: fusion.SHORTLIST]
        examples = search.example_features("regions")
        regions = search.features("regions", best.rows)
        weight = 1 - search.model.process.mix.get("subject", 0)
        fused = fusion.fuse(best.scores, examples, regions, weight)
        return Ranked.by_score(best.rows, fused) + ranked[fusion.SHORTLIST :]


@dataclass(frozen=True)
class RegionRanker(Ranker):
    """`nearest(examples, signatures, count)` gives the best signatures' indices and scores."""

    nearest: Any
    is_learned = False

    def rank(self, search: RankerInput, count: int) -> Ranked:
        signatures, rows = search.features("regions"), search.candidates
        signatures = signatures if len(rows) == len(signatures) else signatures[rows]
        chosen, scores = self.nearest(search.example_features("regions"), signatures, count)
        return Ranked(rows[chosen], scores)


class PartRanker(Ranker):
    seeks_part = True

    def bonus(self, search: RankerInput) -> np.ndarray:
        examples = zip(*map(search.example_features, ("regions", "blocks")), strict=True)
        regions, blocks_of = search.features("regions"), partial(search.features, "blocks")
        found = [parts.find_part(part, blocks, regions, blocks_of) for part, blocks in examples]
        scores = np.max(found, 0).astype(np.float32)
        level = scores[best_of(scores, _PART_PEERS)].min()
        feedback = search.feedback
        is_strict = feedback.layout.has_regions or len(feedback.examples) > len(found)
        threshold = _STRICT_PART_THRESHOLD if is_strict else _PART_THRESHOLD
        return _PART_WEIGHT * ((scores - level) / (scores.std() + 1e-9) - threshold).clip(0)


def _by_emd(examples: np.ndarray, signatures: np.ndarray, count: int) -> tuple[np.ndarray, ...]:
    chosen, distances = emd.nearest(examples, signatures, count)
    return chosen, -distances


RANKERS: dict[str, Ranker] = {
    "fused": FusedRanker(),
    "vector": Ranker(),
    "emd": RegionRanker(_by_emd),
    "citation": RegionRanker(citation.rank),
    "parts": PartRanker(),
}


def as_ranker(choice: Any) -> Ranker:
    if isinstance(choice, Ranker):
        return choice
    check_choice("ranker", choice, RANKERS)
    return RANKERS[choice]
