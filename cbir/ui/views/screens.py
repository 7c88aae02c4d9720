"""The views that are drawn in the browser, each by the script of its name."""

from dataclasses import asdict

from cbir.engine import filters, query
from cbir.feedback.learners import LEARNERS
from cbir.feedback.selectors import SELECTORS
from cbir.ui import kit


def search() -> None:
    choices = {
        "methods": {name: asdict(method) for name, method in query.METHODS.items()},
        "features": query.FEATURES,
        "ranker": query.RANKERS,
        "learner": [*LEARNERS, query.NO_LEARNER],
        "selector": list(SELECTORS),
        "orientations": filters.ORIENTATIONS,
        "types": filters.TYPES,
    }
    kit.screen("home", choices)


def saved() -> None:
    kit.screen("saved")


def duplicates() -> None:
    kit.screen("duplicates")


def library() -> None:
    kit.screen("library")
