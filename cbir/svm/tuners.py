"""Tuners: `tuner(problem, budget, seed)` tries `budget` distinct points, and returns the best."""

import contextlib
import itertools
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from cbir.svm.published import tuners as published
from cbir.svm.trials import BudgetSpentError, Problem, Trials


@dataclass(frozen=True)
class Tuned:
    point: np.ndarray
    score: float
    evaluations: int


Tuner = Callable[[Problem, int, int], Tuned]


def _run(
    strategy: Callable[[Trials, np.random.Generator], None],
    problem: Problem,
    budget: int,
    seed: int = 0,
) -> Tuned:
    if budget < 1:
        raise ValueError(f"A tuner needs a budget of at least 1, not {budget}.")
    trials = Trials(problem, budget)
    with contextlib.suppress(BudgetSpentError):
        strategy(trials, np.random.default_rng(seed))
    return Tuned(trials.point(trials.best()), max(trials.scores.values()), trials.spent)


def _grid(trials: Trials, rng: np.random.Generator) -> None:
    """The centres of the cells of the finest even grid that the budget covers."""
    steps = np.ones(trials.dimensions, int)
    while steps.prod() // steps.min() * (steps.min() + 1) <= trials.budget:
        steps[steps.argmin()] += 1
    for cell in itertools.product(*map(range, steps)):
        trials((np.array(cell) + 0.5) / steps)


def _random(trials: Trials, rng: np.random.Generator) -> None:
    while True:
        trials(rng.random(trials.dimensions))


TUNERS: dict[str, Tuner] = {
    "grid": partial(_run, _grid),
    "random": partial(_run, _random),
    "genetic": partial(_run, published.genetic),
    "ant": partial(_run, published.ant_colony),
    "quantum": partial(_run, published.quantum),
}

# The baseline that the mutating colony's article compares itself with.
plain_ant_colony: Tuner = partial(_run, partial(published.ant_colony, mutate=False))
