"""Implicit feedback: the results that a user passed over on the way to those they marked.

Someone who crosses out wrong results leaves the right ones, and someone who ticks right ones
leaves the wrong ones ("click > skip above", Joachims et al., 2005). Which they saw is inferred from
the marks' places in the first ranking, so it needs no record and no order of marking.
"""

import numpy as np

# A mark from further down the first ranking was found some other way than by scrolling.
DEPTH = 200
# The rank of a mark that is not near the top of it at all.
UNSEEN = 10**9
# With this many marks, what was passed over adds nothing.
MOST_MARKS = 40
_MOST_PASSED = 60
# Nobody crosses out every plainly wrong result, so leaving one says nothing.
_PLAUSIBLE = 0.06
# Marks answer the first questions if they share this much of the smaller group with them.
_ANSWERING = 0.7
# All passed pictures together weigh this much for each mark, with 1 the most for one picture.
# People leave more right results unticked than wrong ones uncrossed.
_WEIGHT_OF_CROSS, _WEIGHT_OF_TICK = 2.0, 1.0


def one_sidedness(labels: np.ndarray) -> float:
    """1 if all marks are of one kind, and 0 once a quarter are of the other, or there are many."""
    if not 0 < len(labels) < MOST_MARKS:
        return 0.0
    return max(2 * abs(float(labels.mean())) - 1, 0) * min(2 - 2 * len(labels) / MOST_MARKS, 1)


def passed_over(
    ranks: np.ndarray, labels: np.ndarray, asked: np.ndarray, chances: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The ranks that were passed over, and their weights: above zero if presumed right.

    `ranks` are the marks' in the first ranking, `asked` its questions', and `chances` its own.
    """
    side = np.sign(labels.sum())
    own = np.sort(ranks[(labels == side) & (ranks < DEPTH)])
    is_answering = np.isin(ranks, asked).sum() >= _ANSWERING * min(len(ranks), len(asked))
    passed = np.setdiff1d(np.arange(0 if is_answering else own.max(initial=0)), ranks)
    passed = passed if side > 0 else passed[chances[passed] > _PLAUSIBLE]
    passed = passed[:: len(passed) // _MOST_PASSED + 1]
    # The more marks lie below a picture, the surer it is to have been looked at.
    below = len(own) - np.searchsorted(own, passed)
    total = one_sidedness(labels) * len(own) * (_WEIGHT_OF_TICK if side > 0 else _WEIGHT_OF_CROSS)
    return passed, -side * below * min(total / max(below.sum(), 1), 1 / max(len(own), 1))
