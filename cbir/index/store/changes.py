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
    "found": "(path BLOB PRIMARY KEY, stamp TEXT, sidecars BLOB) WITHOUT ROWID",
    "pending": "(path BLOB, stamp TEXT, sidecars BLOB)",
    "vanished": "(path BLOB PRIMARY KEY, content INTEGER) WITHOUT ROWID",
    "added": "(path BLOB PRIMARY KEY) WITHOUT ROWID",
    "moves": "(origin BLOB PRIMARY KEY, path BLOB) WITHOUT ROWID",
}
_PAGE = 1000


def compare(sql: Connection, entries: Iterable[Entry]) -> None:
    """Take in the scan, and note which stored files it did not find."""
    with transaction(sql, "DEFERRED"):
        for name, columns in _TABLES.items():
            sql.execute(f"DROP TABLE IF EXISTS temp.{name}")
            sql.execute(f"CREATE TEMP TABLE {name} {columns}")
        sql.executemany("INSERT OR IGNORE INTO found VALUES (?, ?, ?)", entries)
        sql.execute(
            "INSERT INTO vanished SELECT path, content FROM files"
            " WHERE path NOT IN (SELECT path FROM found)"
        )
        sql.execute("CREATE INDEX temp.vanished_by_content ON vanished (content)")


def plan(sql: Connection, fingerprints: Sequence[str], *, retry: bool) -> int:
    """Queue and count the files that are new, touched, or short of features."""
    return sql.execute(
        """INSERT INTO pending SELECT path, found.stamp, found.sidecars
        FROM found LEFT JOIN files USING (path) LEFT JOIN skipped USING (path)
        WHERE (?1 OR skipped.stamp IS NOT found.stamp)
        AND (files.stamp IS NOT found.stamp OR files.sidecars != found.sidecars
        OR content IN (SELECT id FROM contents WHERE frames IS NULL) OR ?2 > (
            SELECT count(*) FROM features WHERE content = files.content
            AND fingerprint IN (SELECT value FROM json_each(?3))))""",
        (retry, len(fingerprints), json.dumps(fingerprints)),
    ).rowcount


def pending(sql: Connection, total: int) -> Iterator[Entry]:
    # In pages, because an open cursor would pin the write-ahead log for the whole run.
    for start in range(0, total, _PAGE):
        query = "SELECT * FROM pending WHERE rowid > ? ORDER BY rowid LIMIT ?"
        yield from map(Entry._make, sql.execute(query, (start, _PAGE)).fetchall())


def link(sql: Connection, entry: Entry, content: int, taken: str | None) -> Change:
    """Record that a file holds a content."""
    before = sql.execute("SELECT content, taken FROM files WHERE path = ?", entry[:1]).fetchone()
    files.put(sql, entry, content, taken)
    sql.execute("DELETE FROM skipped WHERE path = ?", (entry.path,))
    if before is not None:
        return "unchanged" if before == (content, taken) else "changed"
    origin = one(sql, "SELECT path FROM vanished WHERE content = ?", content)
    if origin is None:
        sql.execute("INSERT INTO added VALUES (?)", (entry.path,))
        return "added"
    sql.execute("DELETE FROM vanished WHERE path = ?", (origin,))
    sql.execute("DELETE FROM files WHERE path = ?", (origin,))
    sql.execute("INSERT INTO moves VALUES (?, ?)", (origin, entry.path))
    return "moved"


def renamed_folder(sql: Connection, folder: bytes) -> bytes:
    """Where a folder is now: where its files went, if none is left in it."""
    below = files.bounds(folder)
    if one(sql, "SELECT 1 FROM files WHERE path > ? AND path < ?", *below):
        return folder
    for origin, path in sql.execute("SELECT * FROM moves WHERE origin > ? AND origin < ?", below):
        if path.endswith(origin[len(folder) :]):
            return path.removesuffix(origin[len(folder) :])
    return folder


def count_found(sql: Connection) -> int:
    return one(sql, "SELECT count(*) FROM found")


def is_all_changed(sql: Connection, folder: bytes) -> bool:
    """Whether the scan found files below a folder, and no stored one among them as it was."""
    below = "WHERE path > ? AND path < ?"
    return bool(one(sql, f"SELECT 1 FROM found {below}", *files.bounds(folder))) and not one(
        sql, f"SELECT 1 FROM files JOIN found USING (path, stamp) {below}", *files.bounds(folder)
    )


def sample(
    sql: Connection, folder: bytes, size: int
) -> list[tuple[bytes, str, int, bytes, str | None]]:
    """Path, stamp, content and digest of a few stored files, with each path's present stamp."""
    return sql.execute(
        "SELECT path, files.stamp, id, digest, found.stamp FROM files JOIN contents ON id = content"
        " LEFT JOIN found USING (path) WHERE path > ? AND path < ? ORDER BY digest LIMIT ?",
        (*files.bounds(folder), size),
    ).fetchall()


def found_of_size(sql: Connection, size: int, limit: int) -> list[bytes]:
    rows = sql.execute("SELECT path FROM found WHERE stamp LIKE ? LIMIT ?", (f"{size} %", limit))
    return [path for (path,) in rows]


def namesakes(sql: Connection, paths: Sequence[bytes]) -> dict[bytes, list[bytes]]:
    """For each path, the two likeliest of the found ones with its name, whatever their suffix."""

    def stem(path: bytes) -> bytes:
        return path.rpartition(b"/")[2].rpartition(b".")[0]

    found: dict[bytes, list[bytes]] = {stem(path): [] for path in paths}
    for (path,) in sql.execute("SELECT path FROM found"):
        found.get(stem(path), []).append(path)
    return {
        path: sorted(
            found[stem(path)], key=lambda x: x.rpartition(b"/")[0] != path.rpartition(b"/")[0]
        )[:2]
        for path in paths
    }


def pass_over(sql: Connection, folder: bytes) -> None:
    """As if the scan had found nothing below a folder."""
    below = "WHERE path > ? AND path < ?"
    sql.execute(f"DELETE FROM found {below}", files.bounds(folder))
    sql.execute(
        f"REPLACE INTO vanished SELECT path, content FROM files {below}", files.bounds(folder)
    )


def is_still_away(sql: Connection, folder: bytes, path: bytes) -> bool:
    has_others = one(sql, "SELECT 1 FROM found WHERE path > ? AND path < ?", *files.bounds(folder))
    return bool(has_others and one(sql, "SELECT 1 FROM vanished WHERE path = ?", path))


def refilled_folders(sql: Connection, least: int) -> dict[bytes, bytes]:
    """The sub-folders that lost all their files, none by a move, and have new ones.

    Each comes with one of the lost paths.
    """
    paths = [path for (path,) in sql.execute("SELECT path FROM vanished")]
    parents = {path.rpartition(b"/")[0] for path in paths} - {b""}
    folders = {x.rsplit(b"/", up)[0] for x in parents for up in range(x.count(b"/") + 1)}

    def count(table: str, folder: bytes, column: str = "path") -> int:
        query = f"SELECT count(*) FROM {table} WHERE {column} > ? AND {column} < ?"
        return one(sql, query, *files.bounds(folder))

    def first_lost(folder: bytes) -> bytes:
        query = "SELECT path FROM vanished WHERE path > ? AND path < ?"
        return one(sql, query, *files.bounds(folder))

    def is_converted(folder: bytes) -> bool:
        stem, query = first_lost(folder).rpartition(b".")[0], "SELECT 1 FROM added"
        return bool(one(sql, f"{query} WHERE path > ? AND path < ?", stem + b".", stem + b"/"))

    return {
        each: first_lost(each)
        for each in folders
        if (gone := count("vanished", each)) >= least
        and (new := count("added", each))
        and count("files", each) == gone + new
        and not count("moves", each, "origin")
        and not is_converted(each)
    }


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
        (path, *files.bounds(path)),
    ).rowcount


def remove_vanished(sql: Connection) -> int:
    return sql.execute("DELETE FROM files WHERE path IN (SELECT path FROM vanished)").rowcount
