"""The final scores: the learner's, smoothed over neighbours, with copies first."""

from dataclasses import dataclass

import numpy as np

from cbir.features.models.segment import unit
from cbir.learn.feedback import Bags, Feedback, best_of
from cbir.learn.learners import RelevanceModel

# The neighbour graph is built anew in each round, on this many of the best pictures.
SHORTLIST = 500
NEIGHBORS = 18
# In a small pool, more neighbours than this share would reach into other kinds of picture.
NEIGHBOR_SHARE = 1 / 25
# A link that only one of its ends chose counts for less: that keeps hubs from spreading.
ONE_WAY = 0.2
LINK_SHARPNESS = 7.0
STEPS = 8
# The neighbours' share of a score, and the number of marks that halves it.
SMOOTHING = 0.83
HALVING_MARKS = 100
# Resized, trimmed and most recompressed copies have a higher cosine with their source.
NEAR_COPY = 0.85


@dataclass(frozen=True)
class Scored:
    """A pool's float32 scores (n,), and the similarities (m, m) among its `best` (m,) pictures."""

    scores: np.ndarray
    unsmoothed: np.ndarray
    is_near_copy: np.ndarray
    best: np.ndarray
    similarity: np.ndarray


def score_pool(
    model: RelevanceModel, feedback: Feedback, pool: Bags, added: np.ndarray | float = 0
) -> Scored:
    """Score the pool, which includes the marked pictures.

    Smoothing is manifold ranking (Zhou et al., 2004), started from the learner's scores. It only
    averages within the shortlist, so the shortlist stays ahead of the rest. `added` joins
    the scores before that.
    """
    pool = model.best(pool)
    unsmoothed = model.score(pool) + added
    scores, is_near_copy = unsmoothed.copy(), np.zeros(len(pool), bool)
    best = best_of(scores, SHORTLIST)
    vectors = pool.vectors[best]
    points = model.process.kernel.embed(vectors)
    similarity = points @ points.T
    np.fill_diagonal(similarity, -2)
    has_relevant = len(feedback.examples) > 0 or np.any(feedback.labels > 0)
    # The neighbours of a whole picture say little about its best sub-image.
    is_whole = pool.instances.shape[1] == 1
    if model.wants_smoothing and has_relevant and is_whole and len(pool):
        if neighbors := min(NEIGHBORS, int(NEIGHBOR_SHARE * len(pool))):
            links = _links(similarity, neighbors)
            strength = SMOOTHING / (1 + len(feedback.labels) / HALVING_MARKS)
            own = smoothed = scores[best]
            for _ in range(STEPS):
                smoothed = (1 - strength) * own + strength * (links @ smoothed)
            scores[best] = smoothed
        closeness = _closeness(feedback, vectors)
        is_near_copy[best] = closeness > 0
        scores[best[closeness > 0]] = scores.max() + closeness[closeness > 0]
    return Scored(scores, unsmoothed, is_near_copy, best, similarity)


def _links(similarity: np.ndarray, neighbors: int) -> np.ndarray:
    """The weights of the neighbour graph. Each row sums to 1."""
    chose = similarity >= np.partition(similarity, -neighbors)[:, [-neighbors]]
    was_chosen = np.ascontiguousarray(chose.T)
    links = np.exp(LINK_SHARPNESS * similarity)
    links *= (chose | was_chosen) * np.float32(ONE_WAY / (1 - ONE_WAY)) + (chose & was_chosen)
    return links / links.sum(1, keepdims=True)


def _closeness(feedback: Feedback, vectors: np.ndarray) -> np.ndarray:
    """Above zero for the near copies of an example, and highest for the nearest.

    A picture must also be nearer than any that the user has rejected, so marks can overrule it.
    """
    whole = np.s_[:, : feedback.layout.whole_width]
    examples = unit(feedback.examples.vectors[whole]).T
    rejected = unit(feedback.marked.vectors[whole][feedback.labels < 0])
    # The margin keeps rounding from lifting a rejected picture's twin.
    bar = (rejected @ examples + 1e-5).max(0, initial=NEAR_COPY)
    cosines = unit(vectors[whole]) @ examples
    return np.where(cosines > bar, cosines - NEAR_COPY, 0).max(1, initial=0)
