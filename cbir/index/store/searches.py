"""Saved searches and drafts. Their labels are in `cbir.labels`."""

import json
import os
import secrets
import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from cbir.arguments import as_list
from cbir.errors import CbirError
from cbir.index.records import UNSAVED, SearchRecord
from cbir.index.store.database import Connection, one
from cbir.text import encodable

_IDLE_DRAFT_SECONDS = 30 * 24 * 3600
_COLUMNS = ("id", "name", "used", "revision")
_HAS_UNSAVED_MARKS = f"""(ifnull(json_array_length(state, '$.undone'), 0) OR EXISTS (
    SELECT 1 FROM labels WHERE search = id AND step >= {UNSAVED} AND answer != 'skipped'))"""


def _records(sql: Connection, clause: str, *parameters: object) -> list[SearchRecord]:
    rows = sql.execute(f"SELECT state, {', '.join(_COLUMNS)} FROM searches {clause}", parameters)
    return [
        SearchRecord(**json.loads(state), **dict(zip(_COLUMNS, columns, strict=True)))
        for state, *columns in rows
    ]


def by_id(sql: Connection, key: str | None) -> SearchRecord | None:
    return next(iter(_records(sql, "WHERE id = ?", key and encodable(key))), None)


def by_name(sql: Connection, name: str) -> SearchRecord | None:
    return next(iter(_records(sql, "WHERE name = ?", name)), None)


def saved(sql: Connection) -> list[SearchRecord]:
    return _records(sql, "WHERE name IS NOT NULL ORDER BY name COLLATE NOCASE")


def marked_drafts(sql: Connection) -> list[SearchRecord]:
    return _records(sql, f"WHERE name IS NULL AND {_HAS_UNSAVED_MARKS} ORDER BY used DESC")


def has_corrections(sql: Connection) -> bool:
    return bool(one(sql, "SELECT 1 FROM labels WHERE name NOT NULL"))


def put(sql: Connection, record: SearchRecord) -> SearchRecord:
    """Store it as its next revision, under a new id if it has none."""
    key = record.id or secrets.token_hex(8)
    record = replace(record, id=key, used=time.time(), revision=record.revision + 1)
    state = {name: value for name, value in vars(record).items() if name not in _COLUMNS}
    sql.execute(
        "INSERT INTO searches VALUES (?1, ?2, ?3, ?4, ?5)"
        " ON CONFLICT (id) DO UPDATE SET (name, state, used, revision) = (?2, ?3, ?4, ?5)",
        (key, record.name, json.dumps(state, default=_refuse), record.used, record.revision),
    )
    return record


def _refuse(option: object) -> None:
    raise CbirError(
        "An index stores no code. To save, give the ranker, learner and selector by name."
    )


def follow_folders(sql: Connection, renamed: Callable[[bytes], bytes]) -> None:
    """Point each filter on a sub-folder at that folder's present name."""
    for record in _records(sql, "WHERE json_extract(state, '$.options.where.folder') NOT NULL"):
        if (options := with_folders(record.options, renamed)) != record.options:
            put(sql, replace(record, options=options))


def with_folders(
    options: Mapping[str, Any], renamed: Callable[[bytes], bytes]
) -> Mapping[str, Any]:
    """A filter has one folder or a list of them. One that is renamed to nothing is left out."""
    if not (given := options.get("where", {}).get("folder")):
        return options
    folders = [os.fsdecode(renamed(os.fsencode(each))) for each in as_list(given)]
    kept = list(filter(None, folders))
    folder = kept if len(kept) > 1 else next(iter(kept), None)
    return {**options, "where": options["where"] | {"folder": folder}}


def delete(sql: Connection, key: str | None) -> None:
    sql.execute("DELETE FROM searches WHERE id = ?", (key,))


def delete_idle_drafts(sql: Connection) -> None:
    sql.execute(
        f"DELETE FROM searches WHERE name IS NULL AND used < ? AND NOT {_HAS_UNSAVED_MARKS}",
        (time.time() - _IDLE_DRAFT_SECONDS,),
    )
