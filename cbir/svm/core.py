"""The one LS-SVM solve, shared by the feedback loop and the estimators.

Training is the linear system (K + diag(ridge)) alpha = y - bias (Suykens et al., 2002). Read
as a Gaussian process with noise variance `ridge`, it also has an evidence and a posterior
covariance. This module imports no scikit-learn, so that a search starts quickly.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack


@dataclass(frozen=True)
class Solution:
    """A solved system. Targets are (n,) or (n, outputs); all outputs share the matrix."""

    # The inverse of the Cholesky factor: whitener.T @ whitener = inv(K + diag(ridge)).
    whitener: np.ndarray
    targets: np.ndarray
    alpha: np.ndarray
    bias: np.ndarray
    bias_is_fitted: bool

    def predict(self, cross: np.ndarray) -> np.ndarray:
        """Outputs for new points, given their kernel values (m, n) with the training points."""
        return cross @ self.alpha.astype(cross.dtype) + self.bias.astype(cross.dtype)

    def leave_one_out(self) -> np.ndarray:
        """What each training point would be predicted as, had it been left out."""
        diagonal = np.einsum("ij,ij->j", self.whitener, self.whitener)
        if self.bias_is_fitted:
            ones = self.whitener.sum(1)
            diagonal = diagonal - (ones @ self.whitener) ** 2 / (ones @ ones)
        return self.targets - (self.alpha.T / diagonal).T

    def log_evidence(self) -> float:
        """Log marginal likelihood of the targets at this bias, summed over outputs."""
        outputs = self.targets.size // len(self.targets)
        misfit = np.sum((self.targets - self.bias) * self.alpha)
        volume = outputs * np.log(np.diag(self.whitener)).sum()
        return float(volume - 0.5 * (misfit + self.targets.size * np.log(2 * np.pi)))

    def covariance(self, cross: np.ndarray, own: np.ndarray) -> np.ndarray:
        """Posterior covariance of m points whose kernel matrix is `own`, at this bias."""
        explained = cross @ self.whitener.T.astype(cross.dtype)
        return own - explained @ explained.T


def solve(
    gram: np.ndarray, targets: np.ndarray, ridge: float | np.ndarray, bias: float | None = None
) -> Solution:
    """Train with one ridge or one per point. The bias is fitted unless it is given."""
    return from_whitener(_whitener(gram, ridge), targets, bias)


def from_whitener(whitener: np.ndarray, targets: np.ndarray, bias: float | None) -> Solution:
    """Finish a solve whose matrix is already factorised."""
    targets = np.asarray(targets, np.float64)
    if bias is None:
        ones = whitener.sum(1)
        offset = np.asarray(ones @ (whitener @ targets) / (ones @ ones))
    else:
        offset = np.asarray(bias, np.float64)
    alpha = whitener.T @ (whitener @ (targets - offset))
    return Solution(whitener, targets, alpha, offset, bias is None)


class GrowingSystem:
    """Adds points to a solved system in O(n^2) each, by a block update of its Cholesky factor.

    The whitener grows inside a buffer with room to spare. Its existing rows never change, so
    solutions handed out earlier stay valid.
    """

    def __init__(self, solution: Solution) -> None:
        self.solution = solution
        self._buffer = solution.whitener
        # The inverse matrix applied to a column of ones and to the targets.
        self._solved = solution.whitener.T @ (solution.whitener @ _with_ones(solution.targets))

    def add(
        self, cross: np.ndarray, own: np.ndarray, targets: np.ndarray, ridge: float | np.ndarray
    ) -> Solution:
        """Add m points, given their kernel values with the n present ones (m, n) and (m, m)."""
        old = self.solution
        before, after = len(old.targets), len(old.targets) + len(targets)
        explained = cross @ old.whitener.T
        corner = _whitener(own - explained @ explained.T, ridge)
        if after > len(self._buffer):
            self._buffer = np.zeros((after + after // 4,) * 2)
            self._buffer[:before, :before] = old.whitener
        rows = self._buffer[before:after, :after]
        rows[:, :before] = -corner @ (explained @ old.whitener)
        rows[:, before:] = corner

        targets = np.concatenate([old.targets, targets])
        solved = rows.T @ (rows @ _with_ones(targets))
        solved[:before] += self._solved
        self._solved = solved
        alpha, bias = eliminate_bias(solved, targets, None if old.bias_is_fitted else old.bias)
        whitener = self._buffer[:after, :after]
        self.solution = Solution(whitener, targets, alpha, bias, old.bias_is_fitted)
        return self.solution


def conjugate_gradient(
    multiply: Callable[[np.ndarray], np.ndarray], targets: np.ndarray, tolerance: float
) -> tuple[np.ndarray, np.ndarray]:
    """Alpha and bias, where `multiply` applies K + diag(ridge) to the columns of a matrix.

    The solves for the bias and for every output advance together, so that each step needs one
    pass over the kernel matrix. SciPy's solver would need a pass for each.
    """
    residual = _with_ones(targets)
    solved, direction = np.zeros_like(residual), residual.copy()
    error = np.sum(residual**2, axis=0)
    goal = tolerance**2 * error
    for _ in range(20 * len(targets)):
        live = error > goal
        if not live.any():
            return eliminate_bias(solved, targets, None)
        image = multiply(direction[:, live])
        step = error[live] / np.sum(direction[:, live] * image, axis=0)
        solved[:, live] += step * direction[:, live]
        residual[:, live] -= step * image
        previous, error = error, np.sum(residual**2, axis=0)
        direction[:, live] = residual[:, live] + error[live] / previous[live] * direction[:, live]
    raise np.linalg.LinAlgError("Conjugate gradient did not converge. Use a smaller C.")


def eliminate_bias(
    solved: np.ndarray, targets: np.ndarray, bias: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    """Alpha and bias from the inverse matrix applied to the columns [1, targets]."""
    ones, fitted = solved[:, 0], solved[:, 1:].reshape(targets.shape)
    if bias is None:
        bias = np.asarray(fitted.sum(0) / ones.sum())
    return fitted - np.multiply.outer(ones, np.broadcast_to(bias, targets.shape[1:])), bias


def _with_ones(targets: np.ndarray) -> np.ndarray:
    return np.column_stack([np.ones(len(targets)), targets])


def _whitener(gram: np.ndarray, ridge: float | np.ndarray) -> np.ndarray:
    # The matrix is symmetric, so a straight copy, transposed, is in the order that LAPACK wants.
    system = np.array(gram, np.float64, order="C").T
    np.einsum("ii->i", system)[:] += ridge
    factor, failed = lapack.dpotrf(system, lower=True, overwrite_a=True)
    if failed:
        raise np.linalg.LinAlgError("The kernel matrix plus the ridge is not positive definite.")
    return lapack.dtrtri(factor, lower=True, overwrite_c=True)[0]
