"""Regions through a collection, with a model that reads a patch's colour as what it shows."""

import io
import json
import shutil
import sqlite3
from contextlib import closing

import numpy as np
import pytest
from fastapi.testclient import TestClient
from PIL import Image

import cbir
from cbir.cli import main
from cbir.evaluation import Protocol, curves, measure
from cbir.features.extractors import regions_of
from cbir.features.models import embed
from cbir.search import space
from cbir.server import api
from cbir.server.workspace import Workspace
from cbir.tagging import Tagger
from models import tiny

PALETTE = np.array([(r, g, b) for r in (0, 128, 255) for g in (0, 128, 255) for b in (0, 128, 255)])
MEANINGS = np.random.default_rng(0).normal(size=(len(PALETTE), tiny.WIDTH)).astype(np.float32)
THING = 18  # Red.


class ColourReader:
    def run(self, _, inputs):
        colours = inputs["input"][14::28, 14::28].reshape(-1, 1, 3)
        tokens = MEANINGS[np.abs(colours - PALETTE).sum(2).argmin(1)]
        return [np.vstack([tokens.mean(0), tokens])[None]]


def box_of(number):
    """Every fifth picture has the thing, in one of its sixteen cells."""
    row, column = divmod(number // 5 * 7 % 16, 4)
    return None if number % 5 else (column / 4, row / 4, (column + 1) / 4, (row + 1) / 4)


def name(hit):
    return int(hit.path.stem)


@pytest.fixture
def photos(built_home, backend, tmp_path, monkeypatch):
    monkeypatch.setattr(embed, "_session", lambda *_: ColourReader())
    (root := tmp_path / "photos").mkdir()
    for number in range(80):
        cells = np.random.default_rng(number).choice(np.delete(np.arange(27), THING), (4, 4))
        if box := box_of(number):
            cells[int(4 * box[1]), int(4 * box[0])] = THING
        picture = Image.fromarray(PALETTE[cells].astype(np.uint8)).resize((320, 240), 0)
        picture.save(root / f"{number}.png")
    collection = cbir.Collection(root, tmp_path / "index")
    collection.update(model="dinov2")
    return collection


@pytest.fixture
def search(photos):
    return photos.search(photos.root / "0.png", crop=box_of(0))


def assert_finds_the_thing(hits):
    assert all(box_of(name(hit)) for hit in hits)
    np.testing.assert_allclose([x.box for x in hits], [box_of(name(x)) for x in hits], atol=0.01)


@pytest.mark.parametrize("is_large", [False, True])
def test_a_box_finds_its_thing_wherever_it_is(photos, monkeypatch, is_large):
    if is_large:
        # So short a list would leave each picture one neighbour to be smoothed with.
        monkeypatch.setattr("cbir.learn.smoothing.NEIGHBORS", 0)
        for key, value in {"SCORE_ALL_UP_TO": 10, "SHORTLIST": 30, "_LONG_LIST": 20}.items():
            monkeypatch.setattr(space, key, value)
    search = photos.search(photos.root / "0.png", crop=box_of(0))
    assert_finds_the_thing(search.results(8))
    assert sorted(map(name, search.results(99))) == list(range(1, 80))
    search.mark(search.results(2), search.results(99)[-3:])
    assert_finds_the_thing(search.results(8))


def test_marks_alone_say_which_thing_is_meant(photos):
    search = photos.search(photos.root / "0.png")
    assert sum(bool(box_of(name(hit))) for hit in search.results(8)) < 7
    search.mark([f"{x}.png" for x in range(5, 40, 5)], [f"{x}.png" for x in range(30) if x % 5])
    assert sum(bool(box_of(name(hit))) for hit in search.results(8)) >= 7


def test_a_box_on_a_result_teaches_that_place(photos):
    plain, pointed = (photos.search(photos.root / "1.png") for _ in range(2))
    marked = {photos.root / f"{x}.png": box_of(x) for x in (5, 10)}
    plain.mark(marked)
    pointed.mark(marked, boxes=marked)
    found = [sum(bool(box_of(name(x))) for x in each.results(14)) for each in (plain, pointed)]
    assert found[1] >= max(12, found[0] + 3)
    assert {x.path: x.box for x in pointed.matches() if x.path in marked} == marked


def test_a_search_for_a_colour_has_no_place(photos):
    for options in ({"mix": "color"}, {"features": "texture"}, {"ranker": "emd"}):
        assert {hit.box for hit in photos.search(photos.paths[0], **options).results()} == {None}


def test_an_explanation_shows_the_region_in_the_box(search):
    hit = search.results(1)[0]
    _, why = search.explain(hit)
    rows, columns = np.nonzero(why.hit_labels == why.flows[0].hit_region)
    covered = np.array([columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]) / 16
    assert (why.kind, tuple(covered)) == ("subject", box_of(name(hit)))


def test_one_click_on_an_example_chooses_its_thing(photos):
    objects = photos.search(photos.root / "5.png").objects()
    left, top, *_ = box_of(5)
    assert objects.boxes[objects.regions[int(16 * top) + 2][int(16 * left) + 2]] == list(box_of(5))


def test_an_index_without_regions_is_searched_until_it_has_them(photos, backend):
    expected, fingerprint = (
        photos.search(photos.paths[3]).results(),
        regions_of("dinov2").fingerprint,
    )
    with closing(sqlite3.connect(photos.index_dir / "index.sqlite")) as sql, sql:
        sql.execute("DELETE FROM features WHERE fingerprint = ?", (fingerprint,))
        sql.execute("UPDATE settings SET value = replace(value, ?, '')", (fingerprint,))
    older = cbir.Collection(photos.root, photos.index_dir)
    search, boxes = older.search(older.root / "0.png", crop=box_of(0)), set()

    def meanwhile(stage, done, total):
        if stage == "Indexing":
            assert search.mix["subject"] > 0.5
            boxes.update(hit.box for hit in search.results(3))

    assert older.update(progress=meanwhile).unchanged == 80
    assert boxes == {None}
    assert_finds_the_thing(search.results(11))
    assert older.search(photos.paths[3]).results() == expected


def test_regions_follow_removals_and_additions_in_a_large_index(photos, search, monkeypatch):
    monkeypatch.setattr("cbir.index.cache.REFIT_UP_TO", 10)
    for number in (5, 6, 7):
        (photos.root / f"{number}.png").unlink()
    Image.open(photos.root / "10.png").resize((400, 300), 0).save(photos.root / "90.png")
    search.mark("5.png", "6.png")
    photos.update()
    assert_finds_the_thing(search.results(11))
    assert 90 in map(name, search.results(18))


def test_matches_are_exported_with_their_boxes(photos, search, tmp_path):
    search.mark(search.results(3), search.results(99)[-9:])
    search.adjust(strictness=0.5)
    search.save("red")
    hits = search.matches()
    search.export(tmp_path / "red.coco.json")
    coco = json.loads((tmp_path / "red.coco.json").read_text())
    assert "rough" in coco["info"]["description"]
    assert coco["categories"] == [{"id": 1, "name": "red"}]
    assert [each["drawn"] for each in coco["annotations"]] == [name(x) == 0 for x in hits]
    files = {each["id"]: each["file_name"] for each in coco["images"]}
    assert list(files.values()) == [hit.path.name for hit in hits]
    for each in coco["annotations"]:
        left, top, *_ = box_of(int(files[each["image_id"]].removesuffix(".png")))
        assert each["bbox"] == pytest.approx([320 * left, 240 * top, 80, 60], abs=1.5)
    (photos.root / "0.png").unlink()
    for _ in range(2):
        assert [x.path.name for x in search.export(tmp_path / "crops", "crops")] == ["0.png"]
    crops = [np.asarray(Image.open(path)) for path in (tmp_path / "crops").iterdir()]
    assert len(crops) == len(hits) - 1
    np.testing.assert_allclose(
        [x.mean((0, 1)) for x in crops], [PALETTE[THING]] * len(crops), atol=15
    )
    with pytest.raises(cbir.CbirError, match="no boxes"):
        photos.search(photos.paths[0], mix="color").export(tmp_path / "none", "crops")


def test_the_command_line_and_http_take_and_give_the_same_boxes(photos, capsys):
    expected = photos.search(photos.root / "1.png")
    expected.mark("5.png", boxes={"5.png": box_of(5)})
    boxes = [list(hit.box) for hit in expected.results(5)]
    where = [str(photos.root), "--index-dir", str(photos.index_dir), "1.png", "--json", "-k", "5"]
    assert main(["search", *where, "--box", "5.png", ",".join(map(str, box_of(5)))]) == 0
    assert [each["box"] for each in json.load(io.StringIO(capsys.readouterr().out))] == boxes
    ids = {hit.path.name: hit.id for hit in photos.hits()}
    with closing(Workspace(photos.root, photos.index_dir)) as workspace:
        client = TestClient(api.create(workspace))
        key = client.post("/api/searches", json={"pictures": [ids["1.png"]]}).json()["id"]
        body = {"relevant": [ids["5.png"]], "boxes": {ids["5.png"]: list(box_of(5))}}
        assert client.post(f"/api/searches/{key}/marks", json=body).json()["boxes"] == body["boxes"]
        results = client.get(f"/api/searches/{key}/results?limit=5").json()["pictures"]
        assert [each["box"] for each in results] == boxes


def test_the_evaluation_starts_from_boxes_and_judges_them(photos):
    labels = {path: {"scene": []} for path in photos.paths}
    for path in labels:
        labels[path] |= {"red": [box]} if (box := box_of(int(path.stem))) else {}
    found = {
        start: curves(measure(photos.search, labels, Protocol(3, 1, start=start)))
        for start in ("box", "picture")
    }
    assert min(found["box"][metric].min() for metric in ("map", "on_target")) > 0.9
    assert found["picture"]["map"][:, 0].mean() < 0.8
    np.testing.assert_allclose(found["picture"]["small_map"], found["picture"]["map"])


def test_tagging_sees_an_outside_example_as_it_sees_an_indexed_one(photos, tmp_path):
    found = []
    for suffix in ("png", "bmp"):
        for number in range(6):
            (folder := tmp_path / suffix / str(number % 2)).mkdir(parents=True, exist_ok=True)
            source, target = photos.root / f"{number}.png", folder / f"{number}.{suffix}"
            shutil.copy(source, target) if suffix == "png" else Image.open(source).save(target)
        tags = Tagger(photos, tmp_path / suffix).tags(photos.paths[-20:])
        found.append([tag.confidence for tag in tags if int(tag.path.stem) > 5])
    np.testing.assert_allclose(*found, atol=0.05)


def test_matches_without_a_box_are_left_out_and_reported(photos, tmp_path):
    search = photos.search(photos.paths[0], mix="color")
    search.mark("5.png", boxes={"5.png": box_of(5)})
    others = {hit.path for hit in search.matches()} - {photos.root / "5.png"}
    for name, format in (("a.coco.json", None), ("crops", "crops")):
        assert {each.path for each in search.export(tmp_path / name, format)} == others
    assert len(json.loads((tmp_path / "a.coco.json").read_text())["images"]) == 1
    assert [path.name for path in (tmp_path / "crops").iterdir()] == ["5.jpg"]


def test_a_search_file_keeps_the_box_that_it_started_from(photos, search):
    search.save("red")
    imported = photos.searches.from_file(photos.searches.to_file("red"), "again")
    assert 0 not in map(name, imported.results(99))
    assert (name(imported.matches()[0]), imported.matches()[0].box) == (0, box_of(0))
    assert_finds_the_thing(imported.results(8))
