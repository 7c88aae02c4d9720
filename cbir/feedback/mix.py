"""Which kind of similar is meant: the shares of colour, texture and subject in the kernel."""

from collections.abc import Mapping

import numpy as np

from cbir.errors import CbirError
from cbir.feedback import process
from cbir.feedback.evidence import Evidence
from cbir.feedback.kernel import KINDS, Kernel, from_similarity
from cbir.svm.core import solve

DEFAULT_WEIGHTS = {"color": 1.0, "texture": 1.0, "subject": 4.5}
# A model knows most before any mark. Marks then teach colour and texture which differences
# matter, so its default weight sinks toward this one.
LATE_SUBJECT_WEIGHT = 1.5
SUBJECT_HALF_LIFE = 20
# Each rival of the default mix multiplies one kind's weight by one of these.
BOOSTS = (0.3, 3.0, 10.0, 40.0)
# A rival's log prior falls by this much for each unit of log boost.
RELUCTANCE = 1.0
# More answers than this change the mix little, and cost their number cubed.
MOST_ANSWERS = 200


def fixed_mix(layout: Mapping[str, slice], pinned: Mapping[str, float] | None) -> dict[str, float]:
    """The pinned or default mix, over the kinds of view that are present, summing to 1."""
    kinds = list(dict.fromkeys(KINDS[name] for name in layout))
    weights = DEFAULT_WEIGHTS if pinned is None else pinned
    total = sum(weights.get(kind, 0.0) for kind in kinds)
    is_valid = all(kind in DEFAULT_WEIGHTS and weight >= 0 for kind, weight in weights.items())
    if not (is_valid and 0 < total < np.inf):
        raise CbirError(
            f"The mix {dict(weights)} cannot be used. Give weights of zero or more, "
            f"at least one of them above zero, for: {', '.join(kinds)}."
        )
    return {kind: weights.get(kind, 0.0) / total for kind in kinds}


def learn_mix(evidence: Evidence) -> dict[str, float]:
    """Average the default mix and its rivals, each by how well it explains the answers.

    This is the evidence framework (MacKay, 1992) on a grid. The kernel's amplitude is
    integrated out, so that a mix gains nothing by matching the mere size of the labels.
    """
    youth = 0.5 ** (len(evidence.labels) / SUBJECT_HALF_LIFE)
    subject = youth * DEFAULT_WEIGHTS["subject"] + (1 - youth) * LATE_SUBJECT_WEIGHT
    default = fixed_mix(evidence.layout, DEFAULT_WEIGHTS | {"subject": subject})
    answered, labels = evidence.answers()
    if len(default) < 2 or len(labels) < 2:
        return default
    rows = slice(None, None, -(-len(labels) // MOST_ANSWERS))
    answered, labels = answered.take(rows), labels[rows]
    targets = labels - process.Prior.of(evidence)(answered)
    kernels = [Kernel.mixing(evidence.layout, {kind: 1.0}) for kind in default]
    cosines = np.array([k.similarity(answered.vectors, answered.vectors) for k in kernels])

    boosts = np.vstack(
        [np.ones(len(default)), *(1 + (b - 1) * np.eye(len(default)) for b in BOOSTS)]
    )
    mixes = boosts * list(default.values())
    mixes /= mixes.sum(1, keepdims=True)
    grams = from_similarity(np.tensordot(mixes, cosines, 1))
    log_prior = -RELUCTANCE * np.abs(np.log(boosts)).sum(1)
    log_odds = log_prior + [_log_evidence(gram, targets) for gram in grams]
    odds = np.exp(log_odds - log_odds.max())
    return dict(zip(default, (odds @ mixes / odds.sum()).tolist(), strict=True))


def _log_evidence(gram: np.ndarray, targets: np.ndarray) -> float:
    solution = solve(gram, targets, process.RIDGE, bias=0.0)
    # The 2 is a weak prior on the amplitude: without it, targets of zero have infinite evidence.
    misfit = np.log(targets @ solution.alpha + 2)
    return np.log(solution.whitener.diagonal()).sum() - len(targets) / 2 * misfit
