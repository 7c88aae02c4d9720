"""Each method against an independent route to the same answer."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import multivariate_normal
from sklearn.datasets import load_digits, make_blobs, make_moons
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC, SVR, LinearSVC

from cbir import svm
from cbir.svm.core import GrowingSystem, solve
from cbir.svm.nystrom import FeatureMap, PrimalSystem, entropy_prototypes

RNG = np.random.default_rng(0)
X, NEW = RNG.normal(size=(80, 3)), RNG.normal(size=(40, 3))
Y = np.sin(X[:, :2]) + 0.1 * RNG.normal(size=(80, 2))
KERNEL = svm.RBF(0.4)


def bordered(points, targets, at, C=10):
    """The LS-SVM system as the book writes it."""
    system = np.ones((len(points) + 1,) * 2)
    system[0, 0], system[1:, 1:] = 0, rbf_kernel(points, gamma=0.4) + np.eye(len(points)) / C
    solved = np.linalg.solve(system, np.vstack([np.zeros(targets.shape[1]), targets]))
    return rbf_kernel(at, points, gamma=0.4) @ solved[1:] + solved[0]


@pytest.mark.parametrize(
    "model",
    [
        svm.LSSVMRegressor(KERNEL),
        svm.CGLSSVMRegressor(KERNEL, tol=1e-12),
        svm.CGLSSVMRegressor(KERNEL, tol=1e-12, cache_mb=0),
        svm.FixedSizeLSSVMRegressor(KERNEL, prototypes=len(X)),
    ],
)
def test_every_solver_equals_the_bordered_system(model):
    assert_allclose(model.fit(X, Y).predict(NEW), bordered(X, Y, NEW), atol=1e-8)


@settings(derandomize=True, deadline=None, max_examples=15)
@given(st.sets(st.integers(1, len(X) - 1)))
def test_incremental_equals_batch_however_the_points_arrive(cuts):
    model = svm.LSSVMRegressor(KERNEL)
    for rows in np.split(np.arange(len(X)), sorted(cuts)):
        model.partial_fit(X[rows], Y[rows])
    assert_allclose(model.predict(NEW), bordered(X, Y, NEW), atol=1e-8)


@pytest.mark.parametrize("kernel", [KERNEL, svm.Tanh(0.2)])
def test_incremental_classifier_equals_batch(kernel):
    labels = np.array(list("abc"))[X.argmax(1)]
    model = svm.LSSVMClassifier(kernel)
    for row in range(len(X)):
        model.partial_fit(X[[row]], labels[[row]], classes=list("abc"))
    batch = svm.LSSVMClassifier(kernel).fit(X, labels)
    assert_allclose(model.decision_function(NEW), batch.decision_function(NEW), atol=1e-8)
    with pytest.raises(ValueError, match="new class"):
        model.partial_fit(X[:1], ["d"])


def test_growing_keeps_a_fixed_bias_and_spares_earlier_solutions():
    gram, targets = KERNEL(X, X), Y[:, 0]
    system = GrowingSystem(solve(gram[:70, :70], targets[:70], 0.1, bias=-1))
    earlier = system.add(gram[70:75, :70], gram[70:75, 70:75], targets[70:75], 0.1)
    later = system.add(gram[75:, :75], gram[75:, 75:], targets[75:], 0.1)
    for solution, n in [(earlier, 75), (later, 80)]:
        inverse = np.linalg.inv(gram[:n, :n] + 0.1 * np.eye(n))
        assert_allclose(solution.alpha, inverse @ (targets[:n] + 1), atol=1e-8)
        assert_allclose(solution.whitener.T @ solution.whitener, inverse, atol=1e-8)


def test_leave_one_out_equals_leaving_each_out():
    expected = [bordered(np.delete(X, i, 0), np.delete(Y, i, 0), X[[i]])[0] for i in range(len(X))]
    assert_allclose(svm.LSSVMRegressor(KERNEL).fit(X, Y).leave_one_out(), expected, atol=1e-8)
    system = PrimalSystem(FeatureMap.on(KERNEL, X), 0.1, (2,))
    system.add(np.vstack([X, NEW]), np.vstack([Y, NEW[:, :2]]))
    system.add(NEW, NEW[:, :2], weight=-1)
    assert_allclose(system.leave_one_out(X, Y), expected, atol=1e-8)


def test_evidence_is_the_gaussian_likelihood():
    model = svm.LSSVMRegressor(KERNEL).fit(X, Y[:, 0])
    prior = multivariate_normal(np.full(80, model.intercept_), KERNEL(X, X) + np.eye(80) / 10)
    assert model.log_evidence() == pytest.approx(prior.logpdf(Y[:, 0]))


def error(model, targets):
    return np.abs(model.fit(X, targets).predict(NEW) - np.sin(NEW[:, 0])).mean()


def test_evidence_repairs_bad_settings():
    plain, bayesian = (svm.LSSVMRegressor(svm.RBF(2), 0.5, bayesian=b) for b in (False, True))
    assert error(bayesian, Y[:, 0]) < error(plain, Y[:, 0]) / 2


def test_robust_weights_discount_outliers():
    spoilt = Y[:, 0] + 8 * (np.arange(80) % 20 == 0)
    plain, robust = (svm.LSSVMRegressor(svm.RBF(0.1), robust=r) for r in (False, True))
    assert error(robust, spoilt) < error(plain, spoilt) / 2


def test_robust_classifier_keeps_a_rare_class():
    points, labels = make_blobs([900, 100], 20, centers=[[0] * 20, [0.6] * 20], random_state=0)
    plain, robust = (
        svm.LSSVMClassifier(robust=r).fit(points[:500], labels[:500]) for r in (False, True)
    )
    rare = points[500:][labels[500:] == 1]
    assert robust.predict(rare).mean() >= plain.predict(rare).mean() - 0.03 > 0.4


def test_robust_classifier_discounts_wrong_labels_among_many_classes():
    rng = np.random.default_rng(0)
    order = rng.permutation(800)
    points, labels = (each[order] for each in load_digits(return_X_y=True))
    spoilt = np.where(rng.random(400) < 0.25, rng.integers(10, size=400), labels[:400])
    plain, robust = (
        svm.LSSVMClassifier(svm.RBF(0.001), 30, robust=r)
        .fit(points[:400], spoilt)
        .score(points[400:], labels[400:])
        for r in (False, True)
    )
    assert robust > max(0.93, plain + 0.04)


def test_prototypes_have_more_entropy_than_a_random_sample():
    chosen = X[entropy_prototypes(KERNEL, X, 20, np.random.default_rng(0))]
    assert len(np.unique(chosen, axis=0)) == 20
    assert KERNEL(chosen, chosen).sum() < min(KERNEL(p, p).sum() for p in np.split(X, 4))


@pytest.mark.parametrize("name", ["sparse", "active", "reduced"])
def test_reduction_keeps_the_accuracy_on_half_the_points(name):
    points, labels = make_moons(1000, noise=0.2, random_state=0)
    model = svm.CLASSIFIERS[name](kernel=svm.RBF(1)).fit(points[:500], labels[:500])
    full = SVC(C=10, gamma=1).fit(points[:500], labels[:500])
    assert len(getattr(model, "trained_on_", model.support_vectors_)) <= 250
    assert model.score(points[500:], labels[500:]) > full.score(points[500:], labels[500:]) - 0.03


def test_a_few_prototypes_classify_like_the_dense_solve():
    points, labels = make_moons(1000, noise=0.2, random_state=0)
    few = svm.FixedSizeLSSVMClassifier(svm.RBF(1), prototypes=40).fit(points, labels)
    dense = svm.LSSVMClassifier(svm.RBF(1)).fit(points, labels)
    assert len(few.support_vectors_) <= 40
    assert few.score(points, dense.predict(points)) > 0.99


def test_published_reduction_gives_noise_the_multiplier_c():
    points = np.array([[0.0], [0.1], [0.2], [0.3], [0.15], [2], [2.1], [1.5]])
    model = svm.ReducedSVC(KERNEL, C=3, published=True).fit(points, [0, 0, 0, 0, 1, 1, 1, 0])
    assert 4 not in model.trained_on_
    assert_array_equal(model.dual_coef_[model.support_ == 4], [[3, 0]])


def test_two_class_machines_equal_libsvm():
    labels = Y[:, 0] > 0
    expected = SVC(C=10, gamma=0.4).fit(X, labels).decision_function(NEW)
    assert_allclose(svm.DAGSVC(KERNEL).fit(X, labels).decision_function(NEW), expected, atol=1e-9)
    expected = SVR(C=10, gamma=0.4).fit(X, Y[:, 0]).predict(NEW)
    assert_allclose(svm.EpsilonSVR(KERNEL).fit(X, Y[:, 0]).predict(NEW), expected, atol=1e-9)


def test_dag_eliminates_one_class_a_step():
    labels = np.arange(80) % 5
    pairwise = SVC(C=10, gamma=0.4, decision_function_shape="ovo").fit(X, labels)
    pairs = list(zip(*np.triu_indices(5, 1), strict=True))
    expected = []
    for duels in pairwise.decision_function(NEW):
        left = list(range(5))
        while len(left) > 1:
            left.pop(-1 if duels[pairs.index((left[0], left[-1]))] > 0 else 0)
        expected += left
    assert_array_equal(svm.DAGSVC(KERNEL).fit(X, labels).predict(NEW), expected)


def test_smooth_svm_equals_the_squared_hinge():
    labels = Y[:, 0] > 0
    expected = LinearSVC(C=1, tol=1e-10).fit(X, labels).decision_function(NEW)
    smooth = svm.SmoothSVC("linear", C=2).fit(X, labels)
    assert_allclose(smooth.decision_function(NEW), expected, atol=0.01)


@pytest.mark.parametrize("count", [2, 60])
def test_committee_disagrees_most_between_the_classes(count):
    points, labels = make_blobs(count, centers=[[-1, 0], [1, 0]], cluster_std=0.2, random_state=0)
    model = svm.LSSVMCommittee(KERNEL).fit(points, labels)
    left, middle, right = model.disagreement([[-1, 0], points.mean(0), [1, 0]])
    assert 1 >= middle > max(left, right) > 0


@pytest.mark.parametrize("folds", [0, 5])
def test_tuned_lssvm_separates_two_spirals(folds):
    def spirals(steps):
        angle, radius = steps * np.pi / 16, 6.5 * (104 - steps) / 104
        arm = np.column_stack([radius * np.sin(angle), radius * np.cos(angle)])
        return np.vstack([arm, -arm]), np.repeat([0, 1], len(steps))

    model = svm.TunedClassifier(folds=folds).fit(*spirals(np.arange(97)))
    assert model.score(*spirals(np.arange(96) + 0.5)) == 1
    published = svm.LSSVMClassifier(svm.RBF(1 / 0.235**2), C=100).fit(*spirals(np.arange(200)))
    assert published.score(*spirals(np.arange(100) + 0.5)) == 1
