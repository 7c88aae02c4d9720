"""Citation-kNN (Wang and Zucker, 2000) with the earth mover's distance."""

import numpy as np

from cbir.ranking import emd

POOL = 60


def rank(queries: np.ndarray, signatures: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """The best k rows and their scores, best first."""
    rows, found = emd.nearest(queries, signatures, max(k, POOL))
    pool = np.asarray(signatures[rows[:POOL]])
    nearer = [(emd.distances(bag, pool) < d).sum() for bag, d in zip(pool, found, strict=False)]
    scores = -found
    scores[:POOL] = 1 / (1 + np.arange(len(pool)) + np.array(nearer))
    order = np.argsort(-scores, kind="stable")[:k]
    return rows[order], scores[order]
