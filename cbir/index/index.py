"""An open index: its store, its updates, and the current catalog."""

import os
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import datetime
from itertools import zip_longest
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock, Timeout

from cbir.errors import UPDATE, CbirError, NotFoundError, add_model
from cbir.features import models
from cbir.features.extractors import missing, of_model, owner_of, regions_of, with_models
from cbir.index import cache, locate, pipeline, scan, status, update
from cbir.index.catalog import Catalog, read_features
from cbir.index.folders import Folders
from cbir.index.report import Progress, Report, Skipped
from cbir.index.store import contents, files
from cbir.index.store.database import generation, next_generation, set_setting, setting

# While an update runs, searches spend at most about one part in this many on catching up.
_RELOAD_INTERVAL_FACTOR = 20


@dataclass(frozen=True)
class Details:
    """Of the upright original. `taken` is the camera's local time."""

    width: int
    height: int
    format: str
    taken: datetime | None


class Index:
    def __init__(self, root: Path, directory: Path | None, *, create: bool, follow: bool) -> None:
        self.root = root
        self.database = locate.open_index(root, directory, create=create, follow=follow)
        self._catalog: Catalog | None = None
        self._fresh_until = 0.0
        self._loading = threading.Lock()
        self._listed: tuple[str | None, list[Path], np.ndarray] = (None, [], np.empty(0))
        self.id: str = self.setting("id")

    def catalog(self) -> Catalog:
        """The collection as it is now or, during an update, as it was a moment ago."""
        with self.database.read() as sql:
            current = generation(sql)
        held = self._catalog
        if held and held.generation == current:
            return held
        is_recent = time.monotonic() < self._fresh_until or self._loading.locked()
        if held and len(held.listing) and is_recent and self.is_updating():
            return held
        with self._loading:
            if self._catalog is held or self._catalog is None:
                started = time.monotonic()
                if held:
                    # Idle searches still point at it.
                    held.release()
                self._catalog = Catalog(self.database, self.folders, *cache.snapshot(self.database))
                self._fresh_until = started + _RELOAD_INTERVAL_FACTOR * (time.monotonic() - started)
                return self._catalog
        return self.catalog()

    def searchable(self) -> Catalog:
        catalog = self.catalog()
        if not len(catalog.rows):
            raise CbirError(f"The index of {self.root} has no pictures to search.", UPDATE)
        return catalog

    def close(self) -> None:
        self._catalog = None
        self.database.close()

    def forget(self) -> None:
        if self.is_updating():
            raise CbirError(f"{self.root} is being indexed. Stop that first.")
        self.close()
        status.remove(self.database.directory)

    # What it holds

    @property
    def folders(self) -> Folders:
        return Folders(self.root, self.setting("links", {}))

    @property
    def is_complete(self) -> bool:
        """Whether an update has run to its end with this version's features."""
        return not missing(with_models([]), self.setting("complete", []))

    @property
    def models(self) -> list[str]:
        with self.database.read() as sql:
            in_use = {each.name for each in cache.extractors_in_use(sql)}
            return [name for name in setting(sql, "models", []) if name in in_use]

    def setting(self, key: str, default: Any = None) -> Any:
        with self.database.read() as sql:
            return setting(sql, key, default)

    def set_setting(self, key: str, value: Any) -> None:
        with self.database.write() as sql:
            set_setting(sql, key, value)

    def preference(self, key: str) -> Any:
        """A JSON value that the user chose, or None. It makes `cbir forget` ask first."""
        return self.setting("user", {}).get(key)

    def set_preference(self, key: str, value: Any) -> None:
        with self.database.write() as sql:
            set_setting(sql, "user", setting(sql, "user", {}) | {key: value})

    def count(self, described_by: str | None = None) -> int:
        """How many paths there are, or how many have a model's vector."""
        with self.database.read() as sql:
            if described_by is None:
                return files.count(sql)
            return files.count_described(sql, of_model(described_by).fingerprint)

    def skipped(self) -> list[Skipped]:
        with self.database.read() as sql:
            return update.skipped_files(sql, self.root)

    def listing(self) -> tuple[list[Path], np.ndarray]:
        """Every path, with the number of its content."""
        with self.database.read() as sql:
            listed = self._listed
            if listed[0] != generation(sql):
                rows = list(files.listing(sql))
                paths = [self.root / os.fsdecode(path) for path, _ in rows]
                numbers = np.array([number for _, number in rows], int)
                self._listed = listed = (generation(sql), paths, numbers)
        return listed[1], listed[2]

    def features(self, name: str, numbers: np.ndarray) -> np.ndarray:
        with self.database.read() as sql:
            extractors = cache.extractors_in_use(sql)
        if name not in (held := [array for each in extractors for array in each.offered]):
            remedy = add_model(name) if name in models.MODELS else None
            raise CbirError(f"This index holds {', '.join(held)}, and no {name!r}.", remedy)
        extractor = owner_of(extractors, name)
        with self.database.read() as sql:
            if lacking := files.count(sql) - files.count_described(sql, extractor.fingerprint):
                raise CbirError(f"{lacking:,} pictures have no current {name} features.", UPDATE)
        rows = read_features(self.database, extractor, name, numbers, np.float32)
        if extractor.kinds.get(name) == "subject":
            rows /= np.linalg.norm(rows, axis=1, keepdims=True).clip(1e-9)
        return rows

    def thumbnail(self, number: int) -> bytes:
        with self.database.read() as sql:
            if jpeg := contents.thumbnail(sql, number):
                return jpeg
        raise NotFoundError("That picture is no longer in the collection.")

    def details(self, numbers: Sequence[int], paths: Sequence[Path] = ()) -> list[Details]:
        """With the files' `paths`, the dates from their sidecars and names count too."""
        folders = Folders(self.root, {})
        with self.database.read() as sql:
            dates = [files.date(sql, os.fsencode(folders.relative(path))) for path in paths]
            facts = zip_longest(contents.facts(sql, numbers), dates)
        return [
            Details(width, height, name, datetime.fromisoformat(x) if (x := date or own) else None)
            for (width, height, name, own), date in facts
        ]

    # Updating

    def update(
        self,
        added_models: Iterable[str],
        exclude: Iterable[str] | None,
        backend: pipeline.Backend,
        progress: Progress,
        finish: Callable[[Report], None],
        **choices: bool,
    ) -> Report:
        """`finish` runs while it is still the only update. `choices` are those of `update`."""
        with closing(backend), self._updating(progress):
            self.set_setting("models", sorted({*self.setting("models", []), *added_models}))
            if exclude is not None:
                patterns = {scan.exclude_pattern(self.root, each) for each in exclude}
                self.set_setting("exclude", sorted(patterns))
            donors = locate.donors(self.database.directory)
            report = update.update(self.database, self.root, donors, backend, progress, **choices)
            backend.release()
            finish(report)
            cache.snapshot(self.database, progress)
        return report

    def drop_model(self, name: str) -> None:
        dropped = {of_model(name).fingerprint, regions_of(name).fingerprint}
        with self._updating(lambda *_: None), self.database.write() as sql:
            left = [each for each in setting(sql, "models", []) if each != name]
            set_setting(sql, "models", left)
            set_setting(
                sql, "complete", [x for x in setting(sql, "complete", []) if x not in dropped]
            )
            contents.keep_only_features(sql, (each.fingerprint for each in with_models(left)))
            next_generation(sql)

    def is_updating(self) -> bool:
        try:
            with self._update_lock().acquire(blocking=False):
                return False
        except Timeout:
            return True

    @contextmanager
    def _updating(self, progress: Progress) -> Iterator[None]:
        """Be the only writer of files and features. The system frees the lock of a dead process."""
        lock = self._update_lock()
        while True:
            try:
                lock.acquire(timeout=0.5)
                break
            except Timeout:
                progress("Waiting for another update of this folder", 0, 0)
        try:
            yield
        finally:
            lock.release()

    def _update_lock(self) -> FileLock:
        return FileLock(self.database.directory / "update.lock")
