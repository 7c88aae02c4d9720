"""A collection's searches: start, open, list, rename, delete, and carry elsewhere."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any

from cbir.errors import CbirError, NotFoundError
from cbir.index import pictures
from cbir.index.index import Index
from cbir.index.records import SearchRecord
from cbir.index.store import contents, searches
from cbir.index.store.database import Connection
from cbir.labels import store
from cbir.labels.label import Label
from cbir.labels.searches import SearchHistory, checked_name, name_taken
from cbir.limits import MAX_EXAMPLES
from cbir.search import file
from cbir.search.options import Query
from cbir.search.search import Search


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
    # The path in the collection of its first example, or of what that was cut from.
    example: str | None = None
    is_part: bool = False


class SavedSearches:
    def __init__(self, index: Index) -> None:
        self._index, self._database = index, index.database

    def start(
        self, sources: Sequence[Any], crop: Sequence[float] | None, options: Mapping[str, Any]
    ) -> Search:
        if len(sources) > MAX_EXAMPLES:
            raise CbirError(f"A search takes at most {MAX_EXAMPLES} examples. Mark the others.")
        if crop is not None:
            if len(sources) != 1:
                raise CbirError("A crop needs exactly one example.")
            options = {"ranker": "parts", **options}
        if not sources and not Query().adjusted(**options).text:
            raise CbirError("A search needs an example picture, or words.")
        catalog, labels = self._index.searchable(), []
        for example, source in (pictures.example(catalog, each, crop) for each in sources):
            labels.append(Label(example, "example"))
            if source and (whole := source.content):
                box = None if crop is None else pictures.as_box(crop, whole.width, whole.height)
                labels.append(Label(source, "source", box))
        search = self._new(Query(), labels)
        search.adjust(**options)
        return search

    def open(self, name: str) -> Search:
        with self._database.read() as sql:
            return Search(self._index, SearchHistory.open(self._database, sql, _named(sql, name)))

    def resume(self, draft: str) -> Search:
        with self._database.read() as sql:
            return Search(self._index, SearchHistory.open(self._database, sql, _draft(sql, draft)))

    def saved(self) -> list[StoredSearch]:
        """By name."""
        with self._database.read() as sql:
            return [self._summary(sql, record) for record in searches.saved(sql)]

    def drafts(self, limit: int | None = None) -> list[StoredSearch]:
        """The kept searches that have marks which are not saved under a name, latest first."""
        with self._database.read() as sql:
            return [self._summary(sql, record) for record in searches.marked_drafts(sql)[:limit]]

    def count(self) -> int:
        with self._database.read() as sql:
            return len(searches.saved(sql))

    def id_of(self, name: str) -> str | None:
        with self._database.read() as sql:
            return _named(sql, name).id

    def name_of(self, saved_id: str | None) -> str:
        with self._database.read() as sql:
            if (record := searches.by_id(sql, saved_id)) and record.name:
                return record.name
        raise NotFoundError("A saved search that this needs has been deleted. Choose again.")

    def count_new(self, stored: StoredSearch) -> int | None:
        """How many matches it has not shown yet; None if it cannot run as it is."""
        try:
            return len(self.open(stored.name or "").new_matches(peek=True))
        except CbirError:
            return None

    def rename(self, name: str, new_name: str) -> None:
        new_name = checked_name(new_name)
        with self._database.write() as sql:
            record = _named(sql, name)
            if searches.by_name(sql, new_name) not in (None, record):
                raise name_taken(new_name)
            store.attach_corrections(sql, record)
            searches.put(sql, replace(record, name=new_name))

    def delete(self, name: str) -> None:
        with self._database.write() as sql:
            searches.delete(sql, _named(sql, name).id)

    def discard(self, draft: str) -> None:
        with self._database.write() as sql:
            searches.delete(sql, _draft(sql, draft).id)

    def to_file(self, name: str) -> bytes:
        """JSON with a thumbnail of each example and marked picture, and no paths."""
        with self._database.read() as sql:
            history = SearchHistory.open(self._database, sql, _named(sql, name))
        query, labels = Query.from_json(history.record.options), [*history.labels().values()]
        return file.write(self._index.catalog(), checked_name(name), query, labels)

    def from_file(self, data: bytes, name: str | None = None) -> Search:
        """Save and open what `to_file` wrote. Pictures that are not here teach all the same.

        Options that need a missing model are left out, and named in the search's `dropped`.
        """
        stored_name, query, entries = file.read(data)
        catalog = self._index.searchable()
        search = self._new(query, [x for each in entries if (x := file.label_of(catalog, each))])
        search.drop_unusable_options()
        search.save(stored_name if name is None else name)
        return search

    def _new(self, query: Query, labels: Sequence[Label]) -> Search:
        record, steps = SearchRecord(query.to_json()), {0: tuple(labels)} if labels else {}
        return Search(self._index, SearchHistory(self._database, record, steps))

    def _summary(self, sql: Connection, record: SearchRecord) -> StoredSearch:
        history = SearchHistory.open(self._database, sql, record)
        labels = history.labels().values()
        counts = Counter(label.answer for label in labels)
        wanted = (x.picture.content_id for x in labels if x.answer in ("example", "relevant"))
        starts = [label for label in labels if label.answer in ("example", "source")]
        return StoredSearch(
            record.id or "",
            record.name,
            None if record.name else history.name,
            record.options["text"],
            counts["example"],
            counts["relevant"],
            counts["irrelevant"],
            datetime.fromtimestamp(record.used).astimezone(),
            contents.thumbnail(sql, next(wanted, 0)),
            next((os.fsdecode(path) for label in starts for path in label.picture.paths), None),
            any(label.box for label in starts),
        )


def _named(sql: Connection, name: str) -> SearchRecord:
    if record := searches.by_name(sql, checked_name(name)):
        return record
    names = ", ".join(repr(each.name) for each in searches.saved(sql)[:10])
    choice = f"There are: {names}." if names else "None has been saved yet."
    raise NotFoundError(f"There is no saved search called {name!r}. {choice}")


def _draft(sql: Connection, draft: str) -> SearchRecord:
    record = searches.by_id(sql, draft)
    if record is None or record.name is not None:
        raise NotFoundError("This collection has no such search. Start a new one.")
    return record
