"""What the tuners optimise. A point is log10 of C, followed by the kernel's `theta`."""

from collections.abc import Callable

import numpy as np

from cbir.svm.core import solve
from cbir.svm.kernels import Kernel
from cbir.svm.labels import margins, signed_targets
from cbir.svm.tuners import Problem

LOG_C_RANGE = (-1.0, 3.0)


def search_box(kernel: Kernel, decades: float = 2) -> np.ndarray:
    """Bounds (parameters, 2): C from 0.1 to 1,000, the rest within `decades` of their value."""
    return np.array([LOG_C_RANGE, *((value - decades, value + decades) for value in kernel.theta)])


def split_point(kernel: Kernel, point: np.ndarray) -> tuple[Kernel, float]:
    """The kernel and the C that a point stands for."""
    return kernel.with_theta(point[1:]), float(10 ** point[0])


def soft_accuracy(outputs: np.ndarray, codes: np.ndarray) -> float:
    """Accuracy in which a narrow win or loss counts for less, so that few settings tie."""
    lead = margins(outputs, codes)
    return float(np.mean(np.tanh(lead / (0.2 * np.abs(lead).mean() + 1e-12))) + 1) / 2


def radius_margin(gram: np.ndarray, targets: np.ndarray, C: float) -> float:
    """The log of R^2 |w|^2 for the kernel K + I / C, after Chapelle et al. (2002).

    The margin is the LS-SVM's, and R is the root mean square distance from the centre, in place
    of the smallest enclosing ball. Both then have closed forms.
    """
    squared_norm = np.sum(solve(gram, targets, 1 / C).alpha * targets)
    squared_radius = gram.diagonal().mean() - gram.mean() + (1 - 1 / len(gram)) / C
    return float(np.log(squared_radius * squared_norm))


def leave_one_out_problem(
    gram_at: Callable[[np.ndarray], np.ndarray], bounds: np.ndarray, codes: np.ndarray
) -> Problem:
    """Score a point by the LS-SVM's leave-one-out accuracy on the kernel matrix that it gives."""
    targets = signed_targets(codes, codes.max() + 1)

    def score(point: np.ndarray) -> float:
        return soft_accuracy(solve(gram_at(point), targets, 10 ** -point[0]).leave_one_out(), codes)

    def bound(point: np.ndarray) -> float:
        return radius_margin(gram_at(point), targets, 10 ** point[0])

    return Problem(score, bounds, bound)
