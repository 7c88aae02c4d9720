"""Selectors: which pictures to ask about next."""

from collections.abc import Callable

import numpy as np

from cbir.feedback.evidence import Evidence, Items
from cbir.feedback.kernel import Kernel
from cbir.feedback.learners import Belief
from cbir.svm.core import solve

CANDIDATES = 300

Selector = Callable[[Belief, Evidence, Items, np.ndarray, int, np.random.Generator], np.ndarray]


def variance(
    belief: Belief,
    evidence: Evidence,
    items: Items,
    scores: np.ndarray,
    n: int,
    rng: np.random.Generator,
) -> np.ndarray:
    best = np.argsort(-scores, kind="stable")[: max(n, CANDIDATES)]
    kernel = Kernel.mixing(evidence.layout, belief.mix)
    answered, labels = evidence.answers()
    pool = items.vectors[best]
    covariance = kernel(pool, pool)
    if len(labels):
        solution = solve(kernel(answered.vectors, answered.vectors), labels, 0.1, -1.0)
        covariance = solution.covariance(kernel(pool, answered.vectors), covariance)
    weight = 1 / np.cosh(2 * (scores[best] + 0.3)) ** 2
    chosen: list[int] = []
    for _ in range(min(n, len(best))):
        spread = covariance.diagonal() + 0.1
        gain = weight * (weight @ covariance**2) / spread
        gain[chosen] = -np.inf
        chosen.append(pick := int(gain.argmax()))
        covariance -= np.outer(covariance[pick], covariance[pick] / spread[pick])
    return best[chosen]


SELECTORS: dict[str, Selector] = {
    "variance": variance,
    "boundary": lambda b, e, items, scores, n, rng: np.argsort(np.abs(scores), kind="stable")[:n],
    "top": lambda b, e, items, scores, n, rng: np.argsort(-scores, kind="stable")[:n],
    "random": lambda b, e, items, scores, n, rng: rng.permutation(len(scores))[:n],
}
