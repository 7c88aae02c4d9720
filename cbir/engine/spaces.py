"""The vectors that a learner sees, and which of them a round scores."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from cbir.engine.lesson import Taught
from cbir.engine.query import Query
from cbir.errors import CbirError
from cbir.features import models
from cbir.features.views import View, fit_view
from cbir.feedback.evidence import Evidence, Items
from cbir.feedback.learners import Belief
from cbir.feedback.rounds import score_pool
from cbir.index import extract
from cbir.index.catalog import Catalog, Memo
from cbir.index.records import Content
from cbir.ranking.parts import sub_images
from cbir.workers import usable_cores

# Up to this many pictures a round scores them all. Beyond it, a rough scan keeps a long list,
# the learner's linear part cuts that to a shortlist, and only the shortlist meets the kernel.
SCORE_ALL_UP_TO = 10_000
SHORTLIST = 4_000
_LONG_LIST = 20_000
_LONG_LIST_SHARE = 0.04
_PIECE = 4096


def best(values: np.ndarray, count: int) -> np.ndarray:
    """The places of the largest values, in no special order."""
    if count >= len(values):
        return np.arange(len(values))
    return np.argpartition(values, -count)[-count:]


def raw_field(catalog: Catalog, pictures: Sequence[Taught], name: str) -> np.ndarray:
    return extract.field_of([completed(catalog, each.content) for each in pictures], name)


def completed(catalog: Catalog, content: Content) -> Content:
    if not extract.missing(content.features, catalog.extractors):
        return content
    with_all = partial(extract.complete, content, catalog.extractors, usable_cores())
    return catalog.derived(("completed", content.digest), with_all)


def text_model(catalog: Catalog) -> str:
    for name, model in models.MODELS.items():
        if model.has_text and name in catalog.views:
            return name
    raise CbirError(
        "Searching by words needs the siglip2 model. Add it on the page, or with "
        "`cbir index FOLDER --model siglip2` or `update(model='siglip2')`."
    )


def space_for(catalog: Catalog, query: Query) -> "Space":
    names = query.method.features or catalog.default_views
    if "subimages" in names:
        return SubImageSpace(catalog, ["classic"], query.text)
    kinds = {"subject" if name in models.MODELS else name for name in names}
    mix = query.method.mix
    if mix and not any(mix.get(kind) for kind in kinds):
        raise CbirError(
            f"The mix asks for {' and '.join(mix)}, but this search has only "
            f"{' and '.join(sorted(kinds))}. Unpin the mix, or add a model for subjects."
        )
    return Space(catalog, names, query.text)


class Space(Memo):
    """The chosen views side by side, with each picture's affinity to the words, if any."""

    def __init__(self, catalog: Catalog, names: Sequence[str], text: str | None) -> None:
        super().__init__()
        self.catalog = catalog
        self.layout = catalog.vectors.layout(names)
        self.is_small = len(catalog.live) <= SCORE_ALL_UP_TO
        self._affinity: np.ndarray | None = None
        if text:
            self._model = text_model(catalog)
            self._words = models.embed_text(self._model, text)
            self._affinity = np.zeros(len(catalog.numbers), np.float32)
            self._affinity[catalog.live] = (
                catalog.whole_field(self._model, np.float32) @ self._words
            )

    def items(self, rows: np.ndarray) -> Items:
        return Items(self._vectors(rows), None if self._affinity is None else self._affinity[rows])

    def items_of(self, pictures: Sequence[Taught]) -> Items:
        """A picture of the collection has its row; any other is described afresh."""
        rows = [self.catalog.listing.rows[each.own[0]] if each.own else 0 for each in pictures]
        items = self.items(np.array(rows, np.intp))
        if places := [place for place, each in enumerate(pictures) if not each.own]:
            others = [pictures[place] for place in places]
            items.vectors[places] = self._describe(others)
            if items.affinity is not None:
                items.affinity[places] = raw_field(self.catalog, others, self._model) @ self._words
        return items

    def score(self, belief: Belief, rows: np.ndarray) -> np.ndarray:
        """The learner's own scores, with no smoothing."""
        pieces = np.split(rows, range(_PIECE, len(rows), _PIECE))
        return np.concatenate(
            [self._score(belief, piece) for piece in pieces if len(piece)] or [np.empty(0)]
        )

    def score_pool(self, belief: Belief, evidence: Evidence, rows: np.ndarray) -> np.ndarray:
        return score_pool(belief, evidence, self.items(rows))

    def shortlist(self, belief: Belief, rows: np.ndarray, size: int) -> np.ndarray:
        """Those of `rows` that may score best."""
        vectors, direction = self.catalog.vectors, belief.direction
        words = self._weight_of_words(belief)
        long_list = size + max(_LONG_LIST, int(_LONG_LIST_SHARE * len(rows)))
        if len(rows) > long_list and vectors.has_coarse(self.layout):
            rough = vectors.scan(direction, self.layout)
            if words is not None:
                rough += words
            rows = np.sort(rows[best(rough if len(rows) == len(rough) else rough[rows], long_list)])
        linear = vectors.project(rows, direction, self.layout)
        return np.sort(rows[best(linear if words is None else linear + words[rows], size)])

    def _weight_of_words(self, belief: Belief) -> np.ndarray | None:
        """The affinities on the scale of the learner's linear part, found by regression."""
        if self._affinity is None:
            return None
        sample = self.items(self.catalog.live[:512])
        terms = np.c_[sample.vectors @ belief.direction, sample.affinity, np.ones(len(sample))]
        linear, words, _ = np.linalg.lstsq(terms, belief.score(sample))[0]
        return self._affinity * np.float32(words / max(linear, 1e-3))

    def _score(self, belief: Belief, rows: np.ndarray) -> np.ndarray:
        return belief.score(self.items(rows))

    def _vectors(self, rows: np.ndarray) -> np.ndarray:
        vectors = self.catalog.vectors
        if self.is_small and rows is self.catalog.live:
            key = ("vectors", *self.layout)
            return self.catalog.derived(key, lambda: vectors.take(rows, self.layout))
        return vectors.take(rows, self.layout)

    def _describe(self, pictures: Sequence[Taught]) -> np.ndarray:
        described = [completed(self.catalog, each.content) for each in pictures]
        return self.catalog.encode(described, self.layout)


class SubImageSpace(Space):
    """A picture as a bag of windows: the learner trains on whole pictures, and the best window
    gives the score."""

    def __init__(self, catalog: Catalog, names: Sequence[str], text: str | None) -> None:
        super().__init__(catalog, names, text)
        self._view, self._windows = catalog.derived("subimages", self._describe_collection)
        self.layout = {"classic": slice(0, self._windows.shape[2])}
        self.is_small = True

    def score_pool(self, belief: Belief, evidence: Evidence, rows: np.ndarray) -> np.ndarray:
        return self.score(belief, rows)

    def _score(self, belief: Belief, rows: np.ndarray) -> np.ndarray:
        affinity = self.items(rows).affinity
        windows = self._windows[rows].swapaxes(0, 1)
        return np.max([belief.score(Items(window, affinity)) for window in windows], 0)

    def _vectors(self, rows: np.ndarray) -> np.ndarray:
        return self._windows[rows, 0]

    def _describe(self, pictures: Sequence[Taught]) -> np.ndarray:
        return self._view.apply(sub_images(raw_field(self.catalog, pictures, "blocks"))[:, 0])

    def _describe_collection(self) -> tuple[View, np.ndarray]:
        pieces = np.split(self.catalog.live, range(_PIECE, len(self.catalog.live), _PIECE))
        raw = [sub_images(self.catalog.field("blocks", piece)) for piece in pieces]
        view = fit_view("classic", raw[0][:, 0])
        unit = np.concatenate([np.stack([view.apply(w) for w in r.swapaxes(0, 1)], 1) for r in raw])
        windows = np.zeros((len(self.catalog.numbers), *unit.shape[1:]), np.float32)
        windows[self.catalog.live] = unit
        return view, windows
