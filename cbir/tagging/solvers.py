"""Three ways to train on class codes, behind one interface. Only the last needs scikit-learn."""

from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any, Protocol

import numpy as np

from cbir.arguments import check_choice
from cbir.errors import CbirError
from cbir.learn.estimators import check_estimator, fit_estimator
from cbir.svm.classifiers import CLASSIFIERS
from cbir.svm.core import GrowingSystem, from_whitener, solve
from cbir.svm.kernels import Kernel, definite_gram, expand
from cbir.svm.labels import held_out_outputs, one_against_rest, stratified_sample
from cbir.svm.nystrom import margin_prototypes, solve_on

# The code of a picture of no class. Its target is -1 for them all.
NO_CLASS = -1
DENSE_UP_TO = 4000
PROTOTYPES = 2000
FOLDS = 5
_MOST_CHECKED = 5000
# These hold several matrices of all pairs of examples, 800 MB each at this size.
_ALL_PAIRS, _ALL_PAIRS_UP_TO = ("lssvm", "bayesian", "robust", "sparse"), 10_000


@dataclass(frozen=True)
class TrainingSet:
    vectors: np.ndarray
    codes: np.ndarray
    weights: np.ndarray
    classes: int

    def __len__(self) -> int:
        return len(self.codes)

    @property
    def targets(self) -> np.ndarray:
        return one_against_rest(self.codes, self.classes)

    def extended(self, vectors: np.ndarray, codes: np.ndarray, weight: float = 1) -> "TrainingSet":
        return TrainingSet(
            np.concatenate([self.vectors, vectors]),
            np.append(self.codes, codes),
            np.append(self.weights, np.full(len(codes), weight)),
            self.classes,
        )


class Solver(Protocol):
    def update(self, training: TrainingSet) -> None:
        """Move to a set that starts with the present one's points. Any code may have changed."""

    def outputs(self, vectors: np.ndarray) -> np.ndarray:
        """Shape (n, classes)."""

    def held_out(self) -> tuple[np.ndarray, np.ndarray]:
        """Outputs for training points, each from a model that did not see it, and their places."""


class Dense:
    """The exact LS-SVM. An update extends its factorisation, and leaves a shallow copy alone."""

    def __init__(self, kernel: Kernel, C: float, training: TrainingSet) -> None:
        self._kernel, self._C = kernel, C
        # A fitted bias gives whatever is far from every example to the class that has the most.
        # Only an indefinite kernel needs one, for its shift.
        self._bias = -1.0 if kernel.is_definite else None
        self._solve(training)

    def _solve(self, training: TrainingSet) -> None:
        gram = definite_gram(self._kernel, training.vectors)
        self._solution = solve(gram, training.targets, 1 / (self._C * training.weights), self._bias)
        self._training = training

    def update(self, training: TrainingSet) -> None:
        if not self._kernel.is_definite:
            self._solve(training)
            return
        before, solution = len(self._training), self._solution
        if len(training) > before:
            points = training.vectors.astype(np.float64)
            cross, own = np.hsplit(self._kernel(points[before:], points), [before])
            ridge = 1 / (self._C * training.weights[before:])
            solution = GrowingSystem(solution).add(cross, own, training.targets[before:], ridge)
        self._solution = from_whitener(solution.whitener, training.targets, self._bias)
        self._training = training

    def outputs(self, vectors: np.ndarray) -> np.ndarray:
        alpha, bias = self._solution.alpha.astype(np.float32), self._solution.bias
        return expand(self._kernel, vectors, self._training.vectors, alpha) + bias

    def held_out(self) -> tuple[np.ndarray, np.ndarray]:
        return self._solution.leave_one_out(), np.arange(len(self._training))


class FixedSize:
    """The Nystrom LS-SVM. An update updates its normal equations and keeps its prototypes."""

    def __init__(self, kernel: Kernel, C: float, training: TrainingSet) -> None:
        points, targets = training.vectors, training.targets
        rng = np.random.default_rng(0)
        rows = margin_prototypes(kernel, points, targets, 1 / C, PROTOTYPES, rng)
        self._system = solve_on(kernel, points[rows], points, targets, 1 / C)
        self._training = training

    def update(self, training: TrainingSet) -> None:
        old = self._training
        changed = np.flatnonzero(training.codes[: len(old)] != old.codes)
        if len(changed):
            self._system.add(old.vectors[changed], old.targets[changed], weight=-1)
        rows = np.append(changed, np.arange(len(old), len(training)))
        self._system.add(training.vectors[rows], training.targets[rows])
        self._training = training

    def outputs(self, vectors: np.ndarray) -> np.ndarray:
        system, features = self._system, self._system.features
        return expand(features.kernel, vectors, features.prototypes, system.alpha) + system.bias

    def held_out(self) -> tuple[np.ndarray, np.ndarray]:
        training = self._training
        rows = stratified_sample(training.codes, _MOST_CHECKED, np.random.default_rng(0))
        outputs = self._system.leave_one_out(training.vectors[rows], training.targets[rows])
        return outputs, rows


class Refitted:
    """Any scikit-learn classifier. An update fits it again."""

    def __init__(self, classifier: Any, kernel: Kernel, C: float, training: TrainingSet) -> None:
        if classifier in _ALL_PAIRS and len(training) > _ALL_PAIRS_UP_TO:
            raise CbirError(
                f"The {classifier} classifier takes at most {_ALL_PAIRS_UP_TO:,} examples. "
                "Choose nystrom or cg, or leave the choice to cbir."
            )
        if isinstance(classifier, str):
            classifier = CLASSIFIERS[classifier](kernel=kernel, C=C)
        self._fit = partial(fit_estimator, classifier)
        self.update(training)

    def update(self, training: TrainingSet) -> None:
        # A classifier has no place for pictures of no class.
        self._places = places = np.flatnonzero(training.codes != NO_CLASS)
        self._training = training = replace(
            training, vectors=training.vectors[places], codes=training.codes[places]
        )
        self._fitted = cache(lambda: self._fit(training.vectors, training.codes))

    def outputs(self, vectors: np.ndarray) -> np.ndarray:
        return self._one_column_each(self._fitted()(vectors))

    def held_out(self) -> tuple[np.ndarray, np.ndarray]:
        present = np.unique(self._training.codes, return_inverse=True)[1]
        outputs = held_out_outputs(self._fit, self._training.vectors, present, FOLDS)
        return self._one_column_each(outputs), self._places

    def _one_column_each(self, outputs: np.ndarray) -> np.ndarray:
        """Corrections can empty a class, and two classes share a column."""
        if outputs.ndim == 1:
            outputs = np.column_stack([-outputs, outputs])
        columns = np.full((len(outputs), self._training.classes), -1e3)
        columns[:, np.unique(self._training.codes)] = outputs
        return columns


def check_classifier(classifier: Any) -> None:
    if hasattr(classifier, "fit"):
        check_estimator(classifier)
    elif classifier is not None:
        check_choice("classifier", classifier, CLASSIFIERS)
