"""The indexed and the skipped paths. A path is bytes, relative to the root, with "/"."""

from collections.abc import Iterator

from cbir.index.records import Entry
from cbir.index.store.database import Connection, one


def listing(sql: Connection) -> Iterator[tuple[bytes, int]]:
    """Each path with its content, in path order."""
    return sql.execute("SELECT path, content FROM files ORDER BY path")


def put(sql: Connection, entry: Entry, content: int) -> None:
    sql.execute("REPLACE INTO files VALUES (?, ?, ?)", (*entry, content))


def count(sql: Connection) -> int:
    return one(sql, "SELECT count(*) FROM files")


def count_distinct(sql: Connection) -> int:
    return one(sql, "SELECT count(DISTINCT content) FROM files")


def count_described(sql: Connection, fingerprint: str) -> int:
    query = "SELECT count(*) FROM files JOIN features USING (content) WHERE fingerprint = ?"
    return one(sql, query, fingerprint)


def content_at(sql: Connection, path: bytes) -> int | None:
    return one(sql, "SELECT content FROM files WHERE path = ?", path)


def stamp(sql: Connection, path: bytes) -> str | None:
    return one(sql, "SELECT stamp FROM files WHERE path = ?", path)


def sample(sql: Connection, size: int) -> list[tuple[bytes, str, bytes]]:
    """Path, stamp and digest of a few files from all over the collection."""
    return sql.execute(
        "SELECT path, stamp, digest FROM contents CROSS JOIN files ON content = id"
        " GROUP BY digest ORDER BY digest LIMIT ?",
        (size,),
    ).fetchall()


def skipped(sql: Connection) -> list[tuple[bytes, str]]:
    return sql.execute("SELECT path, reason FROM skipped ORDER BY path").fetchall()
