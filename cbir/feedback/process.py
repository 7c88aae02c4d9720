"""The default model: a weighted LS-SVM, read as a Gaussian process.

Weights follow Suykens et al. (2002), but come from leave-one-out scores and not from residuals:
a wrong mark pulls the fit toward itself, and so hides its own residual.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from cbir.feedback.evidence import Evidence, Items, join
from cbir.feedback.kernel import Kernel
from cbir.svm.core import Solution, solve

RIDGE = 0.2
# The background is only presumed irrelevant, so each of its pictures counts for little.
BACKGROUND_RIDGE = 5.0
# The held-out score at which a picture is as likely wanted as not. It is below zero because
# scores shrink toward the default answer.
UNDECIDED = -0.4
# Halfway between the held-out scores of plainly relevant and plainly irrelevant pictures.
MIDDLE = -0.2
# Log-odds of being wanted, for each unit of held-out score.
SLOPE = 4.5
# The odds that a mark is a slip, before looking at the others.
SLIP_ODDS = 0.03
# Score for each unit of cosine with the words.
WORDS_GAIN = 8.0
# Rows scored at once, to bound memory with thousands of marks.
BLOCK = 2048


@dataclass(frozen=True)
class Prior:
    """The score far from every mark: -1, raised by affinity with the words of a text search."""

    usual_affinity: float

    @classmethod
    def of(cls, evidence: Evidence) -> "Prior":
        affinity = evidence.background.affinity
        return cls(0.0 if affinity is None or len(affinity) == 0 else float(np.median(affinity)))

    def __call__(self, items: Items) -> np.ndarray:
        if items.affinity is None:
            return np.full(len(items), -1, np.float32)
        return (WORDS_GAIN * (items.affinity - self.usual_affinity) - 1).astype(np.float32)


@dataclass(frozen=True)
class Process:
    """A fitted model. `support` holds the marks, then the examples, then the background."""

    kernel: Kernel
    prior: Prior
    support: np.ndarray
    solution: Solution
    # For each mark, how far on its wrong side the others would score it.
    contradiction: np.ndarray

    def score(self, items: Items) -> np.ndarray:
        scores = self.prior(items)
        for start in range(0, len(items), BLOCK):
            rows = slice(start, start + BLOCK)
            scores[rows] += self.solution.predict(self.kernel(items.vectors[rows], self.support))
        return scores

    def covariance(self, items: Items) -> np.ndarray:
        cross = self.kernel(items.vectors, self.support)
        return self.solution.covariance(cross, self.kernel(items.vectors, items.vectors))


def fit(evidence: Evidence, mix: Mapping[str, float]) -> Process:
    """Solve once to judge every point by the others, and again with the doubtful ones lighter."""
    kernel, prior = Kernel.mixing(evidence.layout, mix), Prior.of(evidence)
    answered, labels = evidence.answers()
    train = join(answered, evidence.background)
    marks, background = slice(len(evidence.labels)), slice(len(labels), None)
    expected = prior(train)
    # The background brings no news: it only holds the score to the prior.
    surprise = np.concatenate([labels - prior(answered), np.zeros(len(evidence.background))])
    ridge = np.full(len(train), RIDGE)
    ridge[background] = BACKGROUND_RIDGE
    gram = kernel(train.vectors, train.vectors)

    held_out = expected + solve(gram, surprise, ridge, bias=0.0).leave_one_out()
    log_odds = (SLOPE * (held_out - UNDECIDED)).clip(-20, 20)
    ridge[marks] += SLIP_ODDS * np.exp(-evidence.labels * log_odds[marks])
    ridge[background] /= expit(-log_odds[background])
    solution = solve(gram, surprise, ridge, bias=0.0)
    contradiction = evidence.labels * (MIDDLE - held_out[marks])
    return Process(kernel, prior, train.vectors, solution, contradiction)
