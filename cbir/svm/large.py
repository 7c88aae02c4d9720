"""LS-SVMs for training sets too large to factorise."""

import numpy as np
from numpy.typing import ArrayLike

from cbir.svm.base import Classifier, Machine, Regressor
from cbir.svm.core import conjugate_gradient, solve
from cbir.svm.kernels import KernelLike, blocks, definite_gram, expand
from cbir.svm.labels import margins, stratified_sample, winners
from cbir.svm.nystrom import entropy_prototypes, margin_prototypes, solve_on


class _ConjugateGradient(Machine):
    def __init__(
        self, kernel: KernelLike = "rbf", C: float = 10.0, tol: float = 1e-6, cache_mb: int = 1000
    ) -> None:
        super().__init__(kernel, C)
        self.tol = tol
        self.cache_mb = cache_mb

    def _train(self, X: np.ndarray, targets: np.ndarray) -> None:
        X = X.astype(np.float64)
        cached = np.empty((min(self.cache_mb * 10**6 // (8 * len(X)), len(X)), len(X)))
        head, rest = np.split(X, [len(cached)])
        for part in blocks(*cached.shape):
            cached[part] = self.kernel_(head[part], X)

        def multiply(columns: np.ndarray) -> np.ndarray:
            product = columns / self.C
            product[: len(cached)] += cached @ columns
            if len(rest):
                product[len(cached) :] += expand(self.kernel_, rest, X, columns)
            return product

        self.support_vectors_ = X
        self.dual_coef_, self.intercept_ = conjugate_gradient(multiply, targets, self.tol)


class CGLSSVMClassifier(_ConjugateGradient, Classifier):
    """The exact LS-SVM by conjugate gradient, to a relative residual of `tol`.

    It keeps `cache_mb` megabytes of the kernel matrix, and computes the rest at each step.
    """


class CGLSSVMRegressor(_ConjugateGradient, Regressor):
    """The multi-output regression form of `CGLSSVMClassifier`."""


class FixedSizeMachine(Machine):
    def __init__(
        self,
        kernel: KernelLike = "rbf",
        C: float = 10.0,
        prototypes: int = 2000,
        random_state: int | None = 0,
    ) -> None:
        super().__init__(kernel, C)
        self.prototypes = prototypes
        self.random_state = random_state

    def _prototypes(self, X: np.ndarray, targets: np.ndarray) -> np.ndarray:
        if self.prototypes < 1:
            raise ValueError(f"prototypes must be at least 1, not {self.prototypes}.")
        rng = np.random.default_rng(self.random_state)
        if isinstance(self, Classifier):
            return X[margin_prototypes(self.kernel_, X, targets, 1 / self.C, self.prototypes, rng)]
        return X[entropy_prototypes(self.kernel_, X, self.prototypes, rng)]

    def _train(self, X: np.ndarray, targets: np.ndarray) -> None:
        system = solve_on(self.kernel_, self._prototypes(X, targets), X, targets, 1 / self.C)
        self.support_vectors_ = system.features.prototypes
        self.dual_coef_, self.intercept_ = system.alpha, system.bias


class FixedSizeLSSVMClassifier(FixedSizeMachine, Classifier):
    """An LS-SVM on Nystrom features of at most `prototypes` points.

    The book chooses them all by entropy. We choose a quarter so, and the rest by margin.
    """


class FixedSizeLSSVMRegressor(FixedSizeMachine, Regressor):
    """The multi-output regression form, with every prototype chosen by entropy."""


class LSSVMCommittee(Classifier):
    """The mean of `members` LS-SVMs, each on its own sample of at most `subset` points.

    Each member also weights its points at random (the Bayesian bootstrap), so the members differ
    even on two points, and none loses a class.
    """

    def __init__(
        self,
        kernel: KernelLike = "rbf",
        C: float = 10.0,
        members: int = 10,
        subset: int = 1000,
        random_state: int | None = 0,
    ) -> None:
        super().__init__(kernel, C)
        self.members = members
        self.subset = subset
        self.random_state = random_state

    def _train(self, X: np.ndarray, targets: np.ndarray) -> None:
        if self.members < 2:
            raise ValueError(f"A committee needs at least 2 members, not {self.members}.")
        rng = np.random.default_rng(self.random_state)
        alphas = np.zeros((len(X), self.members, *targets.shape[1:]))
        biases = np.zeros(alphas.shape[1:])
        used = np.zeros(len(X), bool)
        for member in range(self.members):
            rows = stratified_sample(winners(targets), self.subset, rng)
            gram = definite_gram(self.kernel_, X[rows])
            solution = solve(gram, targets[rows], 1 / (self.C * rng.exponential(size=len(rows))))
            alphas[rows, member], biases[member] = solution.alpha, solution.bias
            used[rows] = True
        self.support_vectors_ = X[used].astype(np.float64)
        self._alphas, self._biases = alphas[used], biases
        self.dual_coef_, self.intercept_ = self._alphas.mean(1), biases.mean(0)

    def disagreement(self, X: ArrayLike) -> np.ndarray:
        """From 0 to 1 for each row: high where the members differ by more than the class leads.

        It is s / (s + |m|), for the mean m and deviation s of the members' margins for the
        committee's class. Unlike a count of votes, it has no ties.
        """
        points = self._checked(X)
        weights = self._alphas.reshape(len(self._alphas), -1)
        outputs = expand(self.kernel_, points, self.support_vectors_, weights)
        outputs = outputs.reshape(len(points), *self._biases.shape) + self._biases
        chosen = winners(outputs.mean(1))
        leads = np.array([margins(member, chosen) for member in outputs.swapaxes(0, 1)])
        spread = leads.std(0)
        return spread / (spread + np.abs(leads.mean(0)) + 1e-300)
