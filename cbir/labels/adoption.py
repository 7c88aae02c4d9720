"""Bring labels along from other indexes, for the pictures that have newly arrived in this one.

A picture that another index has a file of, and this one has not, stays behind: someone who copies
part of a library to share it does not mean to share the rest.
"""

import os
import tempfile
from collections import Counter
from collections.abc import Iterable
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import cache, partial
from itertools import count
from pathlib import Path
from typing import NamedTuple

import xxhash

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
    """Return the names of the saved searches that came. The other indexes are only read.

    If this index cannot be written, its newcomers stay noted for the next update.
    """
    with database.read() as sql:
        if not one(sql, "SELECT 1 FROM newcomers"):
            return []
    names: list[str] = []
    for directory in directories:
        with ExitStack() as stack:
            try:
                other, source = _readable(directory, database, stack)
            except CbirError:
                continue
            with other.read() as theirs, database.write() as ours:
                names += _Transfer(theirs, ours, source).run()
    with database.write() as sql:
        sql.execute("DELETE FROM newcomers")
    return names


def _readable(directory: Path, database: Database, stack: ExitStack) -> tuple[Database, str]:
    """Another index and its folder's name. Of an older format it is an upgraded copy."""
    other = stack.enter_context(closing(Database(directory, migrate=False)))
    with other.read() as theirs, database.read() as ours:
        source = Path(setting(theirs, "root", "")).name
        if other.is_current:
            # A damaged one fails here.
            one(theirs, "SELECT count(*) FROM labels")
            return other, source
        query = "SELECT digest FROM newcomers JOIN contents USING (picture) LIMIT ?"
        is_related = any(contents.find(theirs, x) for (x,) in ours.execute(query, (100,)))
    if not is_related:
        raise CbirError("It has none of the new pictures.")
    copy = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=database.directory)))
    other.copy_to(copy)
    return stack.enter_context(closing(Database(copy))), source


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


def _find(theirs: Connection, ours: Connection, content: int) -> int | None:
    """Our content with a file that shows the picture of theirs."""
    versions = contents.showing(theirs, contents.key_of(theirs, content))
    for version in (content, *versions):
        query = "SELECT digest, pixel_hash FROM contents WHERE id = ?"
        [(digest, pixel_hash)] = theirs.execute(query, (version,))
        key = contents.key_of(ours, contents.find(ours, digest) or 0)
        key = key or contents.key_by_first_frame(ours, pixel_hash)
        for own in contents.showing(ours, key):
            if files.holds(ours, own):
                return own
    return None


class _Transfer:
    def __init__(self, theirs: Connection, ours: Connection, source: str) -> None:
        self._theirs, self._ours, self._source = theirs, ours, source
        self._offset = store.last_step(ours)
        self._share = _share_in(theirs, ours)
        self._here = cache(partial(_find, theirs, ours))

    def run(self) -> list[str]:
        theirs, ours, names = self._theirs, self._ours, []
        query = "SELECT 1 FROM files JOIN contents ON content = id WHERE picture NOT IN newcomers"
        is_related = not one(ours, query) and max(self._share, _share_in(ours, theirs)) >= 0.5
        # For each search that has come, its revision then and its source. A deleted one stays away.
        adopted, source = setting(ours, _ADOPTED, {}), self._source
        for record in (*searches.saved(theirs), *searches.marked_drafts(theirs)):
            rows = _rows(theirs, "search = ?", record.id)
            fresh = list(filter(self._is_fresh, rows))
            if record.name and fresh and self._has_diverged(record, fresh):
                # Two people's or two purposes' marks must not be blended.
                record = replace(
                    record, id=f"{record.id}-{xxhash.xxh3_64_hexdigest(os.fsencode(source))}"
                )
                rows, fresh = (
                    [x._replace(search=record.id) for x in each] for each in (rows, fresh)
                )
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

    def _is_fresh(self, row: _Row) -> bool:
        return self._is_newcomer(self._here(row.content) or 0)

    def _is_newcomer(self, content: int) -> bool:
        key = contents.key_of(self._ours, content)
        return bool(one(self._ours, "SELECT 1 FROM newcomers WHERE picture = ?", key))

    def _said(self, row: _Row) -> tuple:
        """Of a row on one of our contents."""
        return row.name, contents.key_of(self._ours, row.content), row.answer, row.box, row.among

    def _has_diverged(self, record: SearchRecord, fresh: list[_Row]) -> bool:
        """Whether each index has marks on the newcomers that both hold, which the other lacks."""
        theirs = Counter(self._said(x._replace(content=self._here(x.content) or 0)) for x in fresh)
        shared = (
            row
            for row in _rows(self._ours, "search = ?", record.id)
            if self._is_newcomer(row.content) and _find(self._ours, self._theirs, row.content)
        )
        ours = Counter(map(self._said, shared))
        return bool(ours - theirs and theirs - ours)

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
        known = Counter(map(self._said, present))
        for row in rows:
            if own := self._here(row.content):
                paths = files.paths_of(self._ours, own)
                named = (x for x in paths if _ends_alike(x, row.path or b""))
                row = row._replace(content=own, path=row.path and next(named, paths[0]))
            elif content := contents.get(self._theirs, row.content):
                row = row._replace(content=contents.put(self._ours, content))
            else:
                continue
            known[self._said(row)] -= 1
            if known[self._said(row)] < 0:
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
