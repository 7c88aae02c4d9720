"""What a search gives: results, questions, matches and exports."""

from abc import ABC, abstractmethod
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace

import numpy as np

from cbir.arguments import check_choice, count_of
from cbir.errors import CbirError
from cbir.export import Export
from cbir.index.catalog import Catalog
from cbir.index.hits import Hit, Hits, Member
from cbir.index.index import Index
from cbir.index.records import Picture
from cbir.index.report import Skipped
from cbir.labels.label import Label
from cbir.learn import emd
from cbir.places import AnyPath
from cbir.search.explanation import explain
from cbir.search.matches import SpotCheck, Tally, matching, tally
from cbir.search.questions import questions
from cbir.search.ranking import Ranking


@dataclass(frozen=True)
class Example:
    """`hit` is None for an upload, a crop, or a picture that has left the collection."""

    hit: Hit | None
    thumbnail: bytes = field(repr=False)


class Outcome(ABC):
    """A `Search` gives it for the marks as they are, and a `Snapshot` as they were."""

    _index: Index

    def results(self, k: int = 60) -> Hits:
        """The best k pictures that are neither marked nor an example, best first."""
        with self._current() as ranking:
            needed = count_of(k) + len(ranking.settled)
            return ranking.unmarked_paths(ranking.top(needed)[:needed])[:k].hits()

    def suggest(self, n: int = 10) -> Hits:
        """The unmarked pictures whose answers would teach it most, with no duplicates."""
        with self._current() as ranking:
            return ranking.paths(questions(ranking, count_of(n))).one_each().hits()

    def matches(self, order: str = "score") -> Hits:
        """Every picture believed relevant: the examples, those marked so, then the best others.

        With `order="date"` the oldest comes first, and pictures with no date taken come last.
        """
        check_choice("order", order, ("score", "date"))
        with self._current() as ranking:
            paths = matching(ranking, self._latest(ranking))
            if order == "date":
                taken = paths.dates
                paths = paths[np.lexsort((taken, taken == b""))]
            return paths.hits()

    @property
    def is_settled(self) -> bool:
        """Whether more answers are unlikely to change the matches much."""
        return self.tally(0).is_settled

    def tally(self, k: int) -> Tally:
        """Which of the first k results match, and how many matches there are.

        Where thousands match in a large collection, this estimates their number and stays quick.
        """
        with self._current() as ranking:
            return tally(ranking, self._latest(ranking), count_of(k))

    def spot_check(self, n: int = 30) -> SpotCheck:
        """Draw about n random questions, from whose answers the matches can be judged."""
        with self._current() as ranking:
            return SpotCheck(ranking, count_of(n))

    def doubts(self) -> Hits:
        """The marks that disagree most with the rest, worst first."""
        with self._current() as ranking:
            doubted = (ranking.marks[place] for place in ranking.calibration.doubts())
            return Hits(
                (labelled_hits(ranking.catalog, x)[0] for x in doubted), self._index.database
            )

    @property
    def mix(self) -> dict[str, float]:
        """How much colour, texture and subject count now. The shares sum to 1."""
        with self._current() as ranking:
            return dict(ranking.model.process.mix)

    def explain(self, picture: Member) -> tuple[Example, emd.Explanation]:
        """The example or right picture that speaks most for a picture, and their paired regions."""
        with self._current() as ranking:
            [row] = ranking.catalog.rows_of([ranking.catalog.require(picture)])
            source, found = explain(ranking, row)
            return example_of(ranking.catalog, source), found

    def export(
        self,
        target: AnyPath,
        format: str | None = None,
        *,
        k: int | None = None,
        order: str = "score",
        xmp: bool = False,
    ) -> list[Skipped]:
        """Write the matches, or the best k results, and return the files that could not be read.

        `format` is "csv", "json", "nul", "coco", "zip", "copy", "link" or "crops"; by default the
        target's suffix says which, and a name with none gets copies. `xmp` adds sidecars with the
        search's name.
        """
        return self.exportable(k, order).write(target, format, xmp)

    def exportable(self, k: int | None = None, order: str = "score") -> Export:
        if k is not None and order != "score":
            raise CbirError("Only the matches can be sorted by date. Leave out k, or the order.")
        hits = self.matches(order) if k is None else self.results(k)
        with self._current() as ranking:
            catalog, latest, name = ranking.catalog, self._latest(ranking), self.name
            boxed = catalog.copies(x.picture for x in latest.labels.values() if x.box)
            drawn, wrong = (set(catalog.contents[x].tolist()) for x in (boxed, latest.wrong))
        kept = [hit for hit in hits if hit.content not in wrong]
        if (now := self._index.catalog()) is not catalog:
            # Files may have moved since a snapshot was taken.
            kept = [replace(hit, path=(now.lookup(hit) or hit).path) for hit in kept]
        return Export(self._index, [(hit, name) for hit in kept], drawn=drawn)

    @property
    @abstractmethod
    def name(self) -> str | None: ...

    @abstractmethod
    def _current(self) -> AbstractContextManager[Ranking]: ...

    def _latest(self, ranking: Ranking) -> Ranking:
        """The one that has the newest marks."""
        return ranking


def labelled_hits(catalog: Catalog, label: Label) -> list[Hit]:
    hits = catalog.hits_of(label.picture, -1.0 if label.answer == "irrelevant" else 1.0)
    return [replace(hit, box=label.box) for hit in hits] if label.box else hits


def example_of(catalog: Catalog, picture: Picture) -> Example:
    content = catalog.content(picture)
    hit = catalog.hits_of(picture, 1.0)[0] if catalog.pointed_at(picture) else None
    return Example(hit, content.thumbnail if content else b"")
