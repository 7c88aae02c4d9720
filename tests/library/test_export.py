import csv
import json
import os
import struct
import subprocess
import sys
import zipfile
import zlib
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

needs_links = pytest.mark.skipif(os.name == "nt", reason="links need a privilege")
LINK = pytest.param("link", marks=needs_links)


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


@pytest.mark.parametrize("format", ["copy", LINK, "zip"])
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


@pytest.mark.parametrize("format", [None, LINK])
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


@pytest.mark.parametrize("is_indexed", [False, True])
@needs_links
def test_a_linked_drive_is_part_of_the_library(search, photos, folder, tmp_path, is_indexed):
    drive = put(tmp_path / "drive/a.jpg", photo("grass", 0)).parent
    (folder / "link").symlink_to(drive)
    if is_indexed:
        photos.update()
        assert photos.search(drive / "a.jpg").examples[0].hit.path == folder / "link/a.jpg"
    for target in (drive, drive / "new/out", folder / "link/out"):
        with pytest.raises(cbir.CbirError, match="inside the photo folder"):
            search.export(target)
    assert os.listdir(drive) == ["a.jpg"]


KILLED_EXPORT = """
import os, shutil, sys, zipfile, cbir

def die(*given):
    os._exit(9)

def copy_half(source, target, length):
    target.write(source.read(500))
    target.flush()
    die()

shutil.copyfileobj, zipfile.ZipFile._write_end_record = copy_half, die
cbir.Collection(sys.argv[1]).saved(sys.argv[2]).export(sys.argv[3])
"""


@pytest.mark.parametrize("name", ["copies", "a.zip"])
def test_a_killed_export_leaves_no_broken_file_and_can_be_run_again(search, folder, tmp_path, name):
    target = tmp_path / "out" / name
    killed = subprocess.run([sys.executable, "-c", KILLED_EXPORT, folder, KEYWORD, target])
    assert killed.returncode == 9
    assert [x.suffix for x in target.parent.rglob("*") if x.is_file()] == [".part"]
    search.export(target)
    files = (zipfile.Path(target) if name == "a.zip" else target).iterdir()
    assert sorted(x.read_bytes() for x in files) == sorted(
        hit.path.read_bytes() for hit in search.matches()
    )
    assert not list(target.parent.rglob("*.part"))


def test_a_picture_of_two_searches_gets_both_keywords(search, photos, folder, tmp_path):
    search.export(tmp_path / "out", xmp=True)
    beside = tmp_path / "out/0.jpg.xmp"
    rating = b'<rdf:Description xmlns:xmp="http://ns.adobe.com/xap/1.0/" xmp:Rating="4" '
    beside.write_bytes(beside.read_bytes().replace(b"<rdf:Description ", rating))
    search.save("pets")
    for _ in range(2):
        assert search.export(tmp_path / "out", xmp=True) == []
    packet = ElementTree.parse(beside)
    assert [item.text for item in packet.findall(".//{*}subject/{*}Bag/{*}li")] == [KEYWORD, "pets"]
    assert "4" in packet.find(".//{*}Description").attrib.values()
    beside.write_bytes(b"not XML")
    assert [each.path for each in search.export(tmp_path / "out", xmp=True)] == [beside]
    assert beside.read_bytes() == b"not XML"


@pytest.mark.parametrize("is_streamed", [False, True])
def test_a_zip_can_be_read_from_its_start_alone(search, tmp_path, is_streamed):
    """As Java's ZipInputStream reads: a stored member needs its size in its own header."""
    search.export(tmp_path / "a.zip", xmp=True)
    streamed = b"".join(search.exportable().stream("zip", xmp=True))
    data, members = streamed if is_streamed else (tmp_path / "a.zip").read_bytes(), []
    while data.startswith(b"PK\x03\x04"):
        flags, method, size, name, extra = struct.unpack("<6xHH8xI4xHH", data[:30])
        data = data[30 + name + extra :]
        if method == zipfile.ZIP_STORED:
            assert not flags & 8
            member, data = data[:size], data[size:]
        else:
            inflater = zlib.decompressobj(-15)
            member, data = inflater.decompress(data), inflater.unused_data[16:]
        members.append(member)
    assert members[::2] == [hit.path.read_bytes() for hit in search.matches()]


def test_a_copy_keeps_the_time_of_its_original(photos, tmp_path):
    search = photos.search(photos.paths[0])
    [hit] = search.results(1)
    os.utime(hit.path, (1e9, 1e9))
    search.export(tmp_path / "out", k=1)
    assert (tmp_path / "out" / hit.path.name).stat().st_mtime == 1e9


def test_copies_replace_the_links_of_an_earlier_export(search, tmp_path):
    for format in ("link", "copy", "link"):
        search.export(tmp_path / "out", format)
    files = list((tmp_path / "out").iterdir())
    assert not any(file.is_symlink() for file in files)
    assert sorted(x.read_bytes() for x in files) == sorted(
        x.path.read_bytes() for x in search.matches()
    )


@pytest.mark.parametrize(
    ("number", "winerror", "cause"), [(22, 1314, "Developer Mode"), (1, None, "cannot hold links")]
)
def test_a_refused_link_names_its_cause(photos, tmp_path, monkeypatch, number, winerror, cause):
    def refuse(*_):
        error = OSError(number, "refused")
        error.winerror = winerror
        raise error

    monkeypatch.setattr("pathlib.Path.symlink_to", refuse)
    with pytest.raises(cbir.CbirError, match=cause):
        photos.search(photos.paths[0]).export(tmp_path / "links", "link")
