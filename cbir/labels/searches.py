"""A search's options and labels: in memory, as a draft once kept, and merged when saved."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from cbir.errors import CbirError, NotFoundError, Remedy
from cbir.index.records import UNSAVED, UNSAVED_STRIDE, SearchRecord
from cbir.index.store import contents, searches
from cbir.index.store.database import Connection, Database
from cbir.labels import adoption, store
from cbir.labels.history import History
from cbir.labels.label import MARKS, Label, Steps, in_force
from cbir.limits import MAX_MARKS, MAX_NAME_LENGTH
from cbir.text import encodable


class SearchHistory(History):
    """A copy of a saved search has that one's steps under their own numbers, and later ones from
    `UNSAVED` up. Tag corrections under its `name` apply as soon as they are made."""

    def __init__(self, database: Database, record: SearchRecord, steps: Steps) -> None:
        super().__init__(database)
        self.record, self.steps = record, steps
        self.name: str | None = None
        self._corrections_as_of: tuple[str | None, int] = (None, 0)

    @classmethod
    def open(cls, database: Database, sql: Connection, record: SearchRecord) -> "SearchHistory":
        """A draft is opened itself, and a saved search as a copy."""
        own = _copy_of(record) if record.name else record
        history = cls(database, own, store.marks(sql, record.id))
        history._load(sql)
        return history

    def sync(self) -> None:
        if self.record.id or self.record.origin:
            super().sync()

    def set_options(self, options: Mapping[str, Any]) -> None:
        with self._writing() as sql:
            self._put(sql, options=options)

    def keep(self) -> str:
        if not self.record.id:
            with self._writing(always=True) as sql:
                self.record = searches.put(sql, self.record)
                self._store_steps(sql)
                if origin := searches.by_id(sql, self.record.origin):
                    searches.put(sql, origin)  # It counts as recently used.
        assert self.record.id
        return self.record.id

    def save(self, name: str, replace_other: bool) -> None:
        name = checked_name(name)
        with self._writing(always=True) as sql:
            saved = searches.by_name(sql, name)
            if saved is None or replace_other:
                saved = self._overwrite(sql, saved or SearchRecord({}, name=name))
            elif self._is_copy_of(sql, saved):
                saved = self._merge(sql, saved)
            elif adoption.gives_up_name(sql, saved):
                saved = self._overwrite(sql, SearchRecord({}, name=name))
            else:
                raise name_taken(name)
            self.steps = store.marks(sql, saved.id)
            _check_size(self.steps)
            # The copy keeps its own `seen` and `shown`, so that its new matches stay listed.
            news = self.record if self.record.origin == saved.id else saved
            copy = replace(_copy_of(saved), seen=news.seen, shown=news.shown)
            self._put(sql, **vars(copy) | {"id": self.record.id, "revision": self.record.revision})
            self._store_steps(sql)
            self._load(sql)

    def _is_copy_of(self, sql: Connection, saved: SearchRecord) -> bool:
        """Not if the original has since been replaced by a search with other examples."""
        theirs, ours = (
            [label.picture.content_id for label in steps.get(0, ())]
            for steps in (store.marks(sql, saved.id), self.steps)
        )
        return saved.id == self.record.origin and theirs == ours

    def _overwrite(self, sql: Connection, saved: SearchRecord) -> SearchRecord:
        """Its tag corrections stay. Under another name, this copy's become plain marks."""
        is_origin = saved.id and saved.id == self.record.origin
        seen = saved.seen if is_origin else contents.last_arrival(sql)
        saved = searches.put(sql, replace(saved, options=self.record.options, seen=seen))
        store.delete(sql, saved.id)
        store.next_step(sql)
        corrected = {subject: x for subject, x in self.labels().items() if x.among}
        for number, step in sorted(self.steps.items()):
            if number < UNSAVED:
                store.insert(sql, number, step, lambda _: (saved.id, None))
            else:
                _add_step(sql, saved, [x for x in step if x.subject not in corrected])
        if not is_origin:
            _add_step(sql, saved, [replace(x, among=0) for x in corrected.values()])
        return saved

    def _merge(self, sql: Connection, saved: SearchRecord) -> SearchRecord:
        """Apply only what this copy changed, so that the work of other savers stays."""
        for number in self.record.undone:
            store.delete(sql, saved.id, number)
        store.next_step(sql)
        inherited = {n: step for n, step in {**self.fixed, **self.steps}.items() if n < UNSAVED}
        before, after = in_force(inherited), self.labels()
        theirs = in_force({**self.fixed, **store.marks(sql, saved.id)})

        def is_change(subject: tuple) -> bool:
            was, now = before.get(subject), after.get(subject)
            if now and now.answer == "skipped" and theirs.get(subject, was) != was:
                return False  # "Not sure" gives way to another saver's answer.
            return was != now and not (now and now.among)

        for number in sorted(self.steps.keys() - inherited):
            _add_step(sql, saved, [x for x in self.steps[number] if is_change(x.subject)])
        ours, base = self.record.options, self.record.base
        changed = {name: value for name, value in ours.items() if value != base.get(name)}
        return searches.put(sql, replace(saved, options={**saved.options, **changed}))

    @property
    def _is_stored(self) -> bool:
        return self.record.id is not None

    def _load(self, sql: Connection) -> None:
        if self.record.id:
            stored = searches.by_id(sql, self.record.id)
            if stored is None:
                raise NotFoundError("This search has been deleted. Start a new one.")
            if stored.revision != self.record.revision:
                self.record, self.steps = stored, store.marks(sql, stored.id)
        origin = searches.by_id(sql, self.record.origin) if self.record.origin else None
        self.name = origin.name if origin else None
        if self.name and (now := (self.name, store.last_step(sql))) != self._corrections_as_of:
            self.fixed, self._corrections_as_of = store.corrections(sql, self.name), now

    def _append(self, sql: Connection, step: tuple[Label, ...]) -> None:
        number = max(UNSAVED + UNSAVED_STRIDE * store.last_step(sql), *self.steps, 0) + 1
        if len(self.labels()) + len(step) > MAX_MARKS:
            _check_size({**self.steps, number: step})
        if self.record.id:
            step = store.insert(sql, number, step, lambda _: (self.record.id, None))
        self.steps = {**self.steps, number: step}
        self._put(sql)

    def _delete(self, sql: Connection, number: int) -> None:
        if self.record.id:
            store.delete(sql, self.record.id, number)
        self._put(sql, undone=[*self.record.undone, *([number] if number < UNSAVED else [])])

    def _put(self, sql: Connection, **changes: Any) -> None:
        self.record = replace(self.record, **changes)
        if self.record.id:
            self.record = searches.put(sql, self.record)

    def _store_steps(self, sql: Connection) -> None:
        if draft := self.record.id:
            store.delete(sql, draft)
            self.steps = {
                number: store.insert(sql, number, step, lambda _: (draft, None))
                for number, step in self.steps.items()
            }


def _add_step(sql: Connection, saved: SearchRecord, labels: list[Label]) -> None:
    store.insert(sql, store.next_step(sql), labels, lambda _: (saved.id, None))


def _copy_of(saved: SearchRecord) -> SearchRecord:
    return SearchRecord(saved.options, saved.id, saved.options, (), saved.seen, saved.shown)


def _check_size(steps: Steps) -> None:
    if sum(label.answer in MARKS for label in in_force(steps).values()) > MAX_MARKS:
        raise too_many_marks()


def too_many_marks() -> CbirError:
    return CbirError(f"A search holds at most {MAX_MARKS:,} marks. Clear some, or start another.")


def checked_name(name: str) -> str:
    if not isinstance(name, str) or not 0 < len(name.strip()) <= MAX_NAME_LENGTH:
        raise CbirError(f"Give the search a name of 1 to {MAX_NAME_LENGTH} characters.")
    return encodable(name).strip()


def name_taken(name: str) -> CbirError:
    advice = "Choose another name, or open that one {} to add to it.".format
    remedy = Remedy(
        advice("with `saved(name)`"), advice("with --saved NAME"), advice("under Saved")
    )
    return CbirError(f"Another saved search is called {name!r}.", remedy)
