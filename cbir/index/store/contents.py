"""Contents, with their features and thumbnails, and the picture that each shows."""

import json
from collections.abc import Iterable, Iterator, Sequence

from cbir.index.records import Content, PictureKey
from cbir.index.store.database import Connection, one

_FACTS = (
    "pixel_hash",
    "width",
    "height",
    "format",
    "taken",
    "frames",
    "orientation",
    "is_cut_short",
)
_COLUMNS, _BLANKS = ", ".join(_FACTS), ", ".join("?" * len(_FACTS))


def put(sql: Connection, content: Content, *, refresh: bool = False) -> int:
    """Store what is missing of a content. `refresh` also replaces what an older decoder made."""
    facts = [getattr(content, name) for name in _FACTS]
    number = find(sql, content.digest)
    if number is None:
        query = f"INSERT INTO contents (digest, picture, {_COLUMNS}) VALUES (?, ?, {_BLANKS})"
        row = (content.digest, key_for(sql, content.pixel_hash), *facts)
        number = sql.execute(query, row).lastrowid
        assert number is not None
    elif refresh:
        if (content.frames or 1) > 1:
            _leave_first_frame(sql, number, content.pixel_hash)
        sql.execute(
            f"UPDATE contents SET ({_COLUMNS}) = ({_BLANKS}) WHERE id = ?", (*facts, number)
        )
        sql.execute("DELETE FROM thumbnails WHERE content = ?", (number,))
    sql.execute("INSERT OR IGNORE INTO thumbnails VALUES (?, ?)", (number, content.thumbnail))
    sql.executemany(
        "INSERT INTO features VALUES (?, ?, ?)"
        " ON CONFLICT DO UPDATE SET data = excluded.data WHERE data != excluded.data",
        [(number, *row) for row in content.features.items()],
    )
    return number


def _leave_first_frame(sql: Connection, number: int, pixel_hash: bytes) -> None:
    """Release 0.1.0 took all files with one first frame for one picture."""
    if one(sql, "SELECT frames FROM contents WHERE id = ?", number) is not None:
        return
    old, new = key_of(sql, number), key_for(sql, pixel_hash)
    sql.execute("UPDATE contents SET picture = ? WHERE id = ?", (new, number))
    if not one(sql, "SELECT 1 FROM contents JOIN files ON content = id WHERE picture = ?", old):
        # The last of them takes along the picture's earlier versions, and its arrival.
        sql.execute("UPDATE contents SET picture = ? WHERE picture = ?", (new, old))
        sql.execute("UPDATE OR IGNORE arrivals SET picture = ? WHERE picture = ?", (new, old))


def get(sql: Connection, number: int) -> Content | None:
    row = sql.execute(
        f"SELECT digest, {_COLUMNS}, jpeg"
        " FROM contents JOIN thumbnails ON content = id WHERE id = ?",
        (number,),
    ).fetchone()
    if row is None:
        return None
    features = sql.execute("SELECT fingerprint, data FROM features WHERE content = ?", (number,))
    return Content(*row, features=dict(features))  # type: ignore[misc]


def find(sql: Connection, digest: bytes) -> int | None:
    return one(sql, "SELECT id FROM contents WHERE digest = ?", digest)


def orientation(sql: Connection, digest: bytes) -> int | None:
    return one(sql, "SELECT orientation FROM contents WHERE digest = ?", digest)


def key_of(sql: Connection, number: int) -> PictureKey | None:
    return one(sql, "SELECT picture FROM contents WHERE id = ?", number)


def key_for(sql: Connection, pixel_hash: bytes) -> PictureKey:
    """A picture's key is the hash of the first pixels that showed it."""
    known = one(sql, "SELECT picture FROM contents WHERE pixel_hash = ?", pixel_hash)
    return PictureKey(known or pixel_hash)


def key_by_first_frame(sql: Connection, pixel_hash: bytes) -> PictureKey:
    """As `key_for`, where the hash may be release 0.1.0's, of an animation's first frame."""
    query = "SELECT DISTINCT picture FROM contents WHERE pixel_hash BETWEEN ? AND ? LIMIT 2"
    keys = sql.execute(query, (pixel_hash, pixel_hash + b"\xff" * 16)).fetchall()
    return keys[0][0] if len(keys) == 1 else key_for(sql, pixel_hash)


def showing(sql: Connection, key: PictureKey | None) -> list[int]:
    rows = sql.execute("SELECT id FROM contents WHERE picture = ? ORDER BY digest", (key,))
    return [number for (number,) in rows]


def inherit_key(sql: Connection, number: int, former: int) -> None:
    """Record that a content is an edit of a former one, unless it is a known picture itself."""
    sql.execute(
        "UPDATE contents SET picture = ? WHERE picture = ?"
        " AND picture NOT IN (SELECT picture FROM arrivals)",
        (key_of(sql, former), key_of(sql, number)),
    )


def newest(sql: Connection) -> int:
    return one(sql, "SELECT max(id) FROM contents") or 0


def note_arrival(sql: Connection, number: int) -> None:
    """A picture arrives once, however often it is then moved, copied, tagged or saved again."""
    sql.execute(
        "INSERT INTO arrivals (picture) SELECT picture FROM contents WHERE id = ?"
        " AND picture NOT IN (SELECT picture FROM arrivals)",
        (number,),
    )


def note_newcomer(sql: Connection, number: int) -> None:
    """Call it before a file is linked. A picture without one may bring labels from elsewhere."""
    sql.execute(
        "INSERT OR IGNORE INTO newcomers SELECT picture FROM contents AS new WHERE id = ?"
        " AND NOT EXISTS (SELECT 1 FROM contents JOIN files ON content = id"
        " WHERE picture = new.picture)",
        (number,),
    )


def last_arrival(sql: Connection) -> int:
    return one(sql, "SELECT max(number) FROM arrivals") or 0


def arrived_after(sql: Connection, arrival: int) -> dict[int, int]:
    """For each later content, the number of its arrival."""
    query = "SELECT id, number FROM arrivals JOIN contents USING (picture) WHERE number > ?"
    return dict(sql.execute(query, (arrival,)))


def thumbnail(sql: Connection, number: int) -> bytes | None:
    return one(sql, "SELECT jpeg FROM thumbnails WHERE content = ?", number)


def fingerprints(sql: Connection, digest: bytes) -> set[str]:
    rows = sql.execute(
        "SELECT fingerprint FROM contents JOIN features ON content = id"
        " WHERE digest = ? AND frames NOT NULL",
        (digest,),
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
    """Features and thumbnails stay for as long as a file or a label needs them.

    The small row in `contents` always stays, so that an old id or old pixels lead to their picture.
    """
    unused = sql.execute(
        "SELECT id FROM contents WHERE NOT EXISTS (SELECT 1 FROM files WHERE content = id)"
        " AND NOT EXISTS (SELECT 1 FROM labels WHERE content = id)"
    ).fetchall()
    sql.executemany("DELETE FROM features WHERE content = ?", unused)
    sql.executemany("DELETE FROM thumbnails WHERE content = ?", unused)
