"""What follows from a search's options alone: its method, its vectors and its candidates."""

from collections.abc import Callable, Hashable
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from cbir.errors import CbirError
from cbir.features import models
from cbir.index.catalog import Catalog
from cbir.index.regions import RegionVectors
from cbir.learn.feedback import Bags, Layout, Rows, best_of
from cbir.learn.learners import LEARNERS, Learner, RelevanceModel, as_learner
from cbir.learn.rankers import RANKERS, Ranker, as_ranker
from cbir.learn.selectors import SELECTORS, Selector, as_selector
from cbir.search import filters
from cbir.search.options import METHODS, Query
from cbir.search.words import Words

T = TypeVar("T")

# Up to this many pictures a ranking scores them all. Beyond it, a rough scan keeps a long list,
# the learner's linear part cuts that to a shortlist, and only the shortlist meets the kernel.
SCORE_ALL_UP_TO = 10_000
SHORTLIST = 4_000
_LONG_LIST = 20_000
_LONG_LIST_SHARE = 0.04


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
        self._kept: dict[Hashable, Any] = {}

    def kept(self, key: Hashable, compute: Callable[[], T]) -> T:
        """Compute once what does not depend on the marks."""
        if key not in self._kept:
            self._kept[key] = compute()
        return self._kept[key]

    def check(self) -> None:
        """Refuse what this index cannot do."""
        _ = self.layout, self.words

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

    @cached_property
    def regions(self) -> RegionVectors | None:
        mix = self.query.mix
        return None if mix and not mix.get("subject") else self.catalog.regions_in(self.layout)

    @cached_property
    def words(self) -> Words | None:
        model = self.regions.model if self.regions else None
        text = self.query.text
        return Words(self.catalog, text, model) if text else None

    @property
    def scores_all(self) -> bool:
        return self._is_small or not self.layout.keys() <= self.catalog.vectors.views.keys()

    @cached_property
    def allowed(self) -> np.ndarray | None:
        """Whether each path passes the filter. None without a filter."""
        return self.query.where.passes(self.catalog) if self.query.where else None

    @cached_property
    def is_candidate(self) -> np.ndarray:
        is_candidate = np.zeros(len(self.catalog.rows), bool)
        is_candidate[self.catalog.listing.rows[self.allowed]] = True
        return is_candidate

    @cached_property
    def candidates(self) -> Rows:
        return self.catalog.rows if self.allowed is None else np.flatnonzero(self.is_candidate)

    def bags(self, rows: Rows, regions: RegionVectors | None) -> Bags:
        catalog, layout = self.catalog, self.layout

        def cached(key: Hashable, take: Callable[[Rows], np.ndarray]) -> np.ndarray:
            is_all = self.scores_all and rows is catalog.rows
            return catalog.derived(key, lambda: take(rows)) if is_all else take(rows)

        whole = cached(("bags", *layout), lambda rows: catalog.instances(rows, layout))
        affinity = self.words.affinity[rows] if self.words else None
        if regions is None:
            return Bags(whole, affinity)
        return Bags(cached(("regions", regions.model), regions.take), affinity, whole[:, 0])

    def shortlist(
        self, rows: Rows, model: RelevanceModel, size: int, added: np.ndarray | None
    ) -> Rows:
        """Those of the rows that may score best. `added` joins every row's linear score."""
        vectors = self.catalog.vectors
        long_list = size + max(_LONG_LIST, int(_LONG_LIST_SHARE * len(rows)))
        if len(rows) > long_list and vectors.can_scan(self.layout):
            rough = vectors.scan(model.direction, self.layout)
            if added is not None:
                rough += added
            rough = rough if len(rows) == len(rough) else rough[rows]
            rows = np.sort(rows[best_of(rough, long_list)])
        linear = vectors.project(rows, model.direction, self.layout)
        return np.sort(rows[best_of(linear if added is None else linear + added[rows], size)])
