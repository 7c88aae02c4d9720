"""Every classifier by its short name. Listing the names imports no scikit-learn."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

import cbir.svm

if TYPE_CHECKING:
    from cbir.svm.base import Classifier


def _build(name: str, **parameters: Any) -> "Classifier":
    return getattr(cbir.svm, name)(**parameters)


# Each takes `kernel=` and `C=`.
CLASSIFIERS: dict[str, Callable[..., "Classifier"]] = {
    "lssvm": partial(_build, "LSSVMClassifier"),
    "bayesian": partial(_build, "LSSVMClassifier", bayesian=True),
    "robust": partial(_build, "LSSVMClassifier", robust=True),
    "sparse": partial(_build, "LSSVMClassifier", keep=0.5),
    "cg": partial(_build, "CGLSSVMClassifier"),
    "nystrom": partial(_build, "FixedSizeLSSVMClassifier"),
    "committee": partial(_build, "LSSVMCommittee"),
    "csvm": partial(_build, "DAGSVC"),
    "smooth": partial(_build, "SmoothSVC"),
    "active": partial(_build, "ActiveSVC"),
    "reduced": partial(_build, "ReducedSVC"),
}
