"""An open index: its store, its root, and the current catalog."""

import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from cbir.index import cache
from cbir.index.catalog import Catalog
from cbir.index.report import Progress
from cbir.index.store.database import Database, generation

# While an update runs, searches spend at most about one part in this many on catching up.
_PATIENCE = 20


class Index:
    def __init__(self, database: Database, root: Path) -> None:
        self.database, self.root = database, root
        self._catalog: Catalog | None = None
        self._fresh_until = 0.0
        self._loading = threading.Lock()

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
                self._catalog = Catalog(self.database, self.root, cache.snapshot(self.database))
                self._fresh_until = started + _PATIENCE * (time.monotonic() - started)
                return self._catalog
        return self.catalog()

    def close(self) -> None:
        self._catalog = None
        self.database.close()

    def is_updating(self) -> bool:
        try:
            with self._update_lock().acquire(blocking=False):
                return False
        except Timeout:
            return True

    @contextmanager
    def updating(self, progress: Progress) -> Iterator[None]:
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

    def names_for(self, path: Path) -> Iterator[bytes]:
        """What the index may call this path, which can reach the root through links."""
        path = Path(os.path.abspath(path))
        if path.is_relative_to(self.root):
            yield os.fsencode(path.relative_to(self.root).as_posix())
        real_root = os.path.realpath(self.root)
        for parent in path.parents:
            place = Path(os.path.realpath(parent), path.relative_to(parent))
            if place.is_relative_to(real_root):
                yield os.fsencode(place.relative_to(real_root).as_posix())

    def _update_lock(self) -> FileLock:
        return FileLock(self.database.directory / "update.lock")
