"""Pictures as a search hands them out."""

import base64
import html
import os
import re
import zlib
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from cbir.errors import NotFoundError
from cbir.index.records import Box
from cbir.index.store import contents
from cbir.index.store.database import Database
from cbir.text import printable

_MOST_SHOWN = 120


@dataclass(frozen=True, slots=True)
class Hit:
    """A picture at one of its paths.

    `box` is where the match is, as shares (left, top, right, bottom): the user's box, or else a
    model's rough one. It is None if there is neither. `chance`, from 0 to 1, is that a search's
    user wants it. It is None outside a search, and for a ranker that bypasses the learner.
    """

    path: Path
    score: float
    # The number of its content in the index, which outlives a move of the file.
    content: int = field(default=0, repr=False, compare=False)
    # That number means nothing to another collection.
    collection: str = field(default="", repr=False, compare=False)
    box: Box | None = field(default=None, repr=False, compare=False)
    chance: float | None = field(default=None, repr=False, compare=False)

    @property
    def id(self) -> str:
        """A short ASCII name, for use where a path must not go. `Collection.find` takes it."""
        return f"{self.content}-{zlib.crc32(os.fsencode(self.path)):08x}"

    def __fspath__(self) -> str:
        return os.fspath(self.path)


Member = Hit | str | os.PathLike[str]


def content_in(hit_id: str) -> int:
    if not re.fullmatch(r"[0-9]{1,15}-[0-9a-f]{8}", hit_id):
        raise NotFoundError("That is not the id of a picture. Use one from a search's results.")
    return int(hit_id.partition("-")[0])


class Hits(list[Hit]):
    """A list that a notebook shows as a grid of thumbnails."""

    def __init__(self, hits: Iterable[Hit], database: Database) -> None:
        super().__init__(hits)
        self._database = database

    def __getitem__(self, index: Any) -> Any:
        found = super().__getitem__(index)
        return Hits(found, self._database) if isinstance(index, slice) else found

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(self),)

    def _repr_html_(self) -> str:
        tiles = "".join(self._tile(number, hit) for number, hit in enumerate(self[:_MOST_SHOWN]))
        rest = f"<p>and {len(self) - _MOST_SHOWN:,} more</p>" if len(self) > _MOST_SHOWN else ""
        # The class keeps MathJax from reading a "$" in a file name as a formula.
        return (
            '<div class="tex2jax_ignore mathjax_ignore" style="display:grid;gap:8px;'
            f'grid-template-columns:repeat(auto-fill,minmax(150px,1fr))">{tiles}</div>{rest}'
        )

    def _tile(self, number: int, hit: Hit) -> str:
        with self._database.read() as sql:
            jpeg = base64.b64encode(contents.thumbnail(sql, hit.content) or b"").decode()
        name = html.escape(printable(hit.path.name))
        return (
            f'<figure style="margin:0"><img src="data:image/jpeg;base64,{jpeg}" alt="{name}" '
            'style="width:100%;height:120px;object-fit:cover;border-radius:4px">'
            '<figcaption style="font-size:11px;overflow:hidden;text-overflow:ellipsis;'
            f'white-space:nowrap">[{number}] {hit.score:.2f} {name}</figcaption></figure>'
        )
