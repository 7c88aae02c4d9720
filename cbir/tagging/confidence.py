"""Outputs to probabilities, by temperature scaling (Guo et al., 2017) on held-out outputs."""

import numpy as np

# Where there is nothing to hold out, the factor is this. It is typical for LS-SVMs on photos.
_TYPICAL_SHARPNESS = 4.0


def probabilities(outputs: np.ndarray, sharpness: float) -> np.ndarray:
    odds = np.exp(sharpness * (outputs - outputs.max(1, keepdims=True)))
    return odds / odds.sum(1, keepdims=True)


def fit_sharpness(outputs: np.ndarray, codes: np.ndarray) -> float:
    """The factor under which the true classes are most likely, found by bisection.

    As in Platt's scaling, one imagined mistake keeps a flawless record from meaning certainty.
    A weak prior on the factor's logarithm decides where there are few points.
    """
    rows = np.arange(len(codes))
    doubt = 1 / (len(codes) + 2)
    rivals = outputs.copy()
    rivals[rows, codes] = -np.inf
    wanted = np.sum((1 - doubt) * outputs[rows, codes] + doubt * rivals.max(1))
    low, high = -5.0, 3.0
    for _ in range(16):
        middle = (low + high) / 2
        sharpness = _TYPICAL_SHARPNESS * np.exp(middle)
        slope = sharpness * (wanted - np.sum(probabilities(outputs, sharpness) * outputs)) - middle
        low, high = (middle, high) if slope > 0 else (low, middle)
    return float(sharpness)
