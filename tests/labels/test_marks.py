"""Marks through edits, other savers, imports and new arrivals."""

import io
import json

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from PIL import Image, ImageEnhance

import cbir
from cbir.cli import main
from folders import edited, fill, names, photo, put

EDITS = {
    "saved again": lambda data: edited(data, quality=70),
    "resized": lambda data: edited(data, lambda image: image.reduce(2)),
    "turned": lambda data: edited(data, lambda image: image.rotate(90, expand=True)),
    "brightened": lambda data: edited(data, lambda x: ImageEnhance.Brightness(x).enhance(1.1)),
}


def marks(photos, search):
    return sorted(names(photos, search.relevant)), sorted(names(photos, search.irrelevant))


@pytest.fixture
def cats(photos, folder):
    search = photos.search(folder / "cat/0.jpg")
    search.mark(["cat/1.jpg", "cat/2.jpg"], ["rocket/0.jpg", "cat/3.jpg"])
    search.save("cats")
    return search


@pytest.mark.parametrize("edit", EDITS)
def test_a_mark_follows_an_edit_that_keeps_the_picture(photos, folder, cats, edit):
    unsaved, path = photos.search(folder / "cat/0.jpg"), folder / "cat/3.jpg"
    unsaved.mark(irrelevant=path)
    for change in (EDITS[edit], lambda data: edited(data, quality=95)):
        put(path, change(path.read_bytes()))
        assert photos.update().changed == 1
    assert photos.searches.count_new(photos.searches.saved()[0]) == 0
    for search in (unsaved, cats, cbir.Collection(folder).saved("cats")):
        assert path in [hit.path for hit in search.irrelevant]
        assert path not in [hit.path for hit in search.matches() + search.results(99)]
        search.mark(search.irrelevant[-1])
        assert search.relevant[-1].path == path
        search.mark(cleared=path)
        assert path not in [hit.path for hit in search.relevant + search.irrelevant]


@pytest.mark.parametrize("by_path", [False, True])
def test_a_mark_stays_off_another_picture_at_its_path_and_can_be_cleared(photos, cats, by_path):
    path = put(photos.root / "cat/1.jpg", photo("grass", 0))
    photos.update()
    assert path in [hit.path for hit in cats.results(99)]
    [old] = [hit for hit in cats.relevant if hit.path == path]
    cats.mark(cleared=path if by_path else old)
    assert names(photos, cats.relevant) == ["cat/2.jpg"]


def test_each_saver_stores_only_what_it_changed(photos, cats):
    first, second = photos.saved("cats"), photos.saved("cats")
    second.mark(irrelevant="cat/1.jpg", cleared="rocket/0.jpg")
    second.adjust(strictness=0.5)
    second.save("cats")
    first.mark(irrelevant="coffee/0.jpg")
    first.adjust(mix="color")
    first.save("cats")
    for search in (first, photos.saved("cats")):
        assert marks(photos, search) == (["cat/2.jpg"], ["cat/1.jpg", "cat/3.jpg", "coffee/0.jpg"])
        assert (search.query.strictness, search.query.mix) == (0.5, {"color": 1})


ANSWERS = st.sampled_from(["relevant", "irrelevant", "cleared"])
CHANGES = st.lists(st.tuples(st.integers(1, 5), ANSWERS), max_size=4)


@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(CHANGES, CHANGES, CHANGES, st.booleans())
def test_two_savers_merge_as_dictionaries_do(photos, start, ours, theirs, is_kept):
    def applied(search, state, changes):
        for place, answer in changes:
            search.mark(**{answer: photos.paths[place]})
        return dict.fromkeys(range(1, 6), "cleared") | state | dict(changes)

    search = photos.search(photos.paths[0])
    base = applied(search, {}, start)
    search.save("shared", replace=True)
    copies, expected = [photos.saved("shared") for _ in range(2)], dict(base)
    for copy, changes in zip(copies, (ours, theirs), strict=True):
        if is_kept:
            copy = photos.resume(copy.keep())
        expected |= {k: v for k, v in applied(copy, base, changes).items() if v != base[k]}
        copy.save("shared")
    saved = photos.saved("shared")
    for answer in ("relevant", "irrelevant"):
        found = {photos.paths.index(hit.path) for hit in getattr(saved, answer)}
        assert found == {place for place in expected if expected[place] == answer}


def test_undoing_a_saved_step_is_a_change_like_any_other(photos, cats):
    ours, theirs = photos.resume(photos.saved("cats").keep()), photos.saved("cats")
    assert ours.undo()
    assert [each.origin for each in photos.searches.drafts()] == ["cats"]
    theirs.mark("coffee/0.jpg")
    theirs.save("cats")
    assert len(photos.saved("cats").relevant) == 3
    ours.save("cats")
    assert marks(photos, photos.saved("cats")) == (["coffee/0.jpg"], [])


def test_a_copy_cannot_save_over_the_search_that_replaced_its_original(photos, cats):
    photos.search(photos.root / "rocket/0.jpg").save("cats", replace=True)
    with pytest.raises(cbir.CbirError, match="Another saved search"):
        cats.save("cats")
    cats.save("kittens")
    assert len(photos.saved("kittens").relevant) == 2


def test_merged_marks_keep_to_the_limit(photos, cats, monkeypatch):
    monkeypatch.setattr("cbir.labels.searches.MAX_MARKS", 5)
    other = photos.saved("cats")
    for search, name in ((cats, "coffee/0.jpg"), (other, "coffee/1.jpg")):
        search.mark(irrelevant=name)
    cats.save("cats")
    with pytest.raises(cbir.CbirError, match="at most"):
        other.save("cats")
    assert "coffee/1.jpg" in names(photos, other.irrelevant)
    assert "coffee/1.jpg" not in names(photos, photos.saved("cats").irrelevant)


def test_openings_leave_no_card_of_unsaved_marks(photos, cats):
    drafts = [photos.resume(photos.saved("cats").keep()) for _ in range(3)]
    drafts[-1].mark("coffee/0.jpg")
    assert len(photos.searches.drafts()) == 1
    drafts[-1].save("cats")
    assert photos.searches.drafts() == []
    drafts[0].mark("coffee/1.jpg")
    photos.searches.delete("cats")
    [card] = photos.searches.drafts()
    assert (card.id, card.relevant, card.irrelevant) == (drafts[0].keep(), 3, 2)


def test_a_marked_example_is_still_listed_as_one(photos, folder):
    search = photos.search(folder / "cat/0.jpg")
    search.mark(folder / "cat/0.jpg")
    search.save("cats")
    [stored] = photos.searches.saved()
    assert (stored.examples, stored.relevant) == (1, 1)


def test_new_matches_are_new_until_they_are_shown(photos, folder, capsys):
    photos.search(folder / "cat/0.jpg", strictness=-1).save("cats")
    new = {str(put(folder / f"{q}.jpg", edited(photo("cat", 0), quality=q))) for q in (50, 60, 70)}
    photos.update()

    def count():
        return photos.searches.count_new(photos.searches.saved()[0])

    for _ in range(2):
        photos.resume(photos.saved("cats").keep()).save("cats")
    assert count() == 3
    for left in (2, 1, 0):
        assert main(["search", str(folder), "--saved", "cats", "--new", "-k", "1"]) == 0
        new.remove(capsys.readouterr().out.strip())
        assert count() == left


def test_a_box_is_stored_with_its_mark_and_travels(photos, folder, cats, tmp_path):
    path = folder / "coffee/0.jpg"
    [size] = photos.details([path])
    cats.mark(path, boxes={path: (0, 0, size.width / 2, size.height / 4)})
    cats.save("cats")
    other = cbir.Collection(fill(tmp_path / "other"))
    other.update()
    for search in (photos.saved("cats"), other.searches.from_file(photos.searches.to_file("cats"))):
        assert [hit.box for hit in search.relevant] == [None, None, (0, 0, 0.5, 0.25)]
    with pytest.raises(cbir.CbirError, match="shares from 0 to 1"):
        cats.mark(path, boxes={path: (0.1, 0.1, 1.2, 0.9)})
    with pytest.raises(cbir.CbirError, match="has a box but no mark"):
        cats.mark(boxes={path: (0, 0, 1, 1)})


@pytest.fixture
def elsewhere(tmp_path, photos):
    for number in range(4):
        put(tmp_path / f"elsewhere/{number}.jpg", photo("cat", 10 + number))
    other = cbir.Collection(tmp_path / "elsewhere")
    other.update()
    return other


def test_imported_marks_on_absent_pictures_are_shown_and_can_be_changed(photos, cats, elsewhere):
    search = elsewhere.searches.from_file(photos.searches.to_file("cats"))
    assert (len(search.relevant), len(search.irrelevant), search.undo()) == (2, 2, False)
    first, second = search.relevant
    assert elsewhere.thumbnail(first) == photos.thumbnail(photos.root / "cat/1.jpg")
    search.mark(irrelevant=first, cleared=second.path)
    assert (len(search.relevant), len(search.irrelevant)) == (0, 3)


def test_a_file_with_words_opens_without_them_where_there_is_no_model(photos, cats, elsewhere):
    file = json.loads(photos.searches.to_file("cats"))
    file["query"] |= {"text": "a cat", "strictness": 0.5}
    file["query"]["method"] |= {"features": ["color", "siglip2"], "mix": {"color": 1}}
    assert elsewhere.searches.from_file(json.dumps(file)).dropped == ["features", "text"]
    query = elsewhere.saved("cats").query
    assert (query.text, query.strictness, query.mix) == (None, 0.5, {"color": 1})
    assert len(elsewhere.saved("cats").results()) == 4
    with pytest.raises(cbir.CbirError, match="siglip2"):
        elsewhere.searches.from_file(json.dumps(file | {"pictures": []}), "words alone")


def test_a_search_file_always_fits_the_limit_for_importing(photos, folder, elsewhere, monkeypatch):
    rng = np.random.default_rng(0)
    for number in range(8):
        noise = io.BytesIO()
        Image.fromarray(rng.integers(256, size=(400, 600, 3), dtype=np.uint8)).save(noise, "PNG")
        put(folder / f"noise{number}.png", noise.getvalue())
    photos.update()
    search = photos.search(folder / "cat/0.jpg")
    search.mark(irrelevant=photos.paths[1:])
    search.save("many")
    limit = len(photos.searches.to_file("many")) // 4
    monkeypatch.setattr("cbir.search.file.MAX_SEARCH_FILE_BYTES", limit)
    assert len(elsewhere.searches.from_file(photos.searches.to_file("many")).irrelevant) == 19


def test_not_sure_gives_way_to_another_savers_answer(photos, cats):
    other = photos.saved("cats")
    other.mark(skipped="coffee/0.jpg")
    cats.mark("coffee/0.jpg")
    for search in (cats, other):
        search.save("cats")
    assert "coffee/0.jpg" in names(photos, photos.saved("cats").relevant)


def test_a_search_file_finds_a_picture_that_was_edited_after_marking(photos, cats, tmp_path):
    path = photos.root / "cat/1.jpg"
    put(path, edited(path.read_bytes(), quality=70))
    photos.update()
    fresh = cbir.Collection(photos.root, tmp_path / "fresh")
    fresh.update()
    imported = fresh.searches.from_file(photos.searches.to_file("cats"))
    assert marks(fresh, imported) == marks(photos, cats)


def test_a_search_from_a_picture_edited_before_an_update_saves_again(photos):
    path = photos.root / "cat/1.jpg"
    search = photos.search(put(path, edited(path.read_bytes(), quality=70)))
    search.keep()
    search.save("cats")
    photos.update()
    search.mark("cat/2.jpg")
    search.save("cats")
    assert names(photos, photos.saved("cats").relevant) == ["cat/2.jpg"]


def test_a_skipped_picture_is_not_asked_about_even_when_no_other_is_left(photos):
    search = photos.search(photos.paths[0])
    search.mark(skipped=photos.paths[1:])
    assert search.suggest() == []


def test_an_example_that_is_marked_wrong_is_no_match(photos):
    search = photos.search(photos.paths[:2])
    search.mark(irrelevant=photos.paths[1])
    assert photos.paths[1] not in [hit.path for hit in search.matches()]
