"""The Tag and Map views, which are drawn in the browser."""

from cbir.svm.classifiers import CLASSIFIERS
from cbir.ui import kit


def tag() -> None:
    kit.screen("tag", {"classifiers": list(CLASSIFIERS)})


def collection_map() -> None:
    kit.screen("map")
