"""Read pending files, hand out each new content once, and commit in short transactions."""

import os
import shutil
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from pathlib import Path

from cbir.errors import CbirError, DiskFullError
from cbir.features.extractors import COLOR_TEXTURE, Extractor, missing
from cbir.images import formats, sidecars
from cbir.index import digests, edits, extract, pipeline
from cbir.index.donors import Donors
from cbir.index.records import Content, Entry
from cbir.index.report import Progress, Report
from cbir.index.scan import IN_CLOUD, Scan
from cbir.index.stamps import size_in, stamp_of
from cbir.index.store import changes, contents, files
from cbir.index.store.database import Connection, next_generation, set_setting, setting, transaction

_COMMIT_SECONDS = 1.0
_COMMIT_FILES = 2000
# Searches and marks need some room on the disk too: this, or a twentieth of a small disk.
_SPARE_BYTES = 100_000_000


@dataclass(frozen=True)
class Task:
    """`total` files are pending, and an unfinished update has done `earlier` more."""

    root: Path
    directory: Path
    scan: Scan
    extractors: Sequence[Extractor]
    donors: Donors
    total: int
    earlier: int
    may_download: bool


class Writer:
    def __init__(self, sql: Connection, task: Task, progress: Progress) -> None:
        self.report = Report()
        self.unreadable: dict[bytes, str] = {}
        self._sql, self._task, self._progress = sql, task, progress
        self._root = os.fsencode(task.root)
        self._done = 0
        self._in_use = set(setting(sql, "complete", []))
        # The files that hold each content, from its first sight until its commit.
        self._holders: dict[bytes, list[tuple[Entry, sidecars.Corrections]]] = {}
        self._borrowed: dict[bytes, Content] = {}
        # None stands for a content that the index has already.
        self._finished: list[tuple[bytes, pipeline.Outcome | None]] = []
        self._streamed: set[bytes] = set()
        self._committed_at = time.monotonic()

    def jobs(self) -> Iterator[extract.Job]:
        for entry in changes.pending(self._sql, self._task.total):
            if (read := self._read(entry)) is None:
                self._done += 1
                continue
            digest, source, corrections = read
            holders = self._holders.setdefault(digest, [])
            holders.append((entry, corrections))
            if len(holders) > 1:
                self._done += 1
                continue
            wanted = missing(self._task.extractors, contents.fingerprints(self._sql, digest))
            if borrowed := self._task.donors.content(digest) if wanted else None:
                wanted = missing(wanted, borrowed.features)
                self.report.reused += not wanted
            if not wanted:
                self.take([(digest, borrowed)])
                continue
            if borrowed:
                self._borrowed[digest] = borrowed
            if isinstance(source, Path):
                self._streamed.add(digest)
            yield extract.Job(digest, source, wanted, corrections.orientation)

    def take(self, finished: Sequence[tuple[bytes, pipeline.Outcome | None]]) -> None:
        self._finished += finished
        self._done += len(finished)
        is_due = time.monotonic() - self._committed_at > _COMMIT_SECONDS
        if is_due or len(self._finished) >= _COMMIT_FILES:
            self.commit()
        earlier = self._task.earlier
        self._progress("Indexing", earlier + self._done, earlier + self._task.total)

    def commit(self) -> None:
        finished, self._finished = self._finished, []
        if not finished:
            return
        fitting = self._how_many_fit(finished)
        self._store(finished[:fitting])
        if fitting < len(finished):
            raise DiskFullError(
                f"Cannot write the index in {self._task.directory}: the disk is nearly full. "
                "Free some space and run again; finished work is kept."
            )

    def _store(self, finished: Sequence[tuple[bytes, pipeline.Outcome | None]]) -> None:
        with transaction(self._sql):
            count = sum(len(self._holders[digest]) for digest, _ in finished)
            set_setting(self._sql, "done so far", setting(self._sql, "done so far", 0) + count)
            changed = [self._write(digest, outcome) for digest, outcome in finished]
            if any(changed):
                next_generation(self._sql)
        self._committed_at = time.monotonic()

    def _how_many_fit(self, finished: Sequence[tuple[bytes, pipeline.Outcome | None]]) -> int:
        disk = shutil.disk_usage(self._task.directory)
        room = max(disk.free - min(_SPARE_BYTES, disk.total / 20), 0)
        sizes = (
            len(each.thumbnail) + sum(map(len, each.features.values()))
            if isinstance(each, Content)
            else 0
            for _, each in finished
        )
        # Each byte goes to the log and then to the file, whose pages are not quite full.
        return sum(3 * total <= room for total in accumulate(sizes))

    def _read(self, entry: Entry) -> tuple[bytes, bytes | Path, sidecars.Corrections] | None:
        path = os.path.join(self._root, entry.path)
        if size_in(entry.stamp) > formats.MAX_FILE_BYTES:
            limit = formats.MAX_FILE_BYTES / 1e9
            self.unreadable[entry.path] = f"it is larger than the limit of {limit:g} GB"
            return None
        if entry.path in self._task.scan.in_cloud and not self._task.may_download:
            self.unreadable[entry.path] = IN_CLOUD
            return None
        try:
            digest, source = digests.read(path)
        except OSError as error:
            self.unreadable[entry.path] = f"it cannot be read ({error.strerror})"
            return None
        corrections = sidecars.Corrections()
        if names := entry.sidecar_names:
            corrections = sidecars.read(os.path.join(os.path.dirname(path), x) for x in names)
            own = contents.orientation(self._sql, digest)
            if corrections.orientation and not own and (known := self._task.donors.content(digest)):
                own = known.orientation
            digest = digests.as_shown(digest, corrections.orientation, own)
        return digest, source, corrections

    def _write(self, digest: bytes, outcome: pipeline.Outcome | None) -> bool:
        """Store one outcome, and say whether a search could tell."""
        sql, holders = self._sql, self._holders.pop(digest)
        entries, borrowed = [entry for entry, _ in holders], self._borrowed.pop(digest, None)
        if digest in self._streamed and not self._is_untouched(entries[0]):
            # It was read twice, so what was decoded may not be what was hashed.
            self.unreadable[entries[0].path] = "it changed while it was being read"
            return False
        if isinstance(outcome, CbirError):
            removed = 0
            for entry in entries:
                changes.skip(sql, entry.path, entry.stamp, str(outcome))
                removed += changes.unlink_if_changed(sql, entry.path, digest)
            self.report.removed += removed
            return removed > 0
        if outcome and borrowed:
            outcome = replace(outcome, features={**borrowed.features, **outcome.features})
        is_new_look = bool(outcome and COLOR_TEXTURE.fingerprint in outcome.features)
        number = self._put(outcome, is_new_look) if outcome else contents.find(sql, digest)
        assert number is not None
        formers = {entry.path: files.content_at(sql, entry.path) for entry in entries}
        [(*_, own_date)] = contents.facts(sql, [number])
        if not any(formers.values()):
            contents.note_newcomer(sql, number)
        kinds = []
        for entry, corrections in holders:
            date = corrections.date_of(
                own_date or None, os.fsdecode(entry.path.rpartition(b"/")[2])
            )
            kinds.append(changes.link(sql, entry, number, None if date == own_date else date))
        for former in set(formers.values()) - {number}:
            if former and self._is_edit(former, number):
                contents.inherit_key(sql, number, former)
        contents.note_arrival(sql, number)
        self.report.added += kinds.count("added")
        self.report.changed += kinds.count("changed")
        self.report.moved += kinds.count("moved")
        # A model that is being added takes part only once every picture has its vector.
        return is_new_look or set(kinds) != {"unchanged"}

    def _put(self, content: Content, is_new_look: bool) -> int:
        number = contents.find(self._sql, content.digest)
        # The search cache may hold the row that this replaces, or a blank one for a model.
        if number and self._in_use & content.features.keys() and files.holds(self._sql, number):
            set_setting(self._sql, "needs refit", True)
        return contents.put(self._sql, content, refresh=is_new_look)

    def _is_edit(self, former: int, number: int) -> bool:
        sql = self._sql
        key = contents.key_of(sql, former)
        if key == contents.key_of(sql, number):
            return False
        before, after = contents.get(sql, former), contents.get(sql, number)
        # While another file shows the former, a retouched one would have to share its marks.
        is_last = not any(files.holds(sql, each) for each in contents.showing(sql, key))
        return bool(before and after and edits.keeps_picture(before, after, is_last))

    def _is_untouched(self, entry: Entry) -> bool:
        try:
            return stamp_of(os.stat(os.path.join(self._root, entry.path))) == entry.stamp
        except OSError:
            return False
