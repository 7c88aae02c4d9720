"""From examples and corrections to a label and a confidence for every distinct picture."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from cbir.errors import CbirError
from cbir.svm.labels import margins
from cbir.tagging import solvers
from cbir.tagging.confidence import fit_sharpness, probabilities
from cbir.tagging.examples import Examples
from cbir.tagging.pictures import Pictures
from cbir.tagging.settings import Settings
from cbir.tagging.solvers import Solver, TrainingSet

# Self-training: sure guesses join the examples, at a low weight. A guess is sure if it is in the
# surer half of its class, or at least this likely.
SURE_GUESS = 0.7
GUESS_WEIGHT = 0.2
GUESSES_PER_CLASS = 30
_MOST_GUESSES = 1000
_GUESS_POOL = 5000
_PIECE = 8192


@dataclass(frozen=True)
class Verdicts:
    """By row: the codes of the best and second-best class, and the best one's probability."""

    best: np.ndarray
    second: np.ndarray
    confidence: np.ndarray


class _Learner:
    """A solver on a fixed start, followed by the corrections."""

    def __init__(
        self, build: Callable[[TrainingSet], Solver], start: TrainingSet, rows: np.ndarray
    ) -> None:
        self._build, self._start, self._rows = build, start, rows
        self.solver = build(start)
        self.codes = start.codes
        self._added: list[int] = []

    def correct(
        self, corrections: Mapping[int, int], vectors: Callable[[np.ndarray], np.ndarray]
    ) -> None:
        start = self._start
        examples = set(self._rows[start.weights == 1].tolist())
        added = [row for row in corrections if row not in examples]
        if added[: len(self._added)] != self._added:  # One was taken back.
            self.solver = self._build(start)
        self._added = added
        own = [
            corrections.get(*each) for each in zip(self._rows.tolist(), start.codes, strict=True)
        ]
        self.codes = np.array([*own, *(corrections[row] for row in added)])
        points = np.concatenate([start.vectors, vectors(np.array(added, np.intp))])
        weights = np.append(start.weights, np.ones(len(added)))
        self.solver.teach(TrainingSet(points, self.codes, weights, start.classes))


class Model:
    """The answers depend on the examples and corrections alone, not on when each was made."""

    def __init__(
        self, pictures: Pictures, examples: Examples, settings: Settings, classifier: Any
    ) -> None:
        self.pictures, self.examples, self._settings = pictures, examples, settings
        self.corrections: dict[int, int] = {}
        points = settings.embed(examples.vectors, pictures.layout)
        start = TrainingSet(points, examples.codes, np.ones(len(points)), len(examples.classes))
        kind: Callable[..., Solver]
        if classifier is not None:
            kind, self.solver_name = partial(solvers.Estimator, classifier), str(classifier)
        elif len(start) <= solvers.DENSE_UP_TO:
            kind, self.solver_name = solvers.Dense, "dense"
        else:
            kind, self.solver_name = solvers.FixedSize, "fixed-size"
        build = partial(kind, settings.kernel, settings.C)
        # Guesses were made with every example in sight, so only a learner without them can be
        # cross-validated honestly. The last learner gives the answers.
        self._learners = [_Learner(build, start, examples.rows)]
        if kind is solvers.Dense:
            self._learners.append(_Learner(build, *self._with_guesses(start)))

    def correct(self, corrections: dict[int, int]) -> None:
        """Move to this full set of corrections, each a row and its class code."""
        if corrections == self.corrections:
            return
        for learner in self._learners:
            learner.correct(corrections, self._vectors)
        self.corrections = corrections
        for derived in ("verdicts", "held_out"):
            vars(self).pop(derived, None)

    @property
    def counts(self) -> np.ndarray:
        """How many examples and corrections each class has."""
        return np.bincount(self._learners[0].codes, minlength=len(self.examples.classes))

    @cached_property
    def held_out(self) -> tuple[np.ndarray, np.ndarray]:
        """Held-out outputs and true codes. A class's only example cannot be held out."""
        if np.count_nonzero(self.counts) < 2:
            raise CbirError(
                "The corrections leave only one class. Take some back, or add examples."
            )
        outputs, codes = self._learners[0].solver.held_out()
        testable = self.counts[codes] > 1
        return outputs[testable], codes[testable]

    @cached_property
    def verdicts(self) -> Verdicts:
        sharpness = fit_sharpness(*self.held_out)
        best, second = np.zeros((2, self.pictures.row_count), np.int32)
        confidence = np.zeros(len(best))
        for rows in np.split(self.pictures.rows, range(_PIECE, len(self.pictures.rows), _PIECE)):
            vectors = self._vectors(rows)
            chances = [probabilities(x.solver.outputs(vectors), sharpness) for x in self._learners]
            final, places = chances[-1], np.arange(len(rows))
            best[rows] = final.argmax(1)
            # Guesses make a learner right more often, and too sure. The mean is better calibrated.
            confidence[rows] = np.mean([each[places, best[rows]] for each in chances], axis=0)
            final[places, best[rows]] = -1
            second[rows] = final.argmax(1)
        for row, code in self.known.items():
            if code != best[row]:
                best[row], second[row] = code, best[row]
            confidence[row] = 1
        return Verdicts(best, second, confidence)

    @property
    def known(self) -> dict[int, int]:
        """The code of each row that the user has labelled."""
        given = zip(self.examples.rows.tolist(), self.examples.codes.tolist(), strict=True)
        return {row: code for row, code in given if row >= 0} | self.corrections

    def _vectors(self, rows: np.ndarray) -> np.ndarray:
        return self._settings.embed(self.pictures.vectors(rows), self.pictures.layout)

    def _with_guesses(self, start: TrainingSet) -> tuple[TrainingSet, np.ndarray]:
        pool = self.pictures.rows[~np.isin(self.pictures.rows, self.examples.rows)][:_GUESS_POOL]
        if not len(pool):
            return start, self.examples.rows
        vectors = self._vectors(pool)
        outputs = self._learners[0].solver.outputs(vectors)
        codes = outputs.argmax(1)
        surest = np.argsort(-margins(outputs, codes), kind="stable")
        most = min(GUESSES_PER_CLASS, _MOST_GUESSES // start.classes)
        is_likely = probabilities(outputs, fit_sharpness(*self.held_out)).max(1) >= SURE_GUESS
        picks = []
        for code in range(start.classes):
            own = surest[codes[surest] == code]
            sure = max(len(own) // 2, is_likely[own].sum())
            # An even spread, since the very surest only repeat the examples.
            picks.append(own[np.linspace(0, sure - 1, min(sure, most)).astype(int)])
        chosen = np.concatenate(picks)
        extended = replace(
            start,
            vectors=np.concatenate([start.vectors, vectors[chosen]]),
            codes=np.append(start.codes, codes[chosen]),
            weights=np.append(start.weights, np.full(len(chosen), GUESS_WEIGHT)),
        )
        return extended, np.append(self.examples.rows, pool[chosen])
