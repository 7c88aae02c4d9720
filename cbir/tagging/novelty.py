"""Which pictures belong to none of the classes (open-set recognition)."""

import numpy as np
from scipy.special import ndtr

# The share of the held-out examples below the level above which strangers are taken to be rare.
_LOW_SHARE = 0.35
_LEVELS = 200
# A picture whose best output leads the others' mean by this much keeps its class, given five
# examples a class. Examples from one shoot resemble each other more than the rest of their class
# does, and would set the threshold too high. That matters less, the more there are.
_LEAD, _LEAD_GROWTH = 0.45, 0.4


def threshold(held_out: np.ndarray, unlabelled: np.ndarray) -> float:
    """The best output below which a picture is more likely a stranger than of a class.

    Both are best outputs: the examples' when held out, and a sample's of the other pictures. The
    sample is a mixture of pictures like the examples and of strangers (as in Elkan and Noto, 2008).
    Where it has no more low outputs than the examples explain, nothing is rejected.
    """
    count = len(held_out)
    if count < 2 or not len(unlabelled):
        return -np.inf
    shares = np.linspace(0, 1, _LEVELS)
    levels = np.quantile(unlabelled, shares)
    width = 0.75 * held_out.std(ddof=1) * count**-0.2 + 1e-3
    below = ndtr((levels[:, None] - held_out) / width).mean(1)
    # One standard error more, so that a few examples reject nothing by chance.
    below = (below + np.sqrt(below * (1 - below) / count) + 0.25 / count).clip(max=1)
    members = min(np.mean(unlabelled > np.quantile(held_out, _LOW_SHARE)) / (1 - _LOW_SHARE), 1)
    # The strangers that a level rejects, less the members that it rejects.
    gain = shares - 2 * members * below
    return float(levels[gain.argmax()]) if gain.max() > 0 else -np.inf


def are_strangers(outputs: np.ndarray, limit: float, examples_per_class: float) -> np.ndarray:
    """`outputs` (n, classes) are on the scale of targets of -1 and +1."""
    best = outputs.max(1)
    others = (outputs.clip(min=-2).sum(1) - best) / (outputs.shape[1] - 1)
    return (best <= limit) & (best - others < _LEAD * (examples_per_class / 5) ** _LEAD_GROWTH)
