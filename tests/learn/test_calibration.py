from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import isotonic_regression
from scipy.special import logit
from sklearn.neural_network import MLPClassifier

from cbir.learn import calibration, passed
from cbir.learn.calibration import Calibration, falling, predict
from cbir.learn.signals import Evidence, Graph, features


def evidence_of(scores, similarity=None, labels=(), held_out=()):
    count, nothing = len(scores), np.zeros(0)
    similarity = np.zeros((count + 1,) * 2) if similarity is None else similarity
    np.fill_diagonal(similarity, -2)
    graph, marks = Graph(similarity, 1, count), (np.array(labels), np.array(held_out))
    ranks = np.arange(count, dtype=float)
    return Evidence(ranks, scores, scores, None, graph, 1, 0, *marks, nothing, nothing, 0.0, False)


@given(st.lists(st.floats(-9, 9), min_size=1, max_size=30))
def test_falling_is_scipys_isotonic_regression(values):
    found = falling(np.array(values))
    assert (np.diff(found) < 0).all()
    np.testing.assert_allclose(found, isotonic_regression(values, increasing=False).x, atol=0.06)


@pytest.mark.filterwarnings("ignore:Stochastic Optimizer")
def test_the_network_runs_as_scikit_learn_fitted_it():
    points = np.random.default_rng(0).normal(size=(60, 5))
    model = MLPClassifier((7, 3), max_iter=20, random_state=0).fit(points, points[:, 0] > 0)
    layers = [np.vstack(pair)[None] for pair in zip(model.coefs_, model.intercepts_, strict=True)]
    np.testing.assert_allclose(predict(layers, points), logit(model.predict_proba(points)[:, 1]))


def test_the_shipped_network_takes_exactly_the_features_that_there_are():
    assert calibration._network()[0] == list(features(evidence_of(np.linspace(0, -1, 9))))


@pytest.mark.parametrize("seed", range(6))
def test_the_cut_is_near_the_best_expected_f1_over_all_possible_truths(seed):
    evidence = evidence_of(np.linspace(0, -1, 10), labels=[1, 1, 1], held_out=[0, 0, 0])
    log_odds = np.sort(np.random.default_rng(seed).normal(0, 2, len(evidence.centres)))[::-1]
    fitted = Calibration(evidence, log_odds)
    chances, truths = fitted.chances(evidence.scores), np.array(list(product((0, 1), repeat=10)))
    weights = np.where(truths, chances, 1 - chances).prod(1)
    f1s = [weights @ (2 * (3 + truths[:, :k].sum(1)) / (6 + k + truths.sum(1))) for k in range(11)]
    assert f1s[fitted.count(0)] > max(f1s) - 0.005


def test_closure_counts_the_links_that_stay_among_the_best():
    groups = np.arange(61) >= 8
    noise = np.random.default_rng(0).random((61, 61))
    similarity = (groups[:, None] == groups) + (noise + noise.T) / 9
    evidence = evidence_of(np.linspace(0, -1, 60), similarity)
    nearest = np.argsort(-similarity)[:, :4]
    for band, rank in enumerate(evidence.centres[:4].astype(int)):
        size = rank + 2
        expected = ((nearest[:size] < size).mean() - size / 61) / (1.05 - size / 61)
        assert features(evidence)["closure 4"][band] == pytest.approx(expected)
    assert abs(evidence.centres[features(evidence)["closure 4"].argmax()] - 6) <= 1


@given(st.integers(1, 40), st.booleans())
def test_any_ranking_gets_falling_chances(count, is_flat):
    scores = np.zeros(count) if is_flat else np.linspace(3, -3, count)
    chances = Calibration.of(evidence_of(scores)).chances(np.linspace(9, -9, 50))
    assert (np.diff(chances) <= 0).all()
    assert ((chances >= 0) & (chances <= 1)).all()


ASKED = np.array([0, 3, 25, 48, 70, 95, 120, 160, 190, 230])
CHANCES = np.linspace(1, 0, 250)


@pytest.mark.parametrize("side", [1, -1])
def test_results_above_the_marks_are_presumed_to_be_of_the_other_kind(side):
    ranks, weights = passed.passed_over(np.array([7, 2, 5]), np.full(3, side), ASKED, CHANCES)
    assert ranks.tolist() == [0, 1, 3, 4, 6]
    assert (side * weights < 0).all()
    assert (np.diff(np.abs(weights)) <= 0).all()


def test_answers_to_questions_and_marks_from_far_down_pass_nothing_over():
    for ranks in (ASKED, ASKED[2:5], np.array([passed.UNSEEN, passed.DEPTH])):
        assert not len(passed.passed_over(ranks, -np.ones(len(ranks)), ASKED, CHANCES)[0])
    assert passed.one_sidedness(np.array([1, -1, -1])) == 0
