"""The routes of the Tag and Map views, and exports."""

import io
import json
import os
import shutil
import zipfile

import pytest

from cbir.tagging import Tagger, collection_map
from folders import names, photo, put


@pytest.fixture
def tagging(client, folder):
    for kind in ("cat", "rocket"):
        put(folder / f"{kind}.jpg", photo(kind, 9))
    client.update()
    client.ask("POST", "tags/source", {})
    return client


def test_the_routes_tag_as_the_library_does(tagging, photos):
    tagger = Tagger(photos, photos.root)
    summary = tagging.ask("GET", "tags/summary")
    assert {each["name"]: each["pictures"] for each in summary["labels"]} == tagger.counts()
    assert summary["accuracy"] == tagger.accuracy
    assert tagging.paths("tags/pictures", part="doubtful") == names(photos, tagger.least_certain())
    assert tagging.ask("GET", "tags/download", format="json") == [x.record() for x in tagger.tags()]
    tagging.ask("POST", "tags/threshold", {"min_confidence": 1})
    assert set(tagging.paths("tags/pictures", part="unlabelled")) == {"cat.jpg", "rocket.jpg"}


def test_corrections_sent_twice_are_one_step_and_cover_copies(tagging, photos, folder):
    put(folder / "copy.jpg", photo("cat", 9))
    tagging.update()
    ids = dict(zip(names(photos), [hit.id for hit in photos.hits()], strict=True))
    for _ in range(2):
        body = {"labels": {ids["cat.jpg"]: "coffee", "999-00000000": "cat"}}
        answer = tagging.ask("POST", "tags/corrections", body)
    assert answer["labels"] == {ids["cat.jpg"]: "coffee", ids["copy.jpg"]: "coffee"}
    assert answer["missing"] == ["999-00000000"]
    assert tagging.ask("POST", "tags/undo") == {
        "labels": {},
        "rejected": [],
        "can_undo": False,
        "missing": [],
    }


def test_the_server_says_which_copies_share_a_mark(client, photos, folder):
    put(folder / "copy.jpg", photo("cat", 1))
    client.update()
    search, ids = client.search(), dict(zip(names(photos), photos.hits(), strict=True))
    marks = client.ask("POST", f"{search}/marks", {"irrelevant": [ids["cat/1.jpg"].id]})
    assert marks["copies"] == {ids["copy.jpg"].id: "irrelevant"}
    marks = client.ask("POST", f"{search}/marks", {"cleared": [ids["copy.jpg"].id]})
    assert (marks["irrelevant"], marks["copies"]) == ([], {})


def test_the_map_is_the_librarys_and_is_coloured_by_tags_or_a_search(tagging, photos):
    drawn, points = collection_map(photos), tagging.ask("GET", "map")
    assert [x["path"] for x in points] == names(photos, drawn.hits)
    assert [x["x"] for x in points] == pytest.approx(drawn.coordinates[:, 0], abs=1e-5)
    by_tag = {x["path"]: x["group"] for x in tagging.ask("GET", "map", tags=True)}
    assert (by_tag["cat.jpg"], by_tag["coffee/0.jpg"]) == ("cat", "coffee")
    by_score = tagging.ask("GET", "map", search=tagging.search().partition("/")[2])
    assert [x["path"] for x in by_score if x["group"] == "right"] == ["cat/0.jpg"]


@pytest.mark.parametrize("of_tags", [False, True])
def test_a_zip_counts_its_missing_files_or_is_refused(tagging, folder, of_tags):
    route, chosen = ("tags", {"label": "cat"}) if of_tags else (tagging.search(), {"k": 99})
    request = {"format": "zip", **chosen}
    (folder / "cat/1.jpg").unlink()
    assert [x["path"] for x in tagging.ask("POST", f"{route}/export", request)] == ["cat/1.jpg"]
    download = tagging.get(f"/api/{route}/download", params=request)
    assert download.headers["cbir-not-exported"] == "1"
    assert "not exported.txt" in zipfile.ZipFile(io.BytesIO(download.content)).namelist()
    folder.rename(folder.with_name("away"))
    for refused in (
        tagging.post(f"/api/{route}/export", json=request),
        tagging.get(f"/api/{route}/download", params=request),
    ):
        assert (refused.status_code, "plug that in" in refused.text) == (400, True)


@pytest.mark.skipif(os.name == "nt", reason="links need a privilege")
def test_a_shared_page_stays_inside_its_collection(shared, folder, tmp_path):
    outside = shutil.copytree(folder, tmp_path / "sorted")
    shutil.copytree(outside, folder / ".private")
    (folder / "link").symlink_to(outside)
    for each in (str(outside), "../sorted", "link", ".private"):
        assert shared.post("/api/tags/source", json={"folder": each}).status_code == 403
    (folder / "link").unlink()
    shared.ask("POST", "tags/source", {})
    listed = shared.get("/api/tags/download", params={"format": "json"}).text
    assert {"path": "cat/0.jpg", "label": "cat", "confidence": 1} in json.loads(listed)
    target = {"folder": str(tmp_path / "out"), "format": "copy"}
    assert shared.post("/api/tags/export", json=target).status_code == 403


def test_a_search_that_needs_a_missing_model_opens_and_can_be_repaired(client, photos, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("cbir.search.space.SearchSpace.check", lambda space: None)
        photos.search(photos.paths[0], text="a cat", strictness=0.5).save("cats")
    opened = client.ask("POST", f"saved/{client.ask('GET', 'saved')[0]['id']}/open")
    assert "siglip2" in opened["problem"]
    repaired = client.ask("POST", f"searches/{opened['id']}/repair")
    assert (repaired["dropped"], repaired["problem"]) == (["text"], None)
    assert repaired["options"]["strictness"] == 0.5
    assert photos.saved("cats").query.text == "a cat"
