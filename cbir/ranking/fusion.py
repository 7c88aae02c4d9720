"""The first ranking: the learner's best pictures, re-ordered with the earth mover's distance."""

import numpy as np

from cbir.ranking import emd

SHORTLIST = 150


def fuse(
    scores: np.ndarray, queries: np.ndarray, signatures: np.ndarray, weight: float = 0.5
) -> np.ndarray:
    """New scores (n,) for the shortlist, none below the lowest score given."""
    if len(scores) < 2:
        return scores
    found = np.min([emd.distances(query, signatures) for query in queries], 0)
    return scores + weight * scores.std() * (found.max() - found) / (found.std() + 1e-9)
