"""The source article's experiment: equal numbers of relevant and irrelevant marks, with and
without active learning.

The article gives the numbers of marks and of trials, and little else. Our reading: a trial is one
random query. The user goes down a list and marks until each kind has its number, passing over
the kind that is full; the search then learns, and the user goes on to the next number. The list is
the results without active learning, and the questions with it.

The article does not say where it measures precision, so we measure it twice. In the whole ranking
every relevant mark is a hit, so more marks can hardly fail to help. A quarter of the pictures is
therefore never marked, and its ranking shows what was learned.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property, partial
from itertools import chain
from pathlib import Path
from statistics import median_low
from typing import Any

import numpy as np

from cbir.collection import Collection
from cbir.errors import CbirError
from cbir.evaluation.document import Document, Plot, Table, cell
from cbir.evaluation.labels import members_of_classes, one_class_each
from cbir.evaluation.methods import Method, starts_of
from cbir.evaluation.metrics import MeanInterval, mean_interval
from cbir.evaluation.parallel import Runner
from cbir.evaluation.setting import Setting
from cbir.evaluation.user import EVERYTHING, Protocol, Start

SIZES = (5, 10, 20, 30, 40, 50, 60, 70)
# Both arms begin with so many marks of each kind from the first ranking, to have a boundary.
_OPENING = 2
_HELD_OUT_ONE_IN = 4
# If this many questions do not fill both kinds, the user goes on with the results.
_QUESTIONS = 200
Labels = Mapping[Path, str]
_ARMS = {"active": "the questions are marked", "passive": "the top results are marked"}
_MEASURES = {"whole": "whole ranking", "held_out": "held-out pictures"}


@dataclass(frozen=True)
class Stage:
    """With `marks` of each kind: the two precisions, and the pictures looked at so far."""

    marks: int
    whole: float
    held_out: float
    seen: int


@dataclass(frozen=True)
class ArticleTrial:
    query: Path
    # For the choice of the held-out pictures, which is the same in both arms.
    seed: int


def held_out(labels: Labels, trial: ArticleTrial) -> set[Path]:
    """A quarter of the query's class, and a quarter of the rest."""
    rng, chosen = np.random.default_rng(trial.seed), set[Path]()
    others = [path for path in labels if path != trial.query]
    for in_class in (True, False):
        side = [path for path in others if (labels[path] == labels[trial.query]) == in_class]
        places = rng.choice(len(side), len(side) - _markable(len(side)), replace=False)
        chosen.update(side[place] for place in places)
    return chosen


def run_trial(
    start: Start, labels: Labels, sizes: Sequence[int], task: tuple[str, ArticleTrial]
) -> list[Stage]:
    arm, trial = task
    search, label, hidden = start(trial.query), labels[trial.query], held_out(labels, trial)
    marked: dict[bool, list[Path]] = {True: [], False: []}
    done, seen, stages = set(hidden), set[Path](), []

    def ranking() -> list[Path]:
        return [hit.path for hit in search.results(EVERYTHING) if hit.path in labels]

    ranked = ranking()
    for size in (_OPENING, *sizes):
        is_asked = arm == "active" and size != _OPENING
        asked = [hit.path for hit in search.suggest(_QUESTIONS)] if is_asked else []
        before = {kind: len(paths) for kind, paths in marked.items()}
        for path in chain(asked, ranked):
            if path in labels and path not in done:
                seen.add(path)
                if len(kind := marked[labels[path] == label]) < size:
                    kind.append(path)
                    done.add(path)
                if len(marked[True]) == len(marked[False]) == size:
                    break
        search.mark(marked[True][before[True] :], marked[False][before[False] :], skipped=())
        ranked = ranking()
        whole = [True] * len(marked[True]) + [labels[path] == label for path in ranked]
        unseen = [labels[path] == label for path in ranked if path in hidden]
        stages.append(Stage(size, _r_precision(whole), _r_precision(unseen), len(seen)))
    return stages[1:]


def _r_precision(in_class: Sequence[bool]) -> float:
    """Precision among as many results as there are relevant pictures."""
    return float(np.mean(in_class[: sum(in_class)]))


def _markable(count: int) -> int:
    return count * (_HELD_OUT_ONE_IN - 1) // _HELD_OUT_ONE_IN


@dataclass(frozen=True)
class Verdict:
    """`verdict` is "holds", "fails" or "is undecided"."""

    verdict: str
    reason: str


def active_learning_helps(active: np.ndarray, passive: np.ndarray) -> Verdict:
    """From (trials, sizes) precisions: the paired gain, averaged over the numbers of marks."""
    gain = mean_interval((active - passive).mean(1))
    verdict = {1: "holds", -1: "fails", 0: "is undecided"}[gain.sign]
    return Verdict(verdict, f"the mean gain is {cell(gain, signed=True)}")


def more_is_not_always_better(arms: Mapping[str, np.ndarray], sizes: Sequence[int]) -> Verdict:
    """It holds if some step surely lowers precision, and fails if every step surely raises it."""
    steps = {
        f"{arm}, {sizes[at]} to {sizes[at + 1]}": change
        for arm, values in arms.items()
        for at, change in enumerate(np.diff(values).T)
    }
    signs = {step: mean_interval(change, len(steps)).sign for step, change in steps.items()}
    if falls := [step for step, sign in signs.items() if sign < 0]:
        return Verdict("holds", f"precision falls ({'; '.join(falls)})")
    if unclear := [step for step, sign in signs.items() if sign == 0]:
        reason = f"no step lowers it, and {len(unclear)} of {len(steps)} show no clear rise"
        return Verdict("is undecided", reason)
    return Verdict("fails", "every step raises it")


@dataclass(frozen=True)
class Article:
    """`stages` has, for each arm, a list of stages for each of `trials`."""

    setting: Setting
    method: str
    seed: int
    sizes: Sequence[int]
    trials: Sequence[ArticleTrial]
    stages: Mapping[str, Sequence[Sequence[Stage]]]

    def summary(self) -> dict[str, Any]:
        how = {"method": self.method, "trials": len(self.trials), "seed": self.seed}
        measures = {
            measure: {name: [asdict(x) for x in curve] for name, curve in self._of(measure).items()}
            | {"claims": {claim: asdict(x) for claim, x in self._claims[measure].items()}}
            for measure in _MEASURES
        }
        return self.setting.to_json() | {"protocol": how, "marks": self.sizes} | measures

    def rows(self) -> list[dict[str, Any]]:
        labels = self.setting.labels
        return [
            {"arm": arm, "query": str(trial.query), "class": labels[trial.query]} | asdict(stage)
            for arm, runs in self.stages.items()
            for trial, run in zip(self.trials, runs, strict=True)
            for stage in run
        ]

    raw = rows

    def document(self) -> Document:
        plots, tables, conclusions = [], [], []
        for measure, scope in _MEASURES.items():
            title, curves = f"R-precision, {scope}", self._of(measure)
            plots.append(
                Plot(title, "marks of each kind", self.sizes, {arm: curves[arm] for arm in _ARMS})
            )
            rows = [
                [str(size), cell(active), cell(passive), cell(gain, signed=True)]
                for size, active, passive, gain in zip(self.sizes, *curves.values(), strict=True)
            ]
            tables.append(Table(title, ["marks of each kind", *curves], rows))
            conclusions += [
                f'"{claim}" {found.verdict} on the {scope}: {found.reason}.'
                for claim, found in self._claims[measure].items()
            ]
        seen = [[arm, *(f"{x:,.0f}" for x in self._values(arm, "seen").mean(0))] for arm in _ARMS]
        header = ["marks of each kind", *map(str, self.sizes)]
        tables.append(Table("Pictures looked at to find those marks", header, seen))
        how = (
            f"Method {self.method}, {len(self.trials):,} trials (seed {self.seed}). "
            "Means over trials, with 95% confidence intervals."
        )
        title = f"The source article's experiment on {self.setting.root.name}"
        return Document(title, [*self.setting.facts(), how], _ARMS, plots, tables, conclusions)

    def _values(self, arm: str, field: str) -> np.ndarray:
        return np.array([[getattr(stage, field) for stage in run] for run in self.stages[arm]])

    def _of(self, measure: str) -> dict[str, list[MeanInterval]]:
        values = {arm: self._values(arm, measure) for arm in _ARMS}
        values["gain"] = values["active"] - values["passive"]
        return {name: [mean_interval(column) for column in x.T] for name, x in values.items()}

    @cached_property
    def _claims(self) -> dict[str, dict[str, Verdict]]:
        claims = {}
        for measure in _MEASURES:
            arms = {arm: self._values(arm, measure) for arm in _ARMS}
            claims[measure] = {
                "Active learning raises precision": active_learning_helps(**arms),
                "More marks do not always raise it": more_is_not_always_better(arms, self.sizes),
            }
        return claims


def repeat_article(
    photos: Collection,
    setting: Setting,
    methods: Mapping[str, Method],
    protocol: Protocol,
    runner: Runner,
    *,
    model: str | None = None,
) -> Article:
    """Of the protocol, it takes the number of queries and the seed."""
    if len(methods) != 1 or protocol != Protocol(protocol.queries, seed=protocol.seed):
        raise CbirError(
            "The article's experiment takes one method, and has its own start and rounds, with no "
            "wrong or skipped marks. Leave out those options."
        )
    if (labels := one_class_each(setting.labels)) is None:
        raise CbirError("The article's experiment needs one class a picture, and no boxes.")
    sizes, candidates = _what_fits(labels)
    if len(sizes) < len(SIZES):
        note = f"The classes are too small for more than {sizes[-1]} marks of each kind."
        setting = replace(setting, notes=[*setting.notes, note])
    rng = np.random.default_rng(protocol.seed)
    chosen = rng.choice(len(candidates), min(protocol.queries, len(candidates)), replace=False)
    trials = [ArticleTrial(candidates[each], int(rng.integers(2**63))) for each in chosen]
    [(name, start)] = starts_of(photos, methods, model, runner).items()
    job = partial(run_trial, start, dict(sorted(labels.items())), sizes)
    found = runner.map("Searching", job, [(arm, trial) for arm in _ARMS for trial in trials])
    stages = {"active": found[: len(trials)], "passive": found[len(trials) :]}
    return Article(setting, name, protocol.seed, sizes, trials, stages)


def _what_fits(labels: Labels) -> tuple[list[int], list[Path]]:
    """The numbers of marks that the median class can supply, and the queries that can."""
    room = {
        label: min(_markable(size - 1), _markable(len(labels) - size))
        for label, size in Counter(labels.values()).items()
        if size > 1
    }
    sizes = [size for size in SIZES if size <= median_low(room.values())]
    if len(sizes) < 2:
        raise CbirError(
            "The article's experiment needs classes of at least 15 pictures, and of 95 for all "
            "its steps. Use a larger collection."
        )
    return sizes, [x for x in members_of_classes(labels, 2) if room[labels[x]] >= sizes[-1]]
