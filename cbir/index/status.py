"""What an index says about itself, and how it is removed."""

import os
import shutil
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from cbir.errors import CbirError
from cbir.features.extractors import with_models
from cbir.index import cache, locate
from cbir.index.report import PassedOver, Skipped
from cbir.index.store import files, searches
from cbir.index.store.database import FILE_NAME, RESERVE, Database, setting
from cbir.index.update import skipped_files

_OWN_FILES = (f"{FILE_NAME}-wal", f"{FILE_NAME}-shm", f"{FILE_NAME}-journal", FILE_NAME)
_LOCKS = ("open.lock", "update.lock", "cache.lock")


@dataclass(frozen=True)
class Status:
    folder: Path
    # False while its drive is unplugged.
    is_present: bool
    index_dir: Path
    index_bytes: int
    pictures: int
    distinct: int
    # For each kind of feature, how many pictures have it.
    features: dict[str, int]
    exclude: list[str]
    saved_searches: int
    marked_drafts: int
    has_settings: bool
    skipped: list[Skipped]
    # JPEGs that are indexed although their last rows are missing.
    cut_short: list[Path]
    passed_over: list[PassedOver]

    @property
    def holds_work(self) -> bool:
        return bool(self.saved_searches or self.marked_drafts or self.has_settings)


def status(database: Database, root: Path) -> Status:
    own = [database.directory / name for name in _OWN_FILES]
    size = 0
    own += [file for trial in locate.trials_in(database.directory) for file in trial.rglob("*")]
    for file in [*own, *database.directory.glob(f"{cache.FOLDER}/*")]:
        with suppress(FileNotFoundError):
            size += file.stat().st_size
    with database.read() as sql:
        features: dict[str, int] = {}
        for extractor in with_models(setting(sql, "models", [])):
            held = files.count_described(sql, extractor.fingerprint)
            features |= dict.fromkeys(extractor.offered, held)
        return Status(
            root,
            os.path.isdir(root),
            database.directory,
            size,
            files.count(sql),
            files.count_distinct(sql),
            features,
            setting(sql, "exclude", []),
            len(searches.saved(sql)),
            len(searches.marked_drafts(sql)),
            any(setting(sql, "user", {}).values()) or searches.has_corrections(sql),
            skipped_files(sql, root),
            [root / os.fsdecode(path) for path in files.cut_short(sql)],
            [PassedOver(**each) for each in setting(sql, "passed over", [])],
        )


def known() -> list[Status | Skipped]:
    """Every index in the data folder, or why it cannot be read."""
    found: list[Status | Skipped] = []
    for directory in locate.known_directories():
        try:
            database = Database(directory)
            if root := locate.root_of(database):
                found.append(status(database, root))
        except CbirError as error:
            found.append(Skipped(directory, str(error)))
    return found


def remove(directory: Path) -> None:
    """Delete our own files only: the user may have named a folder that holds others."""
    for trial in locate.trials_in(directory):
        remove(trial)
    try:
        shutil.rmtree(directory / cache.FOLDER, ignore_errors=True)
        for name in (*_OWN_FILES, *_LOCKS, RESERVE):
            (directory / name).unlink(missing_ok=True)
        if not any(directory.iterdir()):
            directory.rmdir()
    except OSError as error:
        raise CbirError(
            f"Cannot remove the index in {directory} ({error.strerror}). "
            "Close the programs that use it, and try again."
        ) from error
