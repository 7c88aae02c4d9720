"""The methods to compare, by name or by description, such as "classic:selector=top"."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from cbir.arguments import check_choice
from cbir.collection import Collection
from cbir.errors import CbirError, Remedy
from cbir.evaluation import baselines
from cbir.evaluation.parallel import Runner
from cbir.evaluation.user import Searching, Start
from cbir.search.options import METHOD_PARTS, OPTIONS, Query
from cbir.search.space import parts_of


@dataclass(frozen=True)
class Method:
    """A search with these `options` or, if it has `learn`, a baseline from stock parts."""

    about: str
    options: Mapping[str, Any] = field(default_factory=dict)
    learn: baselines.Learn | None = None


NAMED = {
    "default": Method("cbir as it comes, with active learning"),
    "passive": Method("no active learning: the top results are marked", {"selector": "top"}),
    "random": Method("random questions", {"selector": "random"}),
    "rocchio": Method(
        "Rocchio's rule on cbir's vectors", {"learner": "rocchio", "selector": "top"}
    ),
    "no-feedback": Method(
        "the first ranking, marked from the top", {"learner": "none", "selector": "top"}
    ),
    "classic": Method("the method as first published", {"method": "classic"}),
    "textbook": Method("HSV moments, db2 statistics and libsvm", learn=baselines.svm),
    "plain-rocchio": Method("Rocchio's rule on a model's raw vectors", learn=baselines.rocchio),
    "plain-svm": Method("libsvm on a model's raw vectors", learn=baselines.svm),
}
USUAL = ("default", "passive", "random", "rocchio", "no-feedback")
ON_A_MODEL = ("plain-rocchio", "plain-svm")


def parse_methods(descriptions: Iterable[str]) -> dict[str, Method]:
    """Each is a name from `NAMED`, options such as "learner=csvm", or both, joined by colons."""
    names = [name for each in descriptions for name in each.replace(",", " ").split()]
    if not names:
        raise CbirError(f"Name at least one method: {', '.join(NAMED)}.")
    return {name: _parse(name) for name in names}


def _parse(description: str) -> Method:
    parts = description.split(":")
    name = "default" if "=" in parts[0] else parts.pop(0)
    check_choice("method", name, NAMED)
    base = NAMED[name]
    if not parts:
        return base
    if base.learn:
        raise CbirError(f"The baseline {name} is fixed. Name it with no options.")
    options = dict(base.options)
    for part in parts:
        key, _, value = part.partition("=")
        check_choice("option of a method", key, METHOD_PARTS)
        try:
            options[key] = OPTIONS[key].parse(value)
        except ValueError:
            raise CbirError(f"Write a mix as color or color=1+texture=2, not {value!r}.") from None
    parts_of(Query().adjusted(**options))
    return Method(f"{name}, with {' and '.join(parts)}", options)


@dataclass(frozen=True)
class Searcher:
    """`Collection.search` with options, in a form that can be sent to a worker."""

    root: Path
    index_dir: Path
    options: Mapping[str, Any]

    def __call__(self, query: Path | None = None, **start: Any) -> Searching:
        return _opened(self.root, self.index_dir).search(query, **start, **self.options)


@cache
def _opened(root: Path, index_dir: Path) -> Collection:
    return Collection(root, index_dir, create=False)


def starts_of(
    photos: Collection, methods: Mapping[str, Method], model: str | None, runner: Runner
) -> dict[str, Start]:
    """The plain baselines take the vectors of `model`, or else of the index's only model."""
    starts: dict[str, Start] = {}
    for name, method in methods.items():
        if method.learn is None:
            starts[name] = Searcher(photos.root, photos.index_dir, method.options)
            continue
        if name not in ON_A_MODEL:
            rows = runner.map("Textbook features", baselines.textbook_features, photos.paths)
            vectors = baselines.standardised(np.array(rows))
        elif model or len(photos.models) == 1:
            vectors = photos.features(model or photos.models[0])
        else:
            ways = ("Name it with `model=`.", "Name it with --model.", "Leave that method out.")
            raise CbirError(f"{name} works on one model's vectors.", Remedy(*ways))
        starts[name] = baselines.Baseline(photos.paths, vectors, method.learn)
    return starts
