"""What follows from a search's options alone: its method, its vectors and its candidates."""

import os
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from cbir.errors import CbirError
from cbir.features import models
from cbir.index.catalog import Catalog
from cbir.index.records import Picture
from cbir.learn.feedback import Bags, Layout, Rows, best_of
from cbir.learn.learners import LEARNERS, Learner, RelevanceModel, as_learner
from cbir.learn.rankers import RANKERS, Ranker, as_ranker
from cbir.learn.selectors import SELECTORS, Selector, as_selector
from cbir.search import filters
from cbir.search.options import METHODS, Query

# Up to this many pictures a ranking scores them all. Beyond it, a rough scan keeps a long list,
# the learner's linear part cuts that to a shortlist, and only the shortlist meets the kernel.
SCORE_ALL_UP_TO = 10_000
SHORTLIST = 4_000
_LONG_LIST = 20_000
_LONG_LIST_SHARE = 0.04
_PIECE = 4096


def choices() -> dict[str, list[str]]:
    """The names that menus offer for each option."""
    return {
        "method": list(METHODS),
        "features": ["color", "texture", *models.MODELS, "classic", "subimages"],
        "ranker": list(RANKERS),
        "learner": list(LEARNERS),
        "selector": list(SELECTORS),
        "orientation": list(filters.ORIENTATIONS),
        "types": list(filters.TYPES),
    }


def parts_of(query: Query) -> tuple[Ranker, Learner | None, Selector]:
    return as_ranker(query.ranker), as_learner(query.learner), as_selector(query.selector)


class SearchSpace:
    """It is lazy, so that the marks stay in reach when a model that they used has been dropped."""

    def __init__(self, catalog: Catalog, query: Query) -> None:
        self.catalog, self.query = catalog, query
        self.ranker, self.learner, self.selector = parts_of(query)
        self._is_small = len(catalog.rows) <= SCORE_ALL_UP_TO
        # The ranker's bonus, which does not depend on the marks, by the examples' keys.
        self.bonuses: dict[tuple, np.ndarray | None] = {}

    def check(self) -> None:
        """Refuse what this index cannot do."""
        _ = self.layout, self._affinity

    @cached_property
    def layout(self) -> Layout:
        layout, mix = self.catalog.layout(self.query.features), self.query.mix
        if mix and not any(map(mix.get, layout.kinds.values())):
            raise CbirError(
                f"The mix asks for {' and '.join(mix)}, but this search has only "
                f"{' and '.join(sorted(set(layout.kinds.values())))}. "
                "Unpin the mix, or add a model for subjects."
            )
        return layout

    @property
    def scores_all(self) -> bool:
        return self._is_small or not self.layout.keys() <= self.catalog.vectors.views.keys()

    @cached_property
    def allowed(self) -> np.ndarray | None:
        """Whether each path passes the filter. None without a filter."""
        if not (where := self.query.where):
            return None
        passes = np.zeros(len(self.catalog.listing), bool)
        passes[self.catalog.listing.below(os.fsencode(where.folder or "."))] = True
        if where != filters.Filter(folder=where.folder):
            passes &= where.passes(self.catalog.facts)[self.catalog.listing.rows]
        return passes

    @cached_property
    def is_candidate(self) -> np.ndarray:
        is_candidate = np.zeros(len(self.catalog.rows), bool)
        is_candidate[self.catalog.listing.rows[self.allowed]] = True
        return is_candidate

    @cached_property
    def candidates(self) -> Rows:
        return self.catalog.rows if self.allowed is None else np.flatnonzero(self.is_candidate)

    def bags(self, rows: Rows) -> Bags:
        catalog, layout = self.catalog, self.layout
        if self.scores_all and rows is catalog.rows:
            instances = catalog.derived(("bags", *layout), lambda: catalog.instances(rows, layout))
        else:
            instances = catalog.instances(rows, layout)
        return Bags(instances, None if self._affinity is None else self._affinity[rows])

    def bags_of(self, pictures: Sequence[Picture]) -> Bags:
        instances = self.catalog.vectors_of(pictures, self.layout)[:, None]
        if self._affinity is None:
            return Bags(instances)
        return Bags(instances, self.catalog.features_of(pictures, self._text_model) @ self._words)

    def score(self, model: RelevanceModel, rows: Rows) -> np.ndarray:
        """The learner's own scores, with no smoothing."""
        pieces = np.split(rows, range(_PIECE, len(rows), _PIECE))
        return np.concatenate([model.score(self.bags(piece)) for piece in pieces])

    def shortlist(self, model: RelevanceModel, size: int) -> Rows:
        """The candidates that may score best."""
        rows, vectors, words = self.candidates, self.catalog.vectors, self._weight_of_words(model)
        long_list = size + max(_LONG_LIST, int(_LONG_LIST_SHARE * len(rows)))
        if len(rows) > long_list and vectors.can_scan(self.layout):
            rough = vectors.scan(model.direction, self.layout)
            if words is not None:
                rough += words
            rough = rough if len(rows) == len(rough) else rough[rows]
            rows = np.sort(rows[best_of(rough, long_list)])
        linear = vectors.project(rows, model.direction, self.layout)
        return np.sort(rows[best_of(linear if words is None else linear + words[rows], size)])

    def _weight_of_words(self, model: RelevanceModel) -> np.ndarray | None:
        """The affinities on the scale of the learner's linear part, found by regression."""
        if self._affinity is None:
            return None
        sample = self.bags(self.catalog.rows[:512])
        terms = np.c_[sample.vectors @ model.direction, sample.affinity, np.ones(len(sample))]
        linear, words, _ = np.linalg.lstsq(terms, model.score(sample))[0]
        return self._affinity * np.float32(words / max(linear, 1e-3))

    @cached_property
    def _text_model(self) -> str:
        for name in self.catalog.vectors.views:
            if name in models.MODELS and models.MODELS[name].has_text:
                return name
        raise CbirError(
            "Searching by words needs the siglip2 model. Add it on the page, or with "
            "`cbir index FOLDER --model siglip2` or `update(model='siglip2')`."
        )

    @cached_property
    def _words(self) -> np.ndarray:
        return models.embed_text(self._text_model, self.query.text or "")

    @cached_property
    def _affinity(self) -> np.ndarray | None:
        if not self.query.text:
            return None
        words = self._words
        return self.catalog.all_features(self._text_model, np.float32) @ words
