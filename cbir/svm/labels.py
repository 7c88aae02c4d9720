"""Class codes (0 to k - 1) as regression targets, and samples and folds that keep every class."""

from collections.abc import Callable

import numpy as np


def one_against_rest(codes: np.ndarray, classes: int) -> np.ndarray:
    """Targets of +1 and -1, shape (n, classes)."""
    return np.where(codes[:, None] == np.arange(classes), 1.0, -1.0)


def signed_targets(codes: np.ndarray, classes: int) -> np.ndarray:
    """As `one_against_rest`, but two classes need only the second's column, shape (n,)."""
    targets = one_against_rest(codes, classes)
    return targets[:, 1] if classes == 2 else targets


def winners(outputs: np.ndarray) -> np.ndarray:
    """The class code that each row of outputs stands for."""
    return (outputs > 0).astype(int) if outputs.ndim == 1 else outputs.argmax(1)


def margins(outputs: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """By how much each row's given class leads the best of the others."""
    if outputs.ndim == 1:
        return 2 * outputs * (2 * codes - 1)
    own = codes[:, None] == np.arange(outputs.shape[1])
    return outputs[own] - np.where(own, -np.inf, outputs).max(1)


def stratified_order(codes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A shuffle that starts with one of each class, and whose every start is in proportion."""
    position = np.empty(len(codes))
    for code in np.unique(codes):
        members = np.flatnonzero(codes == code)
        position[members] = rng.permutation(len(members)) / len(members)
    return np.lexsort((rng.random(len(codes)), position))


def stratified_sample(codes: np.ndarray, size: int, rng: np.random.Generator) -> np.ndarray:
    """Sorted rows of a sample in proportion, enlarged if need be to hold every class."""
    return np.sort(stratified_order(codes, rng)[: max(size, len(np.unique(codes)))])


def held_out_outputs(fit: Callable, X: np.ndarray, codes: np.ndarray, folds: int) -> np.ndarray:
    """Each row's decision values, from the function that `fit(X, codes)` returns without it.

    A class's only example must stay in every training set. It gets the outputs of a sure miss.
    """
    counts = np.bincount(codes)
    order = stratified_order(codes, np.random.default_rng(0))
    order = order[np.argsort(codes[order], kind="stable")]
    order = order[counts[codes[order]] > 1]
    outputs = -signed_targets(codes, len(counts))
    for fold in range(min(folds, len(order))):
        held = order[fold::folds]
        outputs[held] = fit(np.delete(X, held, axis=0), np.delete(codes, held))(X[held])
    return outputs
