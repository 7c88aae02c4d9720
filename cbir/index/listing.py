"""A sorted list of paths that opens at once, however long it is."""

from array import array
from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np


@dataclass(frozen=True)
class Listing:
    """Path n is `text[bounds[n] : bounds[n + 1]]`, and its picture is row `rows[n]`."""

    text: np.ndarray
    bounds: np.ndarray
    rows: np.ndarray

    @classmethod
    def of(cls, files: Iterable[tuple[bytes, int]]) -> "Listing":
        text, bounds, rows = bytearray(), array("q", [0]), array("i")
        for path, row in files:
            text += path
            bounds.append(len(text))
            rows.append(row)
        return cls(np.frombuffer(text, np.uint8), np.array(bounds), np.array(rows))

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, place: int) -> bytes:
        return self.text[self.bounds[place] : self.bounds[place + 1]].tobytes()

    def find(self, path: bytes) -> int | None:
        place = bisect_left(self, path)
        return place if place < len(self) and self[place] == path else None

    def below(self, folder: bytes) -> slice:
        if folder == b".":
            return slice(len(self))
        # "0" is the byte after "/".
        return slice(bisect_left(self, folder + b"/"), bisect_left(self, folder + b"0"))

    def count_below(self, folder: bytes) -> int:
        return len(range(len(self))[self.below(folder)])

    def folders(self) -> list[bytes]:
        """Every folder with a path below it, sorted."""
        parents = {self[place].rpartition(b"/")[0] for place in range(len(self))} - {b""}
        above = {x.rsplit(b"/", up)[0] for x in parents for up in range(x.count(b"/") + 1)}
        return sorted(above)

    def places_of(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Every path of each row in turn, and for each path the place of its row in `rows`."""
        order, ordered_rows = self._by_row
        rows = np.asarray(rows, ordered_rows.dtype)
        starts = ordered_rows.searchsorted(rows)
        counts = ordered_rows.searchsorted(rows, "right") - starts
        owners = np.repeat(np.arange(len(rows)), counts)
        return order[(starts + counts - counts.cumsum())[owners] + np.arange(len(owners))], owners

    @cached_property
    def _by_row(self) -> tuple[np.ndarray, np.ndarray]:
        # One unstable sort of unique keys is several times faster than a stable argsort.
        keys = np.sort(self.rows.astype(np.int64) << 32 | np.arange(len(self)))
        return keys.astype(np.int32), (keys >> 32).astype(np.int32)
