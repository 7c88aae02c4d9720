"""The indexed and the skipped paths. A path is bytes, relative to the root, with "/"."""

from collections.abc import Iterator

from cbir.index.records import Entry
from cbir.index.store.database import Connection, one


def listing(sql: Connection) -> Iterator[tuple[bytes, int]]:
    """Each path with its content, in path order."""
    return sql.execute("SELECT path, content FROM files ORDER BY path")


def put(sql: Connection, entry: Entry, content: int, taken: str | None) -> None:
    """`taken` is the date from its sidecar or its name, if that differs from its content's."""
    row = (entry.path, entry.stamp, content, entry.sidecars, taken)
    sql.execute("REPLACE INTO files VALUES (?, ?, ?, ?, ?)", row)


def date(sql: Connection, path: bytes) -> str | None:
    return one(sql, "SELECT taken FROM files WHERE path = ?", path)


def dates(sql: Connection) -> dict[bytes, str]:
    return dict(sql.execute("SELECT path, taken FROM files WHERE taken NOT NULL"))


def paths_of(sql: Connection, content: int) -> list[bytes]:
    return [path for path, *_ in holders(sql, content)]


def holders(sql: Connection, content: int) -> list[Entry]:
    rows = sql.execute("SELECT path, stamp, sidecars FROM files WHERE content = ?", (content,))
    return list(map(Entry._make, rows))


def below(sql: Connection, folder: bytes, limit: int) -> list[tuple[bytes, int]]:
    """A few paths with their contents, from all over a folder."""
    query = "SELECT path, content FROM files WHERE path > ? AND path < ? ORDER BY stamp LIMIT ?"
    return sql.execute(query, (*bounds(folder), limit)).fetchall()


def bounds(folder: bytes) -> tuple[bytes, bytes]:
    """The paths below a folder sort between these: "0" is the byte after "/"."""
    return (folder + b"/", folder + b"0") if folder else (b"", b"\xff" * 256)


def holds(sql: Connection, content: int) -> bool:
    return bool(one(sql, "SELECT 1 FROM files WHERE content = ?", content))


def cut_short(sql: Connection) -> list[bytes]:
    query = "SELECT path FROM contents CROSS JOIN files ON content = id WHERE is_cut_short"
    return sorted(path for (path,) in sql.execute(query))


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
