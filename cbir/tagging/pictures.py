"""One state of a collection as tagging reads it. No other module here touches the index."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import numpy as np

from cbir.collection import Collection
from cbir.engine import pictures
from cbir.engine.hits import Hits, hits_at
from cbir.engine.pictures import Member
from cbir.errors import CbirError
from cbir.index import digests, extract, pipeline
from cbir.index.records import Content
from cbir.index.scan import Scan
from cbir.index.store import contents
from cbir.index.store.database import set_setting, setting
from cbir.search import searchable

_CORRECTIONS = "corrections"


class Outsider(NamedTuple):
    """A picture that is not in the collection."""

    vector: np.ndarray
    sketch: np.ndarray


class Pictures:
    """A *row* is a distinct picture, and a *position* is one of the paths that hold it."""

    def __init__(self, photos: Collection) -> None:
        self._index = photos._index
        self._catalog = catalog = searchable(self._index)
        self.layout = catalog.vectors.layout(catalog.default_views)
        # In the order of their hashes, so that the first few are a fair sample.
        self.rows = catalog.live
        self.row_at = catalog.listing.rows
        self.row_count = len(catalog.numbers)

    @property
    def is_current(self) -> bool:
        return self._index.catalog().generation == self._catalog.generation

    def scan(self, folder: Path) -> Scan:
        """Inside the collection, what its index excludes is left out here too."""
        for name in self._index.names_for(folder):
            if self._catalog.listing.count_below(name):
                with self._index.database.read() as sql:
                    return Scan(folder, setting(sql, "exclude", []), within=name)
        return Scan(folder)

    def vectors(self, rows: np.ndarray) -> np.ndarray:
        return self._catalog.vectors.take(rows, self.layout)

    def sketches(self, rows: np.ndarray) -> np.ndarray:
        return self._catalog.field("sketch", rows)

    def describe_upload(self, data: bytes) -> Outsider:
        return self._outsider(pictures.outside(self._catalog, data))

    def hits(self, positions: np.ndarray, scores: np.ndarray | None = None) -> Hits:
        return hits_at(self._catalog, positions, scores)

    def first_positions(self, rows: np.ndarray) -> np.ndarray:
        """One path of each row."""
        positions, owners = self._catalog.listing.positions_of(rows)
        return positions[np.unique(owners, return_index=True)[1]]

    def find(self, member: Member) -> int | None:
        return pictures.position_of(self._index, self._catalog, member)

    def positions(self, members: Member | Iterable[Member]) -> np.ndarray:
        found = []
        for member in pictures.as_list(members):
            if (position := self.find(member)) is None:
                raise pictures.not_indexed(self._index, member)
            found.append(position)
        return np.array(found, np.intp)

    def describe(
        self, folder: Path, paths: Sequence[Path]
    ) -> Iterator[tuple[Path, int | Outsider | str]]:
        """For each file of a folder anywhere: its row, else its description, else why not."""
        is_inside = any(self._index.names_for(folder / "a file"))
        waiting: dict[bytes, list[Path]] = {}
        known: list[tuple[Path, int | str]] = []
        fields = [*self.layout, "sketch"]
        extractors = tuple(dict.fromkeys(extract.EXTRACTOR_OF[name].name for name in fields))

        def jobs() -> Iterator[extract.Job]:
            for path in paths:
                if is_inside and (position := self.find(path)) is not None:
                    known.append((path, int(self.row_at[position])))
                    continue
                try:
                    digest, source = digests.read(path)
                except OSError as error:
                    known.append((path, f"it cannot be read ({error.strerror})"))
                    continue
                with self._index.database.read() as sql:
                    copies = self._rows_of([contents.find(sql, digest) or -1])
                if copies:
                    known.append((path, copies[0]))
                    continue
                if digest not in waiting:
                    yield extract.Job(digest, source, extractors)
                waiting.setdefault(digest, []).append(path)

        # Workers start only if there is something to decode, and a bad file costs itself alone.
        described: dict[bytes, int | Outsider | str] = {}
        with closing(pipeline.LocalCrew()) as crew:
            for finished in pipeline.run(jobs(), crew):
                described |= {digest: self._place(outcome) for digest, outcome in finished}
        yield from known
        yield from ((path, described[digest]) for digest in waiting for path in waiting[digest])

    def corrections(self, classes: Sequence[str]) -> dict[int, str]:
        """The user's labels for rows, oldest first, as far as they are among these classes."""
        with self._index.database.read() as sql:
            labels: dict[int, str] = {}
            for key, given in setting(sql, _CORRECTIONS, {}).items():
                if label := next((each for each in reversed(given) if each in classes), None):
                    numbers = contents.same_picture(sql, b"", bytes.fromhex(key))
                    labels |= dict.fromkeys(self._rows_of(numbers), label)
        return labels

    def unused_corrections(self, classes: Sequence[str]) -> Counter[str]:
        """The latest labels of the pictures whose corrections name none of these classes."""
        with self._index.database.read() as sql:
            return Counter(
                given[-1]
                for key, given in setting(sql, _CORRECTIONS, {}).items()
                if set(given).isdisjoint(classes)
                and self._rows_of(contents.same_picture(sql, b"", bytes.fromhex(key)))
            )

    def store_corrections(self, labels: Mapping[int, str | None], classes: Sequence[str]) -> None:
        """Key the rows' labels by their pixels. Labels from other sets of classes stay."""
        with self._index.database.write() as sql:
            stored = setting(sql, _CORRECTIONS, {})
            for row, label in labels.items():
                if content := contents.get(sql, self._catalog.numbers.item(row)):
                    key = content.pixel_hash.hex()
                    others = [each for each in stored.get(key, []) if each not in classes]
                    stored[key] = others if label is None else [*others, label]
            set_setting(sql, _CORRECTIONS, {key: given for key, given in stored.items() if given})

    def _place(self, outcome: Content | CbirError) -> int | Outsider | str:
        if isinstance(outcome, CbirError):
            return str(outcome)
        with self._index.database.read() as sql:
            copies = self._rows_of(contents.same_picture(sql, outcome.digest, outcome.pixel_hash))
        return copies[0] if copies else self._outsider(outcome)

    def _outsider(self, content: Content) -> Outsider:
        sketch = extract.field_of([content], "sketch")[0].astype(np.float16)
        return Outsider(self._catalog.encode([content], self.layout)[0], sketch)

    def _rows_of(self, numbers: Sequence[int]) -> list[int]:
        return self.row_at[self._catalog.positions_of(numbers)].tolist()
