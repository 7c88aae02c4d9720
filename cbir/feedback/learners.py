"""Learners: from evidence to a belief about every picture."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from cbir.feedback.evidence import Evidence, Items, join
from cbir.feedback.kernel import Kernel, shares
from cbir.svm.core import solve


@dataclass(frozen=True)
class Belief:
    score: Callable[[Items], np.ndarray]
    mix: dict[str, float]
    doubts: Callable[[], np.ndarray]
    direction: np.ndarray


def words(items: Items) -> np.ndarray:
    if items.affinity is None:
        return np.zeros(len(items), np.float32)
    return (10 * items.affinity).astype(np.float32)


def lssvm(evidence: Evidence, pinned: Mapping[str, float] | None = None) -> Belief:
    mix = shares(evidence.layout, pinned)
    kernel = Kernel.mixing(evidence.layout, mix)
    answered, labels = evidence.answers()
    train = join(answered, evidence.background)
    extra = len(evidence.background)
    targets = np.concatenate([labels, -np.ones(extra)]) - words(train)
    ridge = np.concatenate([np.full(len(labels), 0.1), np.full(extra, 2.0)])
    solution = solve(kernel(train.vectors, train.vectors), targets, ridge, -1.0)

    def doubts() -> np.ndarray:
        marks = len(evidence.labels)
        margin = (solution.leave_one_out() + words(train))[:marks] * evidence.labels
        return np.argsort(margin, kind="stable")[: np.sum(margin < -0.7)]

    return Belief(
        lambda items: solution.predict(kernel(items.vectors, train.vectors)) + words(items),
        mix,
        doubts,
        (solution.alpha @ train.vectors * kernel.weights).astype(np.float32),
    )


def rocchio(evidence: Evidence, pinned: Mapping[str, float] | None = None) -> Belief:
    mix = shares(evidence.layout, pinned)
    answered, labels = evidence.answers()
    pull = np.where(labels > 0, 2 / max(np.sum(labels > 0), 1), -1 / max(np.sum(labels < 0), 1))
    weights = Kernel.mixing(evidence.layout, mix).weights
    direction = (pull @ answered.vectors * weights).astype(np.float32)
    return Belief(
        lambda items: items.vectors @ direction + words(items),
        mix,
        lambda: lssvm(evidence, mix).doubts(),
        direction,
    )


def csvm(evidence: Evidence, pinned: Mapping[str, float] | None = None) -> Belief:
    from sklearn.svm import SVC

    fallback = rocchio(evidence, pinned)
    answered, labels = evidence.answers()
    if len(set(labels)) < 2:
        return fallback
    scale = np.sqrt(Kernel.mixing(evidence.layout, fallback.mix).weights)
    svm = SVC(C=10, class_weight="balanced").fit(answered.vectors * scale, labels)
    return Belief(
        lambda items: svm.decision_function(items.vectors * scale).astype(np.float32),
        fallback.mix,
        fallback.doubts,
        fallback.direction,
    )


LEARNERS: dict[str, Callable[[Evidence, Mapping[str, float] | None], Belief]] = {
    "lssvm": lssvm,
    "csvm": csvm,
    "rocchio": rocchio,
}
