"""Kernels that compose, and expose their parameters as one log-scale vector for the tuners."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy.linalg import eigvalsh

# Kernel values computed at once: large enough for BLAS, small enough to bound memory.
BLOCK_ENTRIES = 2**22


class Kernel:
    """`kernel(X, Y)` is the (len(X), len(Y)) matrix of kernel values."""

    def __call__(self, X: np.ndarray, Y: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    @property
    def is_definite(self) -> bool:
        """Whether every matrix of this kernel is positive semi-definite."""
        return True

    @property
    def theta(self) -> np.ndarray:
        """The base-10 logarithms of the tunable parameters."""
        return np.empty(0)

    def with_theta(self, theta: np.ndarray) -> Self:
        return self

    def scaled_to(self, X: np.ndarray) -> Self:
        """This kernel with each `gamma` of None set from the data, as `SVC` does by "scale"."""
        return self

    def libsvm_options(self) -> dict[str, Any]:
        """The arguments that make scikit-learn's `SVC` and `SVR` use this kernel."""
        return {"kernel": self}


@dataclass(frozen=True)
class Linear(Kernel):
    """x.y"""

    def __call__(self, X: np.ndarray, Y: np.ndarray) -> np.ndarray:
        return X @ Y.T

    def libsvm_options(self) -> dict[str, Any]:
        return {"kernel": "linear"}


@dataclass(frozen=True)
class _Scaled(Kernel):
    gamma: float | None = None

    @property
    def _gamma(self) -> float:
        if self.gamma is None or self.gamma <= 0:
            raise ValueError(f"{self} needs a positive gamma. Give one, or call scaled_to(X).")
        return float(self.gamma)

    @property
    def theta(self) -> np.ndarray:
        return np.log10([self._gamma])

    def with_theta(self, theta: np.ndarray) -> Self:
        return replace(self, gamma=float(10 ** theta[0]))

    def scaled_to(self, X: np.ndarray) -> Self:
        if self.gamma is not None:
            return self
        return replace(self, gamma=1 / (X.shape[1] * float(X.var()) or 1))


@dataclass(frozen=True)
class RBF(_Scaled):
    """exp(-gamma |x - y|^2). On unit vectors, a gamma of 0.5 gives exp(x.y - 1)."""

    def __call__(self, X: np.ndarray, Y: np.ndarray) -> np.ndarray:
        # Two extra columns put the whole exponent in one product, which spares passes over it.
        X = np.asarray(X, np.result_type(X, Y, np.float32))
        Y = np.asarray(Y, X.dtype)
        left = np.column_stack([X, np.vecdot(X, X), np.ones(len(X), X.dtype)])
        right = np.column_stack([-2 * Y, np.ones(len(Y), Y.dtype), np.vecdot(Y, Y)])
        exponent = left @ (-self._gamma * right).T
        # Values below e^-60 count for nothing, and their products become slow subnormals.
        return np.exp(np.clip(exponent, -60, 0, out=exponent), out=exponent)

    def libsvm_options(self) -> dict[str, Any]:
        return {"kernel": "rbf", "gamma": self._gamma}


@dataclass(frozen=True)
class Polynomial(_Scaled):
    """(gamma x.y + 1)^degree"""

    degree: int = 2

    def __call__(self, X: np.ndarray, Y: np.ndarray) -> np.ndarray:
        return (self._gamma * (X @ Y.T) + 1) ** self.degree

    def libsvm_options(self) -> dict[str, Any]:
        return {"kernel": "poly", "gamma": self._gamma, "degree": self.degree, "coef0": 1}


@dataclass(frozen=True)
class Tanh(_Scaled):
    """tanh(gamma x.y - 1). It is not positive definite; the offset keeps it close (Lin, 2003)."""

    def __call__(self, X: np.ndarray, Y: np.ndarray) -> np.ndarray:
        return np.tanh(self._gamma * (X @ Y.T) - 1)

    @property
    def is_definite(self) -> bool:
        return False

    def libsvm_options(self) -> dict[str, Any]:
        return {"kernel": "sigmoid", "gamma": self._gamma, "coef0": -1}


@dataclass(frozen=True)
class Mixture(Kernel):
    """A convex combination. The weights are positive, and count relative to their sum."""

    kernels: tuple[Kernel, ...] = (RBF(), Polynomial(), Tanh())
    weights: tuple[float, ...] = (0.8, 0.1, 0.1)

    def __post_init__(self) -> None:
        if len(self.kernels) != len(self.weights) or min(self.weights, default=0) <= 0:
            raise ValueError("A mixture needs one positive weight for each of its kernels.")

    def __call__(self, X: np.ndarray, Y: np.ndarray) -> np.ndarray:
        total = sum(self.weights)
        parts = zip(self.kernels, self.weights, strict=True)
        return np.asarray(sum(float(weight / total) * kernel(X, Y) for kernel, weight in parts))

    @property
    def is_definite(self) -> bool:
        return all(kernel.is_definite for kernel in self.kernels)

    @property
    def theta(self) -> np.ndarray:
        """Each kernel's parameters, then the later kernels' weights relative to the first's."""
        ratios = np.log10(self.weights[1:]) - np.log10(self.weights[0])
        return np.concatenate([*(kernel.theta for kernel in self.kernels), ratios])

    def with_theta(self, theta: np.ndarray) -> Self:
        *parts, ratios = np.split(theta, np.cumsum([len(k.theta) for k in self.kernels]))
        kernels = tuple(k.with_theta(part) for k, part in zip(self.kernels, parts, strict=True))
        weights = np.append(1, 10**ratios)
        return replace(self, kernels=kernels, weights=tuple((weights / weights.sum()).tolist()))

    def scaled_to(self, X: np.ndarray) -> Self:
        return replace(self, kernels=tuple(kernel.scaled_to(X) for kernel in self.kernels))


@dataclass(frozen=True)
class _Function(Kernel):
    function: Callable[[np.ndarray, np.ndarray], np.ndarray]

    def __call__(self, X: np.ndarray, Y: np.ndarray) -> np.ndarray:
        return self.function(X, Y)


KERNELS: dict[str, Callable[[], Kernel]] = {
    "linear": Linear,
    "poly": Polynomial,
    "rbf": RBF,
    "tanh": Tanh,
    "mixed": Mixture,
}

KernelLike = str | Callable[[np.ndarray, np.ndarray], np.ndarray]


def resolve(kernel: KernelLike, X: np.ndarray) -> Kernel:
    """A kernel ready for X, from a name, a `Kernel` or a positive definite function of (X, Y)."""
    if isinstance(kernel, Kernel):
        return kernel.scaled_to(X)
    if callable(kernel):
        return _Function(kernel)
    if kernel not in KERNELS:
        raise ValueError(f"There is no kernel {kernel!r}. Choose from {', '.join(KERNELS)}.")
    return KERNELS[kernel]().scaled_to(X)


def definite_gram(kernel: Kernel, X: np.ndarray) -> np.ndarray:
    """The training matrix, with its spectrum shifted up to zero if the kernel is indefinite.

    A fitted bias cancels the constant direction, so only the centred matrix decides the shift,
    and a constant, which changes no prediction, lifts that direction.
    """
    X = np.asarray(X, np.float64)
    gram = kernel(X, X)
    if kernel.is_definite:
        return gram
    means = gram.mean(0)
    centred = gram - means - means[:, None] + means.mean()
    shift = -min(eigvalsh(centred, subset_by_index=[0, 0])[0], 0) * 1.01 + 1e-9
    for matrix in (gram, centred):
        matrix[np.diag_indices_from(matrix)] += shift
    slope = means - means.mean()
    return gram + max(slope @ np.linalg.solve(centred, slope) - means.mean(), 0)


def diagonal(kernel: Kernel, X: np.ndarray) -> np.ndarray:
    """Each row's kernel value with itself."""
    parts = np.array_split(X, len(X) // 128 + 1)
    return np.concatenate([np.diag(kernel(part, part)) for part in parts])


def blocks(rows: int, columns: int) -> Iterator[slice]:
    """Slices that cut a matrix of this shape into blocks of bounded size."""
    step = max(BLOCK_ENTRIES // max(columns, 1), 1)
    return (slice(start, start + step) for start in range(0, rows, step))


def expand(kernel: Kernel, X: np.ndarray, centres: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """kernel(X, centres) @ weights, in bounded memory."""
    parts = blocks(len(X), max(centres.shape))
    return np.concatenate([kernel(X[part], centres) @ weights for part in parts])
