"""Multiple-instance learning: which region of each marked picture was meant.

It alternates between a fit and a choice, as MI-SVM does (Andrews et al., 2002). Each picture
chooses by the model of all the others, since its own weight would hold it to its first choice.
"""

from dataclasses import replace

import numpy as np

from cbir.learn import lssvm
from cbir.learn.feedback import CODE_SCALE, Bags, Feedback, join
from cbir.learn.kernel import MixedKernel
from cbir.learn.mix import default_mix
from cbir.svm.core import solve

PASSES = 2
# With so many marks one pass is enough, and each costs their number cubed.
_MANY_MARKS = 300
# The kernel's mean slope, which puts its linear part on the scale of scores.
LINEAR_SLOPE = 0.6


def instance_scores(products: np.ndarray, affinity: np.ndarray | None) -> np.ndarray:
    """Linear scores (n, instances), from each instance's product with a model's direction."""
    if affinity is None or affinity.ndim < 2:
        return LINEAR_SLOPE * products
    return LINEAR_SLOPE * products + lssvm.WORDS_GAIN * affinity


def choose_instances(feedback: Feedback) -> tuple[Feedback, np.ndarray]:
    """The feedback with one instance a picture, and which it is for each mark, then example.

    A right picture teaches its best instance, and a wrong one its most misleading.
    """
    marked, examples, background = feedback.marked, feedback.examples, feedback.background
    spread = np.arange(len(background)) % background.instances.shape[1]
    background = background.at(_nearest_to_words(background, spread))
    chosen = [_nearest_to_words(x, np.zeros(len(x), np.intp)) for x in (marked, examples)]
    passes = 0 if not len(marked) else PASSES if len(marked) < _MANY_MARKS else 1
    for left in range(passes, -1, -1):
        single = replace(
            feedback,
            marked=marked.at(chosen[0]),
            examples=examples.at(chosen[1]),
            background=background,
        )
        if left:
            directions = np.split(_held_out_directions(single), [len(marked)])
            chosen = [_best(*each) for each in zip((marked, examples), directions, strict=True)]
    return single, np.concatenate(chosen)


def _nearest_to_words(bags: Bags, otherwise: np.ndarray) -> np.ndarray:
    return otherwise if bags.affinity is None or bags.affinity.ndim < 2 else bags.affinity.argmax(1)


def _best(bags: Bags, directions: np.ndarray) -> np.ndarray:
    products = np.einsum("nid,nd->ni", bags.instances, directions) / CODE_SCALE
    return instance_scores(products, bags.affinity).argmax(1)


def _held_out_directions(feedback: Feedback) -> np.ndarray:
    """For each labelled picture, the regions' part of the direction that is fitted without it."""
    labelled, labels = feedback.labelled()
    kernel = MixedKernel.of(feedback.layout, default_mix(feedback))
    vectors, count = join(labelled, feedback.background).vectors, len(labels)
    residuals, ridge = np.zeros(len(vectors)), np.full(len(vectors), lssvm.BACKGROUND_RIDGE)
    residuals[:count], ridge[:count] = labels - lssvm.Prior.of(feedback)(labelled), lssvm.RIDGE
    solution = solve(kernel(vectors, vectors), residuals, ridge, bias=0.0)
    regions = (vectors * kernel.weights)[:, feedback.layout.whole_width :]
    # Leaving out point j takes alpha[j] / inverse[j, j] times the inverse's row j from alpha.
    own = solution.whitener[:, :count]
    shares = solution.alpha[:count] / np.einsum("ij,ij->j", own, own)
    return solution.alpha @ regions - shares[:, None] * (own.T @ (solution.whitener @ regions))
