import shutil
import sys

import pytest

import cbir
from cbir.index.status import known
from folders import counts, names, photo, put


def save_cats(photos):
    search = photos.search(photos.root / "cat/0.jpg")
    search.mark(photos.root / "cat/1.jpg")
    search.save("cats")


@pytest.mark.parametrize("names_the_index", [False, True])
def test_a_moved_library_is_picked_up_with_its_marks(photos, folder, backend, names_the_index):
    save_cats(photos)
    place = folder.with_name("new drive")
    shutil.copytree(folder, place)
    shutil.rmtree(folder)
    moved = cbir.Collection(place, photos.index_dir if names_the_index else None)
    assert counts(moved.update()) == {"unchanged": 12}
    assert not backend.extracted
    assert [hit.path for hit in moved.saved("cats").relevant] == [place / "cat/1.jpg"]
    assert [each.folder for each in known()] == [place]


def test_a_named_index_follows_a_rearranged_library(photos, folder, tmp_path):
    save_cats(photos)
    (tmp_path / "all").mkdir()
    folder.rename(tmp_path / "all/2020")
    moved = cbir.Collection(tmp_path / "all", photos.index_dir)
    assert counts(moved.update()) == {"moved": 12}
    assert names(moved, moved.saved("cats").relevant) == ["2020/cat/1.jpg"]


def test_a_copy_gets_an_index_of_its_own(photos, folder, tmp_path):
    copy = cbir.Collection(shutil.copytree(folder, tmp_path / "copy"))
    assert copy.index_dir != photos.index_dir
    assert photos.status().folder == folder


def test_new_pictures_in_the_old_place_get_a_new_index(photos, folder, tmp_path):
    moved = cbir.Collection(folder.rename(tmp_path / "moved"))
    put(folder / "cat/0.jpg", photo("grass", 0))
    assert cbir.Collection(folder).update().added == 1
    assert len(cbir.Collection(moved.root).paths) == 12


def test_an_unrelated_folder_is_refused(photos, folder, tmp_path):
    for number, name in enumerate(names(photos)):
        put(tmp_path / "other" / name, photo("grass", number))
    put(tmp_path / "other/one in common.jpg", photo("cat", 0))
    for other in (tmp_path / "other", tmp_path / "nowhere"):
        with pytest.raises(cbir.CbirError, match="belongs to"):
            cbir.Collection(other, photos.index_dir)
    assert cbir.Collection(folder).update().unchanged == 12


@pytest.mark.parametrize("name", ["nowhere", "photos/cat/0.jpg"])
def test_what_is_no_folder_creates_nothing(folder, home, tmp_path, name):
    with pytest.raises(cbir.CbirError, match="folder"):
        cbir.Collection(tmp_path / name)
    assert not home.exists()


def test_the_index_folder_is_created_with_its_parents(folder, tmp_path):
    assert cbir.Collection(folder, tmp_path / "a/b/c").paths == []
    with pytest.raises(cbir.CbirError, match="Cannot keep an index"):
        cbir.Collection(folder, folder / "cat/0.jpg/index")


def test_forgetting_removes_only_our_files(folder, tmp_path, backend):
    note = put(tmp_path / "documents/note.txt", b"mine")
    photos = cbir.Collection(folder, note.parent)
    photos.update()
    photos.forget()
    assert list(note.parent.iterdir()) == [note]


def test_a_backup_does_not_take_the_marks_of_an_unplugged_original(photos, folder, tmp_path):
    save_cats(photos)
    backup = shutil.copytree(folder, tmp_path / "backup")
    folder.rename(tmp_path / "unplugged")
    with pytest.raises(cbir.CbirError, match="has no index"):
        cbir.Collection(backup, create=False, follow=False)
    cbir.Collection(backup).update()
    (tmp_path / "unplugged").rename(folder)
    both = [cbir.Collection(place) for place in (folder, backup)]
    assert both[0].index_dir != both[1].index_dir
    for each in both:
        assert names(each, each.saved("cats").relevant) == ["cat/1.jpg"]


@pytest.mark.skipif(sys.platform == "win32", reason="Windows refuses to delete an open index")
def test_a_forgotten_index_takes_no_more_marks(photos, folder):
    search = photos.search(folder / "cat/0.jpg")
    cbir.Collection(folder).forget()
    with pytest.raises(cbir.CbirError, match="deleted"):
        search.save("lost")


def test_a_hit_of_another_collection_goes_by_its_path(photos, folder):
    inner = cbir.Collection(folder / "rocket")
    inner.update()
    hit = inner.hits()[0]
    search = photos.search(folder / "cat/0.jpg")
    search.mark(hit)
    assert names(photos, search.relevant) == ["rocket/0.jpg"]
    assert photos.thumbnail(hit) == inner.thumbnail(hit)
