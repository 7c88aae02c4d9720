"""Bring labels along from other indexes, for the pictures that have newly arrived in this one.

A picture that another index has a file of, and this one has not, stays behind: someone who copies
part of a library to share it does not mean to share the rest.
"""

import os
from collections import Counter
from collections.abc import Iterable
from contextlib import closing, suppress
from dataclasses import replace
from functools import cache
from itertools import count
from pathlib import Path
from typing import NamedTuple

from cbir.errors import CbirError
from cbir.index.records import UNSAVED, UNSAVED_STRIDE, SearchRecord
from cbir.index.store import contents, files, searches
from cbir.index.store.database import Connection, Database, one, set_setting, setting
from cbir.labels import distinctions, store
from cbir.limits import MAX_NAME_LENGTH
from cbir.text import encodable

_SAMPLE = 24
_ADOPTED = "adopted searches"


class _Row(NamedTuple):
    step: int
    search: str | None
    name: str | None
    content: int
    path: bytes | None
    answer: str
    box: str | None
    among: int


def adopt(database: Database, directories: Iterable[Path]) -> list[str]:
    """Return the names of the saved searches that came. The other indexes are only read."""
    with database.read() as sql:
        since, newest = setting(sql, "adopted up to", 0), contents.newest(sql)
    if newest <= since:
        return []
    names: list[str] = []
    for directory in directories:
        with suppress(CbirError), closing(Database(directory, migrate=False)) as other:
            with other.read() as theirs, database.read() as ours:
                is_related = _share_in(theirs, ours) or _share_in(ours, theirs)
            if not other.is_current and is_related:
                Database(directory).close()
            if other.is_current or is_related:
                with other.read() as theirs, database.write() as ours:
                    names += _Transfer(theirs, ours, since).run()
    with database.write() as sql:
        set_setting(sql, "adopted up to", newest)
    return names


def gives_up_name(sql: Connection, saved: SearchRecord) -> bool:
    """Rename a search that came along unasked and was never used here, if this is one."""
    revision, source = setting(sql, _ADOPTED, {}).get(saved.id, (None, ""))
    if revision == saved.revision:
        store.attach_corrections(sql, saved)
        searches.put(sql, replace(saved, name=_free_name(sql, saved.name or "", source)))
    return revision == saved.revision


def _free_name(sql: Connection, name: str, source: str) -> str:
    endings = (f" ({source[:40]}{f' {n}' * (n > 1)})" * (n > 0) for n in count())
    names = (encodable(name[: MAX_NAME_LENGTH - len(ending)] + ending) for ending in endings)
    return next(each for each in names if not searches.by_name(sql, each))


def _share_in(whose: Connection, where: Connection) -> float:
    """Roughly what share of one index's pictures the other has."""
    numbers = [contents.find(where, digest) for *_, digest in files.sample(whose, _SAMPLE)]
    return sum(bool(each and files.holds(where, each)) for each in numbers) / max(len(numbers), 1)


class _Transfer:
    def __init__(self, theirs: Connection, ours: Connection, since: int) -> None:
        self._theirs, self._ours, self._since = theirs, ours, since
        self._offset = store.last_step(ours)
        self._share = _share_in(theirs, ours)
        self._here = cache(self._find)

    def run(self) -> list[str]:
        theirs, ours, names = self._theirs, self._ours, []
        is_related = not self._since and max(self._share, _share_in(ours, theirs)) >= 0.5
        # For each search that has come, its revision then and its source. A deleted one stays away.
        adopted, source = setting(ours, _ADOPTED, {}), Path(setting(theirs, "root", "")).name
        for record in (*searches.saved(theirs), *searches.marked_drafts(theirs)):
            rows = _rows(theirs, "search = ?", record.id)
            fresh = list(filter(self._is_fresh, rows))
            if (own := searches.by_id(ours, record.id)) and fresh:
                self._add(fresh, _rows(ours, "search = ?", record.id))
                searches.put(ours, own)
            elif not own and record.id not in adopted and (fresh or is_related):
                rows = self._that_may_come(rows)
                if record.options["text"] or any(x.answer in ("example", "relevant") for x in rows):
                    own = searches.put(ours, self._as_ours(record, source))
                    names.append(own.name)
                    self._add(rows, [])
                    adopted[own.id] = own.revision, source
        fresh = list(filter(self._is_fresh, _rows(theirs, "search IS ?", None)))
        self._add(fresh, _rows(ours, "search IS ?", None))
        set_setting(ours, _ADOPTED, adopted)
        if is_related:
            distinctions.copy(theirs, ours)
        return list(filter(None, names))

    def _find(self, content: int) -> int | None:
        """Our content with a file that shows the picture of theirs."""
        versions = contents.showing(self._theirs, contents.key_of(self._theirs, content))
        for version in (content, *versions):
            pixel_hash = one(self._theirs, "SELECT pixel_hash FROM contents WHERE id = ?", version)
            key = contents.key_by_first_frame(self._ours, pixel_hash)
            for own in contents.showing(self._ours, key):
                if files.holds(self._ours, own):
                    return own
        return None

    def _is_fresh(self, row: _Row) -> bool:
        return (self._here(row.content) or 0) > self._since

    def _that_may_come(self, rows: list[_Row]) -> list[_Row]:
        """Also uploads and crops. With a whole library, the marks on deleted pictures too."""
        is_cut_from_other = any(x.answer == "source" and not self._here(x.content) for x in rows)

        def may_come(row: _Row) -> bool:
            versions = contents.showing(self._theirs, contents.key_of(self._theirs, row.content))
            if any(files.holds(self._theirs, each) for each in versions):
                return False
            is_upload = row.answer == "example" and not row.path and not is_cut_from_other
            return is_upload or self._share == 1

        return [row for row in rows if self._here(row.content) or may_come(row)]

    def _add(self, rows: list[_Row], present: list[_Row]) -> None:
        """Leave out the steps that both have from a common ancestor."""
        known = Counter((x.name, x.content, *x[5:]) for x in present)
        for row in rows:
            if own := self._here(row.content):
                paths = files.paths_of(self._ours, own)
                named = (x for x in paths if _ends_alike(x, row.path or b""))
                row = row._replace(content=own, path=row.path and next(named, paths[0]))
            elif content := contents.get(self._theirs, row.content):
                row = row._replace(content=contents.put(self._ours, content))
            else:
                continue
            known[said := (row.name, row.content, *row[5:])] -= 1
            if known[said] < 0:
                row = row._replace(step=self._step(row.step))
                self._ours.execute("INSERT INTO labels VALUES (?, ?, ?, ?, ?, ?, ?, ?)", row)
        if rows:
            set_setting(self._ours, "last step", self._offset + store.last_step(self._theirs) + 1)

    def _step(self, number: int) -> int:
        """Their steps come after all of ours. Step 0 starts a search."""
        stride = UNSAVED_STRIDE if number >= UNSAVED else 1
        return number + stride * self._offset if number > 0 else number

    def _as_ours(self, record: SearchRecord, source: str) -> SearchRecord:
        options, base = (
            searches.with_folders(x, self._folder) for x in (record.options, record.base)
        )
        return replace(
            record,
            options=options,
            base=base,
            undone=[self._step(number) for number in record.undone],
            seen=contents.last_arrival(self._ours),
            shown=(),
            name=record.name and _free_name(self._ours, record.name, source),
        )

    def _folder(self, folder: bytes) -> bytes:
        """What a filter's sub-folder is called here; nothing if all of this collection is in it."""
        for path, content in files.below(self._theirs, folder, _SAMPLE):
            for own in files.paths_of(self._ours, self._here(content) or 0):
                if own.endswith(rest := path[len(folder) :]):
                    return own.removesuffix(rest)
        return b""


def _rows(sql: Connection, condition: str, parameter: object) -> list[_Row]:
    rows = sql.execute(f"SELECT * FROM labels WHERE {condition} ORDER BY rowid", (parameter,))
    return list(map(_Row._make, rows))


def _ends_alike(first: bytes, second: bytes) -> bool:
    return os.path.join(b"/", first).endswith(second) or os.path.join(b"/", second).endswith(first)
