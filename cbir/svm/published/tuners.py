"""The articles' search strategies, for `cbir.svm.tuners`. None beats a grid or random search.

Their population sizes assume thousands of evaluations, so populations here grow with the budget,
up to the published size.
"""

import itertools

import numpy as np

from cbir.svm.trials import Trials

BITS = 10
DIGITS = 3
ANTS = 10


def _decode(bits: np.ndarray) -> np.ndarray:
    return bits.reshape(-1, BITS) @ 2.0 ** np.arange(BITS)[::-1] / (2**BITS - 1)


def _population(trials: Trials) -> int:
    return int(np.clip(2 * round(np.sqrt(trials.budget) / 2), 4, 100))


def genetic(trials: Trials, rng: np.random.Generator) -> None:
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


def ant_colony(trials: Trials, rng: np.random.Generator, mutate: bool = True) -> None:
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


def quantum(trials: Trials, rng: np.random.Generator) -> None:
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


def _descend(trials: Trials, unit: np.ndarray) -> None:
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
