"""Pictures as a search hands them out."""

import base64
import html
import os
import re
import zlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from itertools import repeat
from pathlib import Path
from typing import Any

import numpy as np

from cbir.errors import NotFoundError
from cbir.index.catalog import Catalog
from cbir.index.store import contents
from cbir.text import printable

_MOST_SHOWN = 120


@dataclass(frozen=True, slots=True)
class Hit:
    path: Path
    score: float
    # The number of its content in the index, which outlives a move of the file.
    content: int = field(default=0, repr=False, compare=False)
    # That number means nothing to another collection.
    collection: str = field(default="", repr=False, compare=False)

    @property
    def id(self) -> str:
        """A short ASCII name, for use where a path must not go. `Collection.find` takes it."""
        return f"{self.content}-{zlib.crc32(os.fsencode(self.path)):08x}"

    def __fspath__(self) -> str:
        return os.fspath(self.path)


def content_of(member: object, collection: str) -> int:
    """The content that a Hit of this collection shows, and 0 for anything else."""
    return (
        member.content if isinstance(member, Hit) and member.collection in ("", collection) else 0
    )


def content_in(hit_id: str) -> int:
    if not re.fullmatch(r"[0-9]{1,15}-[0-9a-f]{8}", hit_id):
        raise NotFoundError("That is not the id of a picture. Use one from a search's results.")
    return int(hit_id.partition("-")[0])


class Hits(list[Hit]):
    """A list that a notebook shows as a grid of thumbnails."""

    def __init__(self, hits: Iterable[Hit], thumbnail: Callable[[int], bytes | None]) -> None:
        super().__init__(hits)
        self._thumbnail = thumbnail

    def __getitem__(self, index: Any) -> Any:
        found = super().__getitem__(index)
        return Hits(found, self._thumbnail) if isinstance(index, slice) else found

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
        jpeg = base64.b64encode(self._thumbnail(hit.content) or b"").decode()
        name = html.escape(printable(hit.path.name))
        return (
            f'<figure style="margin:0"><img src="data:image/jpeg;base64,{jpeg}" alt="{name}" '
            'style="width:100%;height:120px;object-fit:cover;border-radius:4px">'
            '<figcaption style="font-size:11px;overflow:hidden;text-overflow:ellipsis;'
            f'white-space:nowrap">[{number}] {hit.score:.2f} {name}</figcaption></figure>'
        )


def hit_at(catalog: Catalog, position: int, score: float = 0.0) -> Hit:
    return Hit(catalog.path(position), score, catalog.number_at(position), catalog.id)


def hits_at(catalog: Catalog, positions: np.ndarray, scores: np.ndarray | None = None) -> Hits:
    numbers = catalog.numbers[catalog.listing.rows[positions]].tolist()
    values = [0.0] * len(numbers) if scores is None else scores.tolist()
    paths = map(catalog.path, positions.tolist())
    return as_hits(catalog, map(Hit, paths, values, numbers, repeat(catalog.id)))


def as_hits(catalog: Catalog, hits: Iterable[Hit]) -> Hits:
    database = catalog.database

    def thumbnail(number: int) -> bytes | None:
        with database.read() as sql:
            return contents.thumbnail(sql, number)

    return Hits(hits, thumbnail)
