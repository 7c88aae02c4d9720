"""The routes that only large collections take, with their thresholds lowered."""

import numpy as np
import pytest

import cbir
from cbir.index import cache
from cbir.search import space as spaces
from folders import names, photo, put


@pytest.fixture
def shortlisting(monkeypatch):
    def start():
        monkeypatch.setattr(spaces, "SCORE_ALL_UP_TO", 10)
        monkeypatch.setattr(spaces, "SHORTLIST", 90)
        monkeypatch.setattr(spaces, "_LONG_LIST", 60)

    return start


def taught(sample, **options):
    search = sample.search(sample.paths[30], **options)
    search.mark(sample.paths[31:36], sample.paths[::24])
    return search


def test_a_shortlist_finds_what_scoring_everything_does(sample, shortlisting):
    expected = {hit.path for hit in taught(sample).results(15)}
    shortlisting()
    assert len(expected & {hit.path for hit in taught(sample).results(15)}) >= 14


@pytest.mark.parametrize(
    "options", [{}, {"method": "classic"}, {"crop": (0, 0, 0.5, 0.5)}, {"selector": "random"}]
)
def test_the_ranking_goes_on_past_the_shortlist(sample, shortlisting, options):
    shortlisting()
    everything = taught(sample, **options).results(999)
    assert len({hit.path for hit in everything}) == len(sample.paths) - 16
    assert (np.diff([hit.score for hit in everything]) <= 0).all()
    for count in (5, 40, 120):
        assert taught(sample, **options).results(count) == everything[:count]
    assert len(taught(sample, **options).suggest(10)) == 10


def test_a_filter_applies_before_the_shortlist(sample, shortlisting):
    shortlisting()
    found = sample.search(sample.paths[30], where=cbir.Filter(folder="rocket")).results(99)
    assert sorted(hit.path for hit in found) == sorted((sample.root / "rocket").glob("*.jpg"))


def test_a_few_new_pictures_are_appended_and_many_cause_a_refit(photos, folder, monkeypatch):
    monkeypatch.setattr(cache, "REFIT_UP_TO", 5)
    fits, fit_view = [], cache.fit_view
    monkeypatch.setattr(cache, "fit_view", lambda *given: fits.append(1) or fit_view(*given))
    put(folder / "new.jpg", photo("cat", 9))
    (folder / "rocket/3.jpg").unlink()
    photos.update()
    found = names(photos, cbir.Collection(folder).search(photo("cat", 9)).results(99))
    assert found[0] == "new.jpg"
    assert sorted(found) == names(photos)
    assert not fits
    put(folder / "newer.jpg", photo("cat", 10))
    photos.update()
    assert fits


def test_the_tally_agrees_with_the_matches(sample, shortlisting, monkeypatch):
    def both():
        search = taught(sample, strictness=-1)
        return search.tally(3), {hit.content for hit in search.matches()}, search.results(3)

    tally, matches, _ = both()
    assert (tally.contents, tally.total, tally.is_estimate) == (matches, len(matches), False)
    shortlisting()
    monkeypatch.setattr(spaces, "SHORTLIST", 9)
    tally, matches, shown = both()
    assert tally.is_estimate
    assert {hit.content for hit in shown} <= tally.contents <= matches
    # The sample is the whole collection here.
    assert tally.total == len(matches)


def test_the_tally_counts_a_marked_picture_once(sample, shortlisting, monkeypatch):
    shortlisting()
    monkeypatch.setattr(spaces, "SHORTLIST", 9)
    search = sample.search(sample.paths[30], strictness=-1)
    # So many that some of them fall outside the shortlist.
    search.mark(sample.paths[:160:4])
    tally = search.tally(1)
    assert tally.is_estimate
    assert tally.total == len(search.matches())
