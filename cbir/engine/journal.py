"""A search's query and steps: in memory, and once kept, also in the index."""

from collections.abc import Sequence
from typing import Any

from cbir.engine.query import Query
from cbir.errors import CbirError, NotFoundError
from cbir.index.records import SearchRecord, Step
from cbir.index.store import contents, searches
from cbir.index.store.database import Connection, Database
from cbir.limits import MAX_NAME_LENGTH
from cbir.text import encodable


def checked_name(name: str) -> str:
    if not isinstance(name, str) or not 0 < len(name.strip()) <= MAX_NAME_LENGTH:
        raise CbirError(f"Give the search a name of 1 to {MAX_NAME_LENGTH} characters.")
    return encodable(name).strip()


def name_taken(name: str) -> CbirError:
    return CbirError(
        f"Another saved search is called {name!r}. Choose another name, or open that one "
        "(`--saved NAME`, `saved(name)`) to add to it."
    )


class Journal:
    """The first step holds the examples, and cannot be undone."""

    def __init__(self, database: Database, query: Query, steps: Sequence[Step]) -> None:
        self.query, self.steps = query, tuple(steps)
        self.draft: str | None = None
        # The saved search that this one was opened from or last saved to.
        self.origin: str | None = None
        # Its revision then. Another one means that somebody else has saved to it since.
        self._origin_revision: int | None = None
        # Arrivals up to this number are not new to the search.
        self.seen: int | None = None
        self._database = database
        self._revision = 0

    @classmethod
    def open(cls, database: Database, sql: Connection, record: SearchRecord) -> "Journal":
        """A draft is opened itself, and a saved search as a copy."""
        journal = cls(database, Query(), [])
        journal._load(sql, record)
        if record.name is None:
            journal.draft = record.id
        else:
            journal.origin, journal._origin_revision = record.id, record.revision
        return journal

    def sync(self) -> None:
        """Take in what other tabs or processes did to the same draft."""
        if self.draft:
            with self._database.read() as sql:
                self._catch_up(sql)

    def add(self, step: Step) -> None:
        if self.draft:
            with self._database.write() as sql:
                self._catch_up(sql)
                searches.add_step(sql, self.draft, step)
            self._revision += 1
        self.steps += (step,)

    def undo(self) -> bool:
        if self.draft:
            with self._database.write() as sql:
                self._catch_up(sql)
                searches.drop_last_step(sql, self.draft)
            self._revision += 1
        was_any = len(self.steps) > 1
        self.steps = self.steps[:-1] if was_any else self.steps
        return was_any

    def set_query(self, query: Query) -> None:
        if self.draft:
            with self._database.write() as sql:
                self._catch_up(sql)
                searches.set_query(sql, self.draft, self._stored(query))
            self._revision += 1
        self.query = query

    def keep(self) -> str:
        if not self.draft:
            with self._database.write() as sql:
                seen = contents.last_arrival(sql) if self.seen is None else self.seen
                stored = self._stored(self.query)
                draft = searches.create(sql, None, stored, seen, self.steps)
            self.draft, self.seen, self._revision = draft, seen, 0
        return self.draft

    def save(self, name: str, replace: bool) -> None:
        name = checked_name(name)
        with self._database.write() as sql:
            if self.draft:
                self._catch_up(sql)
            stored, taken = self.query.to_json(), searches.by_name(sql, name)
            theirs: Step = ()
            if taken is None:
                origin, revision = searches.create(sql, name, stored, 0, self.steps), 0
            elif replace or taken.id == self.origin:
                origin, revision = taken.id, taken.revision + 1
                is_ours = replace or taken.revision == self._origin_revision
                theirs = () if is_ours else self._unknown_marks(searches.steps(sql, origin))
                examples, *later = self.steps
                searches.replace(sql, origin, stored, [examples, *filter(None, [theirs]), *later])
            else:
                raise name_taken(name)
            searches.set_seen(sql, origin, contents.last_arrival(sql))
        self.origin, self._origin_revision = origin, None if theirs else revision
        self.set_query(self.query)

    def name(self) -> str | None:
        with self._database.read() as sql:
            record = searches.by_id(sql, self.origin or "")
        return record.name if record else None

    def _catch_up(self, sql: Connection) -> None:
        record = searches.by_id(sql, self.draft or "")
        if record is None:
            raise NotFoundError("This search has been deleted. Start a new one.")
        if record.revision != self._revision:
            self._load(sql, record)

    def _load(self, sql: Connection, record: SearchRecord) -> None:
        self.query = Query.from_json(record.query)
        self.steps = tuple(searches.steps(sql, record.id))
        self.origin = record.query.get("origin")
        self._origin_revision = record.query.get("origin_revision")
        self.seen, self._revision = record.seen, record.revision

    def _stored(self, query: Query) -> dict[str, Any]:
        return query.to_json() | {"origin": self.origin, "origin_revision": self._origin_revision}

    def _unknown_marks(self, steps: Sequence[Step]) -> Step:
        """Their marks on pictures of which this search says nothing."""
        known = {mark.content.pixel_hash for step in self.steps for mark in step}
        return tuple(
            mark for step in steps for mark in step if mark.content.pixel_hash not in known
        )
