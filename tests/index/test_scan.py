import ntpath
import os
import sys
import unicodedata

import pytest

import cbir
from cbir.index.scan import Scan
from folders import names, photo, put

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs links and odd names")


def found(folder):
    return sorted(os.fsdecode(entry.path) for entry in Scan(folder))


def test_clutter_is_ignored(tmp_path):
    clutter = ["._a.jpg", "@eaDir/a.jpg", ".thumbnails/a.png", ".Trash-1000/files/a.jpg"]
    clutter += ["$Recycle.Bin/a.jpg", "#recycle/a.jpg", "Previews.lrdata/a.jpg", "notes.txt"]
    for name in [*clutter, "a.JPG", "album.jpg/b.jpeg"]:
        put(tmp_path / name, b"")
    assert found(tmp_path) == ["a.JPG", "album.jpg/b.jpeg"]


def test_links_are_followed_once_under_their_own_name(tmp_path):
    root = tmp_path / "root"
    for name in ("root/real/a.jpg", "outside/b.jpg", "c.jpg"):
        put(tmp_path / name, b"")
    links = {"away": "../outside", "away2": "../outside", "alias": "real", "file.jpg": "../c.jpg"}
    links |= {"real/loop": "..", "up": "..", "self.jpg": "self.jpg", "dangling.jpg": "nowhere"}
    for name, target in links.items():
        (root / name).symlink_to(target)
    (tmp_path / "outside/back").symlink_to(root)
    os.mkfifo(root / "pipe.jpg")
    scan = Scan(root)
    assert sorted(entry.path for entry in scan) == [b"away/b.jpg", b"file.jpg", b"real/a.jpg"]
    assert set(scan.not_pictures) == {b"dangling.jpg", b"self.jpg", b"pipe.jpg"}


def test_a_linked_folder_on_an_unplugged_drive_is_held(photos, folder, tmp_path):
    put(tmp_path / "drive/a.jpg", photo("grass", 0))
    (folder / "linked").symlink_to(tmp_path / "drive")
    photos.update()
    assert folder / "linked/a.jpg" not in [
        h.path for h in photos.search(photos.paths[8]).results(99)
    ]
    (tmp_path / "drive").rename(tmp_path / "gone")
    assert photos.update().held == 1


def test_a_pipe_as_an_example_does_not_hang(photos, tmp_path):
    os.mkfifo(tmp_path / "pipe.jpg")
    with pytest.raises(cbir.CbirError, match="not a picture file"):
        photos.search(tmp_path / "pipe.jpg")


def test_an_index_inside_the_folder_is_ignored(folder, backend):
    photos = cbir.Collection(folder, folder / "index")
    put(folder / "index/stray.jpg", photo("grass", 0))
    assert photos.update().added == 12


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse or merge such names")
def test_any_name_is_indexed_searched_and_marked(photos, folder):
    odd = ["写真.jpg", os.fsdecode(b"caf\xe9.jpg"), "two\nlines.jpg", "back\\slash.jpg"]
    odd += [unicodedata.normalize(form, "é.jpg") for form in ("NFC", "NFD")]
    for number, name in enumerate(odd):
        put(folder / name, photo("grass", number))
    assert photos.update().added == len(odd)
    search = photos.search(folder / odd[1])
    search.mark([folder / name for name in odd[2:]])
    search.save(odd[1])
    assert names(photos, photos.saved(odd[1]).relevant) == odd[2:]
    assert names(photos, search.results(1)) == odd[:1]


def test_a_root_reached_through_a_link_is_the_same_collection(photos, folder, tmp_path):
    (tmp_path / "shortcut").symlink_to(folder)
    linked = cbir.Collection(tmp_path / "shortcut")
    assert linked.index_dir == photos.index_dir
    assert linked.paths[0] == tmp_path / "shortcut/cat/0.jpg"
    assert len(linked.search(folder / "cat/0.jpg").results(99)) == 11
    assert len(photos.search(linked.paths[0]).results(99)) == 11


@pytest.mark.parametrize("pattern", ["./cat/", "{root}/cat", "photos/cat", "/cat"])
def test_an_exclude_works_however_it_is_spelled_or_linked_to(photos, folder, pattern, monkeypatch):
    monkeypatch.chdir(folder.parent)
    (folder / "album").symlink_to("cat")
    report = photos.update(exclude=pattern.format(root=folder))
    assert (report.added, report.removed) == (0, 4)


def test_links_to_files_on_an_unplugged_drive_are_held(photos, folder, tmp_path):
    for number in range(2):
        target = put(tmp_path / f"drive/{number}/a.jpg", photo("grass", number))
        (folder / f"link{number}.jpg").symlink_to(target)
    photos.update()
    (tmp_path / "drive/0").rename(tmp_path / "gone")
    (tmp_path / "drive/1/a.jpg").unlink()
    report = photos.update()
    assert (report.held, report.removed) == (1, 1)


def test_a_mount_point_with_a_stray_file_is_still_unplugged(photos, folder, tmp_path):
    folder.rename(tmp_path / "away")
    put(folder / "NOT_MOUNTED", b"")
    with pytest.raises(cbir.CbirError, match="plug that in"):
        photos.update()


def test_sub_folders_are_scanned_with_the_mount_check_of_windows(folder, monkeypatch):
    # On Windows, ntpath has this function, which takes only text, and returns text.
    monkeypatch.setattr(ntpath, "_getvolumepathname", lambda path: "C:\\", raising=False)
    monkeypatch.setattr(os.path, "ismount", ntpath.ismount)
    assert len(list(Scan(folder))) == 12
