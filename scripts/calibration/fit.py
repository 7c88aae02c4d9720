"""Fit the network of cbir/learn/calibration.py to the searches that simulate.py has left in WORK.

python scripts/calibration/fit.py WORK                   # writes cbir/learn/calibration.npz
python scripts/calibration/fit.py WORK --hold-out dtd10  # leaves that set out, and reports on it
"""

import argparse
import pickle
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import expit
from sklearn.neural_network import MLPClassifier

from cbir.learn import calibration

# Longer training learns the sets' classes by heart, and does worse on held-out sets.
NETWORKS, HIDDEN, EPOCHS, PENALTY, RATE = 4, (48, 24), 6, 0.15, 3e-3

State = dict[str, Any]


def sets_of(state: State) -> set[str]:
    return {name.removesuffix("-bursts") for name in state["sets"]}


def inputs_of(states: Sequence[State], names: Sequence[str]) -> np.ndarray:
    return np.column_stack(
        [np.concatenate([x["features"][name] for x in states]) for name in names]
    )


def fit(states: Sequence[State], names: Sequence[str]) -> list[np.ndarray]:
    """Each band counts once, and in each epoch is wanted or not by its share of wanted pictures."""
    inputs = inputs_of(states, names)
    shares = np.concatenate([each["wanted"] / each["sizes"] for each in states])
    mean, spread = inputs.mean(0), inputs.std(0) + 1e-6
    networks = []
    for seed in range(NETWORKS):
        rng = np.random.default_rng(seed)
        model = MLPClassifier(
            HIDDEN, alpha=PENALTY, batch_size=512, learning_rate_init=RATE, random_state=seed
        )
        for epoch in range(EPOCHS):
            model.partial_fit(
                (inputs - mean) / spread, rng.random(len(shares)) < shares, classes=[0, 1]
            )
            model._optimizer.learning_rate_init = RATE * (1 - (epoch + 1) / EPOCHS) + 1e-4
        weights, biases = list(model.coefs_), list(model.intercepts_)
        weights[0] = weights[0] / spread[:, None]
        biases[0] = biases[0] - mean @ weights[0]
        networks.append([np.vstack(layer) for layer in zip(weights, biases, strict=True)])
    return [np.array(layer, np.float32) for layer in zip(*networks, strict=True)]


def report(states: Sequence[State], names: Sequence[str], layers: list[np.ndarray]) -> None:
    """The reliability table, over bands."""
    log_odds = (calibration.predict(layers, inputs_of([each], names)) for each in states)
    chances = expit(np.concatenate([calibration.falling(each) for each in log_odds]))
    shares = np.concatenate([each["wanted"] / each["sizes"] for each in states])
    tenths = (10 * chances).astype(int)
    for tenth in np.unique(tenths):
        own = tenths == tenth
        print(
            f"chance {chances[own].mean():.2f}  wanted {shares[own].mean():.2f}  of {own.sum():,}"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("work", type=Path, nargs="+")
    parser.add_argument("--hold-out", metavar="SET", nargs="+", default=[])
    parser.add_argument("--to", type=Path, help="write the weights here")
    args = parser.parse_args()

    files = [file for work in args.work for file in sorted(work.glob("searches *.pickle"))]
    states = [state for file in files for state in pickle.loads(file.read_bytes())]
    names, held_out = list(states[0]["features"]), set(args.hold_out)
    layers = fit([each for each in states if not held_out & sets_of(each)], names)
    report([each for each in states if not held_out or sets_of(each) <= held_out], names, layers)
    if target := args.to or (None if held_out else calibration.WEIGHTS):
        np.savez(target, *layers, features=names)


if __name__ == "__main__":
    main()
