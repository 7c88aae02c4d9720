"""Pictures by content, with their features and thumbnails."""

import json
from collections.abc import Iterable, Iterator, Sequence

from cbir.index.records import Content
from cbir.index.store.database import Connection, one


def put(sql: Connection, content: Content, *, refresh: bool = False) -> int:
    """Store what is missing of a content. `refresh` also replaces what an older decoder made."""
    facts = (content.pixel_hash, content.width, content.height, content.format, content.taken)
    number = find(sql, content.digest)
    if number is None:
        number = sql.execute(
            "INSERT INTO contents VALUES (NULL, ?, ?, ?, ?, ?, ?)", (content.digest, *facts)
        ).lastrowid
        assert number is not None
        sql.execute("INSERT INTO thumbnails VALUES (?, ?)", (number, content.thumbnail))
    elif refresh:
        sql.execute(
            "UPDATE OR IGNORE arrivals SET pixel_hash = ?"
            " WHERE pixel_hash = (SELECT pixel_hash FROM contents WHERE id = ?)",
            (content.pixel_hash, number),
        )
        sql.execute(
            "UPDATE contents SET (pixel_hash, width, height, format, taken) = (?, ?, ?, ?, ?)"
            " WHERE id = ?",
            (*facts, number),
        )
        sql.execute("REPLACE INTO thumbnails VALUES (?, ?)", (number, content.thumbnail))
    sql.executemany(
        "INSERT OR IGNORE INTO features VALUES (?, ?, ?)",
        [(number, *row) for row in content.features.items()],
    )
    return number


def get(sql: Connection, number: int) -> Content | None:
    row = sql.execute(
        "SELECT digest, pixel_hash, width, height, format, taken, jpeg"
        " FROM contents JOIN thumbnails ON content = id WHERE id = ?",
        (number,),
    ).fetchone()
    if row is None:
        return None
    features = sql.execute("SELECT fingerprint, data FROM features WHERE content = ?", (number,))
    return Content(*row[:7], features=dict(features))  # type: ignore[misc]


def find(sql: Connection, digest: bytes) -> int | None:
    return one(sql, "SELECT id FROM contents WHERE digest = ?", digest)


def same_picture(sql: Connection, digest: bytes, pixel_hash: bytes) -> list[int]:
    """The contents with these bytes or, failing that, these pixels."""
    rows = sql.execute(
        "SELECT id FROM contents WHERE digest = ?1 OR pixel_hash = ?2"
        " ORDER BY digest != ?1, digest",
        (digest, pixel_hash),
    )
    return [number for (number,) in rows]


def successors(sql: Connection, number: int) -> list[int]:
    """The contents with the pixels of one that no file holds any more."""
    rows = sql.execute(
        "SELECT id FROM contents WHERE pixel_hash IN (SELECT pixel_hash FROM contents WHERE id = ?1"
        " UNION SELECT pixel_hash FROM retagged WHERE content = ?1)",
        (number,),
    )
    return [each for (each,) in rows]


def newest(sql: Connection) -> int:
    return one(sql, "SELECT max(id) FROM contents") or 0


def note_arrival(sql: Connection, number: int) -> None:
    """A picture arrives once, however often it is then moved, copied or tagged."""
    sql.execute(
        "INSERT INTO arrivals (pixel_hash) SELECT pixel_hash FROM contents WHERE id = ?"
        " AND pixel_hash NOT IN (SELECT pixel_hash FROM arrivals)",
        (number,),
    )


def last_arrival(sql: Connection) -> int:
    return one(sql, "SELECT max(number) FROM arrivals") or 0


def arrived_after(sql: Connection, arrival: int) -> set[int]:
    query = "SELECT id FROM arrivals JOIN contents USING (pixel_hash) WHERE number > ?"
    return {number for (number,) in sql.execute(query, (arrival,))}


def thumbnail(sql: Connection, number: int) -> bytes | None:
    return one(sql, "SELECT jpeg FROM thumbnails WHERE content = ?", number)


def fingerprints(sql: Connection, digest: bytes) -> set[str]:
    rows = sql.execute(
        "SELECT fingerprint FROM contents JOIN features ON content = id WHERE digest = ?", (digest,)
    )
    return {fingerprint for (fingerprint,) in rows}


def features(sql: Connection, numbers: Sequence[int], fingerprint: str) -> list[bytes | None]:
    """One packed row for each content, in the order given."""
    rows = sql.execute(
        "SELECT data FROM json_each(?) LEFT JOIN features ON content = value AND fingerprint = ?"
        " ORDER BY json_each.rowid",
        (json.dumps(numbers), fingerprint),
    )
    return [data for (data,) in rows]


def facts(sql: Connection, numbers: Sequence[int]) -> list[tuple[int, int, str, str]]:
    """Width, height, format and date taken ("" if unknown), in the order given."""
    return sql.execute(
        "SELECT ifnull(width, 0), ifnull(height, 0), ifnull(format, ''), ifnull(taken, '')"
        " FROM json_each(?) LEFT JOIN contents ON contents.id = value ORDER BY json_each.rowid",
        (json.dumps(numbers),),
    ).fetchall()


def described(sql: Connection, fingerprint: str) -> Iterator[int]:
    """The contents on disk that have these features, shuffled by their pixels alone."""
    rows = sql.execute(
        "SELECT id FROM contents WHERE EXISTS (SELECT 1 FROM files WHERE content = id)"
        " AND EXISTS (SELECT 1 FROM features WHERE content = id AND fingerprint = ?)"
        " ORDER BY pixel_hash, digest",
        (fingerprint,),
    )
    return (number for (number,) in rows)


def keep_only_features(sql: Connection, wanted: Iterable[str]) -> None:
    sql.execute(
        "DELETE FROM features WHERE rowid IN (SELECT rowid FROM features"
        " WHERE fingerprint NOT IN (SELECT value FROM json_each(?)))",
        (json.dumps(list(wanted)),),
    )


def delete_unused(sql: Connection) -> None:
    """A content stays for as long as a file holds it or a mark names it."""
    unused = sql.execute(
        "DELETE FROM contents WHERE NOT EXISTS (SELECT 1 FROM files WHERE content = id)"
        " AND NOT EXISTS (SELECT 1 FROM marks WHERE content = id) RETURNING id, pixel_hash"
    )
    sql.executemany(
        "INSERT INTO retagged SELECT ?1, ?2 FROM contents WHERE pixel_hash = ?2 LIMIT 1",
        unused.fetchall(),
    )
