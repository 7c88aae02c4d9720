import json
from concurrent.futures import ThreadPoolExecutor

import pytest

import cbir
from folders import fill, names, photo, put, with_comment


@pytest.fixture
def cats(photos, folder):
    search = photos.search([folder / "cat/0.jpg", photo("cat", 9)], mix={"color": 1, "texture": 3})
    search.mark([folder / "cat/1.jpg"], [folder / "rocket/0.jpg", folder / "coffee/0.jpg"])
    search.save("cats")
    return search


def test_a_saved_search_comes_back_whole(cats, folder):
    again = cbir.Collection(folder).saved("cats")
    assert again.results(99) == cats.results(99)
    assert (again.query, again.examples, again.name) == (cats.query, cats.examples, "cats")
    assert again.undo()
    assert again.relevant == []


def test_it_changes_only_when_saved_again(cats, photos, folder):
    opened = photos.saved("cats")
    opened.mark(folder / "cat/2.jpg")
    assert len(photos.saved("cats").relevant) == 1
    opened.save("cats")
    [stored] = photos.searches.saved()
    assert (stored.name, stored.examples, stored.relevant, stored.irrelevant) == ("cats", 2, 2, 2)


def test_another_search_cannot_take_its_name_by_accident(cats, photos, folder):
    other = photos.search(folder / "rocket/0.jpg")
    with pytest.raises(cbir.CbirError, match="Another saved search"):
        other.save("cats")
    other.save("rockets")
    with pytest.raises(cbir.CbirError, match="Another saved search"):
        photos.searches.rename("rockets", "cats")
    assert len(photos.saved("cats").relevant) == 1
    other.save("cats", replace=True)
    assert photos.saved("cats").relevant == []


def test_rename_and_delete(cats, photos):
    name = "'; DROP TABLE marks; -- **猫**"
    photos.searches.rename("cats", name)
    assert cats.name == name
    photos.searches.delete(name)
    assert photos.searches.saved() == []
    with pytest.raises(cbir.CbirError, match="no saved search"):
        photos.saved(name)
    with pytest.raises(cbir.CbirError, match="name"):
        cats.save(" ")


def test_new_matches_are_shown_once(cats, photos, folder):
    put(folder / "new/cat.jpg", photo("cat", 9))
    put(folder / "new/rocket.jpg", photo("rocket", 0))
    put(folder / "cat/0.jpg", with_comment(photo("cat", 0)))
    (folder / "cat/1.jpg").rename(folder / "new/only moved.jpg")
    photos.update()
    assert photos.searches.count_new(photos.searches.saved()[0]) == 1
    assert names(photos, photos.saved("cats").new_matches()) == ["new/cat.jpg"]
    assert photos.saved("cats").new_matches() == []


def test_a_search_file_teaches_another_collection(cats, photos, tmp_path):
    data = photos.searches.to_file("cats")
    assert str(tmp_path).encode() not in data
    other = cbir.Collection(fill(tmp_path / "other", each=8))
    (other.root / "rocket/0.jpg").unlink()
    other.update()
    other.searches.from_file(data)
    search = other.saved("cats")
    right, away, wrong = names(other, search.relevant + search.irrelevant)
    assert (right, away[:22], wrong) == ("cat/1.jpg", "not in this collection", "coffee/0.jpg")
    assert other.searches.saved()[0].irrelevant == 2
    assert all(name.startswith("cat/") for name in names(other, search.results(3)))


@pytest.mark.parametrize(
    "change",
    [{"kind": 1}, {"version": 99}, {"query": {}}, {"pictures": [1]}, {"name": 5}, {"version": "1"}],
)
def test_a_bad_search_file_is_refused(cats, photos, change):
    good = photos.searches.to_file("cats")
    photos.searches.delete("cats")
    for data in (json.dumps(json.loads(good) | change).encode(), good[:99], b"\xff", b"[]"):
        with pytest.raises(cbir.CbirError):
            photos.searches.from_file(data)
    assert photos.searches.saved() == []


def test_a_kept_search_loses_no_mark_to_other_writers(photos, folder):
    search = photos.search(folder / "cat/0.jpg")
    draft = search.keep()
    with ThreadPoolExecutor(8) as threads:
        list(threads.map(lambda p: cbir.Collection(folder).resume(draft).mark(p), photos.paths[1:]))
    assert sorted(hit.path for hit in search.relevant) == photos.paths[1:]
    assert photos.resume(draft).undo()
    assert len(search.relevant) == 10


def test_clean_up_drops_only_old_drafts_without_marks(photos, folder, monkeypatch):
    idle, marked = (photos.search(folder / "cat/0.jpg") for _ in range(2))
    marked.mark(folder / "cat/1.jpg")
    ids = idle.keep(), marked.keep()
    monkeypatch.setattr("cbir.index.store.searches._IDLE_DRAFT_SECONDS", -1)
    photos.update()
    assert [each.id for each in photos.searches.drafts()] == [ids[1]]
    with pytest.raises(cbir.CbirError, match="no such search"):
        photos.resume(ids[0])


def test_a_copy_of_a_saved_search_is_a_draft_only_once_its_marks_differ(photos, folder):
    search = photos.search(folder / "cat/0.jpg")
    search.keep()
    search.mark(folder / "cat/1.jpg")
    search.save("cats")
    copy = photos.saved("cats")
    copy.keep()
    assert photos.searches.drafts() == []
    copy.mark(folder / "cat/2.jpg")
    assert [each.id for each in photos.searches.drafts()] == [copy.keep()]


def test_two_openers_who_both_save_lose_no_mark(cats, photos, folder):
    first, second = photos.saved("cats"), photos.saved("cats")
    first.mark(folder / "cat/2.jpg")
    first.save("cats")
    for name in ("cat/3.jpg", "coffee/1.jpg"):
        second.mark(folder / name)
        second.save("cats")
    assert len(photos.saved("cats").relevant) == 4


def test_imported_marks_attach_to_retagged_and_later_pictures(cats, photos, tmp_path):
    put(tmp_path / "other/a.jpg", with_comment(photo("cat", 1)))
    other = cbir.Collection(tmp_path / "other")
    other.update()
    search = other.searches.from_file(photos.searches.to_file("cats"))
    put(other.root / "b.jpg", photo("rocket", 0))
    other.update()
    assert names(other, search.relevant + search.irrelevant)[:2] == ["a.jpg", "b.jpg"]


def test_a_filter_follows_its_folder(photos, folder):
    photos.search(photo("cat", 9), where=cbir.Filter(folder="cat")).save("cats")
    (folder / "pets").mkdir()
    (folder / "cat").rename(folder / "pets/kittens")
    photos.update()
    assert photos.saved("cats").query.where.folder == "pets/kittens"
    assert len(photos.saved("cats").results()) == 4


def test_marks_stay_in_reach_when_a_search_cannot_run(cats, photos, monkeypatch):
    def no_model(catalog, names):
        raise cbir.CbirError("the model was dropped")

    monkeypatch.setattr("cbir.index.catalog.Catalog.layout", no_model)
    search = photos.saved("cats")
    assert (len(search.relevant), len(search.examples)) == (1, 2)
    with pytest.raises(cbir.CbirError, match="dropped"):
        search.results()
