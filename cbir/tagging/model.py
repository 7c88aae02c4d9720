"""From examples and corrections to a label and a confidence for every distinct picture."""

from collections.abc import Callable, Collection
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from cbir.errors import CbirError
from cbir.index.catalog import Catalog
from cbir.svm.labels import margins
from cbir.tagging import novelty, solvers
from cbir.tagging.confidence import fit_sharpness, probabilities
from cbir.tagging.examples import Examples
from cbir.tagging.settings import Settings
from cbir.tagging.solvers import NO_CLASS, Solver, TrainingSet
from cbir.tagging.vectors import layout_of, of_rows

# Self-training: confident predictions join the examples as pseudo-labels, at a low weight. They
# are those in the more confident half of their class, or at least this likely.
PSEUDO_LABEL_CHANCE = 0.7
PSEUDO_LABEL_WEIGHT = 0.2
PSEUDO_LABELS_PER_CLASS = 30
_MOST_PSEUDO_LABELS = 1000
_UNLABELLED_SAMPLE = 5000
_PIECE = 8192


@dataclass(frozen=True)
class Predictions:
    """By row: the codes of the best and second-best class, and the best one's probability.

    For a picture of no class the best is `NO_CLASS`, and the second is the nearest class.
    """

    best: np.ndarray
    second: np.ndarray
    confidence: np.ndarray


class TagModel:
    """The answers depend on the examples and corrections alone, not on when each was made."""

    def __init__(
        self,
        catalog: Catalog,
        examples: Examples,
        rejected: Collection[tuple[int, str]],
        settings: Settings,
        classifier: Any,
        label_all: bool,
    ) -> None:
        self._label_all = label_all
        self.catalog, self.examples, self._settings = catalog, examples, settings
        self.corrections: dict[int, int] = {}
        self._layout = layout_of(catalog)
        self._last_labels: np.ndarray = np.empty(0)
        pairs = [(row, self.code_of(name)) for row, name in rejected if name in examples.classes]
        self._rejected = np.array(pairs, np.intp).reshape(-1, 2).T
        points = settings.embed(examples.vectors, self._layout)
        start = TrainingSet(points, examples.codes, np.ones(len(points)), len(examples.classes))
        kind: Callable[..., Solver]
        if classifier is not None:
            kind, self.solver_name = partial(solvers.Refitted, classifier), str(classifier)
        elif len(start) <= solvers.DENSE_UP_TO:
            kind, self.solver_name = solvers.Dense, "dense"
        else:
            kind, self.solver_name = solvers.FixedSize, "fixed-size"
        self._build = partial(kind, settings.kernel, settings.C)
        # The examples, followed by the other rows that have been corrected.
        self._start = self._training = start
        self._added: list[int] = []
        self._solver = self._build(start)

    def code_of(self, label: str) -> int:
        classes = self.examples.classes
        if label not in classes:
            choice = f"Choose from {', '.join(classes)}, or add examples of it."
            raise CbirError(f"There is no class {label!r}. {choice}")
        return classes.index(label)

    def name_of(self, code: int) -> str | None:
        return None if code == NO_CLASS else self.examples.classes[code]

    def labels(self, min_confidence: float) -> np.ndarray:
        """Each row's code, or `NO_CLASS`."""
        confidence = self.predictions.confidence
        is_labelled = (confidence >= min_confidence) & (confidence > 0)
        return np.where(is_labelled, self.predictions.best, NO_CLASS)

    def last_label(self, row: int) -> str | None:
        """As it was last predicted, and so as the user saw it."""
        codes = self._last_labels if len(self._last_labels) else self.predictions.best
        return self.name_of(codes[row])

    def classes_left(self, changes: dict[int, int | None]) -> int:
        """How many classes would have an example after these corrections."""
        codes = dict(enumerate(self._start.codes.tolist()))
        for row, code in (self.corrections | changes).items():
            if code is not None:
                codes[self.examples.places.get(row, -1 - row)] = code
        return len(set(codes.values()) - {NO_CLASS})

    def correct(self, corrections: dict[int, int]) -> None:
        """Move to this full set of corrections, each a row and its code or `NO_CLASS`."""
        if corrections == self.corrections:
            return
        places, codes = self.examples.places, self._start.codes.copy()
        for row in sorted(corrections.keys() & places.keys()):
            codes[places[row]] = corrections[row]
        added = [row for row in corrections if row not in places]
        if added[: len(self._added)] != self._added:  # One was taken back.
            self._solver = self._build(self._start)
        self._training = replace(self._start, codes=codes).extended(
            self._vectors(np.array(added, np.intp)),
            np.array([corrections[row] for row in added], np.intp),
        )
        self._solver.update(self._training)
        self.corrections, self._added = corrections, added
        for derived in ("predictions", "_held_out"):
            vars(self).pop(derived, None)

    @property
    def counts(self) -> np.ndarray:
        """How many examples and corrections each class has."""
        codes = self._training.codes
        return np.bincount(codes[codes != NO_CLASS], minlength=self._training.classes)

    @property
    def accuracy(self) -> float | None:
        """Corrections teach, but are not scored: they are the hard pictures, not a fair sample."""
        outputs, places = self._held_out
        right = (outputs.argmax(1) == self._training.codes[places])[places < len(self._start)]
        return float(right.mean()) if len(right) else None

    @cached_property
    def _held_out(self) -> tuple[np.ndarray, np.ndarray]:
        """Held-out outputs and their places. A class's only example cannot be held out."""
        if np.count_nonzero(self.counts) < 2:
            raise CbirError(
                "The corrections leave only one class. Take some back, or add examples."
            )
        outputs, places = self._solver.held_out()
        codes = self._training.codes[places]
        testable = (codes != NO_CLASS) & (self.counts[codes] > 1)
        return outputs[testable], places[testable]

    @cached_property
    def predictions(self) -> Predictions:
        outputs, tested = self._held_out
        sharpness = fit_sharpness(outputs, self._training.codes[tested])
        pool = np.setdiff1d(self.catalog.rows, [*self.known, *self._rejected[0]])
        sample = self._vectors(pool[:_UNLABELLED_SAMPLE])
        guesses = self._solver.outputs(sample) if len(sample) else outputs[:0]
        limit = -np.inf if self._label_all else novelty.threshold(outputs.max(1), guesses.max(1))
        each_class = float(np.median(self.counts[self.counts > 0]))
        are_strangers = partial(novelty.are_strangers, limit=limit, examples_per_class=each_class)
        learners = [self._solver]
        if isinstance(self._solver, solvers.Dense):
            # Pseudo-labels are drawn anew, as old ones would outvote the corrections. They go
            # to a copy: they depend on every example, so they would leak into cross-validation.
            learners.append(copy(self._solver))
            kept = ~are_strangers(guesses)
            learners[-1].update(self._with_pseudo_labels(sample[kept], guesses[kept], sharpness))
        best, second = np.zeros((2, len(self.catalog.rows)), np.int32)
        confidence, is_stranger = np.zeros(len(best)), np.zeros(len(best), bool)
        for rows in np.split(self.catalog.rows, range(_PIECE, len(self.catalog.rows), _PIECE)):
            vectors = self._vectors(rows)
            found = [each.outputs(vectors) for each in learners]
            chances = [probabilities(each, sharpness) for each in found]
            for each in chances:
                each[self._rejections_among(rows)] = 0
            final, places = chances[-1], np.arange(len(rows))
            best[rows] = final.argmax(1)
            # Self-training is more accurate but overconfident. The mean is better calibrated.
            confidence[rows] = np.mean([each[places, best[rows]] for each in chances], axis=0)
            final[places, best[rows]] = -1
            second[rows] = final.argmax(1)
            is_stranger[rows] = are_strangers(found[0])
        for row, code in self.known.items():
            if code != best[row]:
                best[row], second[row] = code, best[row]
            confidence[row], is_stranger[row] = 1, False
        best[is_stranger], second[is_stranger] = NO_CLASS, best[is_stranger]
        self._last_labels = best
        return Predictions(best, second, confidence)

    @property
    def known(self) -> dict[int, int]:
        """The code of each row that the user has labelled."""
        codes = self.examples.codes.tolist()
        return {row: codes[place] for row, place in self.examples.places.items()} | self.corrections

    def _vectors(self, rows: np.ndarray) -> np.ndarray:
        return self._settings.embed(of_rows(self.catalog, rows), self._layout)

    def _rejections_among(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Indices into an array (rows, classes), for consecutive rows."""
        places, codes = self._rejected[0] - rows[0], self._rejected[1]
        is_inside = (places >= 0) & (places < len(rows))
        return places[is_inside], codes[is_inside]

    def _with_pseudo_labels(
        self, vectors: np.ndarray, outputs: np.ndarray, sharpness: float
    ) -> TrainingSet:
        training = self._training
        if not len(vectors):
            return training
        codes = outputs.argmax(1)
        surest = np.argsort(-margins(outputs, codes), kind="stable")
        most = min(PSEUDO_LABELS_PER_CLASS, _MOST_PSEUDO_LABELS // training.classes)
        is_likely = probabilities(outputs, sharpness).max(1) >= PSEUDO_LABEL_CHANCE
        picks = []
        for code in range(training.classes):
            own = surest[codes[surest] == code]
            sure = max(len(own) // 2, is_likely[own].sum())
            # An even spread, since the very surest only repeat the examples.
            picks.append(own[np.linspace(0, sure - 1, min(sure, most)).astype(int)])
        chosen = np.concatenate(picks)
        return training.extended(vectors[chosen], codes[chosen], PSEUDO_LABEL_WEIGHT)
