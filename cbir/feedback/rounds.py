"""The final scores of a round."""

import numpy as np

from cbir.feedback.evidence import Evidence, Items
from cbir.feedback.learners import Belief


def score_pool(belief: Belief, evidence: Evidence, pool: Items) -> np.ndarray:
    return belief.score(pool)
