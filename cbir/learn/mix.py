"""Which kind of similar is meant: the shares of colour, texture and subject in the kernel."""

from collections.abc import Mapping

import numpy as np

from cbir.errors import CbirError
from cbir.learn import lssvm
from cbir.learn.feedback import Feedback, Layout
from cbir.learn.kernel import MixedKernel, from_similarity
from cbir.svm.core import solve

DEFAULT_WEIGHTS = {"color": 1.0, "texture": 1.0, "subject": 4.5}
# Colour and texture gain more from marks than a model does, so its weight decays to this one.
LATE_SUBJECT_WEIGHT = 1.5
SUBJECT_HALF_LIFE = 20
# Each alternative to the default mix multiplies one kind's weight by one of these.
BOOSTS = (0.3, 3.0, 10.0, 40.0)
# An alternative's log prior falls by this much for each unit of log boost.
BOOST_PENALTY = 1.0
# More answers than this change the mix little, and cost their number cubed.
MOST_ANSWERS = 200


def fixed_mix(layout: Layout, pinned: Mapping[str, float] | None) -> dict[str, float]:
    """The pinned or default mix, over the kinds of view that are present, summing to 1."""
    kinds = list(dict.fromkeys(layout.kinds.values()))
    weights = DEFAULT_WEIGHTS if pinned is None else pinned
    total = sum(weights.get(kind, 0.0) for kind in kinds)
    is_valid = all(kind in DEFAULT_WEIGHTS and weight >= 0 for kind, weight in weights.items())
    if not (is_valid and 0 < total < np.inf):
        raise CbirError(
            f"The mix {dict(weights)} cannot be used. Give weights of zero or more, "
            f"at least one of them above zero, for: {', '.join(kinds)}."
        )
    return {kind: weights.get(kind, 0.0) / total for kind in kinds}


def default_mix(feedback: Feedback) -> dict[str, float]:
    """The pinned mix, or else the prior one for so many marks."""
    decay = 0.5 ** (len(feedback.labels) / SUBJECT_HALF_LIFE)
    subject = decay * DEFAULT_WEIGHTS["subject"] + (1 - decay) * LATE_SUBJECT_WEIGHT
    weights = {**DEFAULT_WEIGHTS, **feedback.trust, "subject": subject}
    return fixed_mix(feedback.layout, feedback.mix or weights)


def learn_mix(feedback: Feedback) -> dict[str, float]:
    """Average the default mix and its alternatives, each weighted by its marginal likelihood.

    This is the evidence framework (MacKay, 1992) on a grid. The kernel's amplitude is
    integrated out, so that a mix gains nothing by matching the mere size of the labels.
    """
    default = default_mix(feedback)
    labelled, labels = feedback.labelled()
    if len(default) < 2 or len(labels) < 2:
        return default
    rows = slice(None, None, -(-len(labels) // MOST_ANSWERS))
    labelled, labels = labelled[rows], labels[rows]
    targets = labels - lssvm.Prior.of(feedback)(labelled)
    kernels = [MixedKernel.of(feedback.layout, {kind: 1.0}) for kind in default]
    cosines = np.array([k.similarity(labelled.vectors, labelled.vectors) for k in kernels])

    boosts = np.vstack(
        [np.ones(len(default)), *(1 + (b - 1) * np.eye(len(default)) for b in BOOSTS)]
    )
    mixes = boosts * list(default.values())
    mixes /= mixes.sum(1, keepdims=True)
    grams = from_similarity(np.tensordot(mixes, cosines, 1))
    log_prior = -BOOST_PENALTY * np.abs(np.log(boosts)).sum(1)
    log_odds = log_prior + [_log_evidence(gram, targets) for gram in grams]
    odds = np.exp(log_odds - log_odds.max())
    return dict(zip(default, (odds @ mixes / odds.sum()).tolist(), strict=True))


def _log_evidence(gram: np.ndarray, targets: np.ndarray) -> float:
    solution = solve(gram, targets, lssvm.RIDGE, bias=0.0)
    # The 2 is a weak prior on the amplitude: without it, targets of zero have infinite evidence.
    misfit = np.log(targets @ solution.alpha + 2)
    return np.log(solution.whitener.diagonal()).sum() - len(targets) / 2 * misfit
