"""Steps of labels, with undo. Searches and tag corrections differ only in where they are stored."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace

from cbir.index.store.database import Connection, Database
from cbir.labels.label import Label, Steps, in_force


class History(ABC):
    """`steps` can be undone, and `fixed` ones come from elsewhere. Not thread-safe."""

    def __init__(self, database: Database) -> None:
        self.database = database
        self.steps: Steps = {}
        self.fixed: Steps = {}
        self._in_force: tuple[Steps, dict[tuple, Label]] = ({}, {})

    def labels(self) -> dict[tuple, Label]:
        """Those in force as of the last `sync`. It is the same object until they change."""
        steps = {**self.fixed, **self.steps}
        if steps != self._in_force[0]:
            self._in_force = steps, in_force(steps)
        return self._in_force[1]

    def sync(self) -> None:
        """Take in what other tabs or processes did."""
        with self.database.read() as sql:
            self._load(sql)

    def add(self, labels: Collection[Label], *, only_changes: bool = False) -> None:
        """One step. With `only_changes`, adding the same labels twice is harmless."""
        # Where copies are given different answers, the last holds for them all.
        last = {label.subject: label for label in labels}
        shared = [replace(last[label.subject], picture=label.picture) for label in labels]
        with self._writing() as sql:
            step = tuple(each for each in shared if not (only_changes and self._is_in_force(each)))
            if step:
                self._append(sql, step)

    @property
    def can_undo(self) -> bool:
        return max(self.steps, default=0) > 0

    def undo(self) -> bool:
        """Take back the last step, and say whether there was one."""
        with self._writing() as sql:
            if not self.can_undo:
                return False
            last = max(self.steps)
            self._delete(sql, last)
            self.steps = {number: step for number, step in self.steps.items() if number != last}
        return True

    @contextmanager
    def _writing(self, *, always: bool = False) -> Iterator[Connection]:
        """Start from the latest state. A failure restores the state in memory."""
        before = dict(vars(self))
        transaction = self.database.write if always or self._is_stored else self.database.read
        try:
            with transaction() as sql:
                self._load(sql)
                yield sql
        except BaseException:
            vars(self).update(before)
            raise

    def _is_in_force(self, label: Label) -> bool:
        now = self.labels().get(label.subject)
        if now is None or label.answer == "cleared":
            return now is None and label.answer == "cleared"
        is_same = (now.answer, now.box) == (label.answer, label.box) and now.among >= label.among
        return is_same and set(label.picture.paths) <= set(now.picture.paths)

    @property
    def _is_stored(self) -> bool:
        return True

    @abstractmethod
    def _load(self, sql: Connection) -> None: ...

    @abstractmethod
    def _append(self, sql: Connection, step: tuple[Label, ...]) -> None: ...

    @abstractmethod
    def _delete(self, sql: Connection, number: int) -> None: ...
