"""What the estimators share: checked input, class coding, and outputs by kernel expansion."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from cbir.svm.kernels import KernelLike, expand, resolve
from cbir.svm.labels import signed_targets, winners

FLOATS = [np.float64, np.float32]


class Machine(BaseEstimator):
    """A subclass's `_train` sets `support_vectors_`, `dual_coef_` and `intercept_`."""

    support_vectors_: np.ndarray
    dual_coef_: np.ndarray
    intercept_: np.ndarray

    def __init__(self, kernel: KernelLike = "rbf", C: float = 10.0) -> None:
        self.kernel = kernel
        self.C = C

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        return self._fit(*self._training_set(X, y, reset=True))

    def _fit(self, X: np.ndarray, targets: np.ndarray) -> Self:
        if not self.C > 0:
            raise ValueError(f"C must be positive, not {self.C}.")
        self.kernel_ = resolve(self.kernel, X)
        self._train(X, targets)
        return self

    def _training_set(
        self, X: ArrayLike, y: ArrayLike, reset: bool, classes: ArrayLike | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        raise NotImplementedError

    def _train(self, X: np.ndarray, targets: np.ndarray) -> None:
        raise NotImplementedError

    def _checked(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        return validate_data(self, X, dtype=FLOATS, reset=False)

    def _outputs(self, X: np.ndarray) -> np.ndarray:
        return expand(self.kernel_, X, self.support_vectors_, self.dual_coef_) + self.intercept_


class Classifier(ClassifierMixin, Machine):
    """Trains on targets of +1 and -1: one column a class, or a single one for two classes."""

    def _training_set(
        self, X: ArrayLike, y: ArrayLike, reset: bool, classes: ArrayLike | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        points, labels = validate_data(self, X, y, dtype=FLOATS, reset=reset)
        # scikit-learn's check warns when most labels differ, as one example a class does.
        if labels.dtype.kind not in "biuUS":
            check_classification_targets(labels)
        if reset:
            self.classes_ = np.unique(labels if classes is None else classes)
        if len(self.classes_) < 2:
            raise ValueError("A classifier needs two classes or more, and got 1 class.")
        if not np.isin(labels, self.classes_).all():
            raise ValueError("y has a new class. Give all `classes` to the first partial_fit.")
        return points, signed_targets(np.searchsorted(self.classes_, labels), len(self.classes_))

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """Shape (n, classes); or (n,) for two classes, positive for the second."""
        return self._outputs(self._checked(X))

    def predict(self, X: ArrayLike) -> np.ndarray:
        codes = winners(self.decision_function(X))
        return self.classes_[codes]


class Regressor(RegressorMixin, Machine):
    """Trains on targets of shape (n,) or (n, outputs)."""

    _multi_output = True

    def _training_set(
        self, X: ArrayLike, y: ArrayLike, reset: bool, classes: ArrayLike | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        points, targets = validate_data(
            self, X, y, dtype=FLOATS, reset=reset, multi_output=self._multi_output, y_numeric=True
        )
        return points, targets.astype(np.float64)

    def predict(self, X: ArrayLike) -> np.ndarray:
        return self._outputs(self._checked(X))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = self._multi_output
        return tags
