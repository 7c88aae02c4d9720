"""Bring the index in line with the folder, redoing only what changed."""

import importlib.util
import os
import secrets
import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import asdict
from functools import partial
from pathlib import Path

from cbir.features.extractors import with_models
from cbir.features.models import MODELS, is_ready, prepare
from cbir.images import formats
from cbir.index import absence, pipeline
from cbir.index.donors import Donors
from cbir.index.records import Entry
from cbir.index.report import Progress, Report, Skipped
from cbir.index.scan import Scan
from cbir.index.store import changes, contents, files, searches
from cbir.index.store.database import (
    Connection,
    Database,
    next_generation,
    set_setting,
    setting,
    transaction,
)
from cbir.index.writer import Task, Writer

_SCAN_REPORT_EVERY = 2000
# With fewer files, starting the workers would dominate the time.
_TIMED_FROM = 100
# Raise it when files that were skipped may now be read.
_READERS = 2


def skipped_files(sql: Connection, root: Path) -> list[Skipped]:
    return [Skipped(root / os.fsdecode(path), reason) for path, reason in files.skipped(sql)]


def update(
    database: Database,
    root: Path,
    others: Sequence[Path],
    backend: pipeline.Backend,
    progress: Progress,
    *,
    prune: bool,
    retry: bool,
    download: bool,
) -> Report:
    """`others` are the indexes to take features from. The caller holds the update lock."""
    with database.connection() as sql:
        models = setting(sql, "models", [])
        extractors = with_models(models)
        decoders = [formats.VERSION, _READERS, *map(_is_installed, ("pillow_jxl", "rawpy"))]

        scan, scanned = Scan(root, setting(sql, "exclude", []), database.directory), time.time_ns()
        changes.compare(sql, _counted(scan, progress))
        swapped = absence.check(sql, root, scan, backend, prune)
        if scan.links != setting(sql, "links", {}):
            set_setting(sql, "links", scan.links)
        retry = retry or setting(sql, "decoders") != decoders
        total = changes.plan(sql, [each.fingerprint for each in extractors], retry=retry)

        for name in models if total else ():
            # Only naming a model asks for its download.
            prepare(name, None, progress, may_download=False)

        if total:
            database.keep_reserve()
        with closing(Donors(others if total else ())) as donors:
            earlier = min(setting(sql, "done so far", 0), changes.count_found(sql) - total)
            task = Task(
                root, database.directory, scan, extractors, donors, total, earlier, download
            )
            writer, began = Writer(sql, task, progress), time.monotonic()
            try:
                with closing(pipeline.run(writer.jobs(), backend)) as results:  # type: ignore[type-var]
                    for finished in results:
                        writer.take(finished)
            finally:
                writer.commit()

        report = writer.report
        with transaction(sql):
            spared = absence.settle(sql, scan, writer.unreadable, swapped, report, prune)
            if not models and setting(sql, "complete") is None:
                models = sorted(name for name in donors.models if _came_along(sql, name))
                set_setting(sql, "models", models)
            fingerprints = [each.fingerprint for each in with_models(models)]
            if needs_refit := setting(sql, "needs refit"):
                set_setting(sql, "fit", secrets.token_hex(8))
            if report.removed or needs_refit or setting(sql, "complete") != fingerprints:
                next_generation(sql)
            ended = {"complete": fingerprints, "decoders": decoders, "scanned": scanned}
            ended |= {"passed over": [*map(asdict, scan.passed_over())]}
            for key, value in (ended | {"needs refit": False, "done so far": 0}).items():
                set_setting(sql, key, value)
            if report.added >= _TIMED_FROM and not (models or report.reused):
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


def _is_installed(module: str) -> bool:
    return importlib.util.find_spec(module) is not None


def _counted(scan: Scan, progress: Progress) -> Iterator[Entry]:
    for count, entry in enumerate(scan):
        if count % _SCAN_REPORT_EVERY == 0:
            progress("Looking for pictures", count, 0)
        yield entry


def _came_along(sql: Connection, model: str) -> bool:
    """Whether other indexes gave every picture this model's features, so that it costs nothing."""
    if model not in MODELS or not (count := files.count(sql)):
        return False
    held = (files.count_described(sql, each.fingerprint) for each in with_models([model]))
    return all(each == count for each in held) and is_ready(model)
