"""Cross-validation that copes with classes of a single example."""

import numpy as np
from sklearn.base import clone

from cbir.svm.base import Classifier
from cbir.svm.labels import signed_targets, stratified_order


def held_out_outputs(model: Classifier, X: np.ndarray, codes: np.ndarray, folds: int) -> np.ndarray:
    """Each row's decision values from a model that was trained without it.

    A class's only example must stay in every training set. It gets the outputs of a sure miss.
    """
    counts = np.bincount(codes)
    order = stratified_order(codes, np.random.default_rng(0))
    order = order[np.argsort(codes[order], kind="stable")]
    order = order[counts[codes[order]] > 1]
    outputs = -signed_targets(codes, len(counts))
    for fold in range(min(folds, len(order))):
        held = order[fold::folds]
        fitted = clone(model).fit(np.delete(X, held, axis=0), np.delete(codes, held))
        outputs[held] = fitted.decision_function(X[held])
    return outputs
