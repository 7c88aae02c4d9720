"""Multiple-instance learning: which region of each marked picture was meant.

A first choice is fitted and then revised, as in MI-SVM (Andrews et al., 2002). Each picture is
revised by the model of all the others, since its own weight would hold it to its first choice.
More passes measured no gain.
"""

from dataclasses import replace

import numpy as np

from cbir.learn import lssvm
from cbir.learn.feedback import CODE_SCALE, Bags, Feedback, join, project
from cbir.learn.kernel import MixedKernel
from cbir.learn.mix import default_mix
from cbir.svm.core import solve

# The first choice compares a picture with at most this many right ones, and as many others.
_COMPARED = 40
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

    def taking(chosen: np.ndarray) -> Feedback:
        ours, theirs = marked.at(chosen[: len(marked)]), examples.at(chosen[len(marked) :])
        return replace(feedback, marked=ours, examples=theirs, background=background)

    groups = (marked, examples)
    near_words = [x.affinity for x in groups if x.affinity is not None and x.affinity.ndim == 2]
    chosen = np.concatenate(near_words).argmax(1) if near_words else _first_choice(feedback)
    if len(marked):
        directions = np.split(_held_out_directions(taking(chosen)), [len(marked)])
        chosen = np.concatenate(list(map(_best, groups, directions)))
    taught = taking(chosen)
    if passed := feedback.passed:
        labelled, labels = taught.labelled()
        right = labelled.vectors[labels > 0, feedback.layout.whole_width :]
        products = project(passed.instances, right.sum(0) / max(len(right), 1))
        taught = replace(
            taught, passed=passed.at(instance_scores(products, passed.affinity).argmax(1))
        )
    return taught, chosen


def _first_choice(feedback: Feedback) -> np.ndarray:
    """What resembles the user's boxes or, without any, what sets the right pictures apart."""
    codes = np.concatenate([feedback.marked.instances, feedback.examples.instances])
    is_right = np.append(feedback.labels > 0, np.ones(len(feedback.examples), bool))
    # All the instances of a picture with a box are that box.
    if (is_boxed := is_right & (codes == codes[:, :1]).all((1, 2))).any():
        return project(codes, codes[is_boxed, 0].mean(0)).argmax(1)
    if is_right.sum() < 2 or not len(feedback.marked):
        return np.zeros(len(codes), np.intp)
    others = np.concatenate([codes[~is_right], feedback.background.instances])
    own = _most_distinctive(codes[is_right], others[:_COMPARED])
    chosen = project(codes, codes[is_right, own].mean(0)).argmax(1)
    chosen[is_right] = own
    return chosen


def _most_distinctive(right: np.ndarray, others: np.ndarray) -> np.ndarray:
    """The instance of each right picture that recurs in the rest of them, and not in the others.

    It is diverse density (Maron and Lozano-Perez, 1998), with means of cosines for its products.
    """
    count = min(len(right), _COMPARED)
    peers = np.concatenate([right[:count], others]).swapaxes(0, 1).astype(np.float32, order="C")
    chosen = np.zeros(len(right), np.intp)
    for place, own in enumerate(right):
        nearest = (peers @ own.T.astype(np.float32)).max(0)
        recurrence = nearest[:count][np.arange(count) != place].mean(0)
        chosen[place] = (recurrence - nearest[count:].mean(0)).argmax()
    return chosen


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
