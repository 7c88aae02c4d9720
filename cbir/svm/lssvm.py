"""The dense LS-SVM, with its Bayesian, robust and sparse forms (Suykens et al., 2002)."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import minimize
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from cbir.svm.base import Classifier, Machine, Regressor
from cbir.svm.core import GrowingSystem, Solution, solve
from cbir.svm.kernels import Kernel, KernelLike, definite_gram
from cbir.svm.labels import margins, winners
from cbir.svm.objectives import search_box, split_point

PRUNED_PER_ROUND = 0.05


class _LSSVM(Machine):
    def __init__(
        self,
        kernel: KernelLike = "rbf",
        C: float = 10.0,
        bayesian: bool = False,
        robust: bool = False,
        keep: float = 1.0,
    ) -> None:
        super().__init__(kernel, C)
        self.bayesian = bayesian
        self.robust = robust
        self.keep = keep

    def _train(self, X: np.ndarray, targets: np.ndarray) -> None:
        if not 0 < self.keep <= 1:
            raise ValueError(f"keep is a share above 0 and at most 1, not {self.keep}.")
        X = X.astype(np.float64)
        self.C_ = self.C
        if self.bayesian:
            self.kernel_, self.C_ = _most_evident(self.kernel_, self.C, X, targets)
        gram = definite_gram(self.kernel_, X)
        ridge = np.full(len(X), 1 / self.C_)
        solution = solve(gram, targets, ridge)
        if self.robust:
            weigh = _margin_weights if isinstance(self, Classifier) else _residual_weights
            ridge /= weigh(solution)
            solution = solve(gram, targets, ridge)
        rows = np.arange(len(X))
        goal = max(round(self.keep * len(X)), min(len(X), 2 * targets[0].size))
        while len(rows) > goal:
            size = max(goal, int(len(rows) * (1 - PRUNED_PER_ROUND)))
            strength = np.linalg.norm(solution.alpha.reshape(len(rows), -1), axis=1)
            rows = np.sort(rows[np.argsort(-strength)[:size]])
            solution = solve(gram[np.ix_(rows, rows)], targets[rows], ridge[rows])
        self._system = GrowingSystem(solution)
        self._adopt(X[rows])

    def _adopt(self, points: np.ndarray) -> None:
        solution = self._system.solution
        self.support_vectors_ = points
        self.dual_coef_, self.intercept_ = solution.alpha, solution.bias

    def _is_plain(self) -> bool:
        return not self.bayesian and not self.robust and self.keep == 1

    @available_if(_is_plain)
    def partial_fit(self, X: ArrayLike, y: ArrayLike, classes: ArrayLike | None = None) -> Self:
        """Add points in O(n^2) each. The result equals `fit` on all of them with `kernel_`.

        A gamma of None is set by the first batch. An indefinite kernel is solved afresh.
        """
        if not hasattr(self, "_system"):
            return self._fit(*self._training_set(X, y, True, classes))
        old = self._system.solution.targets
        if self._is_clean(X, y, old):
            new, targets = np.asarray(X), np.asarray(y)
        else:
            new, targets = self._training_set(X, y, False)
        points = np.concatenate([self.support_vectors_, new])
        if not self.kernel_.is_definite:
            self._train(points, np.concatenate([old, targets]))
            return self
        cross, own = np.hsplit(self.kernel_(points[len(old) :], points), [len(old)])
        self._system.add(cross, own, targets, 1 / self.C_)
        self._adopt(points)
        return self

    def _is_clean(self, X: ArrayLike, y: ArrayLike, old: np.ndarray) -> bool:
        """Whether X and y need none of scikit-learn's checks, which cost more than an update."""
        return (
            isinstance(self, Regressor)
            and all(type(a) is np.ndarray and a.dtype == float for a in (X, y))
            and np.shape(X)[1:] == (self.n_features_in_,)
            and np.shape(y) == (np.shape(X)[0], *old.shape[1:])
            and np.size(X) > 0
            and bool(np.isfinite(X).all() and np.isfinite(y).all())
        )

    def leave_one_out(self) -> np.ndarray:
        """Each support vector's output had it been left out, in closed form."""
        check_is_fitted(self)
        return self._system.solution.leave_one_out()

    def log_evidence(self) -> float:
        """The log marginal likelihood of the training targets, read as a Gaussian process."""
        check_is_fitted(self)
        return self._system.solution.log_evidence()


class LSSVMClassifier(_LSSVM, Classifier):
    """Least-squares SVM; many classes are one against the rest, on one shared matrix.

    `bayesian` moves C and the kernel's parameters to the maximum of the evidence (`C_`,
    `kernel_`). `robust` solves again with outliers weighted down. `keep` is the share of the
    points left after pruning the smallest multipliers, a twentieth at a time.

    The book finds outliers by their residuals, which are large throughout a rare class. Here
    they are the points that the others put in another class, by leave-one-out.
    """


class LSSVMRegressor(_LSSVM, Regressor):
    """Multi-output least-squares SVM, with the options of `LSSVMClassifier`.

    `robust` finds outliers by their residuals, as the book does.
    """


def _most_evident(
    kernel: Kernel, C: float, X: np.ndarray, targets: np.ndarray
) -> tuple[Kernel, float]:
    def cost(point: np.ndarray) -> float:
        candidate, penalty = split_point(kernel, point)
        return -_scale_free_evidence(solve(definite_gram(candidate, X), targets, 1 / penalty))

    bounds = search_box(kernel)
    start = np.clip(np.append(np.log10(C), kernel.theta), *bounds.T)
    best = minimize(cost, start, method="L-BFGS-B", bounds=bounds, options={"ftol": 1e-5})
    return split_point(kernel, best.x)


def _scale_free_evidence(solution: Solution) -> float:
    """Log evidence per target, less a constant, at the signal variance that maximises it."""
    misfit = np.sum((solution.targets - solution.bias) * solution.alpha)
    return float(np.log(np.diag(solution.whitener)).mean() - np.log(misfit + 1e-12) / 2)


def _margin_weights(solution: Solution) -> np.ndarray:
    """1 unless a point is misclassified when left out, and far worse than is usual in its class.

    A margin is 2 where the outputs meet their targets, and 0 on the boundary.
    """
    codes = winners(solution.targets)
    held_out = margins(solution.leave_one_out(), codes)
    doubted_below = np.empty(len(codes))
    for code in np.unique(codes):
        doubted_below[codes == code] = min(np.median(held_out[codes == code]) - 1, 0)
    return np.clip(1 + (held_out - doubted_below) / 0.5, 1e-4, 1)


def _residual_weights(solution: Solution) -> np.ndarray:
    """1 up to 2.5 robust deviations, falling to almost 0 at 3. Residuals are alpha / C."""
    size = np.linalg.norm(solution.alpha.reshape(len(solution.alpha), -1), axis=1)
    deviation = 1.483 * np.median(size) + 1e-12
    return np.clip((3 - size / deviation) / 0.5, 1e-4, 1)
