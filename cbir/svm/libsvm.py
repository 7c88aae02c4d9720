"""C-SVM and epsilon-SVR. LIBSVM trains them; outputs go through BLAS, which is quicker."""

from typing import Any

import numpy as np
from sklearn.svm import SVC, SVR

from cbir.svm.base import Classifier, Machine, Regressor
from cbir.svm.kernels import KernelLike, blocks
from cbir.svm.labels import winners


def _options(machine: Machine, points: int) -> dict[str, Any]:
    # Without a limit, a steep polynomial and a large C can run for hours. At it, LIBSVM warns.
    limit = max(100 * points, 100_000)
    return {"C": machine.C, "max_iter": limit, **machine.kernel_.libsvm_options()}


class DAGSVC(Classifier):
    """C-SVM by SMO. Many classes go through a decision DAG of pairwise machines (Platt, 2000).

    With many classes, a class's decision value is its worst result against any other. Where no
    class wins every pair, the DAG's choice is lifted just above the rest.

    `dual_coef_[s, c]` is support vector s's multiplier in its class's machine against class c.
    """

    def _train(self, X: np.ndarray, targets: np.ndarray) -> None:
        self._train_on(X, winners(targets), np.arange(len(X)))

    def _train_on(self, X: np.ndarray, codes: np.ndarray, rows: np.ndarray) -> None:
        """Train on some rows, which hold every class."""
        points = X[rows].astype(np.float64)
        machine = SVC(**_options(self, len(rows))).fit(points, codes[rows])
        classes = len(self.classes_)
        self.support_ = rows[machine.support_]
        self.support_vectors_ = points[machine.support_]
        self._support_codes = codes[self.support_]
        self.dual_coef_ = np.zeros((len(self.support_), classes))
        others = self._support_codes[:, None] != np.arange(classes)
        self.dual_coef_[others] = np.abs(machine.dual_coef_).T.ravel()
        # For two classes alone, scikit-learn turns the sign in favour of the second.
        upper = np.zeros((classes, classes))
        upper[np.triu_indices(classes, 1)] = machine.intercept_ * (-1 if classes == 2 else 1)
        self.intercept_ = upper - upper.T

    def _outputs(self, X: np.ndarray) -> np.ndarray:
        parts = blocks(len(X), max(len(self.support_vectors_), self.intercept_.size))
        return np.concatenate([_decide(self._duels(X[part])) for part in parts])

    def _duels(self, X: np.ndarray) -> np.ndarray:
        """Shape (n, classes, classes): by how much each class beats each other."""
        cross = self.kernel_(self.support_vectors_, X)
        members = [self._support_codes == code for code in range(len(self.classes_))]
        pull = np.stack([cross[own].T @ self.dual_coef_[own] for own in members], axis=1)
        return pull - pull.swapaxes(1, 2) + self.intercept_


def _decide(duels: np.ndarray) -> np.ndarray:
    count, classes, _ = duels.shape
    if classes == 2:
        return duels[:, 1, 0]
    rows = np.arange(count)
    first, last = np.zeros(count, int), np.full(count, classes - 1)
    for _ in range(classes - 1):
        first_wins = duels[rows, first, last] > 0
        first, last = first + ~first_wins, last - first_wins
    worst = np.where(np.eye(classes, dtype=bool), np.inf, duels).min(2)
    worst[rows, first] = worst.max(1) + 1e-9
    return worst


class EpsilonSVR(Regressor):
    """Support vector regression of one output, which ignores errors below `epsilon`."""

    _multi_output = False

    def __init__(self, kernel: KernelLike = "rbf", C: float = 10.0, epsilon: float = 0.1) -> None:
        super().__init__(kernel, C)
        self.epsilon = epsilon

    def _train(self, X: np.ndarray, targets: np.ndarray) -> None:
        X = X.astype(np.float64)
        machine = SVR(epsilon=self.epsilon, **_options(self, len(X)))
        machine.fit(X, targets)
        self.support_vectors_ = X[machine.support_]
        self.dual_coef_, self.intercept_ = machine.dual_coef_[0], machine.intercept_[0]
