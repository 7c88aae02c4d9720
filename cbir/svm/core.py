"""The one LS-SVM solve, shared by the feedback loop and the estimators.

Training is the linear system (K + diag(ridge)) alpha = y - bias (Suykens et al., 2002). Read
as a Gaussian process with noise variance `ridge`, it also has an evidence and a posterior
covariance. This module imports no scikit-learn, so that a search starts quickly.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import cholesky, lapack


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
    system = np.array(gram, np.float64, order="F")
    system[np.diag_indices_from(system)] += ridge
    factor = cholesky(system, lower=True, overwrite_a=True, check_finite=False)
    whitener, _ = lapack.dtrtri(factor, lower=True, overwrite_c=True)
    return from_whitener(whitener, targets, bias)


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
