import csv
import shutil
import zipfile

import numpy as np
import pytest
from PIL import Image
from scipy.special import softmax
from scipy.stats import spearmanr
from sklearn.decomposition import KernelPCA
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Ridge, RidgeClassifier
from sklearn.model_selection import LeaveOneOut, cross_val_predict
from sklearn.svm import SVC

from cbir import CbirError, Collection, svm
from cbir.tagging import Tagger, collection_map, settings_for, solvers
from cbir.tagging.confidence import fit_sharpness


def truth(tag):
    return tag.path.name.partition("-")[0]


def answers(tagger):
    tags = tagger.tags()
    return [tag.label for tag in tags], [tag.confidence for tag in tags]


@pytest.fixture
def examples(photos):
    return photos.root / "sorted"


@pytest.mark.parametrize("classifier", [None, RidgeClassifier(), *svm.CLASSIFIERS])
def test_every_classifier_labels_every_picture(photos, examples, classifier):
    tagger = Tagger(photos, examples, classifier=classifier)
    tags = tagger.tags()
    assert [tag.path for tag in tags] == photos.paths
    assert np.mean([tag.label == truth(tag) for tag in tags]) > 0.9
    assert all(0 < tag.confidence <= 1 and tag.runner_up != tag.label for tag in tags)
    assert [tag.source for tag in tags] == ["example"] * 12 + ["model"] * 24
    assert sum(tagger.counts().values()) == 36


def test_accuracy_is_leave_one_out_on_the_examples(photos, examples):
    (examples / "red/red-2.png").rename(examples / "blue/red-2.png")
    photos.update(workers=1)
    paths, settings = photos.paths[:12], settings_for(photos)
    model = KernelRidge(alpha=1 / settings.C, kernel="rbf", gamma=settings.kernel.gamma)
    codes, vectors = np.unique_inverse([p.parent.name for p in paths])[1], photos.vectors(paths)
    outputs = cross_val_predict(model, settings.embed(*vectors), np.eye(3)[codes], cv=LeaveOneOut())
    assert 1 > Tagger(photos, examples).accuracy == np.mean(outputs.argmax(1) == codes)


def test_corrections_teach_but_are_not_scored(photos, examples):
    tagger = Tagger(photos, examples)
    # Labels that the other pictures contradict, and too few to mislead them.
    tagger.correct({photos.paths[12]: "red", photos.paths[20]: "blue"})
    paths, settings = [*photos.paths[:13], photos.paths[20]], settings_for(photos)
    codes = np.array([0] * 4 + [1] * 4 + [2] * 4 + [2, 0])
    model = KernelRidge(alpha=1 / settings.C, kernel="rbf", gamma=settings.kernel.gamma)
    vectors = settings.embed(*photos.vectors(paths))
    right = cross_val_predict(model, vectors, np.eye(3)[codes], cv=LeaveOneOut()).argmax(1) == codes
    assert tagger.accuracy == right[:12].mean() > right.mean()


def test_corrections_teach_exactly_as_examples_do(photos, examples, tmp_path):
    more = shutil.copytree(examples, tmp_path / "more")
    tagger = Tagger(photos, examples)
    for path in photos.paths[12:16]:
        tagger.tags()
        tagger.correct({path: "red"})
        shutil.copy(path, more / "red")
    labels, confidences = answers(tagger)
    tagger.correct(dict.fromkeys(photos.paths[12:16]))
    assert answers(Tagger(photos, more)) == (labels, pytest.approx(confidences, abs=1e-4))


@pytest.mark.parametrize("indexed", [False, True])
def test_near_copies_count_once(photos, examples, indexed):
    (examples / "red/red-2.png").rename(examples / "blue/red-2.png")
    photos.update(workers=1)
    plain = Tagger(photos, examples)
    accuracy, counts = plain.accuracy, plain.example_counts
    for path in photos.paths[:12]:
        Image.open(path).resize((80, 80)).save(path.with_suffix(".small.png"))
    if indexed:
        photos.update(workers=1)
    tagger = Tagger(photos, examples)
    assert (tagger.accuracy, tagger.example_counts) == (accuracy, counts)
    assert sum(tag.source == "example" for tag in tagger.tags()) == (24 if indexed else 12)
    if indexed:
        tagger.correct({examples / "blue/red-2.small.png": "red"})
        assert (tagger.accuracy, set(tagger.example_counts.values())) == (1, {4})


def test_corrections_of_a_renamed_class_are_reported(photos, examples):
    Tagger(photos, examples).correct(dict.fromkeys(photos.paths[-3:], "red"))
    (examples / "red").rename(examples / "crimson")
    tagger = Tagger(photos, examples)
    [gone] = tagger.skipped
    assert gone.path.name == "red"
    assert "has 3 corrections" in gone.reason
    tagger.correct(dict.fromkeys(photos.paths[-3:], "crimson"))
    assert tagger.skipped == []


def test_copies_elsewhere_teach_like_the_originals(photos, examples, tmp_path):
    outside = shutil.copytree(examples, tmp_path / "outside")
    shutil.copy(outside / "red/red-2.png", outside / "red/twice.png")
    Image.open(outside / "red/red-5.png").save(outside / "red/red-5.png", compress_level=0)
    assert answers(Tagger(photos, outside)) == answers(Tagger(photos, examples))


def test_new_pictures_teach_and_bad_ones_are_reported(photos, tmp_path, paint):
    for seed, colour in enumerate(["red", "green", "blue"], 100):
        paint(tmp_path / "new" / colour / "deeper" / "a.png", colour, seed)
    (tmp_path / "new/red/broken.jpg").write_bytes(b"no picture")
    for colour in ("red", "blue"):
        paint(tmp_path / "new" / colour / "both.png", "red", 200)
    tagger = Tagger(photos, tmp_path / "new")
    assert sorted(each.path.name for each in tagger.skipped) == ["both.png"] * 2 + ["broken.jpg"]
    assert tagger.accuracy is None
    assert np.mean([tag.label == truth(tag) for tag in tagger.tags()]) > 0.7


def test_saved_searches_are_classes_whatever_their_names(photos, examples, tmp_path):
    red = photos.search(examples / "red/red-2.png")
    red.mark(relevant=[examples / "red/red-5.png"], irrelevant=[examples / "green/green-1.png"])
    red.save("../red")
    photos.search(Image.open(examples / "blue/blue-0.png").rotate(90)).save("blue")
    tagger = Tagger(photos, searches=["../red", "blue"], label_all=True)
    assert tagger.example_counts == {"../red": 2, "blue": 1}
    assert np.mean([truth(t) in t.label for t in tagger.tags() if truth(t) != "green"]) > 0.7
    tagger.export(tmp_path / "out", "link")
    assert sorted(each.name for each in (tmp_path / "out").iterdir()) == ["_._red", "blue"]


def test_doubtful_pictures_come_first_and_can_stay_unlabelled(photos, examples):
    shutil.rmtree(examples / "green")
    assert {truth(x) for x in Tagger(photos, examples).tags() if not x.label} == {"green"}
    tagger = Tagger(photos, examples, label_all=True)
    doubtful = tagger.least_certain(8)
    assert sum(truth(tag) == "green" for tag in doubtful) > 4
    assert [tag.confidence for tag in doubtful] == sorted(answers(tagger)[1])[:8]
    tags = tagger.tags(min_confidence=doubtful[-1].confidence)
    assert {tag.path for tag in tags if tag.label is None} == {tag.path for tag in doubtful[:-1]}


@pytest.mark.parametrize(("solver", "dense_up_to"), [("dense", 100), ("fixed-size", 5)])
def test_corrections_one_by_one_equal_a_fresh_start(
    photos, examples, monkeypatch, solver, dense_up_to
):
    monkeypatch.setattr(solvers, "DENSE_UP_TO", dense_up_to)
    tagger = Tagger(photos, examples)
    untouched = answers(tagger)
    steps = [(20, "red"), (0, "green"), (30, "blue"), (15, "green"), (30, None), (20, "green")]
    for place, label in steps:
        tagger.correct({photos.paths[place]: label})
        [tag] = tagger.tags(photos.paths[place])
        assert label is None or (tag.label, tag.confidence, tag.source) == (label, 1, "correction")
    labels, confidences = answers(Tagger(photos, examples))
    assert tagger.solver == solver
    assert answers(tagger) == (labels, pytest.approx(confidences, abs=1e-4))
    assert confidences[-1] != pytest.approx(untouched[1][-1], abs=1e-3)
    tagger.correct({tag.hit: None for tag in tagger.corrections})
    assert answers(tagger) == (untouched[0], pytest.approx(untouched[1], abs=1e-4))


@pytest.mark.parametrize("kind", [solvers.Dense, solvers.FixedSize])
def test_teaching_equals_training_on_everything(kind):
    rng = np.random.default_rng(0)
    points, codes = rng.normal(size=(30, 4)), rng.integers(3, size=30)
    solver = kind(
        svm.Linear(), 10, solvers.TrainingSet(points[:20], codes[:20] % 2, np.ones(20), 3)
    )
    solver.update(solvers.TrainingSet(points, codes, np.ones(30), 3))
    ridge = Ridge(alpha=0.1, fit_intercept=kind is solvers.FixedSize)
    expected = ridge.fit(points, 2 * np.eye(3)[codes]).predict(points) - 1
    np.testing.assert_allclose(solver.outputs(points), expected, atol=1e-4)


def test_corrections_follow_a_picture_and_keep_to_their_classes(photos, examples, tmp_path):
    other = shutil.copytree(examples, tmp_path / "other")
    for colour in ("red", "green", "blue"):
        (other / colour).rename(other / colour.upper())
    by_colour, by_capitals, path = Tagger(photos, examples), Tagger(photos, other), photos.paths[20]
    by_colour.correct({path: "red"})
    by_capitals.correct({path: "BLUE"})
    Image.open(path).save(photos.root / "moved.png", compress_level=0)
    path.unlink()
    photos.update(workers=1)
    for tagger, label in [(by_colour, "red"), (by_capitals, "BLUE")]:
        assert [(tag.path.name, tag.label) for tag in tagger.corrections] == [("moved.png", label)]


def test_corrections_that_would_leave_one_class_are_refused(photos, examples):
    tagger = Tagger(photos, examples)
    with pytest.raises(CbirError, match="only one label"):
        tagger.correct(dict.fromkeys(photos.paths[:12], "red"))
    assert tagger.example_counts == {"blue": 4, "green": 4, "red": 4}


def test_exports(photos, examples, tmp_path):
    tagger = Tagger(photos, examples)
    tagger.export(tmp_path / "tags.csv")
    rows = list(csv.DictReader((tmp_path / "tags.csv").read_text().splitlines()))
    assert [row["label"] for row in rows] == answers(tagger)[0]
    tagger.export(tmp_path / "out", xmp=True)
    assert len(list((tmp_path / "out/red").glob("red-*.png"))) == 12
    assert ">red<" in (tmp_path / "out/red/red-2.png.xmp").read_text()
    tagger.export(tmp_path / "red.zip", label="red")
    assert len(zipfile.ZipFile(tmp_path / "red.zip").namelist()) == 12


@pytest.mark.parametrize(
    ("action", "message"),
    [
        (lambda photos, folder: Tagger(photos), "Give either"),
        (lambda photos, folder: Tagger(photos, folder / "nowhere"), "There is no folder"),
        (lambda photos, folder: Tagger(photos, folder / "red"), "at least two classes"),
        (lambda photos, folder: Tagger(photos, searches=["a", "b"]), "no saved search"),
        (lambda photos, folder: Tagger(photos, folder, classifier="tree"), "Choose from: lssvm"),
        (lambda photos, folder: Tagger(photos, folder, classifier=SVC), r"such as SVC\(\)"),
        (lambda p, f: Tagger(p, f, classifier=SVC(decision_function_shape="ovo")), '="ovr"'),
        (lambda p, f: Tagger(p, f, classifier=SVC(C=-1)).tags(), "could not be trained"),
        (lambda photos, folder: Tagger(photos, folder).tags(min_confidence=80), "from 0 to 1"),
        (lambda photos, folder: Tagger(photos, folder).correct({"a.png": "red"}), "not in the"),
        (lambda photos, folder: Tagger(photos, folder).tags(label="pink"), "no class 'pink'"),
        (lambda photos, folder: Tagger(photos, folder).export(folder / "out"), "inside the photo"),
        (lambda photos, folder: collection_map(photos, 0), "whole number"),
    ],
)
def test_mistakes_are_explained(photos, examples, action, message):
    with pytest.raises(CbirError, match=message):
        action(photos, examples)


def test_calibration_recovers_the_true_sharpness():
    rng = np.random.default_rng(0)
    outputs = rng.normal(size=(4000, 5))
    codes = rng.multinomial(1, softmax(1.7 * outputs, axis=1)).argmax(1)
    assert fit_sharpness(outputs, codes) == pytest.approx(1.7, rel=0.05)


def test_map_is_kernel_pca(photos):
    drawn, settings = collection_map(photos), settings_for(photos)
    expected = KernelPCA(2, kernel="rbf", gamma=settings.kernel.gamma).fit_transform(
        settings.embed(*photos.vectors())
    )
    assert drawn.paths == photos.paths
    for axis in range(2):
        assert abs(spearmanr(drawn.coordinates[:, axis], expected[:, axis]).statistic) > 0.999
    np.testing.assert_allclose(np.ptp(drawn.coordinates, axis=0), 1 - 0.5 / len(expected))
    few = collection_map(photos, 5, include=photos.paths[:2])
    assert 5 <= len(few.paths) <= 7
    assert few.paths[:2] == photos.paths[:2]


@pytest.mark.parametrize("count", [1, 2])
def test_map_of_very_few_pictures(tmp_path, paint, count):
    for seed in range(count):
        paint(tmp_path / "few" / f"{seed}.png", "red", seed)
    with Collection(tmp_path / "few", tmp_path / "index") as photos:
        photos.update(workers=1)
        coordinates = collection_map(photos).coordinates
    assert coordinates.shape == (count, 2)
    assert np.isfinite(coordinates).all()


def test_excluded_folders_teach_nothing(photos, examples):
    photos.update(exclude="sorted/red")
    assert Tagger(photos, examples).classes == ["blue", "green"]
    assert (photos.count(below="sorted"), photos.count(below="sorted/red")) == (8, 0)
