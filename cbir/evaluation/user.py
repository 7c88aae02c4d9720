"""A simulated user, who wants the query's class and answers the questions that a search asks."""

import typing
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np

from cbir.errors import CbirError
from cbir.evaluation.labels import Labels, members_of_classes

# More than any collection holds.
EVERYTHING = 10**9

Mark = Literal["relevant", "irrelevant", "skipped"]


class Searching(typing.Protocol):
    """The part of `cbir.Search` that the user drives. A hit needs only its `path`."""

    def results(self, k: int) -> Sequence[Any]: ...

    def suggest(self, n: int) -> Sequence[Any]: ...

    def mark(
        self, relevant: Iterable[Path], irrelevant: Iterable[Path], *, skipped: Iterable[Path]
    ) -> None: ...


# From the path of a query to a new search, as `Collection.search` does.
Start = Callable[[Path], Searching]


@dataclass(frozen=True)
class Protocol:
    """`noise` is the chance that an answer is wrong, and `skip` that none is given."""

    queries: int = 100
    rounds: int = 5
    per_round: int = 10
    noise: float = 0.0
    skip: float = 0.0
    seed: int = 0

    def __post_init__(self) -> None:
        for name, least in (("queries", 1), ("rounds", 1), ("per_round", 1), ("seed", 0)):
            if not isinstance(value := getattr(self, name), int) or value < least:
                what = name.replace("_", "-")
                raise CbirError(f"Give {what} as a whole number from {least} up, not {value!r}.")
        for name in ("noise", "skip"):
            if not 0 <= (value := getattr(self, name)) <= 1:
                raise CbirError(f"Give {name} as a share from 0 to 1, such as 0.1, not {value:g}.")


@dataclass(frozen=True)
class Trial:
    """A query, and the answers to get wrong or to skip, as (rounds, per_round) booleans."""

    query: Path
    wrong: np.ndarray
    skipped: np.ndarray


@dataclass(frozen=True)
class Answer:
    path: Path
    in_class: bool
    mark: Mark


@dataclass(frozen=True)
class Round:
    """The answers given in a round, and the ranking of the unmarked pictures that followed.

    Of the `listed` pictures, those of the query's class stand at `ranks`, counted from 1.
    """

    answers: Sequence[Answer]
    ranks: np.ndarray
    listed: int


@dataclass(frozen=True)
class Trace:
    """The raw record of one search. Its first round has no answers."""

    query: Path
    label: str
    rounds: Sequence[Round]


def draw_trials(labels: Labels, protocol: Protocol) -> list[Trial]:
    """Everything random is drawn here, so every method meets the same user, in any order."""
    candidates = members_of_classes(labels, 2)
    rng = np.random.default_rng(protocol.seed)
    chosen = rng.choice(len(candidates), min(protocol.queries, len(candidates)), replace=False)
    shape = (len(chosen), protocol.rounds, protocol.per_round)
    wrong = rng.random(shape) < protocol.noise
    skipped = rng.random(shape) < protocol.skip
    return [Trial(candidates[each], wrong[i], skipped[i]) for i, each in enumerate(chosen)]


def simulate(start: Start, labels: Labels, trial: Trial) -> Trace:
    """Run one search. Unlabelled pictures are neither answered nor scored."""
    search, label = start(trial.query), labels[trial.query]

    def ranked(answers: Sequence[Answer]) -> Round:
        found = (labels.get(hit.path) for hit in search.results(EVERYTHING))
        in_class = [each == label for each in found if each is not None]
        return Round(answers, np.flatnonzero(in_class) + 1, len(in_class))

    rounds = [ranked([])]
    for wrong, skipped in zip(trial.wrong, trial.skipped, strict=True):
        answers = []
        for place, path in enumerate(_questions(search, labels, len(wrong))):
            in_class = labels[path] == label
            mark: Mark = "relevant" if in_class != wrong[place] else "irrelevant"
            answers.append(Answer(path, in_class, "skipped" if skipped[place] else mark))
        relevant, irrelevant, unsure = (
            [each.path for each in answers if each.mark == mark] for mark in typing.get_args(Mark)
        )
        search.mark(relevant, irrelevant, skipped=unsure)
        rounds.append(ranked(answers))
    return Trace(trial.query, label, rounds)


def measure(start: Start, labels: Labels, protocol: Protocol | None = None) -> list[Trace]:
    """Simulate every trial in this process, so `start` may be any callable."""
    return [simulate(start, labels, each) for each in draw_trials(labels, protocol or Protocol())]


def _questions(search: Searching, labels: Labels, count: int) -> list[Path]:
    wanted = count
    while True:
        asked = search.suggest(wanted)
        answerable = [hit.path for hit in asked if hit.path in labels]
        if len(answerable) >= count or len(asked) < wanted:
            return answerable[:count]
        wanted *= 4
