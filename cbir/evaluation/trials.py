"""The searches of an experiment. All that is random is drawn here, the same for every method."""

from pathlib import Path

import numpy as np

from cbir.errors import CbirError
from cbir.evaluation.labels import (
    Labels,
    area,
    has_boxes,
    members_of_classes,
    one_class_each,
    things_in,
)
from cbir.evaluation.user import Protocol, Start, Trace, Trial, simulate
from cbir.index.records import Box

# An example shows its thing on at least this share of the picture.
_LEAST_EXAMPLE = 0.02
# Among scenes, a class is searched for if it has so many examples, in at most this share of all.
_FEWEST, _COMMONEST = 10, 0.25

_Query = tuple[Path, str, Box | None]


def draw_trials(labels: Labels, protocol: Protocol) -> list[Trial]:
    rng, by_words = np.random.default_rng(protocol.seed), protocol.start == "words"
    if protocol.start == "box" and not has_boxes(labels):
        raise CbirError(
            "To start from a box, give labels with columns left, top, right and bottom."
        )
    queries: list[_Query]
    if (plain := one_class_each(labels)) and not by_words:
        candidates = members_of_classes(plain, 2)
        chosen = rng.choice(len(candidates), min(protocol.queries, len(candidates)), replace=False)
        queries = [(candidates[each], plain[candidates[each]], None) for each in chosen]
    else:
        queries = _evenly_by_class(labels, protocol, rng)
    shape = (len(queries), protocol.rounds, protocol.per_round)
    wrong, skipped = rng.random(shape) < protocol.noise, rng.random(shape) < protocol.skip
    has_box, habit = protocol.start == "box", protocol.habit
    return [
        Trial(path, label, wrong[i], skipped[i], box if has_box else None, by_words, habit)
        for i, (path, label, box) in enumerate(queries)
    ]


def measure(start: Start, labels: Labels, protocol: Protocol | None = None) -> list[Trace]:
    """Simulate every trial in this process, so `start` may be any callable."""
    return [simulate(start, labels, each) for each in draw_trials(labels, protocol or Protocol())]


def _evenly_by_class(labels: Labels, protocol: Protocol, rng: np.random.Generator) -> list[_Query]:
    """Classes in scenes differ so much in size that a few would get all the queries."""
    members: dict[str, list[_Query]] = {}
    for path in sorted(labels):
        for label, boxes in things_in(labels[path]).items():
            members.setdefault(label, []).append((path, label, max(boxes, key=area, default=None)))

    def is_usable(box: Box | None) -> bool:
        return area(box) >= _LEAST_EXAMPLE if box else protocol.start != "box"

    usable = {name: [x for x in each if is_usable(x[2])] for name, each in sorted(members.items())}
    most = _COMMONEST * len(labels)
    names = [x for x in usable if len(usable[x]) >= _FEWEST and len(members[x]) <= most]
    if not (names := names or [x for x in usable if usable[x] and len(members[x]) > 1]):
        raise CbirError(f"No class has a box on {_LEAST_EXAMPLE:.0%} of a picture to start from.")
    each = 1 if protocol.start == "words" else max(protocol.queries // len(names), 1)
    return [
        usable[name][place]
        for name in names
        for place in rng.choice(len(usable[name]), min(each, len(usable[name])), replace=False)
    ]
