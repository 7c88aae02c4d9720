"""The `labels` table. A row belongs to a search, and follows its renames, or else to a name."""

import json
from collections.abc import Callable, Iterable
from dataclasses import replace

from cbir.index.records import Picture, SearchRecord
from cbir.index.store import contents
from cbir.index.store.database import Connection, set_setting, setting
from cbir.labels.label import Label, Steps
from cbir.text import encodable

# A search's id, or a name.
Owner = tuple[str | None, str | None]


def last_step(sql: Connection) -> int:
    """It rises with every change of the saved labels."""
    return setting(sql, "last step", 0)


def next_step(sql: Connection) -> int:
    set_setting(sql, "last step", number := last_step(sql) + 1)
    return number


def marks(sql: Connection, search: str | None) -> Steps:
    return _read(sql, "search = ? AND NOT among", search)


def corrections(sql: Connection, name: str) -> Steps:
    """Those made under this name, or in tagging from the saved search that has it now."""
    owners = "name = ?1 OR search = (SELECT id FROM searches WHERE name = ?1)"
    return _read(sql, f"among AND ({owners})", encodable(name))


def corrected_names(sql: Connection) -> list[str]:
    query = "SELECT DISTINCT name FROM labels WHERE name NOT NULL"
    return [name for (name,) in sql.execute(query)]


def insert(
    sql: Connection, number: int, labels: Iterable[Label], owner_of: Callable[[Label], Owner]
) -> tuple[Label, ...]:
    """Return the labels as stored, which need not carry their pictures' contents."""
    stored = []
    for label in labels:
        picture, box = label.picture, label.box and json.dumps(label.box)
        content_id = contents.put(sql, picture.content) if picture.content else picture.content_id
        path = next(iter(picture.paths), None)
        row = (number, *owner_of(label), content_id, path, label.answer, box, label.among)
        sql.execute("INSERT INTO labels VALUES (?, ?, ?, ?, ?, ?, ?, ?)", row)
        content = picture.content if label.answer == "example" else None
        stored.append(
            replace(label, picture=Picture(picture.key, picture.paths, content_id, content))
        )
    return tuple(stored)


def delete(sql: Connection, search: str | None, step: int | None = None) -> None:
    """One step of a search's marks, or all."""
    query = "DELETE FROM labels WHERE search = ? AND NOT among AND step = ifnull(?, step)"
    sql.execute(query, (search, step))


def attach_corrections(sql: Connection, search: SearchRecord) -> None:
    """Before a rename: give a search its own copy of the corrections made under its name."""
    sql.execute(
        "INSERT INTO labels SELECT step, ?, NULL, content, path, answer, box, among"
        " FROM labels WHERE name = ? ORDER BY rowid",
        (search.id, search.name),
    )


def delete_correction(sql: Connection, step: int) -> None:
    sql.execute("DELETE FROM labels WHERE among AND step = ?", (step,))


def stand_in_path(key: bytes) -> bytes:
    """For a label that came from another collection, until its picture turns up in this one."""
    return f"not in this collection ({key[:4].hex()})".encode()


def _read(sql: Connection, condition: str, parameter: object) -> Steps:
    rows = sql.execute(
        "SELECT step, picture, content, path, answer, box, among FROM labels"
        f" JOIN contents ON content = id WHERE {condition} ORDER BY labels.rowid",
        (parameter,),
    )
    steps: dict[int, list[Label]] = {}
    for number, key, content_id, path, answer, box, among in rows:
        if answer == "example":
            # A copy of a search in memory needs its examples even after the original is deleted.
            content = contents.get(sql, content_id)
            picture = Picture(key, (path,) if path else (), content_id, content)
        else:
            picture = Picture(key, (path or stand_in_path(key),), content_id)
        label = Label(picture, answer, box and tuple(json.loads(box)), among=among)
        steps.setdefault(number, []).append(label)
    return {number: tuple(labels) for number, labels in steps.items()}
