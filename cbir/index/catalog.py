"""One unchanging state of a collection, as searches read it."""

import os
import threading
from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from cbir.features.models import MODELS
from cbir.index import extract
from cbir.index.cache import Snapshot
from cbir.index.records import Content
from cbir.index.store import contents
from cbir.index.store.database import Database
from cbir.index.vectors import Vectors

T = TypeVar("T")

_READ_ROWS = 4096
_MOST_PATHS_KEPT = 50_000
_FACTS = np.dtype([("width", "i4"), ("height", "i4"), ("format", "S8"), ("taken", "S19")])


def read_field(database: Database, numbers: np.ndarray, name: str, dtype: type) -> np.ndarray:
    """One raw field of these contents, with zeros for those that lack it."""
    extractor = extract.EXTRACTOR_OF[name]
    field: np.ndarray = np.empty((len(numbers), *extractor.fields[name]), dtype)
    with database.read() as sql:
        for start in range(0, len(numbers), _READ_ROWS):
            some = numbers[start : start + _READ_ROWS].tolist()
            packed = contents.features(sql, some, extractor.fingerprint)
            field[start : start + _READ_ROWS] = extractor.unpack(packed)[name]
    return field


class Memo:
    def __init__(self) -> None:
        self._derived: dict[Hashable, Any] = {}
        self._computing: dict[Hashable, threading.Lock] = {}

    def derived(self, key: Hashable, compute: Callable[[], T]) -> T:
        """Compute something once for as long as this object lives."""
        known = self._derived
        if key not in known:
            with self._computing.setdefault(key, threading.Lock()):
                if key not in known:
                    known[key] = compute()
        return known[key]

    def release(self) -> None:
        """Free the memory. Whatever is asked for again is computed again."""
        self._derived = {}


class Catalog(Memo):
    """A *row* is a distinct picture, and a *position* is one of the paths that hold it."""

    def __init__(self, database: Database, root: Path, snapshot: Snapshot) -> None:
        super().__init__()
        self.database, self.root = database, root
        self.id: str = snapshot.manifest["key"][0]
        self.generation: str = snapshot.manifest["generation"]
        self.numbers, self.views = snapshot.numbers, snapshot.views
        self.vectors, self.listing = snapshot.vectors, snapshot.listing
        self.default_views = [name for name in self.views if name != "classic"]
        self.extractors = [*extract.BUILT_IN, *(name for name in self.views if name in MODELS)]
        self._paths: dict[int, Path] = {}

    @cached_property
    def live(self) -> np.ndarray:
        """The rows that a file holds, in order."""
        is_live = np.zeros(len(self.numbers), bool)
        is_live[self.listing.rows] = True
        return np.flatnonzero(is_live)

    def path(self, position: int) -> Path:
        path = self._paths.get(position)
        if path is None:
            path = self.root / os.fsdecode(self.listing[position])
            if len(self._paths) < _MOST_PATHS_KEPT:
                self._paths[position] = path
        return path

    def number_at(self, position: int) -> int:
        return self.numbers.item(self.listing.rows[position])

    def positions_of(self, numbers: Sequence[int]) -> list[int]:
        """Every path that holds one of these contents, in their order."""
        rows = [self._row_of[number] for number in numbers if 0 <= number < len(self._row_of)]
        return self.listing.positions_of(np.array(rows))[0].tolist()

    def positions_now(self, number: int) -> list[int]:
        """Where a content that was shown is now, even if its tags have been rewritten."""
        if positions := self.positions_of([number]):
            return positions
        with self.database.read() as sql:
            return self.positions_of(contents.successors(sql, number))

    def field(self, name: str, rows: np.ndarray) -> np.ndarray:
        """A raw field of a few rows. It is zero where a picture has since left the store."""
        return read_field(self.database, self.numbers[rows], name, np.float16)

    def whole_field(self, name: str, dtype: type = np.float16) -> np.ndarray:
        """A raw field of the live rows, read once."""
        return self.derived(
            (name, dtype), lambda: read_field(self.database, self.numbers[self.live], name, dtype)
        )

    @cached_property
    def facts(self) -> np.ndarray:
        """Each row's width, height, format and date taken."""
        facts = np.empty(len(self.numbers), _FACTS)
        with self.database.read() as sql:
            for start in range(0, len(facts), _READ_ROWS):
                some = self.numbers[start : start + _READ_ROWS].tolist()
                facts[start : start + _READ_ROWS] = contents.facts(sql, some)
        return facts

    def encode(self, pictures: Sequence[Content], layout: Mapping[str, slice]) -> np.ndarray:
        """The vectors that pictures from elsewhere would have here."""
        views = {name: self.views[name] for name in layout}
        encoded = Vectors.encode(views, {name: extract.field_of(pictures, name) for name in views})
        return encoded.take(slice(None), layout)

    @cached_property
    def _row_of(self) -> np.ndarray:
        row_of = np.full(self.numbers.max(initial=0) + 1, -1, np.int32)
        row_of[self.numbers] = np.arange(len(self.numbers))
        return row_of
