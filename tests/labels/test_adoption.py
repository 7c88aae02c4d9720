"""Features and labels follow pictures into other collections."""

import shutil

import pytest

import cbir
from cbir.tagging import Tagger
from folders import edited, names, photo, put, ranking, with_comment


@pytest.fixture
def marked(photos):
    search = photos.search(photos.root / "cat/0.jpg", strictness=0.25)
    search.mark(["cat/1.jpg", "coffee/1.jpg"], ["rocket/0.jpg", "coffee/0.jpg"])
    search.mark(irrelevant="coffee/1.jpg")
    search.save("cats")
    return photos


def indexed(folder, **options):
    photos = cbir.Collection(folder, **options)
    return photos, photos.update()


def marks(photos, name="cats"):
    search = photos.saved(name)
    return [sorted(names(photos, each)) for each in (search.relevant, search.irrelevant)]


def test_a_copy_has_everything_and_computes_nothing(marked, tmp_path, backend):
    Tagger(marked, marked.root).correct({marked.root / "coffee/2.jpg": "rocket"})
    draft = marked.saved("cats")
    draft.mark("cat/2.jpg")
    draft.keep()
    copy, report = indexed(shutil.copytree(marked.root, tmp_path / "copy"))
    assert (backend.extracted, report.reused, report.adopted) == ([], 12, ["cats"])
    assert ranking(copy, "cat/3.jpg") == ranking(marked, "cat/3.jpg")
    assert (marks(copy), copy.saved("cats").query.strictness) == (marks(marked), 0.25)
    assert [(x.path.name, x.label) for x in Tagger(copy, copy.root).corrections] == [
        ("2.jpg", "rocket")
    ]
    assert copy.saved("cats").new_matches() == []
    copy.resume(draft.keep()).save("cats")
    assert (marks(copy)[0], marks(marked)[0]) == (["cat/1.jpg", "cat/2.jpg"], ["cat/1.jpg"])


def test_a_new_parent_folder_has_the_marks_and_filters_at_their_new_paths(marked, tmp_path):
    search = marked.saved("cats")
    search.adjust(where=cbir.Filter(folder="cat"))
    search.save("cats")
    (parent := tmp_path / "all").mkdir()
    shutil.copytree(marked.root, parent / "old")
    put(parent / "cat/new.jpg", photo("grass", 0))
    photos, _ = indexed(parent)
    assert marks(photos) == [[f"old/{x}" for x in each] for each in marks(marked)]
    assert photos.saved("cats").query.where.folder == "old/cat"


def test_a_part_gets_no_picture_from_the_rest_and_the_rest_can_follow(marked, tmp_path):
    shutil.copytree(marked.root / "cat", tmp_path / "part/cat")
    part, _ = indexed(tmp_path / "part")
    assert marks(part) == [["cat/1.jpg"], []]
    assert part.searches.to_file("cats").count(b'"jpeg"') == 2
    for name in ("coffee", "rocket"):
        shutil.move(marked.root / name, part.root)
    part.update()
    assert marks(part) == [["cat/1.jpg"], ["coffee/0.jpg", "coffee/1.jpg", "rocket/0.jpg"]]


def test_a_later_correction_survives_a_merge_with_the_original(marked, tmp_path):
    copy, _ = indexed(shutil.copytree(marked.root, tmp_path / "a copy"))
    search = copy.saved("cats")
    search.mark("coffee/1.jpg", cleared="rocket/0.jpg")
    search.save("cats")
    assert marks(indexed(shutil.copytree(marked.root, tmp_path / "third"))[0]) == marks(copy)


def test_two_searches_of_one_name_both_come(marked, tmp_path):
    for number in range(3):
        put(tmp_path / f"zoo/{number}.jpg", photo("grass", number))
    zoo, _ = indexed(tmp_path / "zoo")
    zoo.search(zoo.paths[0]).save("cats")
    for each in (marked, zoo):
        shutil.copytree(each.root, tmp_path / "both" / each.root.name)
    assert indexed(tmp_path / "both")[1].adopted == ["cats", "cats (zoo)"]


def test_a_mark_from_before_an_edit_comes_and_a_deleted_search_stays_deleted(marked, tmp_path):
    put(marked.root / "cat/1.jpg", edited(photo("cat", 1), quality=70))
    marked.update()
    shutil.copytree(marked.root / "cat", tmp_path / "part/cat")
    part, _ = indexed(tmp_path / "part")
    assert marks(part)[0] == ["cat/1.jpg"]
    part.searches.delete("cats")
    shutil.copytree(marked.root / "coffee", part.root / "coffee")
    assert part.update().adopted == []


def test_a_placed_index_stands_alone_and_a_damaged_one_is_passed_over(marked, tmp_path):
    copy = shutil.copytree(marked.root, tmp_path / "copy")
    assert (
        indexed(copy, index_dir=tmp_path / "placed")[1]
        .counts()
        .keys()
        .isdisjoint({"reused", "adopted"})
    )
    put(marked.index_dir.with_name("broken") / "index.sqlite", b"garbage" * 999)
    assert indexed(copy)[1].adopted == ["cats"]


def test_a_search_that_came_unasked_gives_up_its_name_once(marked, tmp_path):
    copy, _ = indexed(shutil.copytree(marked.root, tmp_path / "copy"))
    copy.search(copy.paths[-1]).save("cats")
    assert (marks(copy), marks(copy, "cats (photos)")) == ([[], []], marks(marked))
    with pytest.raises(cbir.CbirError, match="Another saved search"):
        copy.search(copy.paths[0]).save("cats (photos)")


def test_a_correction_outlives_new_tags(marked, tmp_path):
    copy, _ = indexed(shutil.copytree(marked.root, tmp_path / "copy"))
    search = copy.saved("cats")
    search.mark(irrelevant="cat/1.jpg")
    search.save("cats")
    put(copy.root / "cat/1.jpg", with_comment(photo("cat", 1)))
    copy.update()
    assert marks(copy)[0] == []


def test_pictures_that_return_bring_what_was_said_of_them_meanwhile(photos, tmp_path):
    shutil.move(photos.root / "cat", tmp_path / "away")
    photos.update()
    away, _ = indexed(tmp_path / "away")
    search = away.search(away.paths[0])
    search.mark(away.paths[1])
    search.save("cats")
    shutil.move(away.root, photos.root / "cat")
    assert (photos.update().adopted, marks(photos)) == (["cats"], [["cat/1.jpg"], []])


def test_copies_that_went_their_own_ways_are_not_blended(marked, tmp_path):
    other, _ = indexed(shutil.copytree(marked.root, tmp_path / "second"))
    for photos, change in (
        (marked, {"relevant": "cat/2.jpg"}),
        (other, {"irrelevant": "cat/1.jpg"}),
    ):
        search = photos.saved("cats")
        search.mark(**change)
        search.save("cats")
    third, _ = indexed(shutil.copytree(marked.root, tmp_path / "third"))
    assert (marks(third), marks(third, "cats (second)")) == (marks(marked), marks(other))
