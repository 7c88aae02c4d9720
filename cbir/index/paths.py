"""A list of a collection's paths with scores, to narrow and order before any Hit is built."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from itertools import repeat
from typing import TYPE_CHECKING

import numpy as np

from cbir.index.hits import Hits
from cbir.index.records import Box, Picture
from cbir.learn.feedback import Rows

if TYPE_CHECKING:
    from cbir.index.catalog import Catalog


@dataclass(frozen=True)
class Paths:
    """Index it as an array. `_places` are in the catalog's listing.

    `locate` gives the boxes of some rows. It is asked only about those that become hits,
    and so is `judge`, which gives their chances of being wanted.
    """

    _catalog: "Catalog"
    _places: np.ndarray
    scores: np.ndarray
    locate: Callable[[Rows], Iterable[Box | None]] = lambda rows: repeat(None)
    judge: Callable[[Rows, np.ndarray], np.ndarray] | None = None

    def __len__(self) -> int:
        return len(self._places)

    def __getitem__(self, chosen: np.ndarray | slice) -> "Paths":
        return replace(self, _places=self._places[chosen], scores=self.scores[chosen])

    def __or__(self, other: "Paths") -> "Paths":
        """In path order, with no scores."""
        return self._catalog.paths()[np.union1d(self._places, other._places)]

    @property
    def rows(self) -> Rows:
        return self._catalog.listing.rows[self._places]

    @property
    def dates(self) -> np.ndarray:
        return self._catalog.dates[self._places]

    def where(self, is_allowed: np.ndarray | None) -> "Paths":
        """`is_allowed` has an entry for every path of the collection, in path order."""
        return self if is_allowed is None else self[is_allowed[self._places]]

    def without(self, pictures: Iterable[Picture]) -> "Paths":
        """Leave out the paths that the user pointed at, but not their copies."""
        places = [place for each in pictures for place in self._catalog.pointed_at(each)]
        return self[~np.isin(self._places, places)]

    def one_each(self) -> "Paths":
        """The first path of each row."""
        return self[np.sort(np.unique(self.rows, return_index=True)[1])]

    def scored(self, scores: np.ndarray) -> "Paths":
        return replace(self, scores=scores)

    def contents(self) -> frozenset[int]:
        return frozenset(self._catalog.contents[self.rows].tolist())

    def hits(self) -> Hits:
        rows = self.rows
        chances = self.judge(rows, self.scores).tolist() if self.judge else repeat(None)
        return self._catalog.hits_at(self._places, self.scores, self.locate(rows), chances)
