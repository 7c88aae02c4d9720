"""The part of the migration to format 2 that SQL alone cannot do."""

import json
from itertools import count
from sqlite3 import Connection

from cbir.index.records import UNSAVED
from cbir.text import encodable

# Format 1 did not record how many classes a correction was chosen among. Many is the safe guess.
_MANY = 1_000_000


def to_one_label_store(sql: Connection) -> None:
    searches = sql.execute("SELECT id, name, query, seen, revision FROM searches").fetchall()
    states = {key: _state(json.loads(query), seen) for key, _, query, seen, _ in searches}
    revisions = {key: revision for key, *_, revision in searches}
    for key, name, query, _, _ in searches:
        state, steps = states[key], _steps(sql, key)
        if name is None:
            # A draft's steps are unsaved, unless the search that it was copied from has them.
            saved = {marks: number for number, marks in _steps(sql, state["origin"]).items()}
            steps = {n and saved.pop(marks, UNSAVED + n): marks for n, marks in steps.items()}
            state["base"] = states.get(state["origin"], state)["options"]
            if json.loads(query)["origin_revision"] == revisions.get(state["origin"]):
                state["undone"] = list(filter(None, saved.values()))
        sql.execute("UPDATE searches SET query = ? WHERE id = ?", (json.dumps(state), key))
        sql.executemany(
            "INSERT INTO labels VALUES (?, ?, NULL, ?, ?, ?, NULL, 0)",
            [(number, key, *mark) for number, marks in steps.items() for mark in marks],
        )
    _move_corrections(sql)


def _state(query: dict, seen: int) -> dict:
    options = {name: query[name] for name in ("text", "where", "strictness")} | query["method"]
    return {"options": options, "origin": query.get("origin"), "seen": seen}


def _steps(sql: Connection, key: str | None) -> dict[int, tuple]:
    steps: dict[int, list] = {}
    query = "SELECT step, content, path, role FROM marks WHERE search = ? ORDER BY step, rowid"
    for number, *mark in sql.execute(query, (key,)):
        steps.setdefault(number, []).append(tuple(mark))
    return {number: tuple(marks) for number, marks in steps.items()}


def _move_corrections(sql: Connection) -> None:
    """It is unknown whether a class was a folder or a saved search, so both get the label."""
    [(last,)] = sql.execute("SELECT ifnull(max(step), 0) FROM marks")
    numbers = count(last + 1)
    for (stored,) in sql.execute("DELETE FROM settings WHERE key = 'corrections' RETURNING value"):
        for pixel_hash, names in json.loads(stored).items():
            content = _content(sql, bytes.fromhex(pixel_hash))
            for name, number in zip(map(encodable, names), numbers, strict=False):
                sql.execute(
                    "INSERT INTO labels SELECT ?1, *, ?3, NULL, 'relevant', NULL, ?4"
                    " FROM (SELECT NULL, ?2 UNION SELECT id, NULL FROM searches WHERE name = ?2)",
                    (number, name, content, _MANY),
                )
    sql.execute("REPLACE INTO settings VALUES ('last step', ?)", (str(next(numbers)),))


def _content(sql: Connection, pixel_hash: bytes) -> int:
    sql.execute(
        "INSERT INTO contents SELECT NULL, randomblob(16), ?1, 0, 0, '', NULL, ?1"
        " WHERE NOT EXISTS (SELECT 1 FROM contents WHERE picture = ?1)",
        (pixel_hash,),
    )
    [(number,)] = sql.execute("SELECT max(id) FROM contents WHERE picture = ?", (pixel_hash,))
    return number
