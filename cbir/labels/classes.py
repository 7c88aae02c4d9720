"""What has been said about a set of classes: tag corrections, and the marks of saved searches."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

from cbir.index.records import Picture, PictureKey
from cbir.index.store import searches
from cbir.index.store.database import Connection, Database
from cbir.labels import store
from cbir.labels.history import History
from cbir.labels.label import Label, Steps, in_force
from cbir.text import encodable


class ClassHistory(History):
    """Its steps are the corrections. With `are_searches`, those belong to the saved searches."""

    def __init__(self, database: Database, names: Sequence[str], are_searches: bool) -> None:
        super().__init__(database)
        self.names, self._are_searches = names, are_searches
        self._search_ids: dict[str, str | None] = {}
        self._as_of: object = None
        self.sync()

    def examples(self) -> list[Label]:
        """The examples and the pictures marked relevant in the saved searches of these names."""
        marks = in_force(self.fixed).values()
        return [label for label in marks if label.answer in ("example", "relevant")]

    def corrections(self) -> dict[PictureKey, Label]:
        """Oldest first. Of several for a picture, the one chosen among the most classes holds."""
        found: dict[PictureKey, Label] = {}
        denied = {key for key, x in in_force(self.steps).items() if x.answer == "irrelevant"}
        for label in (x for x in self.labels().values() if x.answer == "relevant"):
            if label.among and label.among >= found.get(label.picture.key, label).among:
                found[label.picture.key] = label
            elif not label.among and label.subject in denied:
                # A later mark has overruled the correction's "no" to the former class.
                found.pop(label.picture.key, None)
        return found

    def rejected(self) -> dict[PictureKey, Label]:
        """A label of each picture that has been corrected to none of these classes."""
        denials = [x for x in self.labels().values() if x.among and x.answer == "irrelevant"]
        counts = Counter(label.picture.key for label in denials)
        return {x.picture.key: x for x in denials if counts[x.picture.key] == len(self.names)}

    def rejections(self) -> list[Label]:
        """The classes that pictures without a correction are known not to have."""
        corrected, labels = self.corrections() | self.rejected(), self.labels().values()
        return [x for x in labels if x.answer == "irrelevant" and x.picture.key not in corrected]

    def unused(self) -> list[Label]:
        """The corrections of pictures that have none among these classes."""
        with self.database.read() as sql:
            others = set(store.corrected_names(sql)) - set(map(encodable, self.names))
        theirs = ClassHistory(self.database, sorted(others), False).corrections()
        ours = self.corrections()
        return [label for key, label in theirs.items() if key not in ours]

    def correction(self, picture: Picture, name: str | None, shown: str | None) -> list[Label]:
        """The labels that say yes to `name`, and no to the classes that the picture had.

        With no name, those that take its corrections back.
        """
        among = len(self.names)
        now = {x: self.labels().get(Label(picture, "relevant", name=x).subject) for x in self.names}
        if name is None:
            corrected = [x for x, label in now.items() if label and label.among]
            return [Label(picture, "cleared", name=x, among=among) for x in corrected]
        had = [
            x for x, label in now.items() if x == shown or (label and label.answer == "relevant")
        ]
        no = [Label(picture, "irrelevant", name=x, among=among) for x in had if x != name]
        return [*no, Label(picture, "relevant", name=name, among=among)]

    def rejection(self, picture: Picture) -> list[Label]:
        """The labels that say "none of these"."""
        return [Label(picture, "irrelevant", name=x, among=len(self.names)) for x in self.names]

    def _load(self, sql: Connection) -> None:
        saved = {each.name: each.id for each in searches.saved(sql)}
        ids = {name: saved.get(encodable(name)) for name in self.names}
        if (now := (ids, store.last_step(sql))) != self._as_of:
            self.steps = _joined((name, store.corrections(sql, name)) for name in self.names)
            self.fixed = _joined((name, store.marks(sql, ids[name])) for name in self.names)
            self._search_ids, self._as_of = ids, now

    def _append(self, sql: Connection, step: tuple[Label, ...]) -> None:
        store.insert(sql, store.next_step(sql), step, self._owner)

    def _delete(self, sql: Connection, number: int) -> None:
        store.delete_correction(sql, number)
        store.next_step(sql)

    def _owner(self, label: Label) -> store.Owner:
        assert label.name is not None
        search = self._search_ids[label.name] if self._are_searches else None
        return (search, None) if search else (None, encodable(label.name))


def _joined(by_name: Iterable[tuple[str, Steps]]) -> Steps:
    joined: dict[int, tuple[Label, ...]] = {}
    for name, steps in by_name:
        for number, step in steps.items():
            joined[number] = (*joined.get(number, ()), *(replace(x, name=name) for x in step))
    return joined
