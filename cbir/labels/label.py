"""A label, and which labels stand after a series of steps."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal

from cbir.index.records import UNSAVED, UNSAVED_STRIDE, Box, Picture, PictureKey

# A "source" is the picture that a crop came from, with its box. It is left out of the results.
# A "skipped" picture stays in the results but is not asked about again.
Answer = Literal["example", "source", "relevant", "irrelevant", "skipped", "cleared"]
MARKS: tuple[Answer, ...] = ("relevant", "irrelevant")


@dataclass(frozen=True)
class Label:
    """Says that a picture is, or is not, X. X is `name` or, within a search, that search.

    `among` is the number of classes that a tag correction was chosen from, and 0 for a mark.
    """

    picture: Picture
    answer: Answer
    box: Box | None = None
    name: str | None = None
    among: int = 0

    @property
    def subject(self) -> tuple[str | None, str, PictureKey]:
        """A later label with the same subject replaces it. So all copies share one answer."""
        role = self.answer if self.answer in ("example", "source") else "mark"
        return self.name, role, self.picture.key


# The labels of each action, which one undo takes back. Step 0 starts a search, and stays.
Steps = Mapping[int, tuple[Label, ...]]


def in_force(steps: Steps) -> dict[tuple, Label]:
    """The label in force for each subject, oldest first, with every path that was pointed at."""
    stacks: dict[tuple, list[Label]] = {}
    for number in sorted(steps, key=_time):
        for label in steps[number]:
            stack = stacks.pop(subject := label.subject, [])
            if label.answer != "cleared":
                stacks[subject] = [*stack, label]
            elif label.among and (marks := [each for each in stack if not each.among]):
                # Taking a correction back uncovers the mark that it overruled.
                stacks[subject] = marks
    return {subject: _merged(stack) for subject, stack in stacks.items()}


def _time(number: int) -> tuple[int, int]:
    return (number, 0) if number < UNSAVED else ((number - UNSAVED) // UNSAVED_STRIDE, number)


def _merged(stack: list[Label]) -> Label:
    if len(stack) == 1:
        return stack[0]
    paths = dict.fromkeys(path for label in stack for path in label.picture.paths)
    return replace(stack[-1], picture=replace(stack[-1].picture, paths=tuple(paths)))
