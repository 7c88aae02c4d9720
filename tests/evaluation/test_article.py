from pathlib import Path

import numpy as np
import pytest

from cbir.evaluation import article
from cbir.evaluation.baselines import Baseline, BaselineSearch, svm

PATHS = [Path(f"/{kind}/{number:03}.jpg") for kind in "abc" for number in range(100)]
LABELS = {path: path.parent.name for path in PATHS}
TRIAL = article.ArticleTrial(PATHS[0], seed=1)


def run(arm, spread):
    vectors = np.repeat(np.eye(3), 100, 0) + np.random.default_rng(0).normal(0, spread, (300, 3))
    return article.run_trial(Baseline(PATHS, vectors, svm), LABELS, article.SIZES, (arm, TRIAL))


def test_both_arms_give_equal_marks_of_each_kind_and_none_to_held_out_pictures(monkeypatch):
    marks, mark = [], BaselineSearch.mark

    def record(search, relevant, irrelevant, skipped=()):
        marks.append((relevant, irrelevant))
        mark(search, relevant, irrelevant)

    monkeypatch.setattr(BaselineSearch, "mark", record)
    hidden, chosen = article.held_out(LABELS, TRIAL), {}
    assert (len(hidden), sum(LABELS[path] == "a" for path in hidden)) == (75, 25)
    for arm in ("active", "passive"):
        marks.clear()
        run(arm, 0.5)
        for given, classes in zip(zip(*marks[1:], strict=True), ({"a"}, {"b", "c"}), strict=True):
            paths = {path for step in given for path in step}
            assert np.cumsum([len(step) for step in given]).tolist() == [2, *article.SIZES]
            assert len(paths - hidden) == 70
            assert {LABELS[path] for path in paths} == classes
        chosen[arm] = list(marks)
    assert chosen["active"][1] == chosen["passive"][1]
    assert chosen["active"][2] != chosen["passive"][2]


def test_marks_alone_raise_the_whole_ranking_but_not_the_held_out_one():
    assert {(stage.whole, stage.held_out) for stage in run("active", 0.01)} == {(1, 1)}
    at_chance = run("passive", 1000)[-1]
    assert at_chance.whole >= 70 / 99
    assert at_chance.held_out == pytest.approx(1 / 3, abs=0.2)


@pytest.mark.parametrize(
    ("change", "helps", "not_always"),
    [(0.1, "holds", "fails"), (-0.1, "fails", "holds"), (0, "is undecided", "is undecided")],
)
def test_verdicts_follow_the_intervals(change, helps, not_always):
    rng = np.random.default_rng(0)
    # Queries differ by far more than the effect, so only a paired comparison finds it.
    first, second = rng.normal(0, 1, (50, 1)) + rng.normal(0, 0.03, (2, 50, 3))
    assert article.active_learning_helps(first + change, second).verdict == helps
    arms = {"active": first + change * np.arange(3), "passive": second + 0.1 * np.arange(3)}
    assert article.more_is_not_always_better(arms, (5, 10, 20)).verdict == not_always
