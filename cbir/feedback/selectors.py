"""Selectors: which pictures to ask about next.

Each takes the unmarked candidates with their final scores, and returns min(n, len) distinct
indices, best first.
"""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from scipy.special import expit

import cbir.svm
from cbir.feedback import process
from cbir.feedback.evidence import Evidence, Items
from cbir.feedback.learners import Belief

# "variance" looks no further down the ranking than this.
CANDIDATES = 250
# Doubt is spread wider and lower than the cut-off: most of what is missing scores low.
MOST_DOUBTED_SCORE = -0.5
DOUBT_SLOPE = 3.0
# A question's worth falls by a factor of e behind this many irrelevant pictures. The reach
# shrinks as marks arrive: look around first, then settle the top.
FIRST_REACH = 600.0
LAST_REACH = 60.0
REACH_HALF_LIFE = 10

Selector = Callable[[Belief, Evidence, Items, np.ndarray, int, Generator], np.ndarray]


def variance(
    belief: Belief, evidence: Evidence, items: Items, scores: np.ndarray, n: int, rng: Generator
) -> np.ndarray:
    """Greedily ask what most reduces the posterior variance of the doubtful candidates.

    This is Cohn, Ghahramani and Jordan (1996), weighted by doubt. Variances do not depend on
    the answers, so a whole batch is planned by rank-one updates, and does not repeat itself.
    """
    order = _lowest(-scores, max(n, CANDIDATES))
    best = order[:CANDIDATES]
    covariance = belief.process.covariance(items.take(best))
    chance = expit(DOUBT_SLOPE * (scores[best] - MOST_DOUBTED_SCORE))
    doubt = chance * (1 - chance)
    youth = 0.5 ** (len(evidence.labels) / REACH_HALF_LIFE)
    reach = LAST_REACH + youth * (FIRST_REACH - LAST_REACH)
    worth = doubt * np.exp(-np.cumsum(1 - chance) / reach)
    chosen: list[int] = []
    for _ in range(min(n, len(best))):
        spread = covariance.diagonal() + process.RIDGE
        gain = worth * (doubt @ covariance**2) / spread
        gain[chosen] = -np.inf
        chosen.append(pick := int(gain.argmax()))
        covariance -= np.outer(covariance[pick], covariance[pick] / spread[pick])
    return np.concatenate([best[chosen], order[CANDIDATES:]])


def boundary(
    belief: Belief, evidence: Evidence, items: Items, scores: np.ndarray, n: int, rng: Generator
) -> np.ndarray:
    """Ask about the pictures nearest the decision boundary (Tong and Chang, 2001)."""
    return _lowest(np.abs(scores - belief.boundary), n)


def top(
    belief: Belief, evidence: Evidence, items: Items, scores: np.ndarray, n: int, rng: Generator
) -> np.ndarray:
    return _lowest(-scores, n)


def random(
    belief: Belief, evidence: Evidence, items: Items, scores: np.ndarray, n: int, rng: Generator
) -> np.ndarray:
    return rng.permutation(len(scores))[:n]


def committee(
    belief: Belief, evidence: Evidence, items: Items, scores: np.ndarray, n: int, rng: Generator
) -> np.ndarray:
    """Ask where a committee of LS-SVMs disagrees most; about the top until it has both labels."""
    answered, labels = evidence.answers()
    if len(np.unique(labels)) < 2 or not len(items):
        return _lowest(-scores, n)
    embed = belief.process.kernel.embed
    members = cbir.svm.LSSVMCommittee(random_state=int(rng.integers(2**31)))
    members.fit(embed(answered.vectors), labels.astype(int))
    return _lowest(-members.disagreement(embed(items.vectors)), n)


def _lowest(values: np.ndarray, count: int) -> np.ndarray:
    return np.argsort(values, kind="stable")[:count]


SELECTORS: dict[str, Selector] = {
    "variance": variance,
    "boundary": boundary,
    "top": top,
    "random": random,
    "committee": committee,
}
