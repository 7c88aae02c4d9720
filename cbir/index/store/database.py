"""Connections, transactions, settings and the format version."""

import json
import os
import sqlite3
import weakref
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from cbir.errors import CbirError, DiskFullError
from cbir.index.store.network import is_remote
from cbir.index.store.schema import APPLICATION_ID, MIGRATIONS

FILE_NAME = "index.sqlite"
RESERVE, _RESERVE_BYTES = "cbir-reserve", 500_000
BUSY_SECONDS = 60

Connection = sqlite3.Connection


class Database:
    """One index file, shared by any number of threads and processes.

    Without `migrate` an older format stays as it is, and only its settings and files can be read.
    """

    def __init__(self, directory: Path, *, migrate: bool = True) -> None:
        self.directory = directory
        self.file = directory / FILE_NAME
        self._idle: list[Connection] = []
        self._inode: int | None = None
        weakref.finalize(self, _close_all, self._idle)
        # Even reading needs a little room. A first failure gives up the reserve.
        with suppress(DiskFullError), self.read() as sql:
            self._version(sql)
        with self.read() as sql:
            version = self._version(sql)
        if version < len(MIGRATIONS) and (migrate or not version):
            self._migrate()
        self.is_current = migrate or version in (0, len(MIGRATIONS))
        if migrate:
            self._choose_journal()
        self._inode = self._current_inode()

    def close(self) -> None:
        _close_all(self._idle)

    @contextmanager
    def connection(self) -> Iterator[Connection]:
        """Lend a connection, and turn SQLite's errors into ones that a user can act on."""
        # SQLite would go on writing to a deleted file, and the work would be lost.
        if self._inode is not None and self._inode != self._current_inode():
            raise CbirError(f"The index {self.file} has been deleted or replaced. Open it again.")
        try:
            try:
                sql = self._idle.pop()
            except IndexError:
                sql = self._connect()
            try:
                yield sql
            finally:
                self._idle.append(sql)
        except (sqlite3.IntegrityError, sqlite3.ProgrammingError):
            raise
        except sqlite3.DatabaseError as error:
            raise self._explain(error) from error

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """A snapshot that no writer disturbs."""
        with self.connection() as sql, transaction(sql, "DEFERRED"):
            yield sql

    @contextmanager
    def write(self) -> Iterator[Connection]:
        with self.connection() as sql, transaction(sql):
            yield sql

    def keep_reserve(self) -> None:
        """Hold some of the disk, to give up when it is full, so that searches can go on."""
        with suppress(OSError), (self.directory / RESERVE).open("xb") as file:
            # Random, as some file systems compress.
            file.write(os.urandom(_RESERVE_BYTES))

    def copy_to(self, directory: Path) -> None:
        directory.mkdir(0o700, parents=True, exist_ok=True)
        unfinished = directory / "copy"
        with self.connection() as sql, closing(sqlite3.connect(unfinished)) as copy:
            sql.backup(copy)
            with copy:
                copy.execute("DELETE FROM settings WHERE key IN ('root', 'former roots', 'id')")
        unfinished.replace(directory / FILE_NAME)

    def _current_inode(self) -> int | None:
        try:
            return self.file.stat().st_ino
        except OSError:
            return None

    def _connect(self) -> Connection:
        sql = sqlite3.connect(
            self.file, timeout=BUSY_SECONDS, isolation_level=None, check_same_thread=False
        )
        sql.execute("PRAGMA foreign_keys = ON")
        return sql

    def _version(self, sql: Connection) -> int:
        has_tables = one(sql, "SELECT count(*) FROM sqlite_master")
        if has_tables and one(sql, "PRAGMA application_id") != APPLICATION_ID:
            raise CbirError(f"{self.file} is not a cbir index. Choose another index folder.")
        version = one(sql, "PRAGMA user_version")
        if version > len(MIGRATIONS):
            raise CbirError(
                f"The index {self.file} was written by a newer version of cbir "
                f"(format {version}; this one reads up to {len(MIGRATIONS)}). Upgrade cbir."
            )
        return version

    def _choose_journal(self) -> None:
        """The log needs shared memory. Without it, readers and writers take turns."""
        mode = "delete" if is_remote(self.directory) else "wal"
        with self.connection() as sql:
            if one(sql, "PRAGMA journal_mode") != mode:
                sql.execute(f"PRAGMA journal_mode = {mode}")

    def _migrate(self) -> None:
        with self.connection() as sql:
            sql.execute("PRAGMA page_size = 16384")
            # Gives the disk back what removed pictures and dropped models held.
            sql.execute("PRAGMA auto_vacuum = FULL")
            with transaction(sql):
                for migration in MIGRATIONS[self._version(sql) :]:
                    for statement in migration:
                        statement(sql) if callable(statement) else sql.execute(statement)
                sql.execute(f"PRAGMA application_id = {APPLICATION_ID}")
                sql.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")

    def _explain(self, error: sqlite3.DatabaseError) -> CbirError:
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if code in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED):
            return CbirError(
                f"Another program has kept the index {self.file} to itself for too long. "
                "Close it and try again."
            )
        if code in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR):
            with suppress(OSError):
                (self.directory / RESERVE).unlink()
            return DiskFullError(
                f"Cannot write the index {self.file}: the disk is full or failing ({error}). "
                "Free some space and run again; finished work is kept."
            )
        if code in (sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_PERM):
            return CbirError(
                f"Cannot open the index {self.file} for writing ({error}). "
                "Check its permissions, or choose another index folder."
            )
        return CbirError(
            f"The index {self.file} is damaged ({error}). Restore it from a backup, "
            "or move it aside and index the folder again."
        )


def _close_all(connections: list[Connection]) -> None:
    while connections:
        connections.pop().close()


@contextmanager
def transaction(sql: Connection, kind: str = "IMMEDIATE") -> Iterator[None]:
    with sql:
        sql.execute(f"BEGIN {kind}")
        yield


def one(sql: Connection, query: str, *parameters: object) -> Any:
    """The first column of the first row, or None."""
    row = sql.execute(query, parameters).fetchone()
    return row and row[0]


def setting(sql: Connection, key: str, default: Any = None) -> Any:
    value = one(sql, "SELECT value FROM settings WHERE key = ?", key)
    return default if value is None else json.loads(value)


def set_setting(sql: Connection, key: str, value: Any) -> None:
    sql.execute("REPLACE INTO settings VALUES (?, ?)", (key, json.dumps(value)))


def generation(sql: Connection) -> str:
    """A token that changes whenever what a search can see does."""
    return setting(sql, "generation", "")


def next_generation(sql: Connection) -> None:
    # Random, not counted: an index restored from a backup must not match a later cache.
    set_setting(sql, "generation", one(sql, "SELECT hex(randomblob(8))"))
