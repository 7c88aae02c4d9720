"""A ranker, a learner, a selector or an extractor can be an object of the caller's."""

import re
from pathlib import Path

import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC

import cbir
from cbir import svm
from cbir.learn import rankers, selectors
from cbir.learn.learners import rocchio


def taught(sample, **options):
    search = sample.search(sample.paths[30], **options)
    search.mark(sample.paths[31:36], sample.paths[::24])
    return search


@pytest.mark.parametrize(
    ("option", "name", "value"),
    [
        ("learner", "csvm", SVC(C=10, class_weight="balanced")),
        ("learner", "robust", svm.LSSVMClassifier(robust=True)),
        ("learner", "rocchio", rocchio),
        ("selector", "boundary", selectors.boundary),
        ("ranker", "parts", rankers.PartRanker()),
    ],
)
def test_a_name_and_its_object_give_one_answer(sample, option, name, value):
    named, given = (taught(sample, **{option: each}) for each in (name, value))
    assert given.results(30) == named.results(30)
    assert given.suggest(5) == named.suggest(5)


def test_any_classifier_ranks_by_its_own_outputs(sample):
    model = LogisticRegression()
    hits = taught(sample, learner=model).results(999)
    vectors = dict(zip(sample.paths, sample.vectors()[0] * 0.5**0.5, strict=True))
    right, wrong = sample.paths[30:36], sample.paths[::24]
    assert not hasattr(model, "coef_")
    model.fit([vectors[path] for path in right + wrong], [1] * 6 + [0] * 10)
    expected = model.decision_function([vectors[hit.path] for hit in hits])
    assert np.corrcoef(expected, [hit.score for hit in hits])[0, 1] > 0.9999
    forest = taught(sample, learner=RandomForestClassifier(random_state=0))
    assert {hit.path.parent for hit in forest.results(3)} == {sample.paths[30].parent}


def test_a_ranker_orders_the_first_page(sample):
    class Backwards(rankers.Ranker):
        is_learned = False

        def rank(self, search, count):
            ranked = search.learned(len(search.candidates))
            return rankers.Ranked.by_score(ranked.rows, -ranked.scores)

    worst = sample.search(sample.paths[0], ranker="vector").results(999)[:-4:-1]
    found = sample.search(sample.paths[0], ranker=Backwards()).results(3)
    assert [hit.path for hit in found] == [hit.path for hit in worst]


def test_the_selector_on_the_architecture_page_works(sample):
    page = (Path(__file__).parents[2] / "docs/architecture.md").read_text()
    scope = {"photos": sample, "example": sample.paths[0]}
    exec(re.search(r"```python\n(.*?)```", page, re.S)[1], scope)
    assert len(set(scope["questions"])) == 10


@pytest.mark.parametrize("answer", [[0, 0], [-1], [10**6], [0.5], [[0]], None])
def test_a_selectors_bad_answer_is_a_message(sample, answer):
    with pytest.raises(cbir.CbirError, match="A selector returns"):
        sample.search(sample.paths[0], selector=lambda pool, n: answer).suggest(2)


def test_code_is_never_stored_and_no_mark_is_lost_over_it(photos):
    search = photos.search(photos.paths[0], learner=LogisticRegression())
    search.mark(photos.paths[1])
    with pytest.raises(cbir.CbirError, match="stores no code"):
        search.save("cats")
    search.adjust(learner="lssvm")
    search.save("cats")
    assert len(photos.saved("cats").relevant) == 1


@pytest.mark.parametrize(("marks", "share"), [(0, 1), (10, 1 / 2), (30, 1 / 4)])
def test_a_rankers_bonus_fades_with_the_marks(sample, marks, share):
    class Generous(rankers.Ranker):
        def bonus(self, search):
            return np.full(len(search.candidates), 2.0)

    plain, raised = (sample.search(sample.paths[0], ranker=x) for x in ("vector", Generous()))
    for search in (plain, raised):
        # With marks of one kind, the bonus would also change which pictures count as passed over.
        marked = sample.paths[100 : 100 + marks]
        search.mark(relevant=marked[::2], irrelevant=marked[1::2])
    assert raised.results(1)[0].score - plain.results(1)[0].score == pytest.approx(2 * share)
