"""The part of the migration to format 2 that SQL alone cannot do."""

import json
from itertools import count, takewhile
from sqlite3 import Connection

from cbir.index.records import UNSAVED, UNSAVED_STRIDE
from cbir.text import encodable

# Format 1 did not record how many classes a correction was chosen among. Many is the safe guess.
_MANY = 1_000_000


def to_one_label_store(sql: Connection) -> None:
    searches = sql.execute("SELECT id, name, query, seen, revision FROM searches").fetchall()
    states = {key: _state(json.loads(query), seen) for key, _, query, seen, _ in searches}
    revisions = {key: revision for key, *_, revision in searches}
    unsaved = UNSAVED + UNSAVED_STRIDE * _move_corrections(sql)
    for key, name, query, _, _ in searches:
        state, steps = states[key], _steps(sql, key)
        if name is None:
            # A draft's steps are unsaved from the first in which it differs from its origin.
            saved = _steps(sql, state["origin"])
            pairs = zip(steps.items(), saved.items(), strict=False)
            shared = {0, *(n for (n, _), _ in takewhile(lambda x: x[0] == x[1], pairs))}
            steps = {n if n in shared else unsaved + n: marks for n, marks in steps.items()}
            state["base"] = states.get(state["origin"], state)["options"]
            if json.loads(query)["origin_revision"] == revisions.get(state["origin"]):
                state["undone"] = sorted(saved.keys() - shared)
        sql.execute("UPDATE searches SET query = ? WHERE id = ?", (json.dumps(state), key))
        sql.executemany(
            "INSERT INTO labels VALUES (?, ?, NULL, ?, ?, ?, NULL, 0)",
            [(number, key, *mark) for number, marks in steps.items() for mark in marks],
        )


def _state(query: dict, seen: int) -> dict:
    options = {name: query[name] for name in ("text", "where", "strictness")} | query["method"]
    return {"options": options, "origin": query.get("origin"), "seen": seen}


def _steps(sql: Connection, key: str | None) -> dict[int, tuple]:
    steps: dict[int, list] = {}
    query = "SELECT step, content, path, role FROM marks WHERE search = ? ORDER BY step, rowid"
    for number, *mark in sql.execute(query, (key,)):
        steps.setdefault(number, []).append(tuple(mark))
    return {number: tuple(marks) for number, marks in steps.items()}


def _move_corrections(sql: Connection) -> int:
    """Return the last step's number.

    Their times are unknown. They count as later than every mark, except a rejection in the saved
    search of the same name: there the mark must stay as the user last saw it.
    """
    [(last,)] = sql.execute("SELECT ifnull(max(step), 0) FROM marks")
    numbers = count(last + 1)
    for (stored,) in sql.execute("DELETE FROM settings WHERE key = 'corrections' RETURNING value"):
        for pixel_hash, names in json.loads(stored).items():
            content = _content(sql, picture := bytes.fromhex(pixel_hash))
            for name in map(encodable, names):
                number = -1 if _is_rejected(sql, picture, name) else next(numbers)
                row = (number, name, content, _MANY)
                sql.execute(
                    "INSERT INTO labels VALUES (?, NULL, ?, ?, NULL, 'relevant', NULL, ?)", row
                )
    sql.execute("REPLACE INTO settings VALUES ('last step', ?)", (str(last := next(numbers)),))
    return last


def _is_rejected(sql: Connection, picture: bytes, name: str) -> bool:
    roles = sql.execute(
        "SELECT role FROM marks JOIN searches ON search = searches.id"
        " JOIN contents ON content = contents.id WHERE name = ? AND picture = ?"
        " ORDER BY step DESC, marks.rowid DESC",
        (name, picture),
    ).fetchall()
    return roles[:1] == [("irrelevant",)]


def _content(sql: Connection, pixel_hash: bytes) -> int:
    sql.execute(
        "INSERT INTO contents SELECT NULL, randomblob(16), ?1, 0, 0, '', NULL, ?1"
        " WHERE NOT EXISTS (SELECT 1 FROM contents WHERE picture = ?1)",
        (pixel_hash,),
    )
    [(number,)] = sql.execute("SELECT max(id) FROM contents WHERE picture = ?", (pixel_hash,))
    return number
