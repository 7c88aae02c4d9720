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
# The logistic curve that weights candidates by uncertainty. It is wider and lower than their
# chances, since most of the missed pictures score low.
MOST_DOUBTED_SCORE = -0.5
DOUBT_SLOPE = 3.0
# A question with this chance of a yes counts half. Hopeless ones teach little, and look absurd.
FAINT_CHANCE = 0.02
# What a sure find is worth where ten pictures are wanted, with the best other question at 1, and
# the share of that which is left after each question.
FIND_WORTH = 9.0
FIND_DECAY = 0.92


@dataclass(frozen=True)
class Pool:
    """The `size` pictures that may be asked about, by rank, with 0 the best.

    `scores` descend. They cover at least the first n and `CANDIDATES` ranks, and in a small
    collection all. `bags(ranks)` has those pictures' vectors. Unless `is_learned`, the scores come
    from a ranker that bypasses the model. `rng` is seeded by the marks. `chances` go with learned
    scores: that each picture is wanted.
    """

    size: int
    scores: np.ndarray
    bags: Callable[[np.ndarray], Bags]
    is_learned: bool
    model: RelevanceModel
    feedback: Feedback
    rng: np.random.Generator
    chances: np.ndarray | None = None


Selector = Callable[[Pool, int], np.ndarray]


def top(pool: Pool, n: int) -> np.ndarray:
    return np.arange(n)


def random(pool: Pool, n: int) -> np.ndarray:
    return pool.rng.permutation(pool.size)[:n]


def variance(pool: Pool, n: int) -> np.ndarray:
    """Greedily ask what most reduces the posterior variance of the doubtful candidates.

    This is Cohn, Ghahramani and Jordan (1996), weighted by doubt. Variances do not depend on
    the answers, so a whole batch is planned by rank-one updates, and does not repeat itself.
    Where few pictures seem to be wanted, each is much of the set, and finding it counts too.
    """
    if n >= CANDIDATES or pool.chances is None:
        return top(pool, n)
    scores = pool.scores[:CANDIDATES]
    covariance = pool.model.process.covariance(pool.bags(np.arange(len(scores))).vectors)
    leaning = expit(DOUBT_SLOPE * (scores - MOST_DOUBTED_SCORE))
    doubt, chances = leaning * (1 - leaning), pool.chances[:CANDIDATES]
    weight = doubt * chances / (chances + FAINT_CHANCE)
    wanted = chances.sum() + np.sum(pool.feedback.labels > 0) + 3
    find = FIND_WORTH * chances**2 * (10 / wanted) ** 1.5
    chosen: list[int] = []
    for number in range(n):
        noisy_variance = covariance.diagonal() + lssvm.RIDGE
        gain = weight * (doubt @ covariance**2) / noisy_variance
        gain[chosen] = 0
        gain = gain / max(gain.max(), 1e-30) + find * FIND_DECAY**number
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
