"""A search that learns from marks."""

import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import xxhash

from cbir.arguments import as_list
from cbir.errors import CbirError
from cbir.index.catalog import Catalog
from cbir.index.hits import Hit, Hits, Member
from cbir.index.index import Index
from cbir.index.pictures import as_box
from cbir.index.records import Picture
from cbir.labels.label import Answer, Label
from cbir.labels.searches import SearchHistory, too_many_marks
from cbir.limits import MAX_MARKS
from cbir.search import arrivals
from cbir.search.boxes import Objects, objects_in
from cbir.search.options import Query
from cbir.search.outcome import Example, Outcome, example_of, labelled_hits
from cbir.search.ranking import Ranking
from cbir.search.space import SearchSpace
from cbir.threads import one_blas_thread

Members = Member | Iterable[Member]


@dataclass(frozen=True)
class Marks:
    """For each answer its pictures, oldest first, and the other paths that show the same ones."""

    given: dict[str, Hits]
    copies: dict[str, list[Hit]]
    can_undo: bool


class Search(Outcome):
    """Made by `Collection.search`. It follows updates of its collection, and is thread-safe."""

    def __init__(self, index: Index, history: SearchHistory) -> None:
        self._index, self._history = index, history
        # Hold it to make several calls as one.
        self.lock = threading.RLock()
        self._ranking: Ranking | None = None
        # What was shown before an update can still be marked after it.
        self._earlier: Catalog | None = None
        # The options that `drop_unusable_options` gave up.
        self.dropped: list[str] = []

    def snapshot(self, like: "Snapshot | None" = None) -> "Snapshot":
        """The outcome as it is now. A later mark only adds its picture to it, or takes it out.

        With `like`, it has the present options but learns only from that one's marks.
        """
        with self._current() as ranking:
            if like and like._ranking.labels is not ranking.labels:
                ranking = Ranking(ranking.space, like._ranking.labels)
            return Snapshot(self, ranking)

    def new_matches(self, *, peek: bool = False) -> Hits:
        """The matches that this saved search has never shown. With `peek`, they stay new."""
        with self._current() as ranking:
            found = arrivals.new_matches(ranking, self._history.record)
            if not peek:
                self.note_shown(found)
            return found

    def note_shown(self, hits: Iterable[Hit]) -> None:
        """These are no longer new when the saved search is next opened."""
        with self._current() as ranking:
            arrivals.note_shown(ranking, self._history.record.origin, hits)

    # Teaching

    def mark(
        self,
        relevant: Members = (),
        irrelevant: Members = (),
        *,
        skipped: Members = (),
        cleared: Members = (),
        boxes: Mapping[Member, Sequence[float]] | None = None,
        only_changes: bool = False,
    ) -> None:
        """Mark pictures, as one step. A new mark replaces an old one, on every copy.

        A skipped picture is not asked about again, and a cleared one is unmarked. `boxes` says
        where in a marked picture to look. With `only_changes`, a repeated call adds no step.
        """
        given: dict[Answer, list[Member]] = {
            "cleared": as_list(cleared),
            "skipped": as_list(skipped),
            "irrelevant": as_list(irrelevant),
            "relevant": as_list(relevant),
        }
        if len(given["relevant"]) + len(given["irrelevant"]) > MAX_MARKS:
            raise too_many_marks()
        with self._current() as ranking:
            labels: dict[Picture | None, Label] = {}
            for answer, member in ((key, member) for key in given for member in given[key]):
                picture = self._picture(ranking, member)
                if not isinstance(member, Hit):
                    # Another picture may have taken the path, under which a mark is still listed.
                    former = set(self._departed(ranking, member)) - {picture}
                    labels |= {each: Label(each, "cleared") for each in former}
                if picture and labels.setdefault(picture, Label(picture, answer)).answer != answer:
                    raise CbirError(f"{Path(member)} is given two different marks. Give it one.")
            for member, box in (boxes or {}).items():
                if (label := labels.get(self._picture(ranking, member))) is None:
                    raise CbirError(f"{Path(member)} has a box but no mark. Mark it in this call.")
                [size] = self._index.details([label.picture.content_id])
                labels[label.picture] = replace(label, box=as_box(box, size.width, size.height))
            self._history.add(labels.values(), only_changes=only_changes)

    def undo(self) -> bool:
        """Take back the last call of `mark`, and say whether there was one."""
        with self.lock:
            return self._history.undo()

    def adjust(self, **options: Any) -> None:
        """Change any option of `Collection.search` but the crop, and keep the marks."""
        with self._current() as ranking:
            catalog, before = ranking.catalog, ranking.space.query
            query = before.adjusted(**options)
            if query.where != before.where:
                query.where.check_order()
            if query.where.folder not in (None, before.where.folder):
                query = replace(query, where=query.where.within(catalog))
            space = ranking.space if query == before else SearchSpace(catalog, query)
            space.check()
            self._history.set_options(query.to_json())
            self._ranking = Ranking(space, ranking.labels)

    def drop_unusable_options(self) -> None:
        """Give up as little as lets it run here, as after a model is dropped."""
        with self._current() as ranking:
            query, dropped = ranking.space.query, []
            for name in ("features", "mix", "text"):
                alone = Query(features=() if "features" in dropped else query.features)
                alone = replace(alone, **{name: getattr(query, name)})
                try:
                    SearchSpace(ranking.catalog, alone).check()
                except CbirError:
                    if name == "text" and not ranking.labels:
                        raise
                    dropped.append(name)
            self.adjust(**{name: getattr(Query, name) for name in dropped})
            self.dropped = dropped

    # State

    @property
    def query(self) -> Query:
        with self.lock:
            self._history.sync()
            return Query.from_json(self._history.record.options)

    @property
    def examples(self) -> list[Example]:
        with self._current() as ranking:
            return [example_of(ranking.catalog, each) for each in ranking.pictures("example")]

    def objects(self, number: int = 0) -> Objects | None:
        """The things in an example that a model tells apart; None without a model's regions."""
        with self._current() as ranking:
            examples = ranking.pictures("example")[number : number + 1]
            return objects_in(ranking, examples[0]) if examples else None

    @property
    def marks(self) -> Marks:
        with self._current() as ranking:
            catalog, database = ranking.catalog, self._index.database
            given = {x: Hits([], database) for x in ("relevant", "irrelevant", "skipped")}
            for label in ranking.labels.values():
                if label.answer in given:
                    given[label.answer] += labelled_hits(catalog, label)
            pictures = {answer: ranking.pictures(answer) for answer in given}
            copies = {
                k: catalog.paths(catalog.copies(x)).without(x).hits() for k, x in pictures.items()
            }
            return Marks(given, {**copies}, self._history.can_undo)

    @property
    def relevant(self) -> Hits:
        """Oldest first. A picture that has left the collection keeps its last path."""
        return self.marks.given["relevant"]

    @property
    def irrelevant(self) -> Hits:
        return self.marks.given["irrelevant"]

    @property
    def skipped(self) -> Hits:
        return self.marks.given["skipped"]

    @property
    def can_undo(self) -> bool:
        with self._current():
            return self._history.can_undo

    # Storing

    def save(self, name: str, *, replace: bool = False) -> None:
        """Store what it has changed. Another search's name is refused unless `replace` is true."""
        with self.lock:
            self._history.save(name, replace)

    def keep(self) -> str:
        """Store it now and at every later change. `Collection.resume` takes the returned id."""
        with self.lock:
            return self._history.keep()

    @property
    def name(self) -> str | None:
        """The name of the saved search that it came from or was last saved to."""
        with self.lock:
            self._history.sync()
            return self._history.name

    @contextmanager
    def _current(self) -> Iterator[Ranking]:
        with self.lock, one_blas_thread():
            self._history.sync()
            catalog, labels, last = self._index.searchable(), self._history.labels(), self._ranking
            options = self._history.record.options
            if last and last.catalog is not catalog:
                self._earlier = last.catalog
            if not (last and last.catalog is catalog and last.space.query.to_json() == options):
                last = Ranking(SearchSpace(catalog, Query.from_json(options)), labels)
            self._ranking = last if last.labels is labels else Ranking(last.space, labels)
            yield self._ranking

    def _picture(self, ranking: Ranking, member: Member) -> Picture | None:
        """None for a picture that was shown, and has since been removed."""
        catalog = ranking.catalog
        if hit := catalog.lookup(member):
            return catalog.picture(hit)
        for picture in self._departed(ranking, member):
            return picture
        is_ours = isinstance(member, Hit) and member.collection == catalog.id
        if is_ours or (self._earlier and self._earlier.lookup(member)):
            return None
        return catalog.picture(catalog.require(member))

    def _departed(self, ranking: Ranking, member: Member) -> list[Picture]:
        """The marked pictures that were at this path, and have left the collection."""
        names = set(ranking.catalog.names_for(member)) if ranking.departed else set()
        return [picture for picture in ranking.departed if names.intersection(picture.paths)]


class Snapshot(Outcome):
    """What a page has on its screen. Equal states of a search have one `key`, in any process."""

    def __init__(self, search: Search, ranking: Ranking) -> None:
        self._index, self._search, self._ranking = search._index, search, ranking
        labels = sorted((x.picture.key, x.answer, repr(x.box)) for x in ranking.labels.values())
        state = ranking.catalog.generation, ranking.space.query.to_json(), labels
        self.key = xxhash.xxh3_64_hexdigest(ascii(state).encode())

    @property
    def name(self) -> str | None:
        return self._search.name

    @contextmanager
    def _current(self) -> Iterator[Ranking]:
        with self._search.lock, one_blas_thread():
            yield self._ranking

    def release(self) -> None:
        """Free the fitted model, which can be large. It is fitted again if it is needed."""
        self._ranking = Ranking(self._ranking.space, self._ranking.labels)

    def _latest(self, ranking: Ranking) -> Ranking:
        with self._search._current() as latest:
            is_same_rows = latest.catalog is ranking.catalog
            return latest if is_same_rows else Ranking(ranking.space, latest.labels)
