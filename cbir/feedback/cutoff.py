"""Where the matches end."""

import numpy as np

from cbir.feedback.evidence import Evidence
from cbir.feedback.learners import Belief


def cutoff(belief: Belief, evidence: Evidence, scores: np.ndarray, strictness: float = 0.0) -> int:
    """How many of the unmarked pictures, whose scores descend, are believed to match."""
    return int(np.sum(scores > -0.2 + 0.4 * strictness))
