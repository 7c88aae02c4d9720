"""What is known of the contents that may be versions of one picture, and which of them is best."""

import json
from collections.abc import Sequence
from datetime import datetime
from pathlib import PurePosixPath
from typing import NamedTuple

from cbir.index.stamps import size_in
from cbir.index.store.database import Connection

# A camera may stamp a RAW and its JPEG a moment apart.
_PAIR_SECONDS = 2


class Version(NamedTuple):
    """A content, with one of its files. That has an empty path if there is none."""

    content: int
    pixel_hash: bytes
    width: int
    height: int
    format: str
    taken: str | None
    frames: int | None
    is_cut_short: bool
    path: bytes
    stamp: str

    @property
    def is_still(self) -> bool:
        """Release 0.1.0 did not count frames."""
        return self.frames == 1 or self.format in ("jpeg", "raw")

    @property
    def is_lossless(self) -> bool:
        return self.format in ("raw", "png", "tiff", "psd", "bmp", "pnm")

    @property
    def area(self) -> int:
        return self.width * self.height

    @property
    def quality(self) -> tuple:
        """Higher is nearer the original. An editor drops tags, and recompression drops bytes."""
        kind = not self.is_cut_short, self.format == "raw"
        return (
            *kind,
            self.area,
            bool(self.taken),
            self.is_lossless,
            size_in(self.stamp),
            self.pixel_hash,
        )


def read(sql: Connection, numbers: Sequence[int]) -> list[Version]:
    rows = sql.execute(
        "SELECT contents.id, pixel_hash, width, height, format, contents.taken, frames,"
        " is_cut_short, ifnull(min(files.path), x''), ifnull(stamp, '0')"
        " FROM json_each(?) JOIN contents ON contents.id = value"
        " LEFT JOIN files ON content = contents.id GROUP BY json_each.rowid",
        (json.dumps(numbers),),
    )
    return list(map(Version._make, rows))


def seconds_between(first: Version, second: Version) -> float | None:
    if not (first.taken and second.taken):
        return None
    return (
        datetime.fromisoformat(second.taken) - datetime.fromisoformat(first.taken)
    ).total_seconds()


def are_raw_and_jpeg(first: Version, second: Version) -> bool:
    """As a camera writes them: one name and one time. Importers may sort them into two folders."""
    if (first.format == "raw") == (second.format == "raw"):
        return False
    stems = {PurePosixPath(each.path.decode("latin-1")).stem.lower() for each in (first, second)}
    return len(stems) == 1 and abs(seconds_between(first, second) or 0) <= _PAIR_SECONDS
