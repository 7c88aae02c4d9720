"""Saved searches and drafts. Marks are a log of steps, so no writer overwrites another."""

import json
import os
import secrets
import time
from collections.abc import Callable, Sequence
from itertools import groupby
from operator import itemgetter
from typing import Any

from cbir.index.records import Content, Mark, SearchRecord, Step
from cbir.index.store import contents
from cbir.index.store.database import Connection, one

_IDLE_DRAFT_SECONDS = 30 * 24 * 3600
_SELECT = "SELECT id, name, query, seen, used, revision FROM searches"
_HAS_MARKS = "EXISTS (SELECT 1 FROM marks WHERE search = id AND role IN ('relevant', 'irrelevant'))"


def _records(sql: Connection, clause: str, *parameters: object) -> list[SearchRecord]:
    return [
        SearchRecord(key, name, json.loads(query), *rest)
        for key, name, query, *rest in sql.execute(f"{_SELECT} {clause}", parameters)
    ]


def by_id(sql: Connection, key: str) -> SearchRecord | None:
    return next(iter(_records(sql, "WHERE id = ?", key)), None)


def by_name(sql: Connection, name: str) -> SearchRecord | None:
    return next(iter(_records(sql, "WHERE name = ?", name)), None)


def saved(sql: Connection) -> list[SearchRecord]:
    return _records(sql, "WHERE name IS NOT NULL ORDER BY name COLLATE NOCASE")


def marked_drafts(sql: Connection) -> list[SearchRecord]:
    return _records(sql, f"WHERE name IS NULL AND {_HAS_MARKS} ORDER BY used DESC")


def is_same(sql: Connection, key: str, other: str | None) -> bool:
    """Whether two searches have the same log of marks."""
    log = "SELECT step, content, role FROM marks WHERE search = ? ORDER BY step, rowid"
    return sql.execute(log, (key,)).fetchall() == sql.execute(log, (other,)).fetchall()


def create(
    sql: Connection, name: str | None, query: dict[str, Any], seen: int, steps: Sequence[Step]
) -> str:
    key = secrets.token_hex(8)
    sql.execute(
        "INSERT INTO searches VALUES (?, ?, ?, ?, ?, 0)",
        (key, name, json.dumps(query), seen, time.time()),
    )
    for number, step in enumerate(steps):
        _insert(sql, key, number, step)
    return key


def steps(sql: Connection, key: str) -> list[Step]:
    """The first step holds the examples, and may be empty."""
    rows = sql.execute(
        "SELECT step, content, path, role FROM marks WHERE search = ? ORDER BY step, rowid", (key,)
    ).fetchall()
    loaded: dict[int, Content] = {}
    for number in {row[1] for row in rows}:
        content = contents.get(sql, number)
        assert content is not None
        loaded[number] = content
    found = {
        step: tuple(Mark(loaded[number], path, role) for _, number, path, role in marks)
        for step, marks in groupby(rows, itemgetter(0))
    }
    return [found.pop(0, ()), *found.values()]


def count_marks(sql: Connection, key: str) -> dict[str, int]:
    """How many pictures have each role, once later steps have replaced earlier ones."""
    rows = sql.execute(
        "SELECT role, count(*) FROM (SELECT role, max(marks.rowid) FROM marks"
        " JOIN contents ON content = id WHERE search = ? GROUP BY pixel_hash) GROUP BY role",
        (key,),
    )
    return dict(rows)


def cover(sql: Connection, key: str) -> bytes | None:
    return one(
        sql,
        "SELECT jpeg FROM marks JOIN thumbnails USING (content)"
        " WHERE search = ? AND role IN ('example', 'relevant') ORDER BY marks.rowid",
        key,
    )


def add_step(sql: Connection, key: str, step: Step) -> None:
    _insert(
        sql, key, (one(sql, "SELECT max(step) FROM marks WHERE search = ?", key) or 0) + 1, step
    )
    _touch(sql, key)


def drop_last_step(sql: Connection, key: str) -> None:
    sql.execute(
        "DELETE FROM marks WHERE search = ?1 AND step > 0"
        " AND step = (SELECT max(step) FROM marks WHERE search = ?1)",
        (key,),
    )
    _touch(sql, key)


def set_query(sql: Connection, key: str, query: dict[str, Any]) -> None:
    sql.execute("UPDATE searches SET query = ? WHERE id = ?", (json.dumps(query), key))
    _touch(sql, key)


def follow_folders(sql: Connection, renamed: Callable[[bytes], bytes]) -> None:
    """Point each filter on a sub-folder at that folder's present name."""
    for record in _records(sql, "WHERE json_extract(query, '$.where.folder') IS NOT NULL"):
        where = record.query["where"]
        if (folder := os.fsdecode(renamed(os.fsencode(where["folder"])))) != where["folder"]:
            set_query(sql, record.id, record.query | {"where": where | {"folder": folder}})


def set_seen(sql: Connection, key: str, seen: int) -> None:
    sql.execute("UPDATE searches SET seen = ?, used = ? WHERE id = ?", (seen, time.time(), key))


def rename(sql: Connection, key: str, name: str) -> None:
    sql.execute("UPDATE searches SET name = ? WHERE id = ?", (name, key))


def replace(sql: Connection, key: str, query: dict[str, Any], new_steps: Sequence[Step]) -> None:
    sql.execute("DELETE FROM marks WHERE search = ?", (key,))
    for number, step in enumerate(new_steps):
        _insert(sql, key, number, step)
    set_query(sql, key, query)


def delete(sql: Connection, key: str) -> None:
    sql.execute("DELETE FROM searches WHERE id = ?", (key,))


def delete_idle_drafts(sql: Connection) -> None:
    """Only those without a mark: marks are the user's work."""
    sql.execute(
        f"DELETE FROM searches WHERE name IS NULL AND used < ? AND NOT {_HAS_MARKS}",
        (time.time() - _IDLE_DRAFT_SECONDS,),
    )


def _insert(sql: Connection, key: str, number: int, step: Step) -> None:
    sql.executemany(
        "INSERT INTO marks VALUES (?, ?, ?, ?, ?)",
        [(key, number, contents.put(sql, mark.content), mark.path, mark.role) for mark in step],
    )


def _touch(sql: Connection, key: str) -> None:
    sql.execute(
        "UPDATE searches SET revision = revision + 1, used = ? WHERE id = ?", (time.time(), key)
    )
