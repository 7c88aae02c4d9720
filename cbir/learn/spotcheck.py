"""A spot check: a few random questions, and what their answers say about the whole set.

The marks cannot say it, because they were chosen for being doubtful. Nor can thirty answers
counted stratum by stratum, since they would leave thousands of low ranks all but unknown. So
the answers correct the pictures' calibrated chances, and the corrected chances are summed.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, log_expit, logit

QUESTIONS = 30
# The share of the questions that fall above the cut.
INSIDE = 0.45
# Ranks are counted from here, so that the first few do not differ much on a log scale.
OFFSET = 5
# Curves drawn from the prior, and drawn again from those by their fit to the answers.
CURVES = 10_000
SAMPLES = 1000
BANDS = 24
# The prior over corrections of the log-odds: a shift of all, and factors on their slope.
SHIFT_SPREAD = 1.5
STEEPNESS_SPREAD = 0.55
BEND = 0.4


@dataclass(frozen=True)
class Interval:
    """An estimate with its 90% interval."""

    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Estimate:
    """The share of the set that is wanted, and how many wanted pictures are outside it."""

    precision: Interval
    missed: Interval


def draw(count: int, cut: int, rng: np.random.Generator, n: int = QUESTIONS) -> np.ndarray:
    """Draw min(n, count) distinct ranks, counted from 0, in the order in which to ask.

    Of the `count` unmarked pictures, the first `cut` are in the set. One rank
    comes from each stratum. Strata are equal above the cut and widen below it.
    """
    n = min(n, count)
    inside = min(cut, max(round(INSIDE * n), n - (count - cut)))
    above = np.arange(inside + 1) * cut // max(inside, 1)
    below = _widening(cut, count, n - inside)
    return rng.permutation(np.concatenate([rng.integers(e[:-1], e[1:]) for e in (above, below)]))


def estimate(
    chances: np.ndarray, cut: int, answers: Mapping[int, bool], confirmed: int = 0
) -> Estimate:
    """Estimate from `answers`, which say for drawn ranks whether the picture is wanted.

    Skipped questions are left out. `confirmed` counts the pictures marked relevant: they belong
    to the set and are taken as right. An empty set has a precision of 1.
    """
    rng = np.random.default_rng(0)
    ranks = np.fromiter(answers, np.intp, len(answers))
    wanted = np.fromiter(answers.values(), bool, len(answers))
    if not len(chances):
        return Estimate(Interval(1.0, 1.0, 1.0), Interval(0.0, 0.0, 0.0))
    log_odds = logit(chances.clip(1e-6, 1 - 1e-6))
    level = log_odds[max(cut - 1, 0) : cut + 1].mean()
    heights = log_odds - level
    terms = np.vstack([np.ones(len(chances)), heights.clip(min=0), heights.clip(max=0)])
    curves = _prior_curves(level, rng)
    fit = log_expit(curves @ terms[:, ranks] * np.where(wanted, 1, -1)).sum(1)
    odds = np.exp(fit - fit.max())
    curves = rng.choice(curves, SAMPLES, p=odds / odds.sum())

    def matches(start: int, stop: int) -> np.ndarray:
        edges = _widening(start, stop, min(BANDS, stop - start))
        unasked = np.diff(edges) - np.diff(np.searchsorted(np.sort(ranks), edges))
        rates = expit(curves @ terms[:, (edges[:-1] + edges[1:] - 1) // 2])
        found = np.sum(wanted & (start <= ranks) & (ranks < stop))
        return found + rng.binomial(unasked, rates).sum(1)

    size = cut + confirmed
    precision = (matches(0, cut) + confirmed) / size if size else np.ones(1)
    return Estimate(_interval(precision), _interval(matches(cut, len(chances))))


def _prior_curves(level: float, rng: np.random.Generator) -> np.ndarray:
    """Coefficients (CURVES, 3): the log-odds at the cut, and the factors above and below it."""
    steepness = rng.lognormal(0, STEEPNESS_SPREAD, CURVES)
    above, below = steepness * rng.lognormal(0, BEND, (2, CURVES))
    return np.c_[rng.normal(level, SHIFT_SPREAD, CURVES), above, below]


def _widening(start: int, stop: int, strata: int) -> np.ndarray:
    """The edges of strata that are about equal in log rank, and none of them empty."""
    steps = np.arange(strata + 1)
    edges = np.geomspace(start + OFFSET, stop + OFFSET, strata + 1).round().astype(int) - OFFSET
    return np.minimum(np.maximum.accumulate(edges - steps), stop - strata) + steps


def _interval(samples: np.ndarray) -> Interval:
    return Interval(
        *np.quantile(samples, [0.5, 0.05, 0.95], method="nearest").astype(float).tolist()
    )
