import csv
import json
import os
import sys
import zipfile
from xml.etree import ElementTree

import numpy as np
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

import cbir
from cbir.text import printable, spreadsheet_cell
from folders import photo, put

KEYWORD = "cats & <dogs> ]]>"


@pytest.fixture
def search(photos, folder):
    found = photos.search(folder / "cat/0.jpg", strictness=1)
    found.mark([folder / "rocket/0.jpg", folder / "coffee/0.jpg"])
    found.save(KEYWORD)
    return found


def test_lists_hold_the_matches(search, tmp_path):
    for name in ("a.csv", "a.json", "a.nul"):
        search.export(tmp_path / name)
    expected = [(str(hit.path), hit.score) for hit in search.matches()]
    with (tmp_path / "a.csv").open(newline="") as file:
        assert [(row["path"], float(row["score"])) for row in csv.DictReader(file)] == expected
    assert [tuple(x.values()) for x in json.loads((tmp_path / "a.json").read_text())] == expected
    assert (tmp_path / "a.nul").read_text().split("\0")[:-1] == [path for path, _ in expected]


@pytest.mark.parametrize("format", ["copy", "link", "zip"])
def test_pictures_of_one_name_all_arrive_with_sidecars(search, tmp_path, format):
    target = tmp_path / "out"
    assert search.export(target, format, xmp=True) == []
    files = list((zipfile.Path(target) if format == "zip" else target).iterdir())
    pictures = [file for file in files if file.suffix == ".jpg"]
    assert sorted(f.read_bytes() for f in pictures) == sorted(
        hit.path.read_bytes() for hit in search.matches()
    )
    assert {file.name for file in files} == {f.name + x for f in pictures for x in ("", ".xmp")}
    packet = ElementTree.fromstring(next(f for f in files if f.suffix == ".xmp").read_bytes())
    assert packet.findtext(".//{http://purl.org/dc/elements/1.1/}subject/{*}Bag/{*}li") == KEYWORD


def test_nothing_is_overwritten_or_written_among_the_photos(search, folder, tmp_path):
    theirs = [put(tmp_path / name, b"mine") for name in ("a.csv", "out/0.JPG", "out/0 (2).jpg.xmp")]
    with pytest.raises(cbir.CbirError, match="exists already"):
        search.export(theirs[0])
    search.export(tmp_path / "out", xmp=True)
    assert {file.read_bytes() for file in theirs} == {b"mine"}
    assert len(list((tmp_path / "out").iterdir())) == 2 + 2 * len(search.matches())
    with pytest.raises(cbir.CbirError, match="inside the photo folder"):
        search.export(folder / "out")


@pytest.mark.parametrize("name", ["out", "out.zip"])
def test_a_missing_file_is_reported_and_the_rest_go(search, folder, tmp_path, name):
    (folder / "rocket/0.jpg").unlink()
    assert [each.path for each in search.export(tmp_path / name)] == [folder / "rocket/0.jpg"]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_odd_names_are_exported(photos, folder, tmp_path):
    odd = [os.fsdecode(b"caf\xe9.jpg"), "two\nlines.jpg", "a\\..\\up.jpg", "猫" * 83 + ".jpg"]
    for number, name in enumerate(odd):
        put(folder / name, photo("grass", number))
    photos.update()
    search = photos.search(photo("cat", 9))
    search.save("all")
    for name in ("a.csv", "a.json"):
        search.export(tmp_path / name, k=99)
    for name in ("a.zip", "copies"):
        search.export(tmp_path / name, k=99, xmp=True)
    listed = json.loads((tmp_path / "a.json").read_bytes())
    assert sorted(each["path"] for each in listed) == sorted(map(str, photos.paths))
    assert len((tmp_path / "a.csv").read_text("utf-8-sig").splitlines()) == 17
    members = zipfile.ZipFile(tmp_path / "a.zip").namelist()
    assert len(set(members)) == len(os.listdir(tmp_path / "copies")) == 32
    assert not any("\\" in name for name in members)
    photos.export_features(tmp_path / "a.parquet")


def test_features_arrive_with_their_paths(photos, tmp_path):
    photos.export_features(tmp_path / "f.npz")
    photos.export_features(tmp_path / "f.parquet", ["texture"])
    arrays, table = np.load(tmp_path / "f.npz"), pq.read_table(tmp_path / "f.parquet").to_pydict()
    assert list(arrays["paths"]) == table["path"] == list(map(str, photos.paths))
    np.testing.assert_array_equal(arrays["color"], photos.features("color"))
    np.testing.assert_array_equal(table["texture"], photos.features("texture"))


@given(st.text(st.characters() | st.sampled_from("=+-@;\t\r\x1b\udce9")))
def test_any_text_is_one_harmless_line(text):
    assert len(printable(text).encode().decode().splitlines()) <= 1
    assert "\x1b" not in printable(text)
    cells = spreadsheet_cell(text).split(";")
    assert not any(cell.lstrip().startswith(("=", "+", "-", "@")) for cell in cells)


@pytest.mark.parametrize("format", [None, "link"])
def test_exporting_again_adds_only_what_is_new(search, folder, tmp_path, format):
    target = tmp_path / "cats 2019.07"
    search.export(target, format, xmp=True)
    search.mark(folder / "rocket/1.jpg")
    search.export(target, format, xmp=True)
    assert len(os.listdir(target)) == 2 * len(search.matches())


def test_an_unplugged_drive_leaves_no_empty_export(search, folder, tmp_path):
    folder.rename(tmp_path / "away")
    with pytest.raises(cbir.CbirError, match="plug that in"):
        search.export(tmp_path / "a.zip")
    assert not (tmp_path / "a.zip").exists()
