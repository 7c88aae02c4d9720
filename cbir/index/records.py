"""What the index knows of a file, a picture and a search."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, NewType

# The same for all copies of a picture, and through new tags or an edit that keeps the picture.
PictureKey = NewType("PictureKey", bytes)
# Left, top, right and bottom, as shares of the upright picture.
Box = tuple[float, float, float, float]

# Saved steps of labels are numbered by one counter. An unsaved step's number is UNSAVED, plus
# UNSAVED_STRIDE times the counter's value then, so that both kinds can be put in order of time.
UNSAVED, UNSAVED_STRIDE = 2**62, 2**20


class Entry(NamedTuple):
    """A file as the scan saw it. Its stamp changes whenever the file may have."""

    path: bytes
    stamp: str
    # The name and the stamp of each sidecar, all ended by NUL.
    sidecars: bytes = b""

    @property
    def sidecar_names(self) -> list[bytes]:
        return self.sidecars.split(b"\0")[:-1:2]


@dataclass(frozen=True)
class Content:
    """What was computed from one file's bytes, wherever and however often they are stored."""

    digest: bytes
    # Outlives a rewrite of the file's tags, which the digest of its bytes does not.
    pixel_hash: bytes
    width: int
    height: int
    format: str
    taken: str | None
    # None if release 0.1.0 read it. The next update then reads it again.
    frames: int | None
    # That of the file's own tags.
    orientation: int | None
    is_cut_short: bool
    thumbnail: bytes = field(repr=False)
    # One packed row for each extractor's fingerprint.
    features: Mapping[str, bytes] = field(repr=False)


@dataclass(frozen=True)
class Picture:
    """The handle on a picture, in the collection or not. The catalog makes and resolves it.

    `paths` are those at which the user pointed at it. It carries its `content` for as long as no
    stored label makes the index keep that under `content_id`.
    """

    key: PictureKey
    paths: tuple[bytes, ...]
    content_id: int = 0
    content: Content | None = field(default=None, compare=False)


@dataclass(frozen=True)
class SearchRecord:
    """A search without its labels. It is saved if it has a name, and a draft if only an id."""

    options: Mapping[str, Any]
    # The saved search that it is a copy of, that one's options then, and its steps undone since.
    origin: str | None = None
    base: Mapping[str, Any] = field(default_factory=dict)
    undone: Sequence[int] = ()
    # The arrivals up to `seen`, and those in `shown`, are not new to it.
    seen: int | None = None
    shown: Sequence[int] = ()
    id: str | None = None
    name: str | None = None
    used: float = 0.0
    revision: int = 0
