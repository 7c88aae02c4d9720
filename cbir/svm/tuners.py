"""Tuners behind one signature: `tuner(problem, budget, seed)` returns the best point it tried.

Each may try `budget` distinct points. The articles' population sizes assume thousands of
evaluations, so populations here grow with the budget, up to the published size.
"""

import contextlib
import itertools
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

BITS = 10
DIGITS = 3
ANTS = 10


@dataclass(frozen=True)
class Problem:
    """Maximise `score` within `bounds`, of shape (parameters, 2).

    Gradient steps descend `smooth_loss`, or climb the score if there is none.
    """

    score: Callable[[np.ndarray], float]
    bounds: np.ndarray
    smooth_loss: Callable[[np.ndarray], float] | None = None


@dataclass(frozen=True)
class Tuned:
    point: np.ndarray
    score: float
    evaluations: int


Tuner = Callable[[Problem, int, int], Tuned]


class _Spent(Exception):
    pass


class _Trials:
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
            raise _Spent  # The search has converged, and would never spend the rest.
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
            raise _Spent
        self.spent += 1
        return function(self.point(unit))


def _run(
    strategy: Callable[[_Trials, np.random.Generator], None],
    problem: Problem,
    budget: int,
    seed: int = 0,
) -> Tuned:
    if budget < 1:
        raise ValueError(f"A tuner needs a budget of at least 1, not {budget}.")
    trials = _Trials(problem, budget)
    with contextlib.suppress(_Spent):
        strategy(trials, np.random.default_rng(seed))
    return Tuned(trials.point(trials.best()), max(trials.scores.values()), trials.spent)


def _grid(trials: _Trials, rng: np.random.Generator) -> None:
    """The centres of the cells of the finest even grid that the budget covers."""
    steps = np.ones(trials.dimensions, int)
    while steps.prod() // steps.min() * (steps.min() + 1) <= trials.budget:
        steps[steps.argmin()] += 1
    for cell in itertools.product(*map(range, steps)):
        trials((np.array(cell) + 0.5) / steps)


def _random(trials: _Trials, rng: np.random.Generator) -> None:
    while True:
        trials(rng.random(trials.dimensions))


def _decode(bits: np.ndarray) -> np.ndarray:
    return bits.reshape(-1, BITS) @ 2.0 ** np.arange(BITS)[::-1] / (2**BITS - 1)


def _population(trials: _Trials) -> int:
    return int(np.clip(2 * round(np.sqrt(trials.budget) / 2), 4, 100))


def _genetic(trials: _Trials, rng: np.random.Generator) -> None:
    """Roulette selection and one-point crossover; the best so far replaces the worst.

    As the budget is spent, crossover falls from 0.8 to 0.6 and mutation rises from 0.008 to 0.08.
    The roulette runs on the lead over the worst, since accuracies themselves barely differ.
    """
    genes = rng.random((_population(trials), trials.dimensions * BITS)) < 0.5
    elite = genes[0].copy()
    while True:
        fitness = np.array([trials(_decode(individual)) for individual in genes])
        if fitness.max() > trials(_decode(elite)):
            elite = genes[fitness.argmax()].copy()
        worst = fitness.argmin()
        genes[worst], fitness[worst] = elite, trials(_decode(elite))
        lead = fitness - fitness.min() + 1e-9
        genes = genes[rng.choice(len(genes), len(genes), p=lead / lead.sum())]
        progress = trials.spent / trials.budget
        for pair in genes.reshape(-1, 2, genes.shape[1]):
            if rng.random() < 0.8 - 0.2 * progress:
                cut = rng.integers(1, genes.shape[1])
                pair[:, cut:] = pair[::-1, cut:].copy()
        genes ^= rng.random(genes.shape) < 0.008 + 0.072 * progress


def _ant_colony(trials: _Trials, rng: np.random.Generator, mutate: bool = True) -> None:
    """Each ant picks every decimal digit by pheromone^2 * visibility^4.

    The article defines neither visibility nor crowding. We take a digit's visibility from the best
    score of any path through it, and move an ant by a Gaussian step when it lands within 0.05 of
    a point already tried. The best ant of a round lays pheromone, and 30% evaporates. The
    article's Q only scales all pheromone alike, so it does not appear.
    """
    places = np.arange(trials.dimensions * DIGITS)
    values = 10 ** np.arange(DIGITS)[::-1]
    pheromone = np.ones((len(places), 10))
    record = np.full(pheromone.shape, -np.inf)
    while True:
        known = np.isfinite(record)
        visibility = np.ones(record.shape)
        if known.any():
            visibility[known] -= 0.5 * (record.max() - record[known]) / (np.ptp(record[known]) or 1)
        appeal = pheromone**2 * visibility**4
        paths, scores = [], []
        for _ in range(ANTS):
            path = np.array([rng.choice(10, p=row / row.sum()) for row in appeal])
            unit = path.reshape(-1, DIGITS) @ values / 10**DIGITS
            if mutate and any(np.abs(unit - tried).max() < 0.05 for tried in trials.scores):
                moved = (unit + rng.normal(0, 0.1, len(unit))) * 10**DIGITS
                whole = np.clip(moved, 0, 10**DIGITS - 1).astype(int)
                path, unit = (whole[:, None] // values % 10).ravel(), whole / 10**DIGITS
            paths.append(path)
            scores.append(trials(unit))
            record[places, path] = np.maximum(record[places, path], scores[-1])
        pheromone = np.maximum(0.7 * pheromone, 0.05)
        pheromone[places, paths[np.argmax(scores)]] += 1


def _quantum(trials: _Trials, rng: np.random.Generator) -> None:
    """Qubits are observed as bits and rotated toward the best; gradient steps refine the winner.

    A qubit is an angle, whose cosine and sine are its amplitudes. The last quarter of the budget
    goes to the descent, by finite differences. Its end is kept only if it scores better.
    """
    angles = np.full((_population(trials), trials.dimensions * BITS), np.pi / 4)
    best, best_score = np.zeros(angles.shape[1], bool), -np.inf
    for angle in itertools.cycle(angles):
        bits = rng.random(len(angle)) < np.sin(angle) ** 2
        score = trials(_decode(bits))
        if score > best_score:
            best, best_score = bits, score
        angle += 0.08 * np.pi * (best.astype(int) - bits)
        np.clip(angle, 0.08 * np.pi, 0.42 * np.pi, out=angle)
        if trials.spent >= 0.75 * trials.budget:
            break
    _descend(trials, _decode(best))


def _descend(trials: _Trials, unit: np.ndarray) -> None:
    length, loss = 0.05, trials.loss(unit)
    while length > 1e-3:
        nudges = np.where(unit < 0.5, 1e-3, -1e-3)
        gradient = np.array([trials.loss(unit + row) - loss for row in np.diag(nudges)]) / nudges
        moved = np.clip(unit - length * gradient / (np.linalg.norm(gradient) or 1), 0, 1)
        if (new_loss := trials.loss(moved)) < loss:
            unit, loss = moved, new_loss
            trials(unit)
        else:
            length /= 2


TUNERS: dict[str, Tuner] = {
    "grid": partial(_run, _grid),
    "random": partial(_run, _random),
    "genetic": partial(_run, _genetic),
    "ant": partial(_run, _ant_colony),
    "quantum": partial(_run, _quantum),
}

# The baseline that the mutating colony's article compares itself with.
plain_ant_colony: Tuner = partial(_run, partial(_ant_colony, mutate=False))
