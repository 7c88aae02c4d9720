"""The smooth SVM of Lee and Mangasarian (2001)."""

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.special import expit

from cbir.svm.base import Classifier
from cbir.svm.large import FixedSizeMachine
from cbir.svm.nystrom import FeatureMap

# The smooth plus function is within log(2) / SHARPNESS of max(x, 0).
SHARPNESS = 100.0
MAX_STEPS = 100


class SmoothSVC(FixedSizeMachine, Classifier):
    """The squared hinge through a smooth plus function, by Newton steps with an Armijo search.

    Many classes are one against the rest. The paper penalises the multipliers' length; we work on
    Nystrom features, so the penalty is the usual margin and C means what it does in an LS-SVM.
    """

    def _train(self, X: np.ndarray, targets: np.ndarray) -> None:
        features = FeatureMap.on(self.kernel_, self._prototypes(X, targets))
        mapped = features(X)
        columns = targets.reshape(len(X), -1).T
        weights = np.column_stack([_newton(mapped, signs, self.C) for signs in columns])
        self.support_vectors_ = features.prototypes
        self.dual_coef_, self.intercept_ = features.dual(weights.reshape(-1, *targets.shape[1:]))


def _newton(features: np.ndarray, signs: np.ndarray, C: float) -> np.ndarray:
    def plus(slack: np.ndarray) -> np.ndarray:
        return np.logaddexp(0, SHARPNESS * slack) / SHARPNESS

    def cost(weights: np.ndarray) -> float:
        return (C * np.sum(plus(1 - signs * (features @ weights)) ** 2) + weights @ weights) / 2

    weights = np.zeros(features.shape[1])
    for _ in range(MAX_STEPS):
        slack = 1 - signs * (features @ weights)
        loss, slope = plus(slack), expit(SHARPNESS * slack)
        gradient = weights - C * (signs * loss * slope) @ features
        curvature = C * (slope**2 + loss * SHARPNESS * slope * (1 - slope))
        active = curvature > 1e-9
        scaled = features[active] * np.sqrt(curvature[active])[:, None]
        step = -_solve_identity_plus(scaled, gradient)
        present, decrease = cost(weights), -gradient @ step
        if decrease < 1e-10 * present:
            break
        length = 1.0
        while cost(weights + length * step) > present - 1e-4 * length * decrease:
            length /= 2
        weights = weights + length * step
    return weights


def _solve_identity_plus(rows: np.ndarray, vector: np.ndarray) -> np.ndarray:
    """Solve (I + rows.T rows) x = vector, through whichever of the two products is smaller."""
    if len(rows) >= len(vector):
        return cho_solve(cho_factor(np.eye(len(vector)) + rows.T @ rows), vector)
    return vector - cho_solve(cho_factor(np.eye(len(rows)) + rows @ rows.T), rows @ vector) @ rows
