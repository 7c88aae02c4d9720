"""A simulated user, who wants the query's class and marks pictures by some habit."""

import typing
from collections.abc import Callable, Container, Iterable, Sequence
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path
from typing import Any, Literal

import numpy as np

from cbir.arguments import check_choice
from cbir.errors import CbirError
from cbir.evaluation.labels import Labels, area, things_in
from cbir.index.records import Box

# More than any collection holds.
EVERYTHING = 10**9
STARTS = ("picture", "box", "words")
# Answers to the questions; crosses on the first wrong matches; ticks on the first right results.
HABITS = ("answers", "crosses", "ticks")
# How many results someone looks through. They cross out no further if there are no matches.
_PAGE = 60
# A thing is small if its largest box covers less of its picture than this.
SMALL = 0.1
# The boxes of so many right results are judged, from the top.
_BOXES_JUDGED = 60

Mark = Literal["relevant", "irrelevant", "skipped"]


class Searching(typing.Protocol):
    """The part of `cbir.Search` that the user drives. A hit needs its `path` and `box`.

    If it also has `matches`, `doubts` and `is_settled`, those are judged too.
    """

    def results(self, k: int) -> Sequence[Any]: ...

    def suggest(self, n: int) -> Sequence[Any]: ...

    def mark(
        self, relevant: Iterable[Path], irrelevant: Iterable[Path], *, skipped: Iterable[Path]
    ) -> None: ...


# To a new search from a query's path, with `crop=`, or from `text=`, as `Collection.search` does.
Start = Callable[..., Searching]


@dataclass(frozen=True)
class Protocol:
    """`noise` is the chance that an answer is wrong, and `skip` that none is given."""

    queries: int = 100
    rounds: int = 5
    per_round: int = 10
    noise: float = 0.0
    skip: float = 0.0
    seed: int = 0
    start: str = "picture"
    habit: str = "answers"

    def __post_init__(self) -> None:
        check_choice("start", self.start, STARTS)
        check_choice("habit", self.habit, HABITS)
        for name, least in (("queries", 1), ("rounds", 1), ("per_round", 1), ("seed", 0)):
            if not isinstance(value := getattr(self, name), int) or value < least:
                what = name.replace("_", "-")
                raise CbirError(f"Give {what} as a whole number from {least} up, not {value!r}.")
        for name in ("noise", "skip"):
            if not 0 <= (value := getattr(self, name)) <= 1:
                raise CbirError(f"Give {name} as a share from 0 to 1, such as 0.1, not {value:g}.")


@dataclass(frozen=True)
class Trial:
    """A query, and the answers to get wrong or to skip, as (rounds, per_round) booleans.

    The search starts from `box` on the query if there is one, and from `label` with `by_words`.
    """

    query: Path
    label: str
    wrong: np.ndarray
    skipped: np.ndarray
    box: Box | None = None
    by_words: bool = False
    habit: str = "answers"


@dataclass(frozen=True)
class Answer:
    path: Path
    in_class: bool
    mark: Mark
    is_large: bool = False


@dataclass(frozen=True)
class Verdict:
    """How many of a search's matches and of its doubted marks are right, of how many."""

    matches: int
    right_matches: int
    doubts: int
    right_doubts: int
    is_settled: bool


@dataclass(frozen=True)
class Round:
    """The answers given in a round, and the ranking of the unmarked pictures that followed.

    Of the `listed` pictures, those of the query's class stand at `ranks`, counted from 1.
    Where the labels have boxes, `is_large` says which of those show it large, and `on_target` for
    each of them with a box whether its centre is on the thing.
    """

    answers: Sequence[Answer]
    ranks: np.ndarray
    listed: int
    is_large: Sequence[bool] | None = None
    on_target: Sequence[bool] = ()
    verdict: Verdict | None = None


@dataclass(frozen=True)
class Trace:
    """The raw record of one search. Its first round has no answers."""

    query: Path
    label: str
    rounds: Sequence[Round]


def simulate(start: Start, labels: Labels, trial: Trial) -> Trace:
    """Run one search. Unlabelled pictures are neither answered nor scored."""
    if trial.by_words:
        search = start(text=trial.label)
    else:
        search = start(trial.query, crop=trial.box) if trial.box else start(trial.query)
    things = {path: things_in(label) for path, label in labels.items()}
    wanted = {path: each[trial.label] for path, each in things.items() if trial.label in each}
    large = {path for path, boxes in wanted.items() if max(map(area, boxes), default=1) >= SMALL}

    slips: set[Path] = set()

    def ranked(answers: Sequence[Answer]) -> Round:
        hits = [hit for hit in search.results(EVERYTHING) if hit.path in labels]
        ranks = np.flatnonzero([hit.path in wanted for hit in hits]) + 1
        verdict = _verdict(search, labels, wanted, slips, trial)
        if not any(wanted.values()):
            return Round(answers, ranks, len(hits), verdict=verdict)
        right = [hits[rank - 1] for rank in ranks]
        boxed = (hit for hit in right[:_BOXES_JUDGED] if wanted[hit.path] and hit.box)
        on_target = [_holds_centre(wanted[hit.path], hit.box) for hit in boxed]
        return Round(
            answers, ranks, len(hits), [hit.path in large for hit in right], on_target, verdict
        )

    rounds = [ranked([])]
    for wrong, skipped in zip(trial.wrong, trial.skipped, strict=True):
        answers = []
        for place, path in enumerate(_chosen(search, labels, wanted, trial.habit, wrong)):
            mark: Mark = "relevant" if (path in wanted) != wrong[place] else "irrelevant"
            mark = "skipped" if skipped[place] else mark
            answers.append(Answer(path, path in wanted, mark, path in large))
            slips.update([path] if wrong[place] and not skipped[place] else [])
        relevant, irrelevant, unsure = (
            [each.path for each in answers if each.mark == mark] for mark in typing.get_args(Mark)
        )
        search.mark(relevant, irrelevant, skipped=unsure)
        rounds.append(ranked(answers))
    return Trace(trial.query, trial.label, rounds)


def _chosen(
    search: Any, labels: Labels, wanted: Container[Path], habit: str, wrong: np.ndarray
) -> list[Path]:
    """The pictures to mark. Where `wrong`, a cross or a tick goes to the other kind."""
    if habit == "answers":
        return _questions(search, labels, len(wrong))
    by_matches = habit == "crosses" and hasattr(search, "tally")
    depth = search.tally(0).unmarked if by_matches else _PAGE
    seen = [hit.path for hit in search.results(depth) if hit.path in labels]
    meant, others = (
        iter([path for path in seen if (path in wanted) == side])
        for side in (habit == "ticks", habit != "ticks")
    )
    picks = (next(others if slip else meant, None) for slip in wrong)
    return [path for path in takewhile(bool, picks) if path]


def _verdict(
    search: Any, labels: Labels, wanted: Container[Path], slips: Container[Path], trial: Trial
) -> Verdict | None:
    if not hasattr(search, "matches"):
        return None
    given = None if trial.by_words else trial.query
    matches = [x.path for x in search.matches() if x.path in labels and x.path != given]
    doubts = [hit.path in slips for hit in search.doubts()]
    right = sum(path in wanted for path in matches)
    return Verdict(len(matches), right, len(doubts), sum(doubts), search.is_settled)


def _holds_centre(boxes: Sequence[Box], found: Box) -> bool:
    x, y = (found[0] + found[2]) / 2, (found[1] + found[3]) / 2
    return any(left <= x <= right and top <= y <= bottom for left, top, right, bottom in boxes)


def _questions(search: Searching, labels: Labels, count: int) -> list[Path]:
    wanted = count
    while True:
        asked = search.suggest(wanted)
        answerable = [hit.path for hit in asked if hit.path in labels]
        if len(answerable) >= count or len(asked) < wanted:
            return answerable[:count]
        wanted *= 4
