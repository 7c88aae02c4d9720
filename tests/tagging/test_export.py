import os

import pytest

from cbir import CbirError
from cbir.tagging import Tagger


@pytest.fixture
def tagger(photos):
    return Tagger(photos, photos.root / "sorted")


def test_a_label_with_no_readable_picture_does_not_stop_the_others(photos, tagger, tmp_path):
    tagger.correct(dict.fromkeys(photos.root.rglob("blue-*"), "red"))
    tagger.export(tmp_path / "out")
    assert {x.name: len(os.listdir(x)) for x in (tmp_path / "out").iterdir()} == {
        "green": 12,
        "red": 24,
    }


@pytest.mark.parametrize("format", ["copy", "link"])
@pytest.mark.parametrize("label", [None, "blue"])
def test_a_folder_that_would_contradict_the_tags_is_refused(
    photos, tagger, tmp_path, format, label
):
    out = tmp_path / "out"
    for _ in range(2):
        tagger.export(out, format)
    [moved, *_] = sorted((photos.root / "unsorted").glob("red-*"))
    tagger.correct({moved: "blue"})
    with pytest.raises(CbirError, match=f"no longer have .1.*red/{moved.name}"):
        tagger.export(out, format, label=label)
    assert len(list(out.glob("*/*"))) == 36
    (out / "red" / moved.name).unlink()
    tagger.export(out, format, label=label)
    assert [path.parent.name for path in out.glob(f"*/{moved.name}")] == ["blue"]


def test_labels_that_make_one_folder_name_get_a_folder_each(photos, tmp_path):
    classes = {"a/b": "red", "a:b": "green", "A_B": "blue"}
    for name, colour in classes.items():
        photos.search(sorted(photos.root.glob(f"sorted/{colour}/*"))).save(name)
    Tagger(photos, searches=classes).export(tmp_path / "out")
    folders = list((tmp_path / "out").iterdir())
    assert len({folder.name.casefold() for folder in folders}) == 3
    assert [len({name.split("-")[0] for name in os.listdir(x)}) for x in folders] == [1, 1, 1]


def test_tags_follow_the_rules_of_any_export(photos, tagger, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(CbirError, match="standard output"):
        tagger.export("-", "csv")
    # The label's own sub-folder would be the library.
    (photos.root / "sorted/red").rename(photos.root / "sorted" / photos.root.name)
    with pytest.raises(CbirError, match="inside the photo folder"):
        Tagger(photos, photos.root / "sorted").export(photos.root.parent)
    assert sorted(os.listdir(tmp_path)) == ["index", "photos"]
