"""What every classifier, regressor, kernel and tuner promises."""

import subprocess
import sys
from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.datasets import make_blobs
from sklearn.metrics import pairwise
from sklearn.utils.estimator_checks import check_estimator

from cbir import svm
from cbir.svm.kernels import definite_gram, resolve

ESTIMATORS = {
    **svm.CLASSIFIERS,
    "tuned": partial(svm.TunedClassifier, budget=4),
    "lssvm-regressor": svm.LSSVMRegressor,
    "cg-regressor": svm.CGLSSVMRegressor,
    "nystrom-regressor": svm.FixedSizeLSSVMRegressor,
    "svr": svm.EpsilonSVR,
}
POINTS = np.random.default_rng(0).normal(size=(30, 4))


@pytest.mark.parametrize("name", ESTIMATORS)
def test_estimator_passes_scikit_learns_checks(name):
    check_estimator(ESTIMATORS[name](), on_skip=None)


@pytest.mark.parametrize("kernel", [*svm.KERNELS, pairwise.laplacian_kernel])
@pytest.mark.parametrize("name", svm.CLASSIFIERS)
def test_classifier_separates_blobs_with_any_kernel(name, kernel):
    X, y = make_blobs(150, centers=[[2, 0], [-1, 2], [-1, -2]], cluster_std=0.5, random_state=0)
    model = svm.CLASSIFIERS[name](kernel=kernel, C=3).fit(X[:90], y[:90])
    assert model.score(X[90:], y[90:]) >= 0.9


@pytest.mark.parametrize("classes", [2, 5])
@pytest.mark.parametrize("name", svm.CLASSIFIERS)
def test_classifier_learns_from_one_example_a_class(name, classes):
    X, y = np.eye(classes, dtype=np.float32), list("abcde")[:classes]
    assert list(svm.CLASSIFIERS[name](kernel=svm.RBF(0.5), C=10).fit(X, y).predict(X)) == y


@pytest.mark.parametrize("name", svm.CLASSIFIERS)
def test_classifier_survives_identical_points_in_both_classes(name):
    model = svm.CLASSIFIERS[name]().fit(np.ones((6, 3)), [0, 1] * 3)
    assert np.isfinite(model.decision_function(POINTS[:, :3])).all()


@pytest.mark.parametrize(
    ("kernel", "reference"),
    [
        (svm.Linear(), pairwise.linear_kernel),
        (svm.RBF(0.3), partial(pairwise.rbf_kernel, gamma=0.3)),
        (svm.Polynomial(0.3, 3), partial(pairwise.polynomial_kernel, gamma=0.3, degree=3)),
        (svm.Tanh(0.3), partial(pairwise.sigmoid_kernel, gamma=0.3, coef0=-1)),
        (
            svm.Mixture((svm.Linear(), svm.RBF(1)), (1, 3)),
            lambda X, Y: X @ Y.T / 4 + 0.75 * pairwise.rbf_kernel(X, Y, gamma=1),
        ),
    ],
)
def test_kernel_equals_reference(kernel, reference):
    expected = reference(POINTS[:7], POINTS)
    np.testing.assert_allclose(kernel(POINTS[:7], POINTS), expected, atol=1e-12)
    np.testing.assert_allclose(kernel.with_theta(kernel.theta)(POINTS[:7], POINTS), expected)


@settings(derandomize=True, deadline=None, max_examples=20)
@given(st.lists(st.floats(-2, 2), min_size=5, max_size=5))
def test_any_mixture_gives_a_training_matrix_that_can_be_factorised(theta):
    kernel = resolve("mixed", POINTS).with_theta(np.array(theta))
    np.testing.assert_allclose(kernel.theta, theta, atol=1e-9)
    values = np.linalg.eigvalsh(definite_gram(kernel, POINTS))
    assert values.min() > -1e-10 * values.max()


@pytest.mark.parametrize("budget", [1, 7, 200])
@pytest.mark.parametrize("name", svm.TUNERS)
def test_tuner_keeps_to_its_budget_and_returns_its_best(name, budget):
    tried = []

    def score(point):
        tried.append(point)
        return -np.sum((point - [1.3, -4]) ** 2)

    problem = svm.Problem(score, np.array([[0.0, 2], [-5, -1]]))
    result = svm.TUNERS[name](problem, budget, 0)
    points = np.array(tried)
    assert len(points) == result.evaluations <= budget
    assert ((points >= [0, -5]) & (points <= [2, -1])).all()
    assert result.score == max(map(score, points)) == score(result.point)
    np.testing.assert_array_equal(svm.TUNERS[name](problem, budget, 0).point, result.point)
    assert budget < 200 or result.score > -0.05


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (svm.LSSVMClassifier(C=0), "C must be positive"),
        (svm.LSSVMClassifier(kernel="cubic"), "Choose from linear"),
        (svm.LSSVMClassifier(kernel=svm.RBF(-1)), "positive gamma"),
        (svm.LSSVMClassifier(keep=0), "keep is a share"),
        (svm.TunedClassifier(tuner="luck"), "Choose from grid"),
    ],
)
def test_a_wrong_setting_is_named(model, message):
    with pytest.raises(ValueError, match=message):
        model.fit(POINTS, POINTS[:, 0] > 0)


def test_the_core_and_the_lists_of_names_load_without_scikit_learn():
    code = (
        "import sys, cbir.svm.core, cbir.svm.nystrom; from cbir.svm import CLASSIFIERS, TUNERS;"
        "sys.exit('sklearn' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
