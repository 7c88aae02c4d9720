"""What a search has been taught, and where those pictures are in the collection now."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice

import numpy as np

from cbir.index.catalog import Catalog
from cbir.index.records import Content, Mark, Role, Step
from cbir.index.store import contents

ANSWERS = ("relevant", "irrelevant")


@dataclass(frozen=True)
class Taught:
    """One picture's standing.

    `own` are the positions that the user pointed at, followed through moves. `copies` are all
    that hold the picture. Both are empty if it has left the collection, and it still teaches.
    """

    content: Content
    role: Role
    paths: tuple[bytes, ...]
    own: tuple[int, ...]
    copies: tuple[int, ...]


def replay(steps: Iterable[Step]) -> list[list[Mark]]:
    """For each picture, the marks on its copies. The last one gives their role."""
    standing: dict[tuple[str, bytes], list[Mark]] = {}
    for mark in chain.from_iterable(steps):
        kind = mark.role if mark.role in ("example", "source") else "mark"
        earlier = standing.pop((kind, mark.content.pixel_hash), [])
        if mark.role != "cleared":
            earlier.append(mark)
            standing[kind, mark.content.pixel_hash] = earlier
    return list(standing.values())


class Lesson:
    def __init__(self, catalog: Catalog, steps: Sequence[Step]) -> None:
        self.catalog, self.steps = catalog, steps
        self.taught = [self._place(marks) for marks in replay(steps)]

    def having(self, *roles: str) -> list[Taught]:
        """In an order that does not depend on the order of marking."""
        found = [each for each in self.taught if each.role in roles]
        return sorted(found, key=lambda each: each.content.pixel_hash)

    @cached_property
    def hidden(self) -> np.ndarray:
        """The positions that results leave out."""
        own = [each.own for each in self.taught if each.role != "skipped"]
        return np.fromiter(chain.from_iterable(own), np.intp)

    def rows(self, *roles: str) -> np.ndarray:
        copies = chain.from_iterable(each.copies for each in self.having(*roles))
        return np.unique(self.catalog.listing.rows[np.fromiter(copies, np.intp)])

    def _place(self, marks: Sequence[Mark]) -> Taught:
        last = marks[-1]
        copies = self.catalog.derived(("copies", last.content.digest), lambda: self._copies(last))
        paths = dict.fromkeys(mark.path for mark in marks if mark.path is not None)
        unmoved = [copies[path] for path in paths if path in copies]
        elsewhere = (position for path, position in copies.items() if path not in paths)
        # A mark from another collection has no path, and attaches if its picture turns up here.
        wanted = len(paths) or int(last.role in ANSWERS)
        own = (*unmoved, *islice(elsewhere, wanted - len(unmoved)))
        return Taught(last.content, last.role, tuple(paths), own, tuple(copies.values()))

    def _copies(self, mark: Mark) -> dict[bytes, int]:
        with self.catalog.database.read() as sql:
            numbers = contents.same_picture(sql, mark.content.digest, mark.content.pixel_hash)
        return {self.catalog.listing[each]: each for each in self.catalog.positions_of(numbers)}
