"""Learners: functions from feedback to a model of relevance."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from cbir.arguments import check_choice
from cbir.learn.estimators import check_estimator, fit_estimator
from cbir.learn.feedback import Bags, Feedback, join, project
from cbir.learn.instances import instance_scores
from cbir.learn.lssvm import UNDECIDED, GaussianProcess, fit
from cbir.learn.mix import fixed_mix, learn_mix
from cbir.svm.classifiers import CLASSIFIERS


@dataclass(frozen=True)
class RelevanceModel:
    """What a learner returns. All learners score on the scale of the default one."""

    # Scores vectors (n, d), before the prior mean is added.
    decision_function: Callable[[np.ndarray], np.ndarray]
    # A linear approximation of it, for shortlisting.
    direction: np.ndarray
    # The score on the learner's own decision boundary.
    boundary: float
    # The default model of the same feedback, which supplies the prior, the mix and variances.
    process: GaussianProcess
    # Only the default is smoothed: the others rank as published.
    wants_smoothing: bool = False

    def score(self, bags: Bags) -> np.ndarray:
        """A picture scores as its best instance."""
        bags = self.best(bags)
        count, each, width = bags.instances.shape
        if not count:
            return np.zeros(0, np.float32)
        outputs = self.decision_function(bags.instances.reshape(-1, width)).reshape(count, each)
        return (self.process.prior(bags) + outputs.max(1)).astype(np.float32)

    def best(self, bags: Bags) -> Bags:
        """Each picture's best region alone. The linear part chooses it, at no measured loss."""
        if bags.shared is None:
            return bags
        products = project(bags.instances, self.direction[bags.shared.shape[1] :])
        return bags.at(instance_scores(products, bags.affinity).argmax(1))


Learner = Callable[[Feedback], RelevanceModel]


def lssvm(feedback: Feedback) -> RelevanceModel:
    """The robust LS-SVM, with the mix learned from the marks unless it is pinned."""
    is_learned = feedback.mix is None
    mix = learn_mix(feedback) if is_learned else fixed_mix(feedback.layout, feedback.mix)
    process = fit(feedback, mix)
    return RelevanceModel(process.predict, process.direction, UNDECIDED, process, True)


def rocchio(feedback: Feedback) -> RelevanceModel:
    """Twice the mean of the relevant pictures less the mean of the others (Rocchio, 1971)."""
    process = fit(feedback, fixed_mix(feedback.layout, feedback.mix))
    labelled, labels = feedback.labelled()
    class_sizes = np.where(labels > 0, np.sum(labels > 0), np.sum(labels < 0))
    weights = (np.where(labels > 0, 2, -1) / class_sizes).astype(np.float32)
    direction = weights @ labelled.vectors * process.kernel.weights
    decide, _ = _rescaled(feedback, process, lambda vectors: vectors @ direction)
    return RelevanceModel(decide, direction, UNDECIDED, process)


def classify(build: Callable[[], Any], feedback: Feedback) -> RelevanceModel:
    """Rank by a scikit-learn classifier; by Rocchio until there are both labels."""
    labelled, labels = feedback.labelled()
    if len(np.unique(labels)) < 2:
        return rocchio(feedback)
    process = fit(feedback, fixed_mix(feedback.layout, feedback.mix))
    embed = process.kernel.embed
    fitted = fit_estimator(build(), embed(labelled.vectors), labels.astype(int))
    decide, shift = _rescaled(feedback, process, lambda vectors: fitted(embed(vectors)))
    return RelevanceModel(decide, process.direction, shift - 1, process)


def _rescaled(
    feedback: Feedback, process: GaussianProcess, decide: Callable[[np.ndarray], np.ndarray]
) -> tuple[Callable[[np.ndarray], np.ndarray], float]:
    """A decision function with the default's mean and deviation, and where its zero went.

    One cut-off and one set of selectors then serve all learners, and words add to each alike.
    """
    sample = join(feedback.labelled()[0], feedback.background).vectors
    own, wanted = decide(sample), process.predict(sample)
    gain, shift = 1.0, 0.0
    if len(sample) and min(own.std(), wanted.std()) > 1e-4:
        gain = float(wanted.std() / own.std())
        shift = float(wanted.mean() - gain * own.mean())
    return (lambda vectors: gain * decide(vectors) + shift), shift


def _balanced_svc() -> Any:
    from sklearn.svm import SVC

    return SVC(C=10, class_weight="balanced")


# With None, marks teach nothing.
LEARNERS: dict[str, Learner | None] = {
    "lssvm": lssvm,
    "csvm": partial(classify, _balanced_svc),
    "rocchio": rocchio,
    "none": None,
}


def as_learner(choice: Any) -> Learner | None:
    """From a name here or in `cbir.svm`, a scikit-learn classifier, or a function."""
    if hasattr(choice, "fit"):
        check_estimator(choice)
        return partial(classify, lambda: choice)
    if callable(choice):
        return choice
    check_choice("learner", choice, LEARNERS | CLASSIFIERS)
    return LEARNERS[choice] if choice in LEARNERS else partial(classify, CLASSIFIERS[choice])
