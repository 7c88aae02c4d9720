"""A collection's stored searches: list, rename, delete, and carry to another collection."""

import base64
import json
from dataclasses import dataclass, field, replace
from datetime import datetime
from itertools import islice

from cbir.engine import pictures
from cbir.engine.journal import Journal, checked_name, name_taken
from cbir.engine.lesson import ANSWERS, replay
from cbir.engine.query import Query
from cbir.errors import CbirError, NotFoundError
from cbir.index.catalog import Catalog
from cbir.index.digests import digest_of
from cbir.index.handle import Index
from cbir.index.records import Mark, Role, SearchRecord
from cbir.index.store import contents, searches
from cbir.index.store.database import Connection
from cbir.limits import MAX_EXAMPLES, MAX_MARKS, MAX_SEARCH_FILE_BYTES
from cbir.search import Search, searchable

_FILE_KIND = "cbir-search"
_FILE_VERSION = 1
_CARRIED = ("example", *ANSWERS)


@dataclass(frozen=True)
class StoredSearch:
    """`id` opens a draft with `Collection.resume`, and `name` a saved search with `saved`.

    `origin` is the name of the saved search that a draft came from or was last saved to.
    """

    id: str
    name: str | None
    origin: str | None
    text: str | None
    examples: int
    relevant: int
    irrelevant: int
    used: datetime
    thumbnail: bytes | None = field(repr=False)


class SavedSearches:
    def __init__(self, index: Index) -> None:
        self._index, self._database = index, index.database

    def saved(self) -> list[StoredSearch]:
        """By name."""
        with self._database.read() as sql:
            return [_summary(sql, record) for record in searches.saved(sql)]

    def drafts(self, limit: int | None = None) -> list[StoredSearch]:
        """The kept searches that have marks which are not saved under a name, latest first."""
        with self._database.read() as sql:
            marked = searches.marked_drafts(sql)
            unsaved = (x for x in marked if not searches.is_same(sql, x.id, x.query["origin"]))
            return [_summary(sql, record) for record in islice(unsaved, limit)]

    def open(self, name: str, *, peek: bool = False) -> Search:
        """A copy of a saved search. With `peek`, what is new to it stays new."""
        with self._database.read() if peek else self._database.write() as sql:
            record = _named(sql, name)
            if not peek:
                searches.set_seen(sql, record.id, contents.last_arrival(sql))
            return Search(self._index, Journal.open(self._database, sql, record))

    def count_new(self, stored: StoredSearch) -> int | None:
        """How many matches are new since it was last opened; None if it cannot run as it is."""
        with self._database.read() as sql:
            if _named(sql, stored.name or "").seen >= contents.last_arrival(sql):
                return 0
        try:
            return len(self.open(stored.name or "", peek=True).new_matches())
        except CbirError:
            return None

    def resume(self, draft: str) -> Search:
        with self._database.read() as sql:
            return Search(self._index, Journal.open(self._database, sql, _draft(sql, draft)))

    def rename(self, name: str, new_name: str) -> None:
        new_name = checked_name(new_name)
        with self._database.write() as sql:
            record = _named(sql, name)
            if searches.by_name(sql, new_name) not in (None, record):
                raise name_taken(new_name)
            searches.rename(sql, record.id, new_name)

    def delete(self, name: str) -> None:
        with self._database.write() as sql:
            searches.delete(sql, _named(sql, name).id)

    def discard(self, draft: str) -> None:
        with self._database.write() as sql:
            searches.delete(sql, _draft(sql, draft).id)

    def to_file(self, name: str) -> bytes:
        """JSON with a thumbnail of each example and marked picture, and no paths."""
        with self._database.read() as sql:
            record = _named(sql, name)
            standing = [marks[-1] for marks in replay(searches.steps(sql, record.id))]
        query = Query.from_json(record.query)
        carried = {
            "kind": _FILE_KIND,
            "version": _FILE_VERSION,
            "name": record.name,
            "query": replace(query, where=replace(query.where, folder=None)).to_json(),
            "pictures": [
                {
                    "role": mark.role,
                    "pixels": mark.content.pixel_hash.hex(),
                    "jpeg": base64.b64encode(mark.content.thumbnail).decode(),
                }
                for mark in standing
                if mark.role in _CARRIED
            ],
        }
        return json.dumps(carried).encode()

    def from_file(self, data: bytes, name: str | None = None) -> Search:
        """Save and open what `to_file` wrote. Pictures that are not here teach all the same."""
        stored_name, query, carried = parse_file(data)
        catalog = searchable(self._index)
        marks = [_adopt(catalog, *each) for each in carried]
        examples = tuple(mark for mark in marks if mark.role == "example")
        answers = tuple(mark for mark in marks if mark.role != "example")
        journal = Journal(self._database, query, [examples, answers] if answers else [examples])
        search = Search(self._index, journal)
        search.adjust()
        search.save(stored_name if name is None else name)
        return search


def _named(sql: Connection, name: str) -> SearchRecord:
    if record := searches.by_name(sql, checked_name(name)):
        return record
    names = ", ".join(repr(each.name) for each in searches.saved(sql)[:10])
    choice = f"There are: {names}." if names else "None has been saved yet."
    raise NotFoundError(f"There is no saved search called {name!r}. {choice}")


def _draft(sql: Connection, draft: str) -> SearchRecord:
    record = searches.by_id(sql, draft) if draft.isascii() else None
    if record is None or record.name is not None:
        raise NotFoundError("This collection has no such search. Start a new one.")
    return record


def _summary(sql: Connection, record: SearchRecord) -> StoredSearch:
    counts = searches.count_marks(sql, record.id)
    origin = None if record.name else searches.by_id(sql, record.query["origin"] or "")
    return StoredSearch(
        record.id,
        record.name,
        origin.name if origin else None,
        record.query["text"],
        counts.get("example", 0),
        counts.get("relevant", 0),
        counts.get("irrelevant", 0),
        datetime.fromtimestamp(record.used).astimezone(),
        searches.cover(sql, record.id),
    )


def parse_file(data: bytes) -> tuple[str, Query, list[tuple[Role, bytes, bytes]]]:
    if not isinstance(data, bytes | str):
        raise CbirError("Give a search file's contents, as bytes.")
    if len(data) > MAX_SEARCH_FILE_BYTES:
        raise CbirError(f"A search file is at most {MAX_SEARCH_FILE_BYTES // 10**6} MB.")
    try:
        stored = json.loads(data)
        if stored["kind"] != _FILE_KIND:
            raise ValueError
        if stored["version"] > _FILE_VERSION:
            raise CbirError(
                "This search file was written by a newer version of cbir. Upgrade cbir."
            )
        carried = [
            (each["role"], bytes.fromhex(each["pixels"]), base64.b64decode(each["jpeg"]))
            for each in stored["pictures"]
        ]
        examples = sum(role == "example" for role, _, _ in carried)
        is_oversized = examples > MAX_EXAMPLES or len(carried) - examples > MAX_MARKS
        if is_oversized or any(role not in _CARRIED for role, _, _ in carried):
            raise ValueError
        query = Query.from_json(stored["query"])
        if not carried and not query.text:
            raise ValueError
        where = replace(query.where, folder=None)
        return stored["name"], replace(query, where=where), carried
    except (ValueError, KeyError, TypeError, RecursionError):
        raise CbirError("This is not a search file, or it is damaged. Export it again.") from None


def _adopt(catalog: Catalog, role: Role, pixel_hash: bytes, jpeg: bytes) -> Mark:
    with catalog.database.read() as sql:
        numbers = contents.same_picture(sql, b"", pixel_hash)
    for position in catalog.positions_of(numbers):
        if mark := pictures.mark_at(catalog, position, role):
            return mark
    # The thumbnail stands in, under a digest that no file has.
    stand_in = pictures.outside(catalog, jpeg)
    digest = digest_of(pixel_hash + stand_in.digest)
    return Mark(replace(stand_in, digest=digest, pixel_hash=pixel_hash), None, role)
