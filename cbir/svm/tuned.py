"""A classifier that tunes its own C and kernel, on its training data alone."""

from collections.abc import Callable
from dataclasses import replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from cbir.svm.base import FLOATS, Classifier
from cbir.svm.kernels import definite_gram, resolve
from cbir.svm.labels import held_out_outputs, stratified_sample
from cbir.svm.lssvm import LSSVMClassifier
from cbir.svm.objectives import leave_one_out_problem, search_box, soft_accuracy, split_point
from cbir.svm.tuners import TUNERS, Tuner


class TunedClassifier(ClassifierMixin, BaseEstimator):
    """Tune `estimator` (an LS-SVM by default) on at most `sample` points, then fit it on all.

    `tuner` is a name in `TUNERS`, or a function like them. With `folds=0` a setting is scored
    by the dense LS-SVM's closed-form leave-one-out, which suits every form of LS-SVM. Give a
    number of folds to cross-validate the estimator itself. The result is `best_estimator_`.
    """

    def __init__(
        self,
        estimator: Classifier | None = None,
        tuner: str | Tuner = "grid",
        budget: int = 49,
        folds: int = 0,
        sample: int = 2000,
        random_state: int = 0,
    ) -> None:
        self.estimator = estimator
        self.tuner = tuner
        self.budget = budget
        self.folds = folds
        self.sample = sample
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        points, labels = validate_data(self, X, y, dtype=FLOATS)
        check_classification_targets(labels)
        self.classes_, codes = np.unique(labels, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError("A classifier needs two classes or more, and got 1 class.")
        tuner = TUNERS.get(self.tuner) if isinstance(self.tuner, str) else self.tuner
        if tuner is None:
            raise ValueError(f"There is no tuner {self.tuner!r}. Choose from {', '.join(TUNERS)}.")
        model = LSSVMClassifier() if self.estimator is None else clone(self.estimator)
        kernel = resolve(model.kernel, points)
        rows = stratified_sample(codes, self.sample, np.random.default_rng(self.random_state))
        sample, codes = points[rows], codes[rows]

        def configured(point: np.ndarray) -> Classifier:
            candidate, C = split_point(kernel, point)
            return model.set_params(kernel=candidate, C=C)

        def gram_at(point: np.ndarray) -> np.ndarray:
            return definite_gram(split_point(kernel, point)[0], sample)

        def cross_validate(point: np.ndarray) -> float:
            def fit(X: np.ndarray, y: np.ndarray) -> Callable:
                return clone(configured(point)).fit(X, y).decision_function

            return soft_accuracy(held_out_outputs(fit, sample, codes, self.folds), codes)

        problem = leave_one_out_problem(gram_at, search_box(kernel), codes)
        if self.folds:
            problem = replace(problem, score=cross_validate)
        self.tuned_ = tuner(problem, self.budget, self.random_state)
        self.best_estimator_ = configured(self.tuned_.point).fit(points, labels)
        return self

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        points = self._checked(X)
        return self.best_estimator_.decision_function(points)

    def predict(self, X: ArrayLike) -> np.ndarray:
        points = self._checked(X)
        return self.best_estimator_.predict(points)

    def _checked(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        return validate_data(self, X, dtype=FLOATS, reset=False)
