import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF
from sklearn.metrics import average_precision_score
from sklearn.svm import SVC

from cbir.errors import CbirError
from cbir.feedback import process, selectors
from cbir.feedback.cutoff import cutoff
from cbir.feedback.evidence import Evidence, Items
from cbir.feedback.kernel import SHARPNESS
from cbir.feedback.learners import LEARNERS, lssvm
from cbir.feedback.rounds import score_pool
from cbir.feedback.selectors import SELECTORS

LAYOUT = {"color": slice(0, 12), "texture": slice(12, 24)}
EQUAL = {"color": 1, "texture": 1}
SIZE = 400
CLASSES = np.arange(SIZE) % 8
WANTED = CLASSES == 0


def view(classes, noise, seed):
    rng = np.random.default_rng(seed)
    rows = rng.normal(size=(8, 12))[classes] + noise * rng.normal(size=(len(classes), 12))
    return (rows / np.linalg.norm(rows, axis=1, keepdims=True)).astype(np.float32)


def pictures(noise=0.8, texture_classes=CLASSES):
    return Items(np.hstack([view(CLASSES, noise, 1), view(texture_classes, noise, 2)]))


def with_words(items):
    blur = np.random.default_rng(3).normal(0, 0.025, SIZE)
    return Items(items.vectors, (0.03 + 0.06 * WANTED + blur).astype(np.float32))


def evidence_of(items, marked=(), examples=(0,), background=60, wanted=WANTED):
    marked = np.array(marked, int)
    return Evidence(
        LAYOUT,
        items.take(list(examples)),
        items.take(marked),
        np.where(wanted[marked], 1.0, -1.0),
        items.take(slice(SIZE - background, SIZE)),
    )


def final_scores(evidence, items):
    return score_pool(lssvm(evidence), evidence, items)


def flipped(evidence, places):
    labels = evidence.labels.copy()
    labels[places] *= -1
    return replace(evidence, labels=labels)


def reference(points, labels, ridge):
    """scikit-learn's process, on both views at half weight, around a mean of -1."""
    kernel = RBF(np.sqrt(2 / SHARPNESS))
    return GaussianProcessRegressor(kernel, alpha=ridge, optimizer=None).fit(points, labels + 1)


def test_process_equals_scikit_learns_with_weights_from_brute_force_leave_one_out():
    items = pictures()
    evidence = flipped(evidence_of(items, range(1, 25), background=10), [7])
    points = items.vectors[np.r_[1:25, 0, SIZE - 10 : SIZE]]
    labels = np.r_[evidence.labels, 1, -np.ones(10)]
    ridge = np.r_[np.full(25, process.RIDGE), np.full(10, process.BACKGROUND_RIDGE)]
    held_out = [
        reference(points[rest], labels[rest], ridge[rest]).predict(points[~rest])[0] - 1
        for rest in ~np.eye(35, dtype=bool)
    ]
    odds = np.exp(process.SLOPE * (np.array(held_out) - process.UNDECIDED))
    slips = process.SLIP_ODDS * odds[:24] ** -evidence.labels
    ridge[:24] += slips
    ridge[25:] *= 1 + odds[25:]
    mean, covariance = reference(points, labels, ridge).predict(items.vectors, return_cov=True)

    fitted = lssvm(evidence, EQUAL).process
    against = evidence.labels * (process.MIDDLE - np.array(held_out[:24]))
    np.testing.assert_allclose(fitted.contradiction, against, atol=1e-4)
    np.testing.assert_allclose(fitted.score(items), mean - 1, atol=1e-4)
    np.testing.assert_allclose(fitted.covariance(items), covariance, atol=1e-4)


def test_scores_do_not_depend_on_the_block_size(monkeypatch):
    items = pictures()
    belief = lssvm(evidence_of(items, range(1, 20)))
    whole = belief.score(items)
    monkeypatch.setattr(process, "BLOCK", 7)
    np.testing.assert_allclose(belief.score(items), whole, atol=1e-5)


def test_csvm_keeps_libsvms_order_and_boundary():
    items = pictures()
    belief = LEARNERS["csvm"](evidence_of(items, range(1, 40)), None)
    svm = SVC(C=10, class_weight="balanced").fit(items.vectors[:40], WANTED[:40])
    expected, margins = svm.decision_function(items.vectors), belief.score(items) - belief.boundary
    np.testing.assert_allclose(margins / margins.std(), expected / expected.std(), atol=0.01)


def test_rocchio_ranks_by_the_difference_of_means():
    items = pictures()
    seen, wanted = items.vectors[:30], WANTED[:30]
    expected = items.vectors @ (2 * seen[wanted].mean(0) - seen[~wanted].mean(0))
    scores = LEARNERS["rocchio"](evidence_of(items, range(1, 30)), None).score(items)
    assert np.corrcoef(scores, expected)[0, 1] > 0.99999


def awkward_cases():
    items = pictures()
    twins = evidence_of(items, [0, 0, 0, 0], background=1)
    half_missing = Items(items.vectors * (np.arange(24) < 12))
    same = Items(np.tile(items.vectors[0], (SIZE, 1)))
    worded = with_words(items)
    return [
        (items, evidence_of(items)),
        (items, evidence_of(items, background=0)),
        (items, evidence_of(items, [1, 2], examples=(), background=1)),
        (items, evidence_of(items, [8, 16], examples=())),
        (items, evidence_of(items, [1])),
        (items, flipped(twins, [1, 2])),
        (same, evidence_of(same, range(1, 12))),
        (half_missing, evidence_of(half_missing, range(1, 12))),
        (worded, evidence_of(worded, examples=(), background=0)),
        (worded, evidence_of(worded, range(12), examples=())),
    ]


@pytest.mark.parametrize("learner", LEARNERS)
def test_every_learner_and_selector_keeps_the_contract_on_awkward_evidence(learner):
    for items, evidence in awkward_cases():
        belief = LEARNERS[learner](evidence, None)
        assert sum(belief.mix.values()) == pytest.approx(1)
        assert belief.direction.shape == (24,)
        assert belief.direction.dtype == np.float32
        assert set(belief.doubts()) <= set(range(len(evidence.labels)))
        for count in (0, 1, 30):
            pool = items.take(slice(count))
            scores = score_pool(belief, evidence, pool)
            assert (scores.shape, scores.dtype) == ((count,), np.float32)
            assert np.isfinite(scores).all()
            again = score_pool(LEARNERS[learner](evidence, None), evidence, pool)
            assert np.array_equal(scores, again)
            assert 0 <= cutoff(evidence, np.sort(scores)[::-1]) <= count
            for select in SELECTORS.values():
                chosen = select(belief, evidence, pool, scores, 5, np.random.default_rng(0))
                assert len(chosen) == len(set(chosen) & set(range(count))) == min(5, count)


@pytest.mark.parametrize("selector", SELECTORS)
@pytest.mark.parametrize("n", [0, selectors.CANDIDATES + 20, SIZE + 1])
def test_selectors_give_any_number_of_questions_repeatably(selector, n):
    items = pictures()
    evidence = evidence_of(items, range(1, 20))
    belief = lssvm(evidence)
    first, second = (
        SELECTORS[selector](belief, evidence, items, belief.score(items), n, rng)
        for rng in (np.random.default_rng(1), np.random.default_rng(1))
    )
    assert len(first) == len(set(first)) == min(n, SIZE)
    assert np.array_equal(first, second)


@pytest.mark.parametrize("learner", LEARNERS)
def test_every_learner_finds_the_class_and_where_it_ends(learner):
    items = pictures(noise=0.7)
    evidence = evidence_of(items, [*range(1, 40), *range(40, 120, 8)])
    belief = LEARNERS[learner](evidence, None)
    scores, wanted = score_pool(belief, evidence, items)[120:], WANTED[120:]
    assert average_precision_score(wanted, scores) > 0.9
    assert average_precision_score(wanted, items.vectors[120:] @ belief.direction) > 0.9
    order = np.argsort(-scores)
    cuts = [cutoff(evidence, scores[order], each) for each in (-1, -0.5, 0, 0.5, 1)]
    assert cuts == sorted(cuts, reverse=True)
    assert cuts[0] > cuts[2] > cuts[-1]
    assert 2 * wanted[order][: cuts[2]].sum() / (cuts[2] + wanted.sum()) > 0.8


def test_nothing_more_matches_once_all_are_found():
    items = pictures(noise=0.4)
    marked = np.union1d(np.flatnonzero(WANTED)[1:], np.arange(1, 40))
    evidence = evidence_of(items, marked)
    rest = np.delete(final_scores(evidence, items), [0, *marked])
    assert cutoff(evidence, np.sort(rest)[::-1]) == 0


def test_a_batch_of_questions_does_not_repeat_a_picture():
    items = pictures()
    evidence = evidence_of(items, range(1, 10))
    belief = lssvm(evidence)
    pool = items.take(np.repeat(np.arange(10, 90), 3))
    chosen = SELECTORS["variance"](belief, evidence, pool, belief.score(pool), 6, None)
    assert len(set(chosen // 3)) == 6


def test_chosen_questions_teach_more_than_random_ones():
    items = pictures(noise=1.5)

    def precision_after(selector, example):
        marked, rng, wanted = [], np.random.default_rng(example), example == CLASSES
        for _ in range(4):
            evidence = evidence_of(items, marked, [example], wanted=wanted)
            rest = np.setdiff1d(np.arange(SIZE), [example, *marked])
            scores = final_scores(evidence, items)[rest]
            asked = SELECTORS[selector](lssvm(evidence), evidence, items.take(rest), scores, 8, rng)
            marked += [*rest[asked]]
        return average_precision_score(wanted[rest], scores)

    gains = [precision_after("variance", i) - precision_after("random", i) for i in range(8)]
    assert np.mean(gains) > 0.03


def test_doubts_name_the_wrong_marks_and_no_others():
    evidence = evidence_of(pictures(noise=0.5), range(1, 100))
    assert len(lssvm(evidence).doubts()) == 0
    # One relevant picture is marked irrelevant, and one the other way round.
    assert sorted(lssvm(flipped(evidence, [15, 20])).doubts()) == [15, 20]


def test_robust_weights_lessen_the_harm_of_wrong_marks(monkeypatch):
    items = pictures(noise=0.5)
    clean = evidence_of(items, range(1, 100))

    def harm():
        right, wrong = (
            lssvm(each, EQUAL).score(items) for each in (clean, flipped(clean, [7, 20]))
        )
        return np.abs(right - wrong).mean()

    robust = harm()
    monkeypatch.setattr(process, "SLIP_ODDS", 0.0)
    assert robust < 0.6 * harm()


@pytest.mark.parametrize("kind", ["color", "texture"])
@pytest.mark.parametrize("marks", [60, 330])
def test_the_mix_finds_the_kind_that_defines_the_target(kind, marks):
    texture_classes = np.random.default_rng(0).permutation(CLASSES)
    items = pictures(0.6, texture_classes)
    wanted = (CLASSES if kind == "color" else texture_classes) < 2
    evidence = evidence_of(items, range(marks), examples=(), wanted=wanted)
    assert lssvm(evidence).mix[kind] > 0.7


def test_a_pinned_mix_ignores_the_other_view():
    shuffled = np.random.default_rng(0).permutation(CLASSES)
    first, second = (
        lssvm(evidence_of(items, range(1, 20)), {"color": 3}).score(items)
        for items in (pictures(), pictures(texture_classes=shuffled))
    )
    np.testing.assert_allclose(first, second, atol=1e-5)


def test_models_share_the_subject():
    layout = {"color": slice(0, 12), "dinov2": slice(12, 18), "siglip2": slice(18, 24)}
    belief = lssvm(replace(evidence_of(pictures()), layout=layout), {"color": 1, "subject": 4})
    assert belief.mix == {"color": 0.2, "subject": 0.8}
    np.testing.assert_allclose(belief.process.kernel.weights[[0, 12, 18]], [0.2, 0.4, 0.4])


@pytest.mark.parametrize(
    "pinned",
    [{}, {"subject": 1}, {"color": 2, "texture": -1}, {"color": np.nan}, {"color": 1, "hue": 1}],
)
def test_an_unusable_mix_is_refused(pinned):
    with pytest.raises(CbirError, match="color, texture"):
        lssvm(evidence_of(pictures()), pinned)


def test_smoothing_improves_the_first_ranking():
    items = pictures(noise=1.2)
    gains = []
    for example in range(16):
        evidence, wanted = evidence_of(items, examples=[example]), example % 8 == CLASSES
        plain = average_precision_score(wanted, lssvm(evidence).score(items))
        gains.append(average_precision_score(wanted, final_scores(evidence, items)) - plain)
    assert np.mean(gains) > 0.03


@settings(max_examples=15, derandomize=True, deadline=None)
@given(example=st.integers(0, 99), marks=st.integers(0, 60))
def test_copies_of_the_example_come_first(example, marks):
    vectors = pictures(noise=1.2).vectors.copy()
    vectors[200] = vectors[example]
    vectors[201] = vectors[example] + np.random.default_rng(example).normal(0, 0.05, 24)
    items, wanted = Items(vectors), example % 8 == CLASSES
    evidence = evidence_of(items, range(100, 100 + marks), [example], wanted=wanted)
    order = np.argsort(-final_scores(evidence, items))
    assert order[order != example][:2].tolist() == [200, 201]


def test_rejecting_a_near_copy_lets_its_twin_fall():
    vectors = pictures().vectors.copy()
    vectors[[201, 202]] = vectors[0] + np.random.default_rng(0).normal(0, 0.08, 24)
    items = Items(vectors)
    scores = final_scores(evidence_of(items, [201, *range(8, 80, 8)]), items)
    assert np.sum(scores > scores[202]) > 20


@pytest.mark.parametrize("learner", LEARNERS)
def test_words_alone_rank_by_affinity(learner):
    items = with_words(pictures())
    evidence = evidence_of(items, examples=())
    scores = score_pool(LEARNERS[learner](evidence, None), evidence, items)
    assert (np.diff(scores[np.argsort(items.affinity)]) >= 0).all()


def test_examples_and_marks_add_to_words():
    plain = pictures(noise=1.3)
    items = with_words(plain)

    def precision(items, **evidence):
        return average_precision_score(WANTED, final_scores(evidence_of(items, **evidence), items))

    by_words = precision(items, examples=())
    assert precision(items) > max(by_words, precision(plain))
    best = np.argsort(-items.affinity)
    for marks in (1, 3, 10, 40):
        assert precision(items, examples=(), marked=best[:marks]) > by_words


def test_the_default_path_does_not_import_scikit_learn():
    code = (
        "import sys; from cbir.feedback import cutoff, learners, rounds, selectors, spotcheck;"
        "sys.exit('sklearn' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
