import io
import pickle
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import ot
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageOps
from sklearn.metrics import average_precision_score

import cbir
from cbir.learn import emd
from cbir.learn.learners import LEARNERS
from cbir.learn.rankers import RANKERS
from cbir.learn.selectors import SELECTORS
from cbir.search import ranking as rankings
from cbir.svm import CLASSIFIERS
from folders import edited, names, photo, put

METHODS = [
    *({"ranker": name} for name in RANKERS),
    *({"learner": name} for name in LEARNERS | CLASSIFIERS),
    *({"selector": name} for name in SELECTORS),
    *({"features": name} for name in ("color", "texture", "classic", "subimages")),
    {"method": "classic"},
    {"mix": "color"},
]


def answer(search, wanted, count=10):
    asked = search.suggest(count)
    right = [hit for hit in asked if hit.path.parent.name == wanted]
    search.mark(right, [hit for hit in asked if hit not in right])
    return asked


@pytest.mark.parametrize("options", METHODS, ids=str)
def test_every_method_keeps_the_contract(sample, options):
    example = sample.paths[30]
    search = sample.search(example, **options)
    unmarked = set(sample.paths) - {example}
    for kind in ("relevant", "irrelevant", None):
        short, everything = search.results(7), search.results(10**12)
        assert short == everything[:7]
        assert sorted(hit.path for hit in everything) == sorted(unmarked)
        scores = [hit.score for hit in everything]
        assert np.isfinite(scores).all()
        assert scores == sorted(scores, reverse=True)
        asked = search.suggest(5)
        assert len(unmarked & {hit.path for hit in asked}) == 5
        assert {hit.path for hit in search.matches()} >= {example}
        if kind:
            search.mark(**{kind: asked})
            unmarked -= {hit.path for hit in asked}


def test_marks_raise_precision_and_the_matches_are_the_class(sample):
    before, after, overlap = [], [], []
    for example in sample.paths[2::24]:
        wanted = {path for path in sample.paths if path.parent == example.parent} - {example}
        search = sample.search(example)
        before.append(len(wanted & {hit.path for hit in search.results(len(wanted))}))
        for _ in range(4):
            answer(search, example.parent.name)
        found = [*search.relevant, *search.results(len(wanted))][: len(wanted)]
        after.append(len(wanted & {hit.path for hit in found}))
        matches = {hit.path for hit in search.matches()} - {example}
        overlap.append(len(matches & wanted) / len(matches | wanted))
    assert sum(after) > sum(before)
    assert np.mean(after) > 0.9 * len(wanted)
    assert np.mean(overlap) > 0.8


def test_only_irrelevant_marks_push_their_like_down(sample):
    search = sample.search(sample.paths[30])
    last = search.results(40)[-1]
    twin = sample.search(last).results(1)[0].path

    def score():
        return next(hit.score for hit in search.results(999) if hit.path == twin)

    search.mark(irrelevant=search.results(999)[-1])
    before = score()
    search.mark(irrelevant=last)
    assert score() < before


def test_the_emd_ranker_equals_brute_force(sample):
    weights, regions = emd.split(sample.features("regions"))
    distances = [
        ot.emd2(weights[0], weight, ot.dist(regions[0], bag, "euclidean"))
        for weight, bag in zip(weights, regions, strict=True)
    ]
    hits = sample.search(sample.paths[0], ranker="emd").results(20)
    nearest = np.argsort(distances)[1:21]
    assert [hit.path for hit in hits] == [sample.paths[place] for place in nearest]
    np.testing.assert_allclose([-hit.score for hit in hits], np.sort(distances)[1:21], rtol=1e-5)


def test_emd_improves_the_first_ranking_and_reorders_only_its_head(sample):
    gains = []
    for example in sample.paths[::6]:
        # Colour alone leaves room for the regions' patterns to help.
        fused, plain = (
            [hit.path for hit in sample.search(example, features="color", ranker=x).results(239)]
            for x in ("fused", "vector")
        )
        assert fused[:4] == plain[:4]
        assert fused[99:] == plain[99:]
        right = [[path.parent == example.parent for path in paths] for paths in (fused, plain)]
        gains.append(np.subtract(*(average_precision_score(x, -np.arange(239)) for x in right)))
    assert np.mean(gains) > 0.04


def test_an_example_ranks_alike_however_it_is_given(sample, tmp_path):
    own = sample.paths[50]
    expected = [own, *(hit.path for hit in sample.search(own).results(15))]
    copy = shutil.copy(own, tmp_path)
    for example in (copy, own.read_bytes(), Image.open(io.BytesIO(own.read_bytes())), [copy]):
        assert [hit.path for hit in sample.search(example).results(16)] == expected


def test_several_examples_find_all_their_kinds(sample):
    found = sample.search([sample.root / "cat/cat_01.jpg", photo("rocket", 0)]).results(20)
    assert {"cat", "rocket"} <= {hit.path.parent.name for hit in found}


def test_an_example_edited_since_indexing_is_taken_as_it_is_now(photos, folder):
    path = put(folder / "cat/0.jpg", photo("rocket", 1))
    found = names(photos, photos.search(path).results(99))
    assert found[0] == "rocket/1.jpg"
    assert "cat/0.jpg" not in found


def test_names_play_no_part(photos, folder):
    before = [
        (hit.path.read_bytes(), hit.score) for hit in photos.search(photo("cat", 9)).results()
    ]
    for number, path in enumerate(photos.paths):
        path.rename(folder / f"{number * 7 % 12}.jpg")
    photos.update()
    after = [(hit.path.read_bytes(), hit.score) for hit in photos.search(photo("cat", 9)).results()]
    assert after == before


steps = st.lists(
    st.one_of(
        st.none(),
        st.tuples(st.sampled_from(["relevant", "irrelevant", "cleared"]), st.integers(1, 6)),
    ),
    max_size=10,
)


@settings(max_examples=20)
@given(steps)
def test_only_the_final_marks_count(sample, steps):
    paths = sample.paths[::30]
    search, states = sample.search(paths[0]), [{}]
    for step in steps:
        if step is None:
            assert search.undo() == (len(states) > 1)
            states = states[:-1] or [{}]
        else:
            search.mark(**{step[0]: paths[step[1]]})
            states.append(states[-1] | {paths[step[1]]: step[0]})
    direct = sample.search(paths[0])
    direct.mark(*([p for p in paths if states[-1].get(p) == k] for k in ("relevant", "irrelevant")))
    assert search.results(30) == direct.results(30)
    assert search.suggest(5) == direct.suggest(5)


def test_a_skipped_picture_is_listed_but_not_asked_again(sample):
    search = sample.search(sample.paths[0])
    before, asked = search.results(999), search.suggest(5)
    search.mark(skipped=asked)
    assert search.results(999) == before
    assert not set(asked) & set(search.suggest(50))


def test_a_wrong_mark_is_doubted(sample):
    cats = [path for path in sample.paths if path.parent.name == "cat"]
    search = sample.search(cats[0])
    search.mark(cats[1:-2] + cats[-1:], [cats[-2], *sample.paths[-60::4]])
    assert search.doubts()[0].path == cats[-2]


def test_stricter_matches_are_fewer(sample):
    search = sample.search(sample.paths[2])
    answer(search, sample.paths[2].parent.name)
    found = []
    for strictness in (1, 0, -1):
        search.adjust(strictness=strictness)
        found.append({hit.path for hit in search.matches()})
    assert found[0] <= found[1] <= found[2]
    assert found[0] < found[2]


def test_a_spot_check_brackets_the_truth(sample):
    search = sample.search(sample.paths[2])
    wanted = sample.paths[2].parent
    answer(search, wanted.name)
    check = search.spot_check()
    right = [hit for hit in check.questions if hit.path.parent == wanted]
    estimate = check.estimate(right, [hit for hit in check.questions if hit not in right])
    precision = np.mean([hit.path.parent == wanted for hit in search.matches()])
    assert estimate.precision.low <= precision <= estimate.precision.high
    with pytest.raises(cbir.CbirError, match="not one of"):
        check.estimate(sample.paths[2])


def test_copies_are_listed_folded_and_asked_about_once(photos, folder):
    original = photo("cat", 1)
    put(folder / "copy.jpg", original)
    put(folder / "small.jpg", edited(original, lambda image: image.reduce(2), quality=70))
    put(folder / "mirrored.png", edited(original, ImageOps.mirror, "PNG"))
    photos.update()
    group = {"cat/1.jpg", "copy.jpg", "small.jpg", "mirrored.png"}
    [found] = [names(photos, each) for each in photos.duplicates()]
    assert set(found) == group
    assert found[-1] == "small.jpg"
    search = photos.search(folder / "cat/0.jpg", selector="top")
    assert group in [set(names(photos, each)) for each in photos.fold(search.results(99))]
    assert len(group & set(names(photos, search.suggest(99)))) == 1
    search.mark(folder / "copy.jpg")
    assert not group & set(names(photos, search.suggest(99)))
    assert group - set(names(photos, search.results(99))) == {"copy.jpg"}


def test_a_crop_finds_the_picture_that_holds_it(photos, folder):
    whole = photo("coffee", 1)
    width, height = Image.open(io.BytesIO(whole)).size
    in_shares = photos.search(whole, crop=(0.5, 0, 1, 0.5)).results(3)
    assert names(photos, in_shares)[0] == "coffee/1.jpg"
    assert photos.search(whole, crop=(width / 2, 0, width, height / 2)).results(3) == in_shares
    search = photos.search(folder / "coffee/1.jpg", crop=(0.5, 0, 1, 0.5))
    assert "coffee/1.jpg" not in names(photos, search.results(99))
    assert sum(flow.mass for flow in search.explain(in_shares[1])[1].flows) == pytest.approx(1)


@pytest.mark.parametrize("count", [1, 2])
def test_the_smallest_collections_work(tmp_path, home, backend, count):
    for number in range(count):
        put(tmp_path / f"few/{number}.jpg", photo("cat", number))
    photos = cbir.Collection(tmp_path / "few")
    photos.update()
    search = photos.search(photos.paths[0])
    assert len(search.results()) == len(search.suggest()) == count - 1
    search.mark(irrelevant=search.results())
    assert search.results() == search.suggest() == search.spot_check().questions == []
    assert len(search.matches()) == 1
    assert len(photos.gallery()) == count
    assert photos.duplicates() == []


def test_the_gallery_shows_nearly_every_kind(sample):
    assert len({hit.path.parent for hit in sample.gallery(24)}) >= 9


def test_a_notebook_shows_thumbnails_and_names_stay_text(photos, folder):
    put(folder / "<img src=x onerror='alert(1)'>.jpg", photo("cat", 9))
    photos.update()
    hits = photos.search(folder / "cat/0.jpg").results(99)
    page = hits._repr_html_()
    assert page.count("<img ") == page.count("data:image/jpeg;base64,/9j/") == 12
    assert hits[:2]._repr_html_().count("<img ") == 2
    assert pickle.loads(pickle.dumps(hits)) == hits


MISTAKES = {
    "needs an example": lambda p, s: p.search(),
    "There is no file": lambda p, s: p.search("nowhere.jpg"),
    "Cannot use the example": lambda p, s: p.search(b"not a picture"),
    "not ndarray": lambda p, s: p.search(np.zeros((9, 9, 3))),
    "at most 200 examples": lambda p, s: p.search([p.paths[0]] * 201),
    "needs the siglip2 model": lambda p, s: p.search(text="cat"),
    "no ranker called": lambda p, s: p.search(p.paths[0], ranker="best"),
    "no search option": lambda p, s: p.search(p.paths[0], colour=True),
    "no dinov2 vectors": lambda p, s: s.adjust(features="dinov2"),
    "The mix asks for subject": lambda p, s: s.adjust(mix="subject"),
    "not all 0": lambda p, s: s.adjust(mix={"color": float("nan")}),
    "Strictness": lambda p, s: s.adjust(strictness=2),
    "inside the picture": lambda p, s: p.search(p.paths[0], crop=(0.5, 0, 0.2, 1)),
    "four numbers": lambda p, s: p.search(p.paths[0], crop=(1, 2)),
    "whole number": lambda p, s: s.results(-1),
    "is not in the index": lambda p, s: s.mark([p.paths[1], "nowhere.jpg"]),
    "two different marks": lambda p, s: s.mark(p.paths[1], p.paths[1]),
    "at most 5,000 marks": lambda p, s: s.mark([p.paths[1]] * 5001),
    "by its Hit or its path": lambda p, s: s.mark([3]),
    "no 'shape'": lambda p, s: p.features("shape"),
    "no model called": lambda p, s: p.update(model="clip"),
    "not the id": lambda p, s: p.find("../../etc/passwd"),
}


@pytest.mark.parametrize("message", MISTAKES)
def test_a_mistake_names_its_cause_and_changes_nothing(sample, message):
    search = sample.search(sample.paths[0])
    before = search.results(5)
    with pytest.raises(cbir.CbirError, match=message):
        MISTAKES[message](sample, search)
    assert search.results(5) == before
    assert not search.can_undo


def test_searching_before_indexing_says_what_to_do(folder, home):
    with pytest.raises(cbir.CbirError, match="update"):
        cbir.Collection(folder).search(folder / "cat/0.jpg")


def test_flat_colours_rank_by_colour(tmp_path, home, backend):
    colours = {"blue": "#0000ff #1428dc #283cc8", "red": "#ff0000 #dc1e1e #c83228"}
    (tmp_path / "flat").mkdir()
    for name, codes in (colours | {"white": "#ffffff", "black": "#000000"}).items():
        for code in codes.split():
            Image.new("RGB", (64, 64), code).save(tmp_path / f"flat/{name} {code}.png")
    photos = cbir.Collection(tmp_path / "flat")
    photos.update()
    for path in photos.paths:
        if (name := path.name.split()[0]) in colours:
            assert [hit.path.name.split()[0] for hit in photos.search(path).results(2)] == [
                name
            ] * 2


def test_near_copies_are_asked_about_once_nothing_else_is_left(photos, folder):
    for quality in (60, 70):
        put(folder / f"{quality}.jpg", edited(photo("cat", 1), quality=quality))
    photos.update()
    search = photos.search(folder / "cat/0.jpg")
    search.mark([path for path in photos.paths if path.parent != folder])
    assert [hit.path.parent for hit in search.suggest(10)] == [folder]


def test_two_searches_rank_at_the_same_time(photos, monkeypatch):
    """Each waits inside its ranking for the other, which a lock between them would prevent."""
    both, score_pool = threading.Barrier(2, timeout=60), rankings.score_pool

    def waiting(*arguments):
        both.wait()
        return score_pool(*arguments)

    searches = [photos.search(path) for path in photos.paths[:2]]
    monkeypatch.setattr(rankings, "score_pool", waiting)
    with ThreadPoolExecutor(2) as threads:
        assert [len(x) for x in threads.map(lambda search: search.results(3), searches)] == [3, 3]
