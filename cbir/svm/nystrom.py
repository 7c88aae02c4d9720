"""Fixed-size LS-SVM: Nystrom features on a few prototypes, and ridge regression on those.

Suykens et al. (2002), chapter 6. Time grows linearly with the training set, and memory only
with the square of the number of prototypes.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import blas, cho_solve, cholesky, lapack, solve_triangular

from cbir.svm.kernels import Kernel, blocks, expand
from cbir.svm.labels import margins, winners


def entropy_prototypes(
    kernel: Kernel, X: np.ndarray, count: int, rng: np.random.Generator
) -> np.ndarray:
    """Rows of high quadratic Renyi entropy, that is, whose kernel matrix has a small sum.

    The book swaps points at random. We pick greedily, from a random pool of twice the size.
    """
    if count >= len(X):
        return np.arange(len(X))
    pool = rng.permutation(len(X))[: 2 * count]
    points = X[pool].astype(np.float64)
    gram = np.empty((len(pool), len(pool)), np.float32)
    for part in blocks(*gram.shape):
        gram[part] = kernel(points[part], points)
    cost = np.diag(gram).astype(np.float64) / 2
    for _ in range(count):
        best = cost.argmin()
        cost += gram[best]
        cost[best] = np.inf
    return pool[np.isinf(cost)]


@dataclass(frozen=True)
class FeatureMap:
    """Features whose dot products approximate the kernel, and a last feature that is always 1."""

    kernel: Kernel
    prototypes: np.ndarray
    whitener: np.ndarray

    @classmethod
    def on(cls, kernel: Kernel, points: np.ndarray) -> "FeatureMap":
        """The map spanned by these points, less those that repeat what the others span."""
        points = points.astype(np.float64)
        gram = np.empty((len(points), len(points)))
        for part in blocks(*gram.shape):
            gram[part] = kernel(points[part], points)
        if not kernel.is_definite:
            values, vectors = np.linalg.eigh(gram)
            kept = np.abs(values) > 1e-10 * np.abs(values).max()
            return cls(kernel, points, (vectors[:, kept] / np.sqrt(np.abs(values[kept]))).T)
        tolerance = 1e-12 * gram.diagonal().max()
        factor, order, rank, _ = lapack.dpstrf(gram.T, tolerance, lower=True, overwrite_a=True)
        if rank == 0:
            return cls(kernel, points[:1], np.zeros((1, 1)))
        whitener, _ = lapack.dtrtri(np.tril(factor[:rank, :rank]), lower=True)
        return cls(kernel, points[order[:rank] - 1], whitener)

    @property
    def size(self) -> int:
        return len(self.whitener) + 1

    def __call__(self, X: np.ndarray) -> np.ndarray:
        cross = self.kernel(X.astype(np.float64), self.prototypes)
        if self.kernel.is_definite:  # A triangular product takes half the time.
            features = blas.dtrmm(1.0, self.whitener, cross.T, lower=True, overwrite_b=True).T
        else:
            features = cross @ self.whitener.T
        return np.column_stack([features, np.ones(len(X))])

    def dual(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Weights of the features, as multipliers of the prototypes and a bias."""
        return self.whitener.T @ weights[:-1], weights[-1]


class PrimalSystem:
    """The normal equations of ridge regression on a feature map. The bias is not penalised."""

    def __init__(self, features: FeatureMap, ridge: float, outputs: tuple[int, ...]) -> None:
        self.features = features
        self._normal = np.zeros((features.size, features.size), order="F")
        np.fill_diagonal(self._normal[:-1, :-1], ridge)
        self._moments = np.zeros((features.size, *outputs))

    def add(self, X: np.ndarray, targets: np.ndarray, weight: float = 1.0) -> None:
        """Add points and solve again. A weight of -1 takes back points that were added."""
        for part in blocks(len(X), self.features.size):
            mapped = self.features(X[part]).T
            self._normal = blas.dsyrk(weight, mapped, 1.0, self._normal, lower=1, overwrite_c=1)
            self._moments += weight * (mapped @ targets[part])
        self._factor = cholesky(self._normal, lower=True, check_finite=False)
        self._weights = cho_solve((self._factor, True), self._moments, check_finite=False)
        self.alpha, self.bias = self.features.dual(self._weights)

    def leave_one_out(self, X: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """What each of these training points would be predicted as, had it been left out."""
        mapped = self.features(X)
        whitened = solve_triangular(self._factor, mapped.T, lower=True, check_finite=False)
        leverage = np.einsum("ij,ij->j", whitened, whitened)
        return targets - ((targets - mapped @ self._weights).T / (1 - leverage)).T


def solve_on(
    kernel: Kernel, prototypes: np.ndarray, X: np.ndarray, targets: np.ndarray, ridge: float
) -> PrimalSystem:
    """Train on all of X, with the features that the prototypes span."""
    system = PrimalSystem(FeatureMap.on(kernel, prototypes), ridge, targets.shape[1:])
    system.add(X, targets)
    return system


def margin_prototypes(
    kernel: Kernel,
    X: np.ndarray,
    targets: np.ndarray,
    ridge: float,
    count: int,
    rng: np.random.Generator,
) -> np.ndarray:
    """Prototypes for classification: a quarter by entropy, then twice doubled with the points
    that the model so far classifies worst. Entropy alone spends most of them far from any border.
    """
    if count >= len(X):
        return np.arange(len(X))
    rows = entropy_prototypes(kernel, X, max(count // 4, 1), rng)
    for size in (max(count // 2, 1), count):
        system = solve_on(kernel, X[rows], X, targets, ridge)
        outputs = expand(kernel, X, system.features.prototypes, system.alpha) + system.bias
        lead = margins(outputs, winners(targets))
        lead[rows] = np.inf
        rows = np.append(rows, np.argsort(lead)[: size - len(rows)])
    return rows
