import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF
from sklearn.metrics import average_precision_score
from sklearn.svm import SVC

from cbir.errors import CbirError
from cbir.learn import lssvm as process
from cbir.learn import selectors
from cbir.learn.feedback import Bags, Feedback, Layout
from cbir.learn.kernel import SHARPNESS
from cbir.learn.learners import as_learner, lssvm
from cbir.learn.selectors import SELECTORS, Pool
from cbir.learn.smoothing import score_pool
from cbir.svm import CLASSIFIERS

LEARNERS = {name: as_learner(name) for name in ["rocchio", *CLASSIFIERS]}
LAYOUT = Layout({"color": 12, "texture": 12}, {"color": "color", "texture": "texture"})
EQUAL = {"color": 1, "texture": 1}
SIZE = 400
CLASSES = np.arange(SIZE) % 8
WANTED = CLASSES == 0


def view(classes, noise, seed):
    rng = np.random.default_rng(seed)
    rows = rng.normal(size=(8, 12))[classes] + noise * rng.normal(size=(len(classes), 12))
    return (rows / np.linalg.norm(rows, axis=1, keepdims=True)).astype(np.float32)


def whole(vectors, affinity=None):
    return Bags(vectors[:, None], affinity)


def select(name, model, feedback, bags, scores, n, rng):
    """Indices into `bags`, which are in no order."""
    order = np.argsort(-scores, kind="stable")
    ranked, chances = scores[order], expit(8 * (scores[order] + 0.3))
    pool = Pool(len(order), ranked, lambda x: bags[order[x]], True, model, feedback, rng, chances)
    return order[SELECTORS[name](pool, min(n, len(order))) if n and len(order) else []]


def pictures(noise=0.8, texture_classes=CLASSES):
    return whole(np.hstack([view(CLASSES, noise, 1), view(texture_classes, noise, 2)]))


def with_words(items):
    blur = np.random.default_rng(3).normal(0, 0.025, SIZE)
    return whole(items.vectors, (0.03 + 0.06 * WANTED + blur).astype(np.float32))


def feedback_of(items, marked=(), examples=(0,), background=60, wanted=WANTED):
    marked = np.array(marked, int)
    return Feedback(
        LAYOUT,
        items[list(examples)],
        items[marked],
        np.where(wanted[marked], 1.0, -1.0),
        items[slice(SIZE - background, SIZE)],
    )


def final_scores(feedback, items):
    return score_pool(lssvm(feedback), feedback, items).scores


def flipped(feedback, places):
    labels = feedback.labels.copy()
    labels[places] *= -1
    return replace(feedback, labels=labels)


def reference(points, labels, ridge):
    """scikit-learn's process, on both views at half weight, around a mean of -1."""
    kernel = RBF(np.sqrt(2 / SHARPNESS))
    return GaussianProcessRegressor(kernel, alpha=ridge, optimizer=None).fit(points, labels + 1)


def test_process_equals_scikit_learns_with_weights_from_brute_force_leave_one_out():
    items = pictures()
    feedback = flipped(feedback_of(items, range(1, 25), background=10), [7])
    points = items.vectors[np.r_[1:25, 0, SIZE - 10 : SIZE]]
    labels = np.r_[feedback.labels, 1, -np.ones(10)]
    ridge = np.r_[np.full(25, process.RIDGE), np.full(10, process.BACKGROUND_RIDGE)]
    held_out = [
        reference(points[rest], labels[rest], ridge[rest]).predict(points[~rest])[0] - 1
        for rest in ~np.eye(35, dtype=bool)
    ]
    odds = np.exp(process.SLOPE * (np.array(held_out) - process.UNDECIDED))
    slips = process.SLIP_ODDS * odds[:24] ** -feedback.labels
    ridge[:24] += slips
    ridge[25:] *= 1 + odds[25:]
    mean, covariance = reference(points, labels, ridge).predict(items.vectors, return_cov=True)

    model = lssvm(replace(feedback, mix=EQUAL))
    fitted = model.process
    rest = np.arange(35) != 7
    alone = reference(points[rest], labels[rest], ridge[rest]).predict(points[~rest])[0] - 1
    assert fitted.held_out[7] == pytest.approx(alone, abs=1e-4)
    np.testing.assert_allclose(model.score(items), mean - 1, atol=1e-4)
    np.testing.assert_allclose(fitted.covariance(items.vectors), covariance, atol=1e-4)


def test_scores_do_not_depend_on_the_block_size(monkeypatch):
    items = pictures()
    model = lssvm(feedback_of(items, range(1, 20)))
    at_once = model.score(items)
    monkeypatch.setattr(process, "BLOCK", 7)
    np.testing.assert_allclose(model.score(items), at_once, atol=1e-5)


def test_csvm_keeps_libsvms_order_and_boundary():
    items = pictures()
    model = LEARNERS["csvm"](feedback_of(items, range(1, 40)))
    svm = SVC(C=10, class_weight="balanced").fit(items.vectors[:40], WANTED[:40])
    expected, margins = svm.decision_function(items.vectors), model.score(items) - model.boundary
    np.testing.assert_allclose(margins / margins.std(), expected / expected.std(), atol=0.01)


def test_rocchio_ranks_by_the_difference_of_means():
    items = pictures()
    seen, wanted = items.vectors[:30], WANTED[:30]
    expected = items.vectors @ (2 * seen[wanted].mean(0) - seen[~wanted].mean(0))
    scores = LEARNERS["rocchio"](feedback_of(items, range(1, 30))).score(items)
    assert np.corrcoef(scores, expected)[0, 1] > 0.99999


def awkward_cases():
    items = pictures()
    twins = feedback_of(items, [0, 0, 0, 0], background=1)
    half_missing = whole(items.vectors * (np.arange(24) < 12))
    same = whole(np.tile(items.vectors[0], (SIZE, 1)))
    worded = with_words(items)
    return [
        (items, feedback_of(items)),
        (items, feedback_of(items, background=0)),
        (items, feedback_of(items, [1, 2], examples=(), background=1)),
        (items, feedback_of(items, [8, 16], examples=())),
        (items, feedback_of(items, [1])),
        (items, flipped(twins, [1, 2])),
        (same, feedback_of(same, range(1, 12))),
        (half_missing, feedback_of(half_missing, range(1, 12))),
        (worded, feedback_of(worded, examples=(), background=0)),
        (worded, feedback_of(worded, range(12), examples=())),
    ]


@pytest.mark.parametrize("learner", LEARNERS)
def test_every_learner_and_selector_keeps_the_contract_on_awkward_feedback(learner):
    for items, feedback in awkward_cases():
        model = LEARNERS[learner](feedback)
        assert sum(model.process.mix.values()) == pytest.approx(1)
        assert model.direction.shape == (24,)
        assert model.direction.dtype == np.float32
        for count in (0, 1, 30):
            pool = items[slice(count)]
            scores = score_pool(model, feedback, pool).scores
            assert (scores.shape, scores.dtype) == ((count,), np.float32)
            assert np.isfinite(scores).all()
            again = score_pool(LEARNERS[learner](feedback), feedback, pool).scores
            assert np.array_equal(scores, again)
            for name in SELECTORS:
                chosen = select(name, model, feedback, pool, scores, 5, np.random.default_rng(0))
                assert len(chosen) == len(set(chosen) & set(range(count))) == min(5, count)


@pytest.mark.parametrize("selector", SELECTORS)
@pytest.mark.parametrize("n", [0, selectors.CANDIDATES + 20, SIZE + 1])
def test_selectors_give_any_number_of_questions_repeatably(selector, n):
    items = pictures()
    feedback = feedback_of(items, range(1, 20))
    model = lssvm(feedback)
    first, second = (
        select(selector, model, feedback, items, model.score(items), n, rng)
        for rng in (np.random.default_rng(1), np.random.default_rng(1))
    )
    assert len(first) == len(set(first)) == min(n, SIZE)
    assert np.array_equal(first, second)


@pytest.mark.parametrize("learner", LEARNERS)
def test_every_learner_finds_the_class(learner):
    items = pictures(noise=0.7)
    feedback = feedback_of(items, [*range(1, 40), *range(40, 120, 8)])
    model = LEARNERS[learner](feedback)
    scores, wanted = score_pool(model, feedback, items).scores[120:], WANTED[120:]
    assert average_precision_score(wanted, scores) > 0.9
    assert average_precision_score(wanted, items.vectors[120:] @ model.direction) > 0.9


def test_a_batch_of_questions_does_not_repeat_a_picture():
    items = pictures()
    feedback = feedback_of(items, range(1, 10))
    model = lssvm(feedback)
    pool = items[np.repeat(np.arange(10, 90), 3)]
    chosen = select("variance", model, feedback, pool, model.score(pool), 6, None)
    assert len(set(chosen // 3)) == 6


def test_chosen_questions_teach_more_than_random_ones():
    items = pictures(noise=1.5)

    def precision_after(selector, example):
        marked, rng, wanted = [], np.random.default_rng(example), example == CLASSES
        for _ in range(4):
            feedback = feedback_of(items, marked, [example], wanted=wanted)
            rest = np.setdiff1d(np.arange(SIZE), [example, *marked])
            scores = final_scores(feedback, items)[rest]
            asked = select(selector, lssvm(feedback), feedback, items[rest], scores, 8, rng)
            marked += [*rest[asked]]
        return average_precision_score(wanted[rest], scores)

    gains = [precision_after("variance", i) - precision_after("random", i) for i in range(8)]
    assert np.mean(gains) > 0.03


def test_robust_weights_lessen_the_harm_of_wrong_marks(monkeypatch):
    items = pictures(noise=0.5)
    clean = feedback_of(items, range(1, 100))

    def harm():
        right, wrong = (
            lssvm(replace(each, mix=EQUAL)).score(items)
            for each in (clean, flipped(clean, [7, 20]))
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
    feedback = feedback_of(items, range(marks), examples=(), wanted=wanted)
    assert lssvm(feedback).process.mix[kind] > 0.7


def test_a_pinned_mix_ignores_the_other_view():
    shuffled = np.random.default_rng(0).permutation(CLASSES)
    first, second = (
        lssvm(replace(feedback_of(items, range(1, 20)), mix={"color": 3})).score(items)
        for items in (pictures(), pictures(texture_classes=shuffled))
    )
    np.testing.assert_allclose(first, second, atol=1e-5)


def test_models_share_the_subject():
    kinds = {"color": "color", "dinov2": "subject", "siglip2": "subject"}
    layout, mix = (
        Layout({"color": 12, "dinov2": 6, "siglip2": 6}, kinds),
        {"color": 1, "subject": 4},
    )
    model = lssvm(replace(feedback_of(pictures()), layout=layout, mix=mix))
    assert model.process.mix == {"color": 0.2, "subject": 0.8}
    np.testing.assert_allclose(model.process.kernel.weights[[0, 12, 18]], [0.2, 0.4, 0.4])


@pytest.mark.parametrize(
    "pinned",
    [{}, {"subject": 1}, {"color": 2, "texture": -1}, {"color": np.nan}, {"color": 1, "hue": 1}],
)
def test_an_unusable_mix_is_refused(pinned):
    with pytest.raises(CbirError, match="color, texture"):
        lssvm(replace(feedback_of(pictures()), mix=pinned))


def test_a_picture_scores_as_its_best_instance():
    items = pictures()
    model = lssvm(feedback_of(items, range(1, 30)))
    instances = items.vectors.reshape(SIZE // 4, 4, -1)
    each_alone = model.score(items).reshape(-1, 4)
    assert np.ptp(each_alone, axis=1).max() > 1
    np.testing.assert_allclose(model.score(Bags(instances)), each_alone.max(1), atol=1e-5)


def test_smoothing_improves_the_first_ranking():
    items = pictures(noise=1.2)
    gains = []
    for example in range(16):
        feedback, wanted = feedback_of(items, examples=[example]), example % 8 == CLASSES
        plain = average_precision_score(wanted, lssvm(feedback).score(items))
        gains.append(average_precision_score(wanted, final_scores(feedback, items)) - plain)
    assert np.mean(gains) > 0.03


@settings(max_examples=15, derandomize=True, deadline=None)
@given(example=st.integers(0, 99), marks=st.integers(0, 60))
def test_copies_of_the_example_come_first(example, marks):
    vectors = pictures(noise=1.2).vectors.copy()
    vectors[200] = vectors[example]
    vectors[201] = vectors[example] + np.random.default_rng(example).normal(0, 0.05, 24)
    items, wanted = whole(vectors), example % 8 == CLASSES
    feedback = feedback_of(items, range(100, 100 + marks), [example], wanted=wanted)
    order = np.argsort(-final_scores(feedback, items))
    assert order[order != example][:2].tolist() == [200, 201]


def test_rejecting_a_near_copy_lets_its_twin_fall():
    vectors = pictures().vectors.copy()
    vectors[[201, 202]] = vectors[0] + np.random.default_rng(0).normal(0, 0.08, 24)
    items = whole(vectors)
    scores = final_scores(feedback_of(items, [201, *range(8, 80, 8)]), items)
    assert np.sum(scores > scores[202]) > 20


@pytest.mark.parametrize("learner", LEARNERS)
def test_words_alone_rank_by_affinity(learner):
    items = with_words(pictures())
    feedback = feedback_of(items, examples=())
    scores = score_pool(LEARNERS[learner](feedback), feedback, items).scores
    assert (np.diff(scores[np.argsort(items.affinity)]) >= 0).all()


def test_examples_and_marks_add_to_words():
    plain = pictures(noise=1.3)
    items = with_words(plain)

    def precision(items, **feedback):
        return average_precision_score(WANTED, final_scores(feedback_of(items, **feedback), items))

    by_words = precision(items, examples=())
    assert precision(items) > max(by_words, precision(plain))
    best = np.argsort(-items.affinity)
    for marks in (1, 3, 10, 40):
        assert precision(items, examples=(), marked=best[:marks]) > by_words


def test_the_default_path_does_not_import_scikit_learn():
    code = (
        "import sys; from cbir.learn import calibration, rankers, selectors, spotcheck;"
        "sys.exit('sklearn' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
