"""Histories that the pinned index does not hold, written straight into format 1."""

import json
import sqlite3
from contextlib import closing

import pytest

import cbir
from cbir.index.store.schema import APPLICATION_ID, MIGRATIONS
from folders import fill

METHOD = {"features": [], "ranker": "fused", "learner": "lssvm", "selector": "top", "mix": None}
QUERY = {"text": None, "where": {}, "strictness": 0, "method": METHOD}


def format_1(folder, saved, draft, corrections=(), revision=0):
    """`saved` and `draft` are the roles given to picture 2, one a step, in a search "s"."""
    folder.mkdir(parents=True)
    with closing(sqlite3.connect(folder / "index.sqlite")) as sql, sql:
        sql.executescript(";".join(MIGRATIONS[0]))
        sql.executescript(f"PRAGMA user_version = 1; PRAGMA application_id = {APPLICATION_ID}")
        for number in (1, 2):
            row = (number, bytes([number]), bytes([number]))
            sql.execute("INSERT INTO contents VALUES (?, ?, ?, 9, 9, 'jpeg', NULL)", row)
        copy = QUERY | {"origin": "a", "origin_revision": revision}
        for key, name, query, roles in (("a", "s", QUERY, saved), ("b", None, copy, draft)):
            row = (key, name, json.dumps(query))
            sql.execute("INSERT INTO searches VALUES (?, ?, ?, 0, 4e9, 0)", row)
            for step, role in enumerate(["example", *roles]):
                row = (key, step, min(step + 1, 2), b"x.jpg", role)
                sql.execute("INSERT INTO marks VALUES (?, ?, ?, ?, ?)", row)
        stored = json.dumps({"02": list(corrections)})
        sql.execute("INSERT INTO settings VALUES ('corrections', ?)", (stored,))
    return folder


@pytest.fixture
def upgraded(tmp_path, backend):
    def open_with(*history):
        photos = cbir.Collection(fill(tmp_path / "photos"), format_1(tmp_path / "index", *history))
        photos.update()
        return photos

    return open_with


def role(search):
    return "relevant" if search.relevant else "irrelevant" if search.irrelevant else "cleared"


@pytest.mark.parametrize(
    ("saved", "draft"),
    [
        ("relevant", "irrelevant relevant"),
        ("relevant irrelevant relevant", "relevant irrelevant"),
        ("relevant cleared relevant", "relevant cleared"),
        ("irrelevant", "irrelevant relevant irrelevant"),
    ],
)
def test_repeated_steps_keep_their_order(upgraded, saved, draft):
    photos = upgraded(saved.split(), draft.split())
    assert role(photos.saved("s")) == saved.split()[-1]
    assert role(photos.resume("b")) == draft.split()[-1]
    assert [each.id for each in photos.searches.drafts()] == ["b"]
    photos.resume("b").save("s")
    assert role(photos.saved("s")) == draft.split()[-1]


def test_a_rejection_is_not_overruled_by_a_correction_of_unknown_age(upgraded):
    photos = upgraded(["irrelevant"], ["irrelevant"], ["s"])
    assert role(search := photos.saved("s")) == role(photos.resume("b")) == "irrelevant"
    assert search.undo()
    assert role(search) == "relevant"


def test_indexing_one_folder_leaves_other_indexes_in_their_format(home, folder, backend):
    other = format_1(home / "indexes/other", [], [])
    cbir.Collection(folder).update()
    with closing(sqlite3.connect(other / "index.sqlite")) as sql:
        assert sql.execute("PRAGMA user_version").fetchone() == (1,)
