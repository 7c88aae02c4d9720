"""A search that learns from marks."""

import os
import threading
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from cbir import export
from cbir.engine import filters, pictures, spaces
from cbir.engine.hits import Hit, Hits, as_hits, content_of, hits_at
from cbir.engine.journal import Journal
from cbir.engine.lesson import ANSWERS, Lesson, Taught, replay
from cbir.engine.matches import Tally, matching, tally
from cbir.engine.pictures import Member
from cbir.engine.query import Query, check_choice
from cbir.engine.questions import questions
from cbir.engine.round import Round
from cbir.engine.spot_check import SpotCheck
from cbir.errors import CbirError
from cbir.index.catalog import Catalog
from cbir.index.handle import Index
from cbir.index.records import Mark, Role
from cbir.index.report import Skipped
from cbir.index.store import contents
from cbir.limits import MAX_MARKS
from cbir.places import absolute
from cbir.ranking.explain import Explanation, explain
from cbir.threads import one_blas_thread

Members = Member | Iterable[Member]


@dataclass(frozen=True)
class Example:
    """`hit` is None for an upload, a crop, or a picture that has left the collection."""

    hit: Hit | None
    thumbnail: bytes = field(repr=False)


class Search:
    """Made by `Collection.search`. It follows updates of its collection, and is thread-safe."""

    def __init__(self, index: Index, journal: Journal) -> None:
        self._index, self._journal = index, journal
        self._lock = threading.RLock()
        self._round: Round | None = None
        # What was shown before an update can still be marked after it.
        self._earlier: Catalog | None = None

    # Answers

    def results(self, k: int = 60) -> Hits:
        """The best k pictures that are neither marked nor an example, best first."""
        with self._lock, one_blas_thread():
            current = self._current()
            k = min(pictures.count_of(k), len(current.catalog.listing))
            needed = k + len(current.lesson.hidden)
            rows, scores = current.top(needed)
            positions, scores = current.paths_of((rows[:needed], scores[:needed]))
            return hits_at(current.catalog, positions[:k], scores[:k])

    def suggest(self, n: int = 10) -> Hits:
        """The unmarked pictures whose answers would teach it most, with no duplicates."""
        with self._lock, one_blas_thread():
            current = self._current()
            if not (n := min(pictures.count_of(n), len(current.candidates))):
                return as_hits(current.catalog, [])
            return hits_at(current.catalog, *current.one_path_each(questions(current, n)))

    def matches(self, order: str = "score") -> Hits:
        """Every picture believed relevant: the examples, those marked so, then the best others.

        With `order="date"` the oldest comes first, and pictures with no date taken come last.
        """
        check_choice("order", order, ("score", "date"))
        with self._lock, one_blas_thread():
            current = self._current()
            catalog, (positions, scores) = current.catalog, matching(current)
            if order == "date":
                taken = catalog.facts["taken"][catalog.listing.rows[positions]]
                by_date = np.lexsort((taken, taken == b""))
                positions, scores = positions[by_date], scores[by_date]
            return hits_at(catalog, positions, scores)

    def tally(self, k: int) -> Tally:
        """Which of the first k results match, and how many matches there are.

        Where thousands match in a large collection, this estimates their number and stays quick.
        """
        with self._lock, one_blas_thread():
            return tally(self._current(), pictures.count_of(k))

    def new_matches(self) -> Hits:
        """The matches indexed since this saved search was last opened."""
        with self._lock, one_blas_thread():
            seen = self._journal.seen
            with self._index.database.read() as sql:
                arrived = set() if seen is None else contents.arrived_after(sql, seen)
            fresh = [hit for hit in self.matches() if hit.content in arrived] if arrived else []
            return as_hits(self._current().catalog, fresh)

    def spot_check(self, n: int = 30) -> SpotCheck:
        """Draw about n random questions, from whose answers the matches can be judged."""
        with self._lock, one_blas_thread():
            return SpotCheck(self._current(), pictures.count_of(n))

    def doubts(self) -> Hits:
        """The marks that disagree most with the rest, worst first."""
        with self._lock, one_blas_thread():
            current = self._current()
            doubted = [current.answers[place] for place in current.belief.doubts()]
            return as_hits(current.catalog, [h for each in doubted for h in self._hits(each)[:1]])

    @property
    def mix(self) -> dict[str, float]:
        """How much colour, texture and subject count now. The shares sum to 1."""
        with self._lock, one_blas_thread():
            return dict(self._current().belief.mix)

    def explain(self, picture: Member) -> tuple[Example, Explanation]:
        """The example nearest to a picture, and the regions that the EMD paired."""
        with self._lock, one_blas_thread():
            current = self._current()
            catalog = current.catalog
            sources = current.examples or current.lesson.having("relevant")
            if not sources:
                raise CbirError("There is no picture to compare with yet. Mark one as relevant.")
            if (position := pictures.position_of(self._index, catalog, picture)) is None:
                raise pictures.not_indexed(self._index, picture)
            row = catalog.listing.rows[[position]]
            own = [catalog.field(name, row)[0] for name in ("regions", "blocks")]
            theirs = [spaces.raw_field(catalog, sources, name) for name in ("regions", "blocks")]
            found = [explain(*each, *own) for each in zip(*theirs, strict=True)]
            nearest = min(range(len(found)), key=lambda place: found[place].distance)
            return self._example(sources[nearest]), found[nearest]

    # Teaching

    def mark(
        self,
        relevant: Members = (),
        irrelevant: Members = (),
        *,
        skipped: Members = (),
        cleared: Members = (),
    ) -> None:
        """Mark pictures, as one step. A new mark replaces an old one.

        A skipped picture is not asked about again, and a cleared one is unmarked.
        """
        given: dict[Role, list[Member]] = {
            "cleared": pictures.as_list(cleared),
            "skipped": pictures.as_list(skipped),
            "irrelevant": pictures.as_list(irrelevant),
            "relevant": pictures.as_list(relevant),
        }
        if len(given["relevant"]) + len(given["irrelevant"]) > MAX_MARKS:
            raise _too_many_marks()
        with self._lock:
            lesson = self._current().lesson
            found = (self._mark(lesson, each, role) for role in given for each in given[role])
            step = tuple(mark for mark in found if mark)
            roles: dict[bytes, Role] = {}
            for mark in step:
                if roles.setdefault(mark.content.pixel_hash, mark.role) != mark.role:
                    name = os.fsdecode(mark.path or b"")
                    raise CbirError(
                        f"{name} or its copy is given two different marks. Give it one."
                    )
            standing = replay([*self._journal.steps, step])
            if sum(marks[-1].role in ANSWERS for marks in standing) > MAX_MARKS:
                raise _too_many_marks()
            if step:
                self._journal.add(step)

    def undo(self) -> bool:
        """Take back the last call of `mark`, and say whether there was one."""
        with self._lock:
            return self._journal.undo()

    @one_blas_thread()
    def adjust(self, **options: Any) -> None:
        """Change any option of `Collection.search` but the crop, and keep the marks."""
        with self._lock:
            self._journal.sync()
            query = self._journal.query.adjusted(**options)
            if query.where.folder != self._journal.query.where.folder:
                query = _relative_to_root(self._index, query)
            adjusted = self._round_for(query)
            adjusted.get_space()  # Refuses what this index cannot do.
            self._round = adjusted
            self._journal.set_query(query)

    # What it has been told

    @property
    def query(self) -> Query:
        with self._lock:
            self._journal.sync()
            return self._journal.query

    @property
    def examples(self) -> list[Example]:
        with self._lock:
            taught = self._current().lesson.taught
            return [self._example(each) for each in taught if each.role == "example"]

    @property
    def relevant(self) -> Hits:
        """Oldest first. A picture that has left the collection keeps its last path."""
        return self._marked("relevant")

    @property
    def irrelevant(self) -> Hits:
        return self._marked("irrelevant")

    @property
    def skipped(self) -> Hits:
        return self._marked("skipped")

    @property
    def can_undo(self) -> bool:
        with self._lock:
            self._journal.sync()
            return len(self._journal.steps) > 1

    # Storing

    def export(
        self,
        target: str | os.PathLike[str],
        format: str | None = None,
        *,
        k: int | None = None,
        order: str = "score",
        xmp: bool = False,
    ) -> list[Skipped]:
        """Write the matches, or the best k results, and return the files that could not be read.

        `format` is "csv", "json", "nul", "zip", "copy" or "link"; by default the target's suffix
        says which, and a name with none gets copies. `xmp` adds sidecars with the search's name.
        """
        if xmp and not self.name:
            raise CbirError("XMP sidecars carry the search's name. Save the search first.")
        if k is not None and order != "score":
            raise CbirError("Only the matches can be sorted by date. Leave out k, or the order.")
        hits = self.matches(order) if k is None else self.results(k)
        keyword = self.name if xmp else None
        return export.write(hits, absolute(target), format, root=self._index.root, keyword=keyword)

    def save(self, name: str, *, replace: bool = False) -> None:
        """Store it as it is now. Another search's name is refused unless `replace` is true."""
        with self._lock:
            self._journal.save(name, replace)

    def keep(self) -> str:
        """Store it now and at every later change. `Collection.resume` takes the returned id."""
        with self._lock:
            return self._journal.keep()

    @property
    def name(self) -> str | None:
        """The name of the saved search that it came from or was last saved to."""
        return self._journal.name()

    def _current(self) -> Round:
        self._journal.sync()
        self._round = self._round_for(self._journal.query)
        return self._round

    def _round_for(self, query: Query) -> Round:
        catalog, steps, last = searchable(self._index), self._journal.steps, self._round
        if last is None or last.catalog is not catalog or last.query != query:
            if last and last.catalog is not catalog:
                self._earlier = last.catalog
            space: Callable[[], spaces.Space] = cache(partial(spaces.space_for, catalog, query))
            allowed = filters.allowed(query.where, catalog) if query.where else None
        elif steps is last.lesson.steps:
            return last
        else:
            space, allowed = last.get_space, last.allowed
        return Round(query, Lesson(catalog, steps), space, allowed)

    def _mark(self, lesson: Lesson, member: Member, role: Role) -> Mark | None:
        """None for a picture that was shown, and has since been removed."""
        if (position := pictures.position_of(self._index, lesson.catalog, member)) is not None:
            return pictures.mark_at(lesson.catalog, position, role)
        for name in self._index.names_for(Path(member)):
            for each in lesson.taught:
                if name in each.paths:
                    return Mark(each.content, name, role)
        earlier = self._earlier
        if earlier and (position := pictures.position_of(self._index, earlier, member)) is not None:
            return pictures.mark_at(earlier, position, role)
        if content_of(member, lesson.catalog.id):
            return None
        raise pictures.not_indexed(self._index, member)

    def _marked(self, role: Role) -> Hits:
        with self._lock:
            lesson = self._current().lesson
            hits = [hit for each in lesson.taught if each.role == role for hit in self._hits(each)]
            return as_hits(lesson.catalog, hits)

    def _hits(self, taught: Taught) -> list[Hit]:
        assert self._round is not None
        catalog = self._round.catalog
        score = -1.0 if taught.role == "irrelevant" else 1.0
        if taught.own:
            return hits_at(catalog, np.array(taught.own), np.full(len(taught.own), score))
        with self._index.database.read() as sql:
            number = contents.find(sql, taught.content.digest) or 0
        return [
            Hit(self._index.root / os.fsdecode(path), score, number, catalog.id)
            for path in taught.paths
        ]

    def _example(self, taught: Taught) -> Example:
        return Example(self._hits(taught)[0] if taught.own else None, taught.content.thumbnail)


def searchable(index: Index) -> Catalog:
    catalog = index.catalog()
    if not len(catalog.listing):
        raise CbirError(
            f"The index of {index.root} has no pictures to search. "
            "Run `cbir index` or `update()`; a new folder needs that, and so may a new cbir."
        )
    return catalog


def _relative_to_root(index: Index, query: Query) -> Query:
    """Store a filter's folder as the index names it, so that it survives a move."""
    if not query.where.folder:
        return query
    folder, listing = Path(query.where.folder), index.catalog().listing
    for place in (index.root / folder, folder) if "\0" not in str(folder) else ():
        for name in index.names_for(place):
            if listing.count_below(name):
                return replace(query, where=replace(query.where, folder=os.fsdecode(name)))
    raise CbirError(f"{index.root} has no sub-folder {folder} with pictures. Check its name.")


def _too_many_marks() -> CbirError:
    return CbirError(f"A search holds at most {MAX_MARKS:,} marks. Clear some, or start another.")
