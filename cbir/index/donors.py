"""Other indexes that already know some of a folder's pictures."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from cbir.errors import CbirError
from cbir.index.records import Content
from cbir.index.store import contents
from cbir.index.store.database import Database, setting


class Donors:
    """They are only read, and one that is damaged or of another format gives nothing."""

    def __init__(self, directories: Iterable[Path]) -> None:
        self._databases: list[Database] = []
        self.models: set[str] = set()
        for directory in directories:
            with suppress(CbirError):
                if (database := Database(directory, migrate=False)).is_current:
                    with database.read() as sql:
                        self.models.update(setting(sql, "models", []))
                    self._databases.append(database)

    def content(self, digest: bytes) -> Content | None:
        """With all the features that any of them has."""
        found: Content | None = None
        for database in self._databases:
            with suppress(CbirError), database.connection() as sql:
                number = contents.find(sql, digest)
                if number and (own := contents.get(sql, number)) and own.frames:
                    found = replace(own, features={**own.features, **(found or own).features})
        return found

    def close(self) -> None:
        for database in self._databases:
            database.close()
