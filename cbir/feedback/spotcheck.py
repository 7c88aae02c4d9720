"""A spot check: a few random questions, and what their answers say about the whole set."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Interval:
    """An estimate with its 90% interval."""

    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Estimate:
    precision: Interval
    missed: Interval


def _strata(count: int, cut: int) -> list[tuple[int, int]]:
    edges = sorted({0, cut, min(count, 2 * cut + 10), min(count, 5 * cut + 50), count})
    return list(zip(edges, edges[1:], strict=False))


def draw(scores: np.ndarray, cut: int, rng: np.random.Generator, n: int = 30) -> np.ndarray:
    """Distinct ranks (from 0) among the unmarked pictures, in the order in which to ask."""
    strata = _strata(len(scores), cut)
    ranks = [a + r for a, b in strata for r in rng.permutation(b - a)[: n // len(strata)]]
    return rng.permutation(np.array(ranks, np.intp))


def estimate(
    scores: np.ndarray, cut: int, answers: Mapping[int, bool], confirmed: int = 0
) -> Estimate:
    """`answers` maps drawn ranks to relevance; `confirmed` counts the pictures marked relevant."""
    rng = np.random.default_rng(0)
    inside, outside = np.zeros(2000), np.zeros(2000)
    for a, b in _strata(len(scores), cut):
        seen = [answer for rank, answer in answers.items() if a <= rank < b]
        rate = rng.beta(sum(seen) + 0.5, len(seen) - sum(seen) + 0.5, 2000)
        total = inside if a < cut else outside
        total += sum(seen) + rng.binomial(b - a - len(seen), rate)
    precision = (inside + confirmed) / max(cut + confirmed, 1)
    return Estimate(
        *(Interval(*np.quantile(x, [0.5, 0.05, 0.95]).tolist()) for x in (precision, outside))
    )
