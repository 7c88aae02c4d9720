"""What a tuner optimises, and the budget that every strategy draws on."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Problem:
    """Maximise `score` within `bounds`, of shape (parameters, 2).

    Gradient steps descend `smooth_loss`, or climb the score if there is none.
    """

    score: Callable[[np.ndarray], float]
    bounds: np.ndarray
    smooth_loss: Callable[[np.ndarray], float] | None = None


class BudgetSpentError(Exception):
    pass


class Trials:
    """Scores points of the unit cube, remembers them, and ends the search at the budget."""

    def __init__(self, problem: Problem, budget: int) -> None:
        self.problem, self.budget = problem, budget
        self.dimensions = len(problem.bounds)
        self.scores: dict[tuple[float, ...], float] = {}
        self.spent = self._repeats = 0

    def __call__(self, unit: np.ndarray) -> float:
        key = tuple(unit)
        if key not in self.scores:
            self.scores[key] = self._evaluate(self.problem.score, unit)
        elif (repeats := self._repeats + 1) > 100 * self.budget:
            raise BudgetSpentError  # The search has converged, and would never spend the rest.
        else:
            self._repeats = repeats
        return self.scores[key]

    def loss(self, unit: np.ndarray) -> float:
        smooth = self.problem.smooth_loss
        return self._evaluate(smooth, unit) if smooth else -self(unit)

    def best(self) -> np.ndarray:
        return np.array(max(self.scores, key=self.scores.__getitem__))

    def point(self, unit: np.ndarray) -> np.ndarray:
        low, high = self.problem.bounds.T
        return low + unit * (high - low)

    def _evaluate(self, function: Callable[[np.ndarray], float], unit: np.ndarray) -> float:
        if self.spent == self.budget:
            raise BudgetSpentError
        self.spent += 1
        return function(self.point(unit))
