"""Where the matches end."""

import numpy as np

from cbir.learn.feedback import Feedback

# The best unmarked pictures, whose mean score shows what a match scores in this search.
LEADERS = 20
# The score of plainly irrelevant pictures. The first marks lift all scores, and it follows.
FIRST_FLOOR = -0.92
LAST_FLOOR = -0.66
HALFWAY_MARKS = 4
# The cut lies this share of the way from the floor to the leaders.
HEIGHT = 0.45
# Leaders that are nearer the floor than this are no matches themselves: all are found.
LEAST_LEAD = 0.35


def cutoff(feedback: Feedback, scores: np.ndarray, strictness: float = 0.0) -> int:
    """How many of the unmarked pictures, whose scores descend, are believed to match.

    A `strictness` of 1 moves the cut almost up to the leaders, and -1 almost down to the floor.
    One fixed threshold serves worse: the harder the search, the lower all its scores.
    """
    if not len(scores):
        return 0
    weight = len(feedback.labels) / (len(feedback.labels) + HALFWAY_MARKS)
    floor = FIRST_FLOOR + weight * (LAST_FLOOR - FIRST_FLOOR)
    lead = max(float(scores[:LEADERS].mean()) - floor, LEAST_LEAD)
    return int(np.sum(scores > floor + lead * HEIGHT * (1 + 0.9 * strictness)))
