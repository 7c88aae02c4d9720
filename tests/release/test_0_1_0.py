"""What cbir 0.1.0 stored opens whole, and ranks as it did. `write_fixtures.py` made the files."""

import gzip
import json
from pathlib import Path

import pytest

import cbir
from cbir.tagging import Tagger, settings_for
from folders import fill, names, photo, put

RELEASE = Path(__file__).with_name("0.1.0")
EXPECTED = json.loads((RELEASE / "expected.json").read_text())


@pytest.fixture
def photos(tmp_path, backend):
    root = fill(tmp_path / "photos", 8)
    put(root / "cat/8.jpg", photo("cat", 8))
    packed = (RELEASE / "index.sqlite.gz").read_bytes()
    put(tmp_path / "index/index.sqlite", gzip.decompress(packed))
    with cbir.Collection(root, tmp_path / "index") as collection:
        yield collection


def marks(photos, search):
    return [names(photos, x) for x in (search.relevant, search.irrelevant, search.skipped)]


def assert_ranks_as(photos, search, expected):
    hits = search.results(99)
    scores = dict(zip(names(photos, hits), [hit.score for hit in hits], strict=True))
    # Processors round the fit of the views differently.
    assert scores == pytest.approx(expected["results"], abs=0.03)
    # The line is placed in another way now, on the same ranking.
    unmarked = [name for name in names(photos, search.matches()) if name in scores]
    assert set(unmarked) == set(list(scores)[: len(unmarked)])


def test_each_file_is_read_once_more_and_nothing_changes(photos, backend):
    assert (photos.count(), photos.status().exclude) == (25, ["*.tmp"])
    before = marks(photos, photos.saved("cats"))
    assert photos.update().unchanged == photos.update().unchanged == len(backend.extracted) == 25
    assert marks(photos, photos.saved("cats")) == before
    assert_ranks_as(photos, photos.saved("cats"), EXPECTED["saved"]["cats"])
    assert names(photos, [photos.find(EXPECTED["retagged"])]) == ["cat/5.jpg"]


def test_a_saved_search_has_its_marks_options_steps_and_news(photos):
    assert [each.name for each in photos.searches.saved()] == ["a part", "an upload", "cats"]
    cats = photos.saved("cats")
    assert_ranks_as(photos, cats, EXPECTED["saved"]["cats"])
    wrong = ["rocket/0.jpg", "gone.jpg", "coffee/1.jpg"]
    assert marks(photos, cats) == [["cat/1.jpg"], wrong, ["cat/7.jpg"]]
    assert names(photos, [each.hit for each in cats.examples]) == ["cat/0.jpg"]
    assert cats.query.strictness == 0.25
    assert cats.mix == pytest.approx({"color": 1 / 3, "texture": 2 / 3})
    cats.adjust(strictness=-1)
    assert names(photos, cats.new_matches()) == ["cat/8.jpg"]
    assert cats.undo()
    assert marks(photos, cats) == [["cat/1.jpg", "cat/2.jpg", "coffee/1.jpg"], wrong[:2], []]


def test_a_crop_and_an_upload_still_are_examples(photos):
    part, upload = photos.saved("a part"), photos.saved("an upload")
    assert names(photos, part.results(1)) == list(EXPECTED["saved"]["a part"]["results"])[:1]
    for search in (part, upload):
        [example] = search.examples
        assert example.hit is None
        assert example.thumbnail.startswith(b"\xff\xd8")
    assert upload.query.where.folder == "rocket"
    assert "rocket/1.jpg" in names(photos, upload.relevant)


def test_drafts_resume_and_save(photos):
    unnamed, changed, untouched = map(photos.resume, EXPECTED["drafts"].values())
    listed = {each.id: each.origin for each in photos.searches.drafts()}
    assert listed == {unnamed.keep(): None, changed.keep(): "cats"}
    assert marks(photos, unnamed) == [["rocket/3.jpg"], ["cat/3.jpg"], []]
    assert marks(photos, untouched) == marks(photos, photos.saved("cats"))
    changed.save("cats")
    assert names(photos, photos.saved("cats").relevant) == ["cat/1.jpg", "cat/4.jpg"]


def test_tag_corrections_and_tuning_hold(photos):
    def corrections(tagger):
        return {names(photos, [tag])[0]: tag.label for tag in tagger.corrections}

    assert corrections(Tagger(photos, photos.root)) == {"coffee/5.jpg": "rocket"}
    by_searches = Tagger(photos, searches=["cats", "an upload"])
    assert corrections(by_searches) == {"rocket/6.jpg": "an upload"}
    assert (settings_for(photos).C, settings_for(photos).mix["color"]) == (12, 0.4)
    put(photos.root / "back.jpg", photo("grass", 1))
    photos.update()
    assert corrections(Tagger(photos, photos.root))["back.jpg"] == "coffee"


def test_a_search_file_imports(photos):
    search = photos.searches.from_file((RELEASE / "cats.json").read_bytes(), "imported")
    assert (search.query.strictness, len(search.examples)) == (0.25, 1)
    assert names(photos, search.relevant) == ["cat/1.jpg"]
    assert {"rocket/0.jpg", "coffee/1.jpg"} <= set(names(photos, search.irrelevant))
    [stored] = [each for each in photos.searches.saved() if each.name == "imported"]
    assert stored.irrelevant == 3


# A crop is ranked in another way now.
UNCHANGED = [each for each in EXPECTED["rankings"] if "crop" not in each["options"]]


@pytest.mark.parametrize("reference", UNCHANGED, ids=lambda x: str(x["options"]))
def test_rankings_are_those_of_the_release(photos, reference):
    search = photos.search(photos.root / "cat/0.jpg", **reference["options"])
    assert_ranks_as(photos, search, reference["first"])
    search.mark(["cat/1.jpg", "cat/2.jpg"], ["coffee/0.jpg", "rocket/0.jpg"])
    assert_ranks_as(photos, search, reference["marked"])


def test_a_copy_takes_the_marks_and_leaves_the_releases_index_as_it_was(tmp_path, home, backend):
    stored = gzip.decompress((RELEASE / "index.sqlite.gz").read_bytes())
    file = put(home / "indexes/old/index.sqlite", stored)
    # With other names, so that it is not taken for the library after a move.
    fill(tmp_path / "copy/all", 8)
    copy = cbir.Collection(tmp_path / "copy")
    assert "cats" in copy.update().adopted
    assert names(copy, copy.saved("cats").relevant) == ["all/cat/1.jpg"]
    assert file.read_bytes() == stored
