"""Selectors: which pictures to ask about next.

A selector is a function of a `Pool` and a number n. It returns n distinct ranks in the pool,
the best question first.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit

import cbir.svm
from cbir.arguments import check_choice
from cbir.learn import lssvm
from cbir.learn.feedback import Bags, Feedback
from cbir.learn.learners import RelevanceModel

# `variance` looks no further down the ranking than this.
CANDIDATES = 250
# The logistic curve that weights candidates by uncertainty. It is wider and lower than the
# cut-off, since most of the missed pictures score low.
MOST_DOUBTED_SCORE = -0.5
DOUBT_SLOPE = 3.0
# A question's weight falls by a factor of e for each so many irrelevant pictures ranked above it.
# The number decays with the marks, from exploration to exploitation.
FIRST_REACH = 600.0
LAST_REACH = 60.0
REACH_HALF_LIFE = 10


@dataclass(frozen=True)
class Pool:
    """The `size` pictures that may be asked about, by rank, with 0 the best.

    `scores` descend. They cover at least the first n and `CANDIDATES` ranks, and in a small
    collection all. `bags(ranks)` has those pictures' vectors. Unless `is_learned`, the scores come
    from a ranker that bypasses the model. `rng` is seeded by the marks.
    """

    size: int
    scores: np.ndarray
    bags: Callable[[np.ndarray], Bags]
    is_learned: bool
    model: RelevanceModel
    feedback: Feedback
    rng: np.random.Generator


Selector = Callable[[Pool, int], np.ndarray]


def top(pool: Pool, n: int) -> np.ndarray:
    return np.arange(n)


def random(pool: Pool, n: int) -> np.ndarray:
    return pool.rng.permutation(pool.size)[:n]


def variance(pool: Pool, n: int) -> np.ndarray:
    """Greedily ask what most reduces the posterior variance of the doubtful candidates.

    This is Cohn, Ghahramani and Jordan (1996), weighted by doubt. Variances do not depend on
    the answers, so a whole batch is planned by rank-one updates, and does not repeat itself.
    """
    if n >= CANDIDATES or not pool.is_learned:
        return top(pool, n)
    scores = pool.scores[:CANDIDATES]
    covariance = pool.model.process.covariance(pool.bags(np.arange(len(scores))).vectors)
    chance = expit(DOUBT_SLOPE * (scores - MOST_DOUBTED_SCORE))
    doubt = chance * (1 - chance)
    decay = 0.5 ** (len(pool.feedback.labels) / REACH_HALF_LIFE)
    reach = LAST_REACH + decay * (FIRST_REACH - LAST_REACH)
    weight = doubt * np.exp(-np.cumsum(1 - chance) / reach)
    chosen: list[int] = []
    for _ in range(n):
        noisy_variance = covariance.diagonal() + lssvm.RIDGE
        gain = weight * (doubt @ covariance**2) / noisy_variance
        gain[chosen] = -np.inf
        chosen.append(pick := int(gain.argmax()))
        covariance -= np.outer(covariance[pick], covariance[pick] / noisy_variance[pick])
    return np.array(chosen, np.intp)


def boundary(pool: Pool, n: int) -> np.ndarray:
    """Ask about the pictures nearest the decision boundary (Tong and Chang, 2001)."""
    if not pool.is_learned:
        return top(pool, n)
    return np.argsort(np.abs(pool.scores - pool.model.boundary), kind="stable")[:n]


def committee(pool: Pool, n: int) -> np.ndarray:
    """Ask where a committee of LS-SVMs disagrees most; about the top until it has both labels."""
    labelled, labels = pool.feedback.labelled()
    if len(np.unique(labels)) < 2:
        return top(pool, n)
    embed = pool.model.process.kernel.embed
    members = cbir.svm.LSSVMCommittee(random_state=int(pool.rng.integers(2**31)))
    members.fit(embed(labelled.vectors), labels.astype(int))
    vectors = embed(pool.bags(np.arange(len(pool.scores))).vectors)
    return np.argsort(-members.disagreement(vectors), kind="stable")[:n]


SELECTORS: dict[str, Selector] = {
    "variance": variance,
    "boundary": boundary,
    "top": top,
    "random": random,
    "committee": committee,
}


def as_selector(choice: Any) -> Selector:
    if callable(choice):
        return choice
    check_choice("selector", choice, SELECTORS)
    return SELECTORS[choice]
