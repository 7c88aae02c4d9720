import os
import shutil
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

import cbir
from cbir.features import extractors
from folders import counts, edited, names, photo, put, ranking, with_comment


def test_a_second_update_reads_nothing(photos, monkeypatch):
    monkeypatch.setattr("cbir.index.digests.read", lambda path: pytest.fail(f"read {path}"))
    assert counts(photos.update()) == {"unchanged": 12}


def test_only_what_changed_is_redone(photos, folder, backend):
    put(folder / "new.jpg", photo("grass", 0))
    put(folder / "cat/0.jpg", photo("grass", 1))
    (folder / "cat/1.jpg").rename(folder / "renamed.jpg")
    (folder / "cat/2.jpg").unlink()
    (folder / "cat/3.jpg").touch()
    report = photos.update()
    assert counts(report) == {"added": 1, "changed": 1, "moved": 1, "removed": 1, "unchanged": 9}
    assert len(backend.extracted) == 2
    assert photos.paths == sorted(folder.rglob("*.jpg"))


def test_copies_are_each_listed_and_computed_once(photos, folder, backend):
    for name in ("a/same.jpg", "b/same.jpg", "c.jpg"):
        put(folder / name, photo("grass", 0))
    assert photos.update().added == 3
    assert len(backend.extracted) == 1
    assert names(photos, photos.search(folder / "c.jpg").results(2)) == ["a/same.jpg", "b/same.jpg"]


@pytest.mark.skipif(os.name == "nt", reason="Windows gives Python no change time")
def test_an_edit_that_keeps_size_and_date_is_noticed(photos, folder):
    def flat(colour):
        return edited(photo("cat", 0), lambda _: Image.new("RGB", (8, 8), colour), "BMP")

    path = put(folder / "flat.bmp", flat("red"))
    before = path.stat()
    photos.update()
    put(path, flat("blue"))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert photos.update().changed == 1


def test_rows_do_not_depend_on_the_rest_of_the_collection(photos, sample):
    twin = [path.read_bytes() for path in sample.paths].index(photos.paths[5].read_bytes())
    for name in ("color", "texture"):
        assert photos.features(name).shape[0] == 12
        np.testing.assert_array_equal(photos.features(name)[5], sample.features(name)[twin])


def test_a_bad_file_is_skipped_until_it_changes(photos, folder, backend):
    bad = put(folder / "bad.jpg", b"not a picture")
    [skipped] = photos.update().skipped
    assert skipped.path == bad
    assert "not a picture" in skipped.reason
    assert photos.update().skipped == photos.status().skipped == [skipped]
    assert len(backend.extracted) == 1
    photos.update(retry=True)
    assert len(backend.extracted) == 2
    put(bad, photo("grass", 0))
    report = photos.update()
    assert (report.added, report.skipped) == (1, [])


def test_a_picture_that_turns_bad_leaves_the_index(photos, folder):
    path = put(folder / "cat/0.jpg", b"")
    assert counts(photos.update()) == {"removed": 1, "unchanged": 11}
    assert path not in photos.paths
    path.unlink()
    assert photos.update().skipped == []


def test_an_oversized_file_is_refused_unread(photos, folder):
    with (folder / "huge.tif").open("wb") as file:
        file.truncate(2_000_000_001)
    assert "limit of 2 GB" in photos.update().skipped[0].reason
    with pytest.raises(cbir.CbirError, match="2 GB"):
        photos.search(folder / "huge.tif")


def test_a_streamed_file_gives_the_same_index(photos, folder, tmp_path, monkeypatch):
    monkeypatch.setattr("cbir.index.digests._MOST_BYTES_HELD", 0)
    streamed = cbir.Collection(folder, tmp_path / "streamed")
    streamed.update()
    assert ranking(streamed, folder / "cat/0.jpg") == ranking(photos, folder / "cat/0.jpg")


def test_marks_follow_renames_and_rewritten_tags(photos, folder):
    search = photos.search(folder / "cat/0.jpg")
    search.mark(folder / "cat/1.jpg", folder / "rocket/0.jpg")
    search.save("cats")
    before = [hit.score for hit in search.results(99)]
    (folder / "cat").rename(folder / "kittens")
    for name in ("kittens/0.jpg", "kittens/1.jpg", "rocket/0.jpg"):
        put(folder / name, with_comment((folder / name).read_bytes()))
    photos.update()
    for each in (search, cbir.Collection(folder).saved("cats")):
        assert names(photos, each.relevant + each.irrelevant) == ["kittens/1.jpg", "rocket/0.jpg"]
        assert [hit.score for hit in each.results(99)] == before


def test_a_mark_outlives_its_file(photos, folder):
    search = photos.search(folder / "cat/0.jpg")
    search.mark(folder / "cat/1.jpg")
    search.save("cats")
    (folder / "cat/1.jpg").unlink()
    photos.update()
    put(folder / "back.jpg", photo("cat", 1))
    photos.update()
    assert names(photos, photos.saved("cats").relevant) == ["back.jpg"]


def test_a_search_goes_on_when_shown_and_marked_files_are_deleted(photos, folder):
    search = photos.search(folder / "cat/0.jpg")
    marked, shown, named, kept = search.results(4)
    search.mark(marked)
    for path in (marked.path, shown.path, named.path, folder / "cat/0.jpg"):
        path.unlink()
    photos.update(prune=True)
    search.mark([shown, kept], [named.path])
    assert len(search.results(99)) == 7
    assert len(search.suggest(3)) == 3
    search.save("still fine")
    search.mark(cleared=marked.path)
    assert search.relevant == [cbir.Hit(kept.path, 1.0)]


def test_new_extractor_settings_recompute_features_and_keep_marks(
    photos, folder, backend, monkeypatch
):
    search = photos.search([folder / "cat/0.jpg", photo("cat", 9)])
    search.mark(folder / "cat/1.jpg", folder / "rocket/0.jpg")
    search.save("cats")
    newer = replace(extractors.COLOR_TEXTURE, version="newer")
    for module in ("features.extractors", "index.cache", "index.writer"):
        monkeypatch.setattr(f"cbir.{module}.COLOR_TEXTURE", newer)
    upgraded = cbir.Collection(folder)
    assert not upgraded.is_indexed
    with pytest.raises(cbir.CbirError, match="update"):
        upgraded.features("color")
    assert counts(upgraded.update()) == {"unchanged": 12}
    assert [job.extractors for job in backend.extracted] == [(newer,)] * 12
    assert upgraded.saved("cats").results(99) == search.results(99)
    assert names(photos, upgraded.saved("cats").relevant) == ["cat/1.jpg"]


def test_a_missing_root_loses_nothing(photos, folder, tmp_path):
    before = ranking(photos, folder / "cat/0.jpg")
    folder.rename(tmp_path / "elsewhere")
    for leaves_mount_point in (False, True):
        if leaves_mount_point:
            folder.mkdir()
        unplugged = cbir.Collection(folder)
        with pytest.raises(cbir.CbirError, match="plug that in"):
            unplugged.update()
        assert len(unplugged.paths) == 12
        assert ranking(unplugged, folder / "cat/0.jpg") == before
        assert unplugged.thumbnail(folder / "cat/1.jpg").startswith(b"\xff\xd8")
    assert counts(unplugged.update(prune=True)) == {"removed": 12}


def test_a_suddenly_empty_folder_is_held_until_confirmed(photos, folder):
    shutil.rmtree(folder / "cat")
    put(folder / "cat/.DS_Store", b"")
    report = photos.update()
    assert counts(report) == {"held": 4, "unchanged": 8}
    assert [each.path for each in report.skipped] == [folder / "cat"]
    assert "as if unplugged" in report.skipped[0].reason
    assert counts(photos.update(prune=True)) == {"removed": 4, "unchanged": 8}
    assert photos.update().skipped == []


def test_a_folder_emptied_by_moving_or_deleted_whole_is_not_held(photos, folder):
    for path in list((folder / "cat").iterdir()):
        path.rename(folder / path.name)
    shutil.rmtree(folder / "rocket")
    assert counts(photos.update()) == {"moved": 4, "removed": 4, "unchanged": 4}


def test_a_mount_point_that_goes_with_its_drive_is_held(photos, folder, monkeypatch):
    monkeypatch.setattr(os.path, "ismount", lambda path: path.endswith("cat"))
    photos.update()
    shutil.rmtree(folder / "cat")
    assert photos.update().held == photos.update().held == 4
    assert photos.update(prune=True).removed == 4


def test_an_unreadable_folder_is_reported_and_kept(photos, folder, monkeypatch):
    scandir = os.scandir

    def refuse(path):
        if os.fsdecode(path).endswith("cat"):
            raise PermissionError(13, "Permission denied")
        return scandir(path)

    monkeypatch.setattr(os, "scandir", refuse)
    [skipped] = photos.update(prune=True).skipped
    assert skipped.path == folder / "cat"
    assert "Permission denied" in skipped.reason
    assert len(photos.paths) == 12


def test_the_photo_folder_is_never_written_to(folder, home):
    def state():
        paths = [folder, *folder.rglob("*")]
        return {path: (path.stat().st_mtime_ns, path.stat().st_ctime_ns) for path in paths}

    for path in state():
        path.chmod(0o555)
    before = state()
    photos = cbir.Collection(folder)
    assert photos.update().added == 12
    photos.search(photos.paths[0]).save("one")
    assert state() == before


def test_excludes_are_remembered(photos, folder):
    assert photos.update(exclude=["cat/", "rocket/[01].JPG"]).removed == 6
    assert counts(cbir.Collection(folder).update()) == {"unchanged": 6}
    assert photos.update(exclude=[]).added == 6


def test_progress_counts_every_file_and_can_stop_the_update(folder, home, backend):
    photos, seen = cbir.Collection(folder), []

    def stop(stage, done, total):
        seen.append((stage, done, total))
        if done == 12:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        photos.update(progress=stop)
    assert seen[-1] == ("Indexing", 12, 12)
    assert counts(photos.update()) == {"unchanged": 12}


def test_a_shown_picture_is_found_after_its_tags_change(photos, folder):
    shown = photos.hits()[0]
    for comment in (b"one star", b"two stars"):
        put(shown.path, with_comment(photo("cat", 0), comment))
        assert photos.update().changed == 1
        assert photos.find(shown.id).path == shown.path
