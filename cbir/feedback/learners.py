"""Learners: from evidence to a belief about every picture."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from cbir.feedback.evidence import Evidence, Items, join
from cbir.feedback.mix import fixed_mix, learn_mix
from cbir.feedback.process import UNDECIDED, Process, fit
from cbir.svm.classifiers import CLASSIFIERS

# A mark is worth a second look if the others score it this far on its wrong side.
DOUBTED_BEYOND = 0.6

Scorer = Callable[[Items], np.ndarray]
Pinned = Mapping[str, float] | None


@dataclass(frozen=True)
class Belief:
    """What a learner makes of the evidence. Every learner scores on the default's scale."""

    score: Scorer
    # The shares of colour, texture and subject, which sum to 1.
    mix: dict[str, float]
    # A linear approximation of the score's dependence on the vectors, for shortlisting.
    direction: np.ndarray
    # The score on the learner's own decision boundary.
    boundary: float
    # The default model of the same evidence. It lends its variances to every learner.
    process: Process
    # Only the default is smoothed: the others rank as published.
    wants_smoothing: bool = False

    def doubts(self) -> np.ndarray:
        """Indices of the marks that the other marks contradict, worst first."""
        against = self.process.contradiction
        return np.argsort(-against, kind="stable")[: np.sum(against > DOUBTED_BEYOND)]


def lssvm(evidence: Evidence, pinned: Pinned = None) -> Belief:
    """The robust LS-SVM, with the mix learned from the marks unless it is pinned."""
    mix = learn_mix(evidence) if pinned is None else fixed_mix(evidence.layout, pinned)
    process = fit(evidence, mix)
    direction = _direction(process, process.solution.alpha, process.support)
    return Belief(process.score, mix, direction, UNDECIDED, process, wants_smoothing=True)


def rocchio(evidence: Evidence, pinned: Pinned = None) -> Belief:
    """Twice the mean of the relevant pictures less the mean of the others (Rocchio, 1971)."""
    default = lssvm(evidence, fixed_mix(evidence.layout, pinned))
    answered, labels = evidence.answers()
    alike = np.where(labels > 0, np.sum(labels > 0), np.sum(labels < 0))
    pull = np.where(labels > 0, 2, -1) / alike
    direction = _direction(default.process, pull, answered.vectors)
    return _on_default_scale(evidence, default, lambda vectors: vectors @ direction, direction)


def classify(build: Callable[[], Any], evidence: Evidence, pinned: Pinned = None) -> Belief:
    """Rank by a classifier's decision function; by Rocchio until it has both labels."""
    answered, labels = evidence.answers()
    if len(np.unique(labels)) < 2:
        return rocchio(evidence, pinned)
    default = lssvm(evidence, fixed_mix(evidence.layout, pinned))
    embed = default.process.kernel.embed
    machine = build().fit(embed(answered.vectors), labels.astype(int))

    def decide(vectors: np.ndarray) -> np.ndarray:
        return machine.decision_function(embed(vectors)) if len(vectors) else np.zeros(0)

    return _on_default_scale(evidence, default, decide, default.direction, boundary=0.0)


def _classic_svm() -> Any:
    from sklearn.svm import SVC

    return SVC(C=10, class_weight="balanced")


def _direction(process: Process, weights: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    return weights.astype(np.float32) @ vectors * process.kernel.weights


def _on_default_scale(
    evidence: Evidence,
    default: Belief,
    decide: Callable[[np.ndarray], np.ndarray],
    direction: np.ndarray,
    boundary: float | None = None,
) -> Belief:
    """Give a learner's output the default's mean and spread, which leaves its order alone.

    One cut-off and one set of selectors then serve all learners, and words add to each alike.
    """
    prior = default.process.prior
    sample = join(evidence.answers()[0], evidence.background)
    own, wanted = decide(sample.vectors), default.score(sample) - prior(sample)
    gain, shift = 1.0, 0.0
    if len(sample) and min(own.std(), wanted.std()) > 1e-4:
        gain = float(wanted.std() / own.std())
        shift = float(wanted.mean() - gain * own.mean())
    return Belief(
        lambda items: (gain * decide(items.vectors) + shift + prior(items)).astype(np.float32),
        default.mix,
        direction,
        UNDECIDED if boundary is None else gain * boundary + shift - 1,
        default.process,
    )


LEARNERS: dict[str, Callable[[Evidence, Pinned], Belief]] = {
    "lssvm": lssvm,
    "csvm": partial(classify, _classic_svm),
    "rocchio": rocchio,
}
# For two classes, the estimators named like the two machines above are those machines.
LEARNERS |= {
    name: partial(classify, build) for name, build in CLASSIFIERS.items() if name not in LEARNERS
}
