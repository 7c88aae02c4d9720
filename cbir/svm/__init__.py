"""Support vector machines as scikit-learn estimators, with their kernels and tuners.

Names load on first use, so that a search can use `cbir.svm.core` without scikit-learn.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from cbir.svm.classifiers import CLASSIFIERS
    from cbir.svm.kernels import KERNELS, RBF, Kernel, Linear, Mixture, Polynomial, Tanh
    from cbir.svm.large import (
        CGLSSVMClassifier,
        CGLSSVMRegressor,
        FixedSizeLSSVMClassifier,
        FixedSizeLSSVMRegressor,
        LSSVMCommittee,
    )
    from cbir.svm.libsvm import DAGSVC, EpsilonSVR
    from cbir.svm.lssvm import LSSVMClassifier, LSSVMRegressor
    from cbir.svm.published.reduction import ActiveSVC, ReducedSVC
    from cbir.svm.published.smooth import SmoothSVC
    from cbir.svm.tuned import TunedClassifier
    from cbir.svm.tuners import TUNERS, Problem, Tuned

__all__ = [
    "CLASSIFIERS",
    "DAGSVC",
    "KERNELS",
    "RBF",
    "TUNERS",
    "ActiveSVC",
    "CGLSSVMClassifier",
    "CGLSSVMRegressor",
    "EpsilonSVR",
    "FixedSizeLSSVMClassifier",
    "FixedSizeLSSVMRegressor",
    "Kernel",
    "LSSVMClassifier",
    "LSSVMCommittee",
    "LSSVMRegressor",
    "Linear",
    "Mixture",
    "Polynomial",
    "Problem",
    "ReducedSVC",
    "SmoothSVC",
    "Tanh",
    "Tuned",
    "TunedClassifier",
]

# Those that need no scikit-learn come first.
_MODULES = (
    "classifiers kernels tuners lssvm large libsvm tuned published.reduction published.smooth"
)


def __getattr__(name: str) -> Any:
    if name in __all__:
        for module in _MODULES.split():
            if name in (names := vars(import_module(f"{__name__}.{module}"))):
                return names[name]
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
