"""What the index knows of a picture and of a search."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple


@dataclass(frozen=True)
class Content:
    """One distinct file content, wherever and however often it is stored."""

    digest: bytes
    # Outlives a rewrite of the file's tags, which the digest of its bytes does not.
    pixel_hash: bytes
    width: int
    height: int
    format: str
    taken: str | None
    thumbnail: bytes = field(repr=False)
    # One packed row for each extractor's fingerprint.
    features: Mapping[str, bytes] = field(repr=False)


class Entry(NamedTuple):
    """A file as the scan saw it. Its stamp changes whenever the file may have."""

    path: bytes
    stamp: str


# A "source" is left out of the results but teaches nothing: the picture that a crop came from.
# A "skipped" picture stays in the results but is not asked about again.
Role = Literal["example", "source", "relevant", "irrelevant", "skipped", "cleared"]


@dataclass(frozen=True)
class Mark:
    """What the user said of a picture. It has no path if it came from outside the collection."""

    content: Content
    path: bytes | None
    role: Role


# The marks that one action made, and that one undo takes back.
Step = tuple[Mark, ...]


@dataclass(frozen=True)
class SearchRecord:
    """A stored search without its marks: saved if it has a name, else a draft."""

    id: str
    name: str | None
    query: dict[str, Any]
    # The last arrival when it was last opened; later ones are new to this search.
    seen: int
    used: float
    revision: int
