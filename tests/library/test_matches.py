"""The set of matches, however people mark."""

import csv

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

import cbir
from cbir.search import space as spaces
from folders import photo, put

KINDS = ["cat", "coffee", "rocket", "galaxies", "astronaut"]


def members(photos, kind):
    return [path for path in photos.paths if path.parent.name == kind]


def paths(hits):
    return [hit.path for hit in hits]


def f1(search, wanted):
    found = set(paths(search.matches()))
    return 2 * len(found & set(wanted)) / (len(found) + len(wanted))


def answer(search, wanted, rounds=1):
    for _ in range(rounds):
        asked = set(paths(search.suggest(10)))
        search.mark(asked & set(wanted), asked - set(wanted))


@pytest.fixture(scope="module")
def thinned(sample, tmp_path_factory):
    """The sample with only seven coffee cups."""
    root = tmp_path_factory.mktemp("thinned")
    for path in set(sample.paths) - set(members(sample, "coffee")[7:]):
        put(root / "photos" / path.relative_to(sample.root), path.read_bytes())
    photos = cbir.Collection(root / "photos", root / "index")
    photos.update()
    return photos


@pytest.mark.parametrize("is_large", [False, True])
@settings(max_examples=25)
@given(data=st.data())
def test_a_filter_only_narrows_the_matches(sample, is_large, data):
    some = st.lists(st.sampled_from(sample.paths), unique=True, min_size=1, max_size=9)
    example, *marked = data.draw(some)
    right = data.draw(st.integers(0, len(marked)))
    options = data.draw(st.sampled_from([{}, {"ranker": "emd"}, {"learner": "rocchio"}]))
    folder = data.draw(st.sampled_from([example.parent.name, "rocket", None]))
    where = cbir.Filter(folder, orientation=data.draw(st.sampled_from([None, "landscape"])))
    with pytest.MonkeyPatch.context() as patch:
        if is_large:
            for name, value in (("SCORE_ALL_UP_TO", 10), ("SHORTLIST", 45), ("_LONG_LIST", 60)):
                patch.setattr(spaces, name, value)
            patch.setattr("cbir.learn.fusion.SHORTLIST", 12)
        search = sample.search(example, strictness=data.draw(st.floats(-1, 1)), **options)
        search.mark(marked[:right], marked[right:])
        everything = search.matches()
        search.adjust(where=where)
        passing = {example, *marked, *paths(search.results(999))}
        narrowed = search.matches()
    given = {example, *marked}
    assert set(paths(narrowed)) - given == set(paths(everything)) & passing - given
    assert set(paths(narrowed)) <= set(paths(everything))


@pytest.mark.parametrize("habit", ["crosses", "ticks", "answers"])
def test_every_habit_leaves_a_good_set_and_seldom_a_worse_one(sample, habit):
    before, after = [], []
    for wanted, example in ((x, y) for k in KINDS for x in [members(sample, k)] for y in x[:4]):
        search = sample.search(example)
        before.append(f1(search, wanted))
        if habit == "crosses":
            search.mark(irrelevant=[x for x in paths(search.results(40)) if x not in wanted][:3])
        elif habit == "ticks":
            search.mark([x for x in paths(search.results(40)) if x in wanted][:5])
        else:
            answer(search, wanted)
        after.append(f1(search, wanted))
    assert np.mean(after) > max(np.mean(before) - 0.02, 0.7)
    assert np.mean(np.array(after) < np.array(before) - 0.15) <= 0.15


def test_marks_in_any_order_and_any_steps_give_one_set(sample):
    at_once, one_by_one = (sample.search(members(sample, "astronaut")[3]) for _ in range(2))
    wrong = [hit for hit in at_once.results(60) if hit.path.parent.name != "astronaut"][:4]
    at_once.mark(irrelevant=wrong)
    for hit in reversed(wrong):
        one_by_one.mark(irrelevant=hit)
        one_by_one.matches()
    assert at_once.matches() == one_by_one.matches()


def test_the_first_questions_find_a_rare_target_and_the_set_ends_with_it(thinned):
    wanted, ticks, f1s = members(thinned, "coffee"), [], []
    for example in wanted:
        answer(search := thinned.search(example), wanted)
        ticks.append(len(search.relevant))
        f1s.append(f1(search, wanted))
    assert np.mean(ticks) >= 2
    assert np.mean(f1s) > 0.7


@pytest.mark.parametrize("learner", ["lssvm", "rocchio", "csvm"])
def test_chances_fall_with_the_rank_and_strictness_moves_the_line(sample, learner):
    wanted = members(sample, "astronaut")
    answer(search := sample.search(wanted[3], learner=learner), wanted)
    results = search.results(999)
    chances, is_wanted = np.array([(x.chance, x.path in wanted) for x in results]).T
    assert (np.diff(chances) <= 0).all()
    assert np.mean((chances - is_wanted) ** 2) < is_wanted.var() / 2
    assert {hit.chance for hit in search.matches()[: 1 + len(search.relevant)]} == {1}
    counts = []
    for strictness in (-1, -0.5, 0, 0.5, 1):
        search.adjust(strictness=strictness)
        unmarked = search.matches()[1 + len(search.relevant) :]
        assert unmarked == results[: len(unmarked)]
        counts.append(len(unmarked))
    assert counts == sorted(counts, reverse=True)
    assert counts[0] > counts[2] > counts[-1]


def test_it_settles_once_all_are_found_and_nothing_more_matches(sample):
    wanted = members(sample, "rocket")
    search = sample.search(wanted[0])
    assert not search.is_settled
    search.mark(wanted[1:])
    answer(search, wanted, 2)
    assert set(paths(search.matches())) == set(wanted)
    assert search.is_settled


def test_an_example_of_something_else_matches_nothing_and_still_has_results(sample):
    stripes = np.zeros((200, 300, 3), np.uint8)
    stripes[::7], stripes[:, ::31] = (0, 255, 90), (255, 0, 255)
    search = sample.search(Image.fromarray(stripes))
    assert (search.matches(), search.tally(10).unmarked) == ([], 0)
    assert len(search.results(10)) == 10


@pytest.mark.parametrize("rounds", [0, 2])
def test_a_tick_on_another_subject_is_doubted_first(sample, rounds):
    wanted, slip = members(sample, "galaxies"), members(sample, "cat")[5]
    search = sample.search(wanted[0])
    search.mark(wanted[1:5])
    answer(search, wanted, rounds)
    assert len(search.doubts()) <= 1
    search.mark(slip)
    assert search.doubts()[0].path == slip


def test_a_snapshot_changes_only_by_the_pictures_marked_since(sample, tmp_path):
    search = sample.search(members(sample, "cat")[0])
    shown = search.snapshot()
    matches, results = paths(shown.matches()), shown.results(99)
    search.mark(results[-1], matches[1:4])
    expected = {*matches, results[-1].path} - set(matches[1:4])
    assert set(paths(shown.matches())) == expected
    assert (shown.tally(0).total, shown.results(99)) == (len(expected), results)
    assert shown.tally(0).unmarked == len(matches) - 4
    assert next(x.chance for x in shown.matches() if x.path == results[-1].path) == 1
    shown.release()
    shown.export(tmp_path / "set.csv")
    with (tmp_path / "set.csv").open() as file:
        assert {row["path"] for row in csv.DictReader(file)} == set(map(str, expected))
    assert search.snapshot().key != shown.key
    search.undo()
    assert search.snapshot().key == shown.key


def test_a_snapshot_exports_files_that_have_moved_since(photos, folder, tmp_path):
    shown = photos.search(folder / "cat/0.jpg").snapshot()
    (folder / "cat/0.jpg").rename(folder / "moved.jpg")
    photos.update()
    assert shown.export(tmp_path / "out") == []
    assert (tmp_path / "out/moved.jpg").exists()


@pytest.mark.parametrize("typed", [" trip ", '"2019/trip"', "Trip/", "2019\\trip"])
def test_a_sub_folder_is_found_as_people_type_it(photos, folder, typed):
    put(folder / "2019/trip/a.jpg", photo("cat", 9))
    photos.update()
    search = photos.search(photos.paths[-1], where=cbir.Filter(folder=typed))
    assert search.query.where.folder == "2019/trip"
    put(folder / "2020/trip/b.jpg", photo("cat", 10))
    photos.update()
    with pytest.raises(cbir.CbirError, match="2019/trip, 2020/trip"):
        search.adjust(where=cbir.Filter(folder="trip"))


def test_a_range_in_the_wrong_order_is_refused(sample):
    search = sample.search(sample.paths[0], where=cbir.Filter(after="2019-07", before="2019"))
    for where in (
        {"after": "2020", "before": "2019-12"},
        {"min_megapixels": 2, "max_megapixels": 1},
    ):
        with pytest.raises(cbir.CbirError, match="wrong order"):
            search.adjust(where=cbir.Filter(**where))
