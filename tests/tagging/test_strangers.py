"""Pictures of no class."""

import json

import numpy as np
import pytest

import cbir
from cbir.tagging import Tagger, novelty
from folders import command, photo, put

KNOWN = ("cat", "coffee", "rocket")


@pytest.fixture
def examples(tmp_path):
    for kind in KNOWN:
        for number in range(0, 24, 3):
            put(tmp_path / "examples" / kind / f"{number}.jpg", photo(kind, number))
    return tmp_path / "examples"


@pytest.fixture
def photos(sample, tmp_path):
    """Its corrections are its own."""
    sample.index.database.copy_to(tmp_path / "index")
    return cbir.Collection(sample.root, tmp_path / "index")


def test_the_threshold_is_where_the_two_densities_cross():
    rng = np.random.default_rng(0)
    held_out, members = rng.normal(size=2000), rng.normal(size=3000)
    mixed = np.append(members, rng.normal(-3, 1, 3000))
    assert novelty.threshold(held_out, mixed) == pytest.approx(-1.5, abs=0.2)
    for count in (2, 6, 50):
        limits = [novelty.threshold(rng.normal(size=count), members) for _ in range(40)]
        assert np.median(limits) == -np.inf


@pytest.mark.parametrize("classifier", [None, "csvm", "nystrom"])
def test_pictures_of_other_kinds_stay_unlabelled_unless_asked(photos, examples, classifier):
    tags = Tagger(photos, examples, classifier=classifier).tags()
    ours = [tag.label == tag.path.parent.name for tag in tags if tag.path.parent.name in KNOWN]
    others = [tag.label is None for tag in tags if tag.path.parent.name not in KNOWN]
    assert np.mean(ours) > 0.85
    assert np.mean(others) > 0.7
    forced = Tagger(photos, examples, classifier=classifier, label_all=True).tags()
    assert all(tag.label for tag in forced)


@pytest.mark.parametrize("classifier", [None, "csvm"])
def test_a_rejection_holds_is_listed_and_can_be_taken_back(photos, examples, classifier):
    tagger = Tagger(photos, examples, classifier=classifier, label_all=True)
    before = tagger.tags()
    example, guess = (next(x for x in before if x.source == kind) for kind in ("example", "model"))
    tagger.reject([example.hit, guess.path])
    again = Tagger(photos, examples, classifier=classifier, label_all=True)
    for each in (tagger, again):
        found = [(tag.path, tag.label, tag.source) for tag in each.corrections]
        assert found == [(tag.path, None, "correction") for tag in (example, guess)]
        assert sum(each.counts().values()) == len(before) - 2
    tagger.correct({guess.hit: "rocket"})
    assert [label for _, label in again.corrected] == [None, "rocket"]
    tagger.correct({guess.hit: None, example.hit: None})
    assert [tag.label for tag in again.tags()] == [tag.label for tag in before]


def test_rejections_teach(photos, examples):
    for kind in KNOWN:
        put(examples / kind / "astronaut.jpg", photo("astronaut", KNOWN.index(kind)))
    put(examples / "cat" / "another.jpg", photo("astronaut", 5))
    tagger = Tagger(photos, examples)

    def labelled():
        return [x for x in tagger.tags() if x.label and x.path.parent.name == "astronaut"]

    before = labelled()
    tagger.reject([tag.hit for tag in before if tag.source == "example"])
    assert len(labelled()) < (len(before) - 4) / 2


def test_the_command_rejects_and_counts(photos, examples):
    path = photos.root / "cat/cat_02.jpg"
    options = "--index-dir", photos.index_dir, "--examples", examples, "--json"
    done = command("tag", photos.root, *options, "--reject", path, "--label-all")
    assert [x["path"] for x in json.loads(done.stdout) if x["label"] is None] == [str(path)]
    assert b"unlabelled: 1." in done.stderr
