"""Bring the index in line with the folder, redoing only what changed."""

import importlib.util
import os
import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path

from cbir.errors import PRUNE, CbirError
from cbir.features import copies
from cbir.features.extractors import COLOR_TEXTURE, REGIONS, Extractor, missing, with_models
from cbir.features.models import prepare
from cbir.images import formats
from cbir.index import digests, extract, pipeline
from cbir.index.records import Content, Entry
from cbir.index.report import Progress, Report, Skipped
from cbir.index.scan import Scan, size_in, stamp_of
from cbir.index.store import changes, contents, files, searches
from cbir.index.store.database import (
    Connection,
    Database,
    next_generation,
    set_setting,
    setting,
    transaction,
)

_COMMIT_SECONDS = 1.0
_COMMIT_FILES = 2000
_SCAN_REPORT_EVERY = 2000
# A file that replaces another under its name is more likely a copy of it than any two files are.
_EDIT_LEEWAY = 2
# With fewer files, starting the workers would dominate the time.
_TIMED_FROM = 100


class EmptyRootError(CbirError):
    """The folder had pictures and now holds none."""


def skipped_files(sql: Connection, root: Path) -> list[Skipped]:
    return [Skipped(root / os.fsdecode(path), reason) for path, reason in files.skipped(sql)]


def update(
    database: Database,
    root: Path,
    backend: pipeline.Backend,
    progress: Progress,
    *,
    prune: bool,
    retry: bool,
) -> Report:
    """The caller holds the index's update lock."""
    with database.connection() as sql:
        models = setting(sql, "models", [])
        extractors = with_models(models)
        fingerprints = [each.fingerprint for each in extractors]
        decoders = [formats.VERSION, importlib.util.find_spec("pillow_jxl") is not None]

        scan = Scan(root, setting(sql, "exclude", []), database.directory)
        changes.compare(sql, _counted(scan, progress))
        _check_root(sql, root, scan, prune)
        if scan.links != setting(sql, "links", {}):
            set_setting(sql, "links", scan.links)
        retry = retry or setting(sql, "decoders") != decoders
        total = changes.plan(sql, fingerprints, retry=retry)

        for name in models if total else ():
            # Only naming a model asks for its download.
            prepare(name, None, progress, may_download=False)

        writer, began = _Writer(sql, root, extractors, total, progress), time.monotonic()
        try:
            with closing(pipeline.run(writer.jobs(), backend)) as results:  # type: ignore[type-var]
                for finished in results:
                    writer.take(finished)
        finally:
            writer.commit()

        report = writer.report
        with transaction(sql):
            spared = _settle(sql, scan, writer.unreadable, report, prune)
            if report.removed or setting(sql, "complete") != fingerprints:
                next_generation(sql)
            set_setting(sql, "complete", fingerprints)
            set_setting(sql, "decoders", decoders)
            if report.added >= _TIMED_FROM and not models:
                set_setting(sql, "seconds per file", (time.monotonic() - began) / total)
            searches.delete_idle_drafts(sql)
            searches.follow_folders(sql, partial(changes.renamed_folder, sql))
            if total or report.removed:
                contents.delete_unused(sql)
                contents.keep_only_features(sql, fingerprints)
            counted = report.added + report.changed + report.moved + spared
            report.unchanged = files.count(sql) - counted
            report.skipped = skipped_files(sql, root)
    return report


def _counted(scan: Scan, progress: Progress) -> Iterator[Entry]:
    for count, entry in enumerate(scan):
        if count % _SCAN_REPORT_EVERY == 0:
            progress("Looking for pictures", count, 0)
        yield entry


def _check_root(sql: Connection, root: Path, scan: Scan, prune: bool) -> None:
    if b"" in scan.unreadable:
        raise CbirError(
            f"{root}: {scan.unreadable[b'']}. If it is on a drive, plug that in. "
            "Nothing was removed from the index."
        )
    if scan.has_no_pictures and not scan.unreadable and not prune and (count := files.count(sql)):
        raise EmptyRootError(
            f"{root} is empty of pictures, but held {count:,}. If it is on a drive, plug that in. "
            "Nothing was removed from the index.",
            PRUNE,
        )


def _settle(
    sql: Connection, scan: Scan, unreadable: dict[bytes, str], report: Report, prune: bool
) -> int:
    """Remove what is surely gone, and return how many pictures were spared in doubt."""
    changes.forget_old_skips(sql)
    spared = 0
    for path, reason in (scan.unreadable | unreadable).items():
        spared += changes.keep(sql, path)
        changes.skip(sql, path, None, reason)
    for path, reason in scan.not_pictures.items():
        changes.skip(sql, path, None, reason)
    # Some systems remove a mount point with its drive.
    lost_mounts = {os.fsencode(path) for path in setting(sql, "mounts", [])} - set(scan.mounts)
    mounts = set(scan.mounts)
    for path in [] if prune else sorted({*scan.empty_folders, *lost_mounts}):
        if count := changes.keep(sql, path):
            report.held += count
            mounts |= {path} & lost_mounts
            reason = (
                f"it is suddenly empty or out of reach, as if unplugged, so its pictures "
                f"({count:,}) are kept"
            )
            changes.skip(sql, path, None, reason)
    set_setting(sql, "mounts", sorted(map(os.fsdecode, mounts)))
    report.removed += changes.remove_vanished(sql)
    return spared + report.held


class _Writer:
    """Reads pending files, hands out each new content once, and commits in short transactions."""

    def __init__(
        self,
        sql: Connection,
        root: Path,
        extractors: Sequence[Extractor],
        total: int,
        progress: Progress,
    ) -> None:
        self.report = Report()
        self.unreadable: dict[bytes, str] = {}
        self._sql, self._extractors, self._total, self._progress = sql, extractors, total, progress
        self._root = os.fsencode(root)
        self._done = 0
        # The files that hold each content, from its first sight until its commit.
        self._holders: dict[bytes, list[Entry]] = {}
        # None stands for a content that the index has already.
        self._finished: list[tuple[bytes, pipeline.Outcome | None]] = []
        self._streamed: set[bytes] = set()
        self._committed_at = time.monotonic()

    def jobs(self) -> Iterator[extract.Job]:
        for entry in changes.pending(self._sql, self._total):
            if read := self._read(entry):
                digest, source = read
                holders = self._holders.setdefault(digest, [])
                holders.append(entry)
                if len(holders) > 1:
                    self._done += 1
                elif wanted := missing(self._extractors, contents.fingerprints(self._sql, digest)):
                    if isinstance(source, Path):
                        self._streamed.add(digest)
                    yield extract.Job(digest, source, wanted)
                else:
                    self.take([(digest, None)])
            else:
                self._done += 1

    def take(self, finished: Sequence[tuple[bytes, pipeline.Outcome | None]]) -> None:
        self._finished += finished
        self._done += len(finished)
        is_due = time.monotonic() - self._committed_at > _COMMIT_SECONDS
        if is_due or len(self._finished) >= _COMMIT_FILES:
            self.commit()
        self._progress("Indexing", self._done, self._total)

    def commit(self) -> None:
        finished, self._finished = self._finished, []
        if not finished:
            return
        with transaction(self._sql):
            changed = [self._write(digest, outcome) for digest, outcome in finished]
            if any(changed):
                next_generation(self._sql)
        self._committed_at = time.monotonic()

    def _read(self, entry: Entry) -> tuple[bytes, bytes | Path] | None:
        if size_in(entry.stamp) > formats.MAX_FILE_BYTES:
            limit = formats.MAX_FILE_BYTES / 1e9
            self.unreadable[entry.path] = f"it is larger than the limit of {limit:g} GB"
            return None
        try:
            return digests.read(os.path.join(self._root, entry.path))
        except OSError as error:
            self.unreadable[entry.path] = f"it cannot be read ({error.strerror})"
            return None

    def _write(self, digest: bytes, outcome: pipeline.Outcome | None) -> bool:
        """Store one outcome, and say whether a search could tell."""
        sql, holders = self._sql, self._holders.pop(digest)
        if digest in self._streamed and not self._is_untouched(holders[0]):
            # It was read twice, so what was decoded may not be what was hashed.
            self.unreadable[holders[0].path] = "it changed while it was being read"
            return False
        if isinstance(outcome, CbirError):
            removed = 0
            for entry in holders:
                changes.skip(sql, *entry, str(outcome))
                removed += changes.unlink_if_changed(sql, entry.path, digest)
            self.report.removed += removed
            return removed > 0
        is_new_look = False
        if isinstance(outcome, Content):
            is_new_look = COLOR_TEXTURE.fingerprint in outcome.features
            number: int | None = contents.put(sql, outcome, refresh=is_new_look)
        else:
            number = contents.find(sql, digest)
        assert number is not None
        for former in {files.content_at(sql, entry.path) for entry in holders} - {number}:
            if former and self._is_same_picture(former, number):
                contents.inherit_key(sql, number, former)
        contents.note_arrival(sql, number)
        kinds = [changes.link(sql, entry, number) for entry in holders]
        self.report.added += kinds.count("added")
        self.report.changed += kinds.count("changed")
        self.report.moved += kinds.count("moved")
        # A model that is being added takes part only once every picture has its vector.
        return is_new_look or set(kinds) != {"unchanged"}

    def _is_same_picture(self, former: int, number: int) -> bool:
        packed = contents.features(self._sql, [former, number], REGIONS.fingerprint)
        before, after = REGIONS.unpack(packed, "sketch").copy()
        return all(packed) and bool(copies.confirm(before[None], after[None], _EDIT_LEEWAY))

    def _is_untouched(self, entry: Entry) -> bool:
        try:
            return stamp_of(os.stat(os.path.join(self._root, entry.path))) == entry.stamp
        except OSError:
            return False
