"""Three ways to train on class codes, behind one interface. Only the last needs scikit-learn."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from cbir.errors import CbirError
from cbir.svm.classifiers import CLASSIFIERS
from cbir.svm.core import GrowingSystem, from_whitener, solve
from cbir.svm.kernels import Kernel, definite_gram, expand
from cbir.svm.labels import one_against_rest, stratified_sample
from cbir.svm.nystrom import margin_prototypes, solve_on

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
    def teach(self, taught: TrainingSet) -> None:
        """Move to a set that starts with the present one's points. Any code may have changed."""

    def outputs(self, vectors: np.ndarray) -> np.ndarray:
        """Shape (n, classes)."""

    def held_out(self) -> tuple[np.ndarray, np.ndarray]:
        """Outputs for training points, each from a model that did not see it, and their places."""


class Dense:
    """The exact LS-SVM. Teaching extends its factorisation, and leaves a shallow copy alone."""

    def __init__(self, kernel: Kernel, C: float, taught: TrainingSet) -> None:
        self._kernel, self._C = kernel, C
        # A fitted bias gives whatever is far from every example to the class that has the most.
        # Only an indefinite kernel needs one, for its shift.
        self._bias = -1.0 if kernel.is_definite else None
        self._solve(taught)

    def _solve(self, taught: TrainingSet) -> None:
        gram = definite_gram(self._kernel, taught.vectors)
        self._solution = solve(gram, taught.targets, 1 / (self._C * taught.weights), self._bias)
        self._taught = taught

    def teach(self, taught: TrainingSet) -> None:
        if not self._kernel.is_definite:
            self._solve(taught)
            return
        before, solution = len(self._taught), self._solution
        if len(taught) > before:
            points = taught.vectors.astype(np.float64)
            cross, own = np.hsplit(self._kernel(points[before:], points), [before])
            ridge = 1 / (self._C * taught.weights[before:])
            solution = GrowingSystem(solution).add(cross, own, taught.targets[before:], ridge)
        self._solution, self._taught = (
            from_whitener(solution.whitener, taught.targets, self._bias),
            taught,
        )

    def outputs(self, vectors: np.ndarray) -> np.ndarray:
        alpha, bias = self._solution.alpha.astype(np.float32), self._solution.bias
        return expand(self._kernel, vectors, self._taught.vectors, alpha) + bias

    def held_out(self) -> tuple[np.ndarray, np.ndarray]:
        return self._solution.leave_one_out(), np.arange(len(self._taught))


class FixedSize:
    """The Nystrom LS-SVM. Teaching updates its normal equations and keeps its prototypes."""

    def __init__(self, kernel: Kernel, C: float, taught: TrainingSet) -> None:
        points, targets = taught.vectors, taught.targets
        rng = np.random.default_rng(0)
        rows = margin_prototypes(kernel, points, targets, 1 / C, PROTOTYPES, rng)
        self._system = solve_on(kernel, points[rows], points, targets, 1 / C)
        self._taught = taught

    def teach(self, taught: TrainingSet) -> None:
        old = self._taught
        changed = np.flatnonzero(taught.codes[: len(old)] != old.codes)
        if len(changed):
            self._system.add(old.vectors[changed], old.targets[changed], weight=-1)
        rows = np.append(changed, np.arange(len(old), len(taught)))
        self._system.add(taught.vectors[rows], taught.targets[rows])
        self._taught = taught

    def outputs(self, vectors: np.ndarray) -> np.ndarray:
        system, features = self._system, self._system.features
        return expand(features.kernel, vectors, features.prototypes, system.alpha) + system.bias

    def held_out(self) -> tuple[np.ndarray, np.ndarray]:
        taught = self._taught
        rows = stratified_sample(taught.codes, _MOST_CHECKED, np.random.default_rng(0))
        outputs = self._system.leave_one_out(taught.vectors[rows], taught.targets[rows])
        return outputs, rows


class Estimator:
    """Any scikit-learn classifier with a `decision_function`. Teaching fits it again."""

    def __init__(self, classifier: Any, kernel: Kernel, C: float, taught: TrainingSet) -> None:
        from sklearn.base import clone

        if classifier in _ALL_PAIRS and len(taught) > _ALL_PAIRS_UP_TO:
            raise CbirError(
                f"The {classifier} classifier takes at most {_ALL_PAIRS_UP_TO:,} examples. "
                "Choose nystrom or cg, or leave the choice to cbir."
            )
        is_named = isinstance(classifier, str)
        self._model = CLASSIFIERS[classifier](kernel=kernel, C=C) if is_named else clone(classifier)
        self._taught, self._is_fitted = taught, False

    def teach(self, taught: TrainingSet) -> None:
        self._taught, self._is_fitted = taught, False

    def outputs(self, vectors: np.ndarray) -> np.ndarray:
        if not self._is_fitted:
            with _explained():
                self._model.fit(self._taught.vectors, self._taught.codes)
            self._is_fitted = True
        return self._one_column_each(self._model.decision_function(vectors))

    def held_out(self) -> tuple[np.ndarray, np.ndarray]:
        from cbir.svm.validation import held_out_outputs

        codes = self._taught.codes
        present = np.unique(codes, return_inverse=True)[1]
        with _explained():
            outputs = held_out_outputs(self._model, self._taught.vectors, present, FOLDS)
        return self._one_column_each(outputs), np.arange(len(codes))

    def _one_column_each(self, outputs: np.ndarray) -> np.ndarray:
        """Corrections can empty a class, and two classes share a column."""
        if outputs.ndim == 1:
            outputs = np.column_stack([-outputs, outputs])
        columns = np.full((len(outputs), self._taught.classes), -1e3)
        columns[:, np.unique(self._taught.codes)] = outputs
        return columns


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise CbirError(
            f"The classifier could not be trained. Change it, or leave the choice to cbir. {error}"
        ) from error


def check_classifier(classifier: Any) -> None:
    if classifier is None or (isinstance(classifier, str) and classifier in CLASSIFIERS):
        return
    if not all(hasattr(classifier, name) for name in ("decision_function", "get_params")):
        raise CbirError(
            f"There is no classifier {classifier!r}. Choose from {', '.join(CLASSIFIERS)}, "
            "or give a scikit-learn classifier that has a decision_function."
        )
    if isinstance(classifier, type):
        name = classifier.__name__
        raise CbirError(f"{name} is a class. Give an instance of it, such as {name}().")
    # Three classes make three pairs, so the shape of the outputs would not give this away.
    for name, value in classifier.get_params().items():
        if name.endswith("decision_function_shape") and value == "ovo":
            raise CbirError(f'Tagging needs an output for each class. Set {name}="ovr".')
