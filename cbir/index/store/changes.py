"""One scan set against the stored files.

The scan goes into temporary tables, so that memory does not grow with the number of files and
nobody else waits for it.
"""

import json
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal

from cbir.index.records import Entry
from cbir.index.store import files
from cbir.index.store.database import Connection, one, transaction
from cbir.text import encodable

Change = Literal["added", "changed", "moved", "unchanged"]

_TABLES = {
    "found": "(path BLOB PRIMARY KEY, stamp TEXT) WITHOUT ROWID",
    "pending": "(path BLOB, stamp TEXT)",
    "vanished": "(path BLOB PRIMARY KEY, content INTEGER) WITHOUT ROWID",
    "moves": "(origin BLOB PRIMARY KEY, path BLOB) WITHOUT ROWID",
}
_PAGE = 1000


def compare(sql: Connection, entries: Iterable[Entry]) -> None:
    """Take in the scan, and note which stored files it did not find."""
    with transaction(sql, "DEFERRED"):
        for name, columns in _TABLES.items():
            sql.execute(f"DROP TABLE IF EXISTS temp.{name}")
            sql.execute(f"CREATE TEMP TABLE {name} {columns}")
        sql.executemany("INSERT OR IGNORE INTO found VALUES (?, ?)", entries)
        sql.execute(
            "INSERT INTO vanished SELECT path, content FROM files"
            " WHERE path NOT IN (SELECT path FROM found)"
        )
        sql.execute("CREATE INDEX temp.vanished_by_content ON vanished (content)")


def plan(sql: Connection, fingerprints: Sequence[str], *, retry: bool) -> int:
    """Queue and count the files that are new, touched, or short of features."""
    return sql.execute(
        """INSERT INTO pending SELECT path, found.stamp
        FROM found LEFT JOIN files USING (path) LEFT JOIN skipped USING (path)
        WHERE (?1 OR skipped.stamp IS NOT found.stamp)
        AND (files.stamp IS NOT found.stamp OR ?2 > (
            SELECT count(*) FROM features WHERE content = files.content
            AND fingerprint IN (SELECT value FROM json_each(?3))))""",
        (retry, len(fingerprints), json.dumps(fingerprints)),
    ).rowcount


def pending(sql: Connection, total: int) -> Iterator[Entry]:
    # In pages, because an open cursor would pin the write-ahead log for the whole run.
    for start in range(0, total, _PAGE):
        query = "SELECT path, stamp FROM pending WHERE rowid > ? ORDER BY rowid LIMIT ?"
        yield from map(Entry._make, sql.execute(query, (start, _PAGE)).fetchall())


def link(sql: Connection, entry: Entry, content: int) -> Change:
    """Record that a file holds a content."""
    before = files.content_at(sql, entry.path)
    files.put(sql, entry, content)
    sql.execute("DELETE FROM skipped WHERE path = ?", (entry.path,))
    if before is not None:
        return "unchanged" if before == content else "changed"
    origin = one(sql, "SELECT path FROM vanished WHERE content = ?", content)
    if origin is None:
        return "added"
    sql.execute("DELETE FROM vanished WHERE path = ?", (origin,))
    sql.execute("DELETE FROM files WHERE path = ?", (origin,))
    sql.execute("INSERT INTO moves VALUES (?, ?)", (origin, entry.path))
    return "moved"


def renamed_folder(sql: Connection, folder: bytes) -> bytes:
    """Where a folder is now: where its files went, if none is left in it."""
    below = _below(folder)
    if one(sql, "SELECT 1 FROM files WHERE path > ? AND path < ?", *below):
        return folder
    for origin, path in sql.execute("SELECT * FROM moves WHERE origin > ? AND origin < ?", below):
        if path.endswith(origin[len(folder) :]):
            return path.removesuffix(origin[len(folder) :])
    return folder


def _below(folder: bytes) -> tuple[bytes, bytes]:
    # "0" is the byte after "/".
    return folder + b"/", folder + b"0"


def skip(sql: Connection, path: bytes, stamp: str | None, reason: str) -> None:
    """Record why a path is left out. Without a stamp, the next update tries it again."""
    sql.execute("REPLACE INTO skipped VALUES (?, ?, ?)", (path, stamp, encodable(reason)))


def unlink_if_changed(sql: Connection, path: bytes, digest: bytes) -> int:
    return sql.execute(
        "DELETE FROM files WHERE path = ? AND content NOT IN"
        " (SELECT id FROM contents WHERE digest = ?)",
        (path, digest),
    ).rowcount


def forget_old_skips(sql: Connection) -> None:
    sql.execute(
        "DELETE FROM skipped WHERE stamp IS NOT (SELECT stamp FROM found WHERE path = skipped.path)"
        " OR stamp IS NULL"
    )


def keep(sql: Connection, path: bytes) -> int:
    """Spare and count the vanished files at or below a path."""
    return sql.execute(
        "DELETE FROM vanished WHERE path = ? OR (path > ? AND path < ?)",
        (path, *_below(path)),
    ).rowcount


def remove_vanished(sql: Connection) -> int:
    return sql.execute("DELETE FROM files WHERE path IN (SELECT path FROM vanished)").rowcount
