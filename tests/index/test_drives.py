"""Swapped, remote, full and cloud drives, and what else lies in a photo folder."""

import os
import shutil
import sqlite3
from contextlib import closing
from types import SimpleNamespace

import psutil
import pytest

import cbir
from cbir.cli import main
from cbir.index import cache, scan, writer
from folders import counts, edited, fill, names, photo, put, ranking, with_comment


def other_pictures(folder, name="{}.jpg"):
    for number in range(5):
        put(folder / name.format(number), photo("grass", number))
    return folder


@pytest.mark.parametrize("name", ["new{}.jpg", "cat/{}.jpg"])
def test_another_drive_in_the_roots_place_changes_nothing(photos, folder, tmp_path, name):
    before = names(photos)
    folder.rename(tmp_path / "away")
    other_pictures(folder, name)
    with pytest.raises(cbir.CbirError, match=r"another drive.*prune"):
        photos.update()
    assert names(photos) == before
    photos.update(prune=True)
    assert photos.count() == 5


@pytest.mark.parametrize("is_mount", [False, True])
def test_another_drive_in_a_sub_folders_place_is_held(
    photos, folder, tmp_path, monkeypatch, is_mount
):
    monkeypatch.setattr(os.path, "ismount", lambda path: is_mount and path.endswith("cat"))
    (folder / "cat").rename(tmp_path / "away")
    other_pictures(folder / "cat/DCIM")
    assert counts(photos.update()) == {"held": 4, "unchanged": 8} | (
        {} if is_mount else {"added": 5}
    )
    assert photos.update().held == 4
    shutil.rmtree(folder / "cat")
    (tmp_path / "away").rename(folder / "cat")
    assert photos.update().held == 0
    assert photos.count() == 12


@pytest.mark.parametrize("change", ["tagged", "converted", "renamed", "painted over"])
def test_a_change_of_every_file_is_no_other_drive(photos, change):
    for number, path in enumerate(photos.paths):
        data = path.read_bytes()
        path.unlink()
        new = {
            "tagged": (path, with_comment(data)),
            "converted": (path.with_suffix(".png"), edited(data, format="PNG")),
            "renamed": (photos.root / f"{number}.jpg", data),
            "painted over": (path, photo("grass", number)),
        }
        put(*new[change])
    photos.update()
    assert photos.count() == 12


PREVIEWS = [
    "Photos Library.photoslibrary/resources/derivatives/0",
    "Old.photolibrary/Thumbnails",
    "Work.cocatalog/Cache/Previews",
    "Session/CaptureOne/Cache/Proxies",
    "Lightroom Library.lrlibrary/abc/previews.noindex",
    "Catalog Previews.lrdata/0",
    "data/appdata_oc1/preview/a",
    "immich/thumbs",
    "tagged",
]
ORIGINALS = [
    "Photos Library.photoslibrary/originals/0",
    "Old.photolibrary/Masters/2009",
    "Work.cocatalog/Originals",
    "Lightroom Library.lrlibrary/abc/originals/2020",
    "immich/library",
    "hands/thumbs",
    "Cache",
]


def test_managers_previews_and_other_files_are_passed_over_and_named(tmp_path, home, backend):
    root = tmp_path / "photos"
    for place in PREVIEWS + ORIGINALS:
        put(root / place / "a.jpg", photo("cat", 0))
    for name in ("immich/thumbs/.immich", "immich/library/.immich", "tagged/CACHEDIR.TAG"):
        put(root / name, b"")
    for name in ("a.mp4", "b.MP4", "notes.txt"):
        put(root / name, b"other")
    put(root / "cut.jpg", (data := photo("grass", 0))[: len(data) * 9 // 10])
    photos = cbir.Collection(root)
    photos.update()
    assert set(names(photos)) == {"cut.jpg", *(f"{place}/a.jpg" for place in ORIGINALS)}
    status = photos.status()
    kinds = {each.kind: (each.count, each.names) for each in status.passed_over}
    assert (kinds[".mp4"], kinds[scan.PREVIEWS][0]) == ((2, ["a.mp4", "b.MP4"]), len(PREVIEWS))
    assert status.cut_short == [root / "cut.jpg"]


def test_a_file_in_the_cloud_is_not_read_unless_asked(photos, folder, backend, monkeypatch):
    assert scan.is_placeholder(SimpleNamespace(st_file_attributes=0x400020))
    assert scan.is_placeholder(SimpleNamespace(st_flags=0x40000000))
    assert not scan.is_placeholder(SimpleNamespace(st_file_attributes=0x80420, st_flags=0x20))
    size = put(folder / "remote.jpg", photo("grass", 0)).stat().st_size
    monkeypatch.setattr(scan, "is_placeholder", lambda status: status.st_size == size)
    (folder / "cat/0.jpg").rename(folder / "cat/.0.jpg.icloud")
    assert names(photos, photos.update().skipped) == ["cat/0.jpg", "remote.jpg"]
    assert (backend.extracted, photos.count()) == ([], 12)
    assert photos.update(download=True).added == 1


def test_folders_without_file_numbers_keep_their_own_indexes(tmp_path, home, backend, monkeypatch):
    def stat(*arguments, real=os.stat, **options):
        status = real(*arguments, **options)
        named = {x: getattr(status, x) for x in dir(status) if x.endswith("_ns")}
        return os.stat_result((status.st_mode, 0, *status[2:]), named)

    folders = fill(tmp_path / "a"), other_pictures(tmp_path / "b")
    monkeypatch.setattr(os, "stat", stat)
    first, second = map(cbir.Collection, folders)
    assert first.index_dir != second.index_dir


@pytest.mark.skipif(os.name == "nt", reason="there the path itself tells")
def test_an_index_on_a_network_drive_has_no_log_and_works(photos, folder, monkeypatch):
    mount = SimpleNamespace(mountpoint=os.path.realpath(photos.index_dir), fstype="nfs4", opts="rw")
    monkeypatch.setattr(psutil, "disk_partitions", lambda all: [mount])
    photos.close()
    remote = cbir.Collection(folder)
    put(folder / "copy.jpg", edited(photo("cat", 1), quality=60))
    remote.update()
    search = remote.search(folder / "cat/0.jpg")
    search.keep()
    search.mark(search.suggest(2))
    search.save("cats")
    assert len(remote.duplicates()) == len(remote.searches.saved()) == 1
    with closing(sqlite3.connect(remote.index.database.file)) as sql:
        assert sql.execute("PRAGMA journal_mode").fetchone() == ("delete",)


def test_searches_go_on_when_the_disk_is_full(photos, folder, monkeypatch):
    def fail(*_):
        raise OSError(28, "No space left on device")

    other_pictures(folder / "more")
    with monkeypatch.context() as full:
        full.setattr(cache, "_write_rows", fail)
        photos.update()
        from_memory = ranking(photos, folder / "cat/0.jpg")
        put(folder / "last.jpg", photo("grass", 9))
        full.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(total=10**12, free=10**6))
        with pytest.raises(cbir.CbirError, match="nearly full"):
            photos.update()
    assert ranking(cbir.Collection(folder), folder / "cat/0.jpg") == from_memory


def test_a_resumed_update_counts_on_from_what_was_done(folder, home, backend, monkeypatch):
    def stop(stage, done, total):
        if stage == "Indexing" and done >= 4:
            raise KeyboardInterrupt

    monkeypatch.setattr(backend, "batch_files", 1)
    monkeypatch.setattr(writer, "_COMMIT_FILES", 1)
    photos, shown = cbir.Collection(folder), []
    with pytest.raises(KeyboardInterrupt):
        photos.update(progress=stop)
    done = photos.count()
    photos.update(progress=lambda stage, *counts: stage == "Indexing" and shown.append(counts))
    assert done < shown[0][0] < 12
    assert shown[-1] == (12, 12)


def test_a_command_searches_what_fitted_on_the_disk(folder, home, backend, monkeypatch, capsys):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(total=0, free=200_000))
    assert main(["search", str(folder), str(folder / "cat/0.jpg"), "-k", "1"]) == 0
    found, said = capsys.readouterr()
    assert (len(found.splitlines()), "nearly full" in said) == (1, True)
    assert 0 < cbir.Collection(folder).count() < 12


def test_a_second_card_with_the_same_names_is_another_drive(photos, folder, tmp_path):
    paths = photos.paths
    folder.rename(tmp_path / "away")
    for number, path in enumerate(paths):
        put(path, photo("grass", number))
    with pytest.raises(cbir.CbirError, match="another drive"):
        photos.update()
