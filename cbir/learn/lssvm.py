"""The default model: a weighted LS-SVM, read as a Gaussian process.

Weights follow Suykens et al. (2002), but come from leave-one-out scores and not from residuals:
a wrong mark pulls the fit toward itself, and so hides its own residual.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from cbir.learn.feedback import Bags, Feedback, join
from cbir.learn.kernel import MixedKernel
from cbir.svm.core import Solution, solve

RIDGE = 0.2
# The background is only presumed irrelevant, so its noise variance is large.
BACKGROUND_RIDGE = 5.0
# The held-out score at which a picture is as likely wanted as not. It is below zero because
# scores shrink toward the default answer.
UNDECIDED = -0.4
# Log-odds of being wanted, for each unit of held-out score.
SLOPE = 4.5
# The prior odds that a mark is wrong.
SLIP_ODDS = 0.03
# Score for each unit of cosine with the words.
WORDS_GAIN = 12.0
# Rows scored at once, to bound memory with thousands of marks.
BLOCK = 2048


@dataclass(frozen=True)
class Prior:
    """The prior mean: -1, raised by the cosine with the words of a text search."""

    usual_affinity: float

    @classmethod
    def of(cls, feedback: Feedback) -> "Prior":
        affinity = feedback.background.affinity
        return cls(0.0 if affinity is None or len(affinity) == 0 else float(np.median(affinity)))

    def __call__(self, bags: Bags) -> np.ndarray:
        if bags.affinity is None:
            return np.full(len(bags), -1, np.float32)
        return (WORDS_GAIN * (bags.affinity - self.usual_affinity) - 1).astype(np.float32)


@dataclass(frozen=True)
class GaussianProcess:
    """A fitted model. `support` holds the marks, the examples, the passed, then the background."""

    mix: Mapping[str, float]
    kernel: MixedKernel
    prior: Prior
    support: np.ndarray
    solution: Solution
    # The prior mean at each point of the support.
    expected: np.ndarray

    @property
    def held_out(self) -> np.ndarray:
        """The score that the others give each point of the support."""
        return self.expected + self.solution.leave_one_out()

    @property
    def direction(self) -> np.ndarray:
        """The linear part of `predict`."""
        return self.solution.alpha.astype(np.float32) @ self.support * self.kernel.weights

    def predict(self, vectors: np.ndarray) -> np.ndarray:
        """The posterior mean less the prior mean."""
        pieces = np.split(vectors, range(BLOCK, len(vectors), BLOCK))
        return np.concatenate([self.solution.predict(self.kernel(x, self.support)) for x in pieces])

    def covariance(self, vectors: np.ndarray) -> np.ndarray:
        cross = self.kernel(vectors, self.support)
        return self.solution.covariance(cross, self.kernel(vectors, vectors))


def fit(feedback: Feedback, mix: Mapping[str, float]) -> GaussianProcess:
    """Solve once for leave-one-out scores, and again with less weight on contradicted points."""
    kernel, prior = MixedKernel.of(feedback.layout, mix), Prior.of(feedback)
    labelled, labels = feedback.labelled()
    passed = feedback.passed or feedback.background[:0]
    train = join(labelled, passed, feedback.background)
    targets = np.append(labels, np.sign(feedback.presumed))
    marks, background = slice(len(feedback.labels)), slice(len(targets), None)
    expected = prior(train)
    # The background's residuals are zero, so it pulls scores toward the prior mean.
    residuals = np.append(targets - expected[: len(targets)], np.zeros(len(feedback.background)))
    ridge = np.full(len(train), RIDGE)
    ridge[len(labels) : len(targets)] = 1 / np.abs(feedback.presumed)
    ridge[background] = BACKGROUND_RIDGE
    gram = kernel(train.vectors, train.vectors)

    held_out = expected + solve(gram, residuals, ridge, bias=0.0).leave_one_out()
    log_odds = (SLOPE * (held_out - UNDECIDED)).clip(-20, 20)
    ridge[marks] += SLIP_ODDS * np.exp(-feedback.labels * log_odds[marks])
    ridge[background] /= expit(-log_odds[background])
    solution = solve(gram, residuals, ridge, bias=0.0)
    return GaussianProcess(mix, kernel, prior, train.vectors, solution, expected)
