"""The user's word that some pictures are different, however alike they look."""

from collections import defaultdict
from collections.abc import Collection, Sequence

import xxhash

from cbir.index.store.database import Connection


class Distinctions:
    """Pictures go by the hash of their pixels, so this outlives moves and new tags."""

    def __init__(self, sql: Connection) -> None:
        self._sides: defaultdict[bytes, dict[str, int]] = defaultdict(dict)
        for key, pixel_hash, side in sql.execute("SELECT id, pixel_hash, side FROM distinctions"):
            self._sides[pixel_hash][key] = side
        self.ids = sorted({key for sides in self._sides.values() for key in sides})

    def sides_of(self, pixel_hash: bytes) -> dict[str, int]:
        """For each distinction that names a picture, the side that it is on."""
        return self._sides.get(pixel_hash, {})


def add(sql: Connection, sides: Sequence[Collection[bytes]]) -> str:
    """Pictures on different sides are different. Return the id by which to take that back."""
    key = xxhash.xxh3_64_hexdigest(repr(sorted(map(sorted, sides))).encode())
    rows = [(key, pixel_hash, side) for side, hashes in enumerate(sides) for pixel_hash in hashes]
    sql.executemany("REPLACE INTO distinctions VALUES (?, ?, ?)", rows)
    return key


def delete(sql: Connection, key: str | None) -> None:
    """One, or with None all."""
    sql.execute("DELETE FROM distinctions WHERE id = ifnull(?, id)", (key,))


def copy(source: Connection, target: Connection) -> None:
    rows = source.execute("SELECT * FROM distinctions")
    target.executemany("INSERT OR IGNORE INTO distinctions VALUES (?, ?, ?)", rows)
