"""The one adapter through which searches and tagging use a scikit-learn classifier."""

from collections.abc import Callable
from typing import Any

import numpy as np

from cbir.errors import CbirError


def check_estimator(estimator: Any) -> None:
    if isinstance(estimator, type):
        name = estimator.__name__
        raise CbirError(f"{name} is a class. Give an instance of it, such as {name}().")
    if not (hasattr(estimator, "decision_function") or hasattr(estimator, "predict_proba")):
        raise CbirError(f"{estimator!r} has neither decision_function nor predict_proba.")
    # Three classes make three pairs, so the shape of the outputs would not give this away.
    for name, value in estimator.get_params().items():
        if name.endswith("decision_function_shape") and value == "ovo":
            raise CbirError(f'An output for each class is needed. Set {name}="ovr".')


def fit_estimator(
    estimator: Any, vectors: np.ndarray, codes: np.ndarray
) -> Callable[[np.ndarray], np.ndarray]:
    """Train a clone, and return its decision function: (n, classes), or (n,) for two classes."""
    from sklearn.base import clone

    def explained(method: Callable[..., Any], *arguments: np.ndarray) -> Any:
        try:
            return method(*arguments)
        except ValueError as error:
            remedy = "Change it, or leave the choice to cbir."
            raise CbirError(f"The classifier could not be trained. {remedy} {error}") from error

    fitted = explained(clone(estimator).fit, vectors, codes)

    def decide(points: np.ndarray) -> np.ndarray:
        if hasattr(fitted, "decision_function"):
            return explained(fitted.decision_function, points)
        chances = explained(fitted.predict_proba, points)
        return chances[:, 1] - chances[:, 0] if chances.shape[1] == 2 else chances

    return decide
