"""One answer about a picture and a name holds for every search and every tagger."""

import shutil

import pytest

from cbir.tagging import Tagger


def path_of(photos, colour, number=0):
    return sorted(photos.root.glob(f"unsorted/{colour}-*"))[number]


def label_of(tagger, path):
    return tagger.tags(path)[0].label


@pytest.fixture
def by_searches(photos):
    for colour in ("red", "green", "blue"):
        photos.search(sorted(photos.root.glob(f"sorted/{colour}/*"))).save(colour)
    return Tagger(photos, searches=["red", "green", "blue"])


def reject(photos, name, path):
    search = photos.saved(name)
    search.mark(irrelevant=path)
    search.save(name)


def test_a_picture_rejected_in_a_search_does_not_get_its_tag(photos, by_searches):
    path, example = path_of(photos, "red"), photos.root / "sorted/red/red-2.png"
    by_folders = Tagger(photos, photos.root / "sorted")
    assert label_of(by_searches, path) == label_of(by_folders, path) == "red"
    reject(photos, "red", [path, example])
    for tagger in (by_searches, by_folders):
        assert {path, example}.isdisjoint(tag.path for tag in tagger.tags(label="red"))
        assert tagger.tags(path)[0].confidence < 0.5
        assert tagger.example_counts["red"] == 3


def test_a_picture_rejected_in_every_class_has_no_label(photos, by_searches):
    for colour in by_searches.classes:
        reject(photos, colour, path_of(photos, "red"))
    assert label_of(by_searches, path_of(photos, "red")) is None
    assert sum(by_searches.counts().values()) == 35


@pytest.mark.parametrize("from_folders", [False, True])
def test_a_correction_reaches_both_searches_and_can_be_taken_back(
    photos, by_searches, from_folders
):
    tagger = Tagger(photos, photos.root / "sorted") if from_folders else by_searches
    path, red = path_of(photos, "red"), photos.saved("red")
    red.mark(path)
    red.save("red")
    tagger.correct({path: "blue"})
    for search in (red, photos.saved("red")):
        assert [hit.path for hit in search.irrelevant] == [path]
        assert path not in [hit.path for hit in search.matches()]
    assert [hit.path for hit in photos.saved("blue").relevant] == [path]
    assert photos.saved("green").irrelevant == []
    tagger.correct({path: None})
    assert ([hit.path for hit in red.relevant], photos.saved("blue").relevant) == ([path], [])


def test_a_later_mark_overrules_a_correction(photos, by_searches):
    path = path_of(photos, "red")
    by_searches.correct({path: "blue"})
    reject(photos, "blue", path)
    assert (label_of(by_searches, path), by_searches.corrections) == ("green", [])


def test_corrections_follow_the_renaming_of_their_search(photos, by_searches):
    path = path_of(photos, "red")
    by_searches.correct({path: "blue"})
    photos.searches.rename("blue", "sky")
    for tagger in (by_searches, Tagger(photos, searches=["red", "sky"])):
        assert [(tag.path, tag.label) for tag in tagger.corrections] == [(path, "sky")]
        assert tagger.skipped == []


def test_corrections_of_a_class_folder_outlive_a_search_of_its_name(photos, by_searches):
    tagger = Tagger(photos, photos.root / "sorted")
    tagger.correct({path_of(photos, "red"): "blue"})
    photos.searches.rename("blue", "sky")
    photos.searches.delete("red")
    assert [tag.label for tag in tagger.corrections] == ["blue"]


def test_a_choice_among_fewer_classes_does_not_overwrite_one_among_more(photos, tmp_path):
    two = shutil.copytree(photos.root / "sorted", tmp_path / "two")
    shutil.rmtree(two / "green")
    every, few, path = Tagger(photos, photos.root / "sorted"), Tagger(photos, two), photos.paths[-1]
    every.correct({path: "green"})
    few.correct({path: "blue"})
    assert (label_of(every, path), label_of(few, path)) == ("green", "blue")
    every.correct({path: "red"})
    assert (label_of(every, path), label_of(few, path)) == ("red", "red")


def test_undo_takes_back_one_call_whoever_made_it(photos):
    tagger, paths = Tagger(photos, photos.root / "sorted"), photos.paths[-2:]
    states = [[]]
    for labels in (dict.fromkeys(paths, "blue"), {paths[0]: "green"}, {paths[1]: None}):
        for _ in range(2):
            tagger.correct(labels)
        states.append(tagger.corrected)
    other = Tagger(photos, photos.root / "sorted")
    for state in reversed(states[:-1]):
        assert other.undo()
        assert tagger.corrected == state
    assert not tagger.undo()


@pytest.mark.parametrize("replace", [False, True])
@pytest.mark.parametrize("answer", ["irrelevant", "skipped", "cleared"])
def test_saving_an_older_draft_keeps_a_later_correction(photos, by_searches, answer, replace):
    path, draft = path_of(photos, "red"), photos.saved("blue")
    draft.mark(path)
    draft.mark(**{answer: path})
    by_searches.correct({path: "blue"})
    assert [hit.path for hit in draft.relevant] == [path]
    draft.save("blue", replace=replace)
    assert [(tag.path, tag.label) for tag in by_searches.corrections] == [(path, "blue")]
    assert by_searches.undo()
    assert photos.saved("blue").relevant == photos.saved("red").irrelevant == []


def test_corrections_outlive_a_replacement_and_are_marks_in_a_copy(photos, by_searches):
    path = path_of(photos, "red")
    by_searches.correct({path: "blue"})
    photos.saved("blue").save("sky")
    photos.search(path_of(photos, "blue")).save("blue", replace=True)
    assert [tag.path for tag in by_searches.corrections] == [path]
    assert by_searches.undo()
    assert [hit.path for hit in photos.saved("sky").relevant] == [path]


def test_a_later_mark_in_the_former_class_overrules_a_correction(photos, by_searches):
    path, red = path_of(photos, "red"), photos.saved("red")
    by_searches.correct({path: "blue"})
    red.mark(path)
    red.save("red")
    assert (label_of(by_searches, path), by_searches.corrections) == ("red", [])


def test_a_renamed_search_keeps_corrections_made_from_folders(photos, by_searches):
    path = path_of(photos, "red")
    Tagger(photos, photos.root / "sorted").correct({path: "blue"})
    photos.searches.rename("blue", "sky")
    assert [hit.path for hit in photos.saved("sky").relevant] == [path]
    assert [tag.label for tag in by_searches.corrections] == ["sky"]
