from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from sklearn.metrics import average_precision_score

from cbir import CbirError
from cbir.evaluation import Protocol, curves, headline, labels_from_folders, measure, metrics
from cbir.evaluation.baselines import Baseline, rocchio, svm
from cbir.evaluation.trials import draw_trials
from cbir.evaluation.user import Answer, Round, Trace

PATHS = [Path(f"/photos/{kind}/{number:02}.jpg") for kind in "abc" for number in range(30)]
LABELS = labels_from_folders(Path("/photos"), PATHS)
VECTORS = np.repeat(np.eye(3), 30, 0) + np.random.default_rng(0).normal(0, 0.45, (90, 3))


def answers_of(traces):
    return [answer for trace in traces for each in trace.rounds for answer in each.answers]


@settings(max_examples=50)
@given(st.lists(st.booleans(), min_size=1, max_size=60).filter(any), st.integers(1, 70))
def test_scores_equal_their_definitions(in_class, k):
    found = metrics.scores(np.flatnonzero(in_class) + 1, len(in_class), [k])
    assert found == pytest.approx(
        {
            "map": average_precision_score(in_class, -np.arange(len(in_class))),
            f"p@{k}": np.mean(in_class[:k]),
            f"recall@{k}": sum(in_class[:k]) / sum(in_class),
        }
    )


def test_a_wrong_mark_costs_its_place_in_the_whole_ranking_only():
    answers = [
        Answer(Path("wrongly liked"), False, "relevant"),
        Answer(Path("wrongly rejected"), True, "irrelevant"),
        Answer(Path("passed over"), True, "skipped"),
    ]
    rounds = [Round([], np.array([1, 2]), 5), Round(answers, np.array([1]), 3)]
    found = curves([Trace(Path("query"), "a", rounds)])
    assert found["map"][0] == pytest.approx([1, (1 / 2 + 2 / 5) / 2])
    assert found["unmarked_map"][0].tolist() == [1, 1]
    assert metrics.made_worse(found["map"]).tolist() == [True]


def test_intervals_equal_scipys():
    values = np.random.default_rng(0).random(17)
    for comparisons, level in ((1, 0.95), (5, 0.99)):
        found = metrics.mean_interval(values, comparisons)
        wanted = stats.ttest_1samp(values, 0).confidence_interval(level)
        assert (found.low, found.high) == pytest.approx(wanted)
    for count in (0, 3):
        found = metrics.share_interval(np.arange(17) < count)
        wanted = stats.binomtest(count, 17).proportion_ci(method="wilson")
        assert (found.low, found.high) == pytest.approx(wanted)
    assert metrics.mean_interval(values[:1]).low is None


def test_the_draws_are_those_of_one_user_working_through_the_queries_in_turn():
    rng = np.random.default_rng(4)
    queries = [PATHS[each] for each in rng.choice(len(PATHS), 6, replace=False)]
    slips = [rng.random() < 0.3 for _ in range(6 * 50)]
    shuffled = dict(reversed(LABELS.items()))
    trials = draw_trials(shuffled, Protocol(6, noise=0.3, skip=0.5, seed=4))
    assert [trial.query for trial in trials] == queries
    assert np.ravel([trial.wrong for trial in trials]).tolist() == slips


def test_wrong_and_skipped_answers_come_at_their_rates():
    traces = measure(Baseline(PATHS, VECTORS, rocchio), LABELS, Protocol(40, noise=0.2, skip=0.3))
    given = [each for each in answers_of(traces) if each.mark != "skipped"]
    wrong = [each for each in given if each.in_class != (each.mark == "relevant")]
    assert len(given) / 2000 == pytest.approx(0.7, abs=0.03)
    assert len(wrong) / len(given) == pytest.approx(0.2, abs=0.03)
    for trace in traces:
        asked = answers_of([trace])
        assert len({each.path for each in asked}) == 50
        assert trace.rounds[-1].listed == 89 - sum(each.mark != "skipped" for each in asked)


def test_unlabelled_pictures_are_as_good_as_absent():
    kept = {path: LABELS[path] for path in PATHS[::3]}
    protocol = Protocol(10, rounds=3, per_round=4)
    among_others = measure(Baseline(PATHS, VECTORS, svm), kept, protocol)
    alone = measure(Baseline(PATHS[::3], VECTORS[::3], svm), kept, protocol)
    assert headline(among_others) == headline(alone)


def test_a_class_of_one_is_never_a_query():
    trials = draw_trials(LABELS | {PATHS[0]: "alone"}, Protocol(1000))
    assert {trial.query for trial in trials} == set(PATHS[1:])


def test_feedback_helps_a_real_search_and_no_feedback_changes_no_order(sample):
    labels, protocol = labels_from_folders(sample.root, sample.paths), Protocol(8, rounds=2)
    learned = headline(measure(sample.search, labels, protocol))["map"]
    assert learned[-1] > learned[0]
    fixed = measure(lambda x: sample.search(x, learner="none", selector="top"), labels, protocol)
    for trace in fixed:
        asked = {each.path for each in answers_of([trace])}
        rest = [
            hit.path for hit in sample.search(trace.query).results(999) if hit.path not in asked
        ]
        in_class = [labels[path] == trace.label for path in rest]
        assert trace.rounds[-1].ranks.tolist() == (np.flatnonzero(in_class) + 1).tolist()


@pytest.mark.parametrize(
    "wrong", [{"queries": 0}, {"rounds": -1}, {"noise": 10}, {"skip": np.nan}, {"seed": -1}]
)
def test_a_bad_protocol_names_the_option(wrong):
    with pytest.raises(CbirError, match=next(iter(wrong))):
        Protocol(**wrong)


def test_small_things_are_scored_without_the_large_ones():
    answers = [Answer(PATHS[0], True, "relevant", True), Answer(PATHS[1], True, "irrelevant")]
    ranks, is_large = np.array([1, 2, 4, 5, 8, 9]), [False, True, False, False, True, False]
    trace = Trace(PATHS[2], "x", [Round(answers, ranks, 10, is_large, [True, False])])
    found = curves([trace])
    without_large = [1, 0, 1, 1, 0, 0, 1, 0, 1]
    expected = average_precision_score(without_large, -np.arange(9))
    assert (found["small_map"].item(), found["on_target"].item()) == pytest.approx((expected, 0.5))
