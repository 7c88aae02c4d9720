"""Narrow a search by what is known of a file. Filters choose; they never rank."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path

import numpy as np

from cbir.errors import CbirError
from cbir.images.formats import SUFFIXES
from cbir.index.catalog import Catalog

ORIENTATIONS = ("landscape", "portrait", "square")
_SPELLINGS = {
    "jpeg": "jpeg jpg jpe jfif mpo",
    "png": "png apng",
    "webp": "webp",
    "avif": "avif avifs",
    "gif": "gif",
    "bmp": "bmp",
    "tiff": "tiff tif",
    "heic": "heic heif hif",
    "jpeg2000": "jpeg2000 jp2 j2k jpf jpx",
    "pnm": "pnm pbm pgm ppm pfm",
    "psd": "psd",
    "jxl": "jxl",
    "raw": "raw",
}
TYPES = tuple(_SPELLINGS)
_TYPE_OF = dict.fromkeys((suffix[1:] for suffix in SUFFIXES), "raw") | {
    spelling: name for name, spellings in _SPELLINGS.items() for spelling in spellings.split()
}


@dataclass(frozen=True)
class Filter:
    """Keep the pictures that meet every condition given.

    `after` and `before` are a year, a month ("2019-07") or a day, and include it. They leave
    out pictures with no date taken. `types` go by content, not by extension.
    """

    folder: str | Path | None = None
    after: str | date | None = None
    before: str | date | None = None
    min_megapixels: float | None = None
    max_megapixels: float | None = None
    orientation: str | None = None
    types: Sequence[str] = ()

    def __post_init__(self) -> None:
        types = [self.types] if isinstance(self.types, str) else self.types or ()
        tidied = {
            "folder": os.fspath(self.folder) if self.folder else None,
            "after": _period(self.after),
            "before": _period(self.before),
            "types": tuple(sorted({_type(name) for name in types})),
        }
        for name, value in tidied.items():
            object.__setattr__(self, name, value)
        if self.orientation not in (None, *ORIENTATIONS):
            raise CbirError(f"An orientation is one of: {', '.join(ORIENTATIONS)}.")
        for size in (self.min_megapixels, self.max_megapixels):
            if size is not None and not (isinstance(size, int | float) and 0 <= size < 1e6):
                raise CbirError("A size is a number of megapixels, from 0 to a million.")

    def __bool__(self) -> bool:
        return self != Filter()

    def summary(self) -> str:
        given = {name: value for name, value in vars(self).items() if value not in (None, ())}
        if self.types:
            given["types"] = " or ".join(self.types)
        return ", ".join(f"{name.replace('_', ' ')} {value}" for name, value in given.items())


def _period(value: str | date | None) -> str | None:
    if value is None or value == "":
        return None
    text = value.isoformat()[:10] if isinstance(value, date) else str(value)
    try:
        if re.fullmatch(r"\d{4}(-\d\d){0,2}", text):
            date.fromisoformat(f"{text}-01-01"[:10])
            return text
    except ValueError:
        pass
    raise CbirError(f"{text!r} is not a date. Write it like 2019, 2019-07 or 2019-07-31.")


def _type(name: str) -> str:
    if found := _TYPE_OF.get(str(name).lower().lstrip(".")):
        return found
    raise CbirError(f"There is no file type called {name!r}. Choose from: {', '.join(TYPES)}.")


def allowed(where: Filter, catalog: Catalog) -> np.ndarray:
    """Whether each path of the catalog passes."""
    passes = np.ones(len(catalog.listing), bool)
    if where.folder and where.folder != ".":
        passes[:] = False
        passes[catalog.listing.below(os.fsencode(where.folder))] = True
    if where != Filter(folder=where.folder):
        passes &= _allowed_rows(where, catalog.facts)[catalog.listing.rows]
    return passes


def _allowed_rows(where: Filter, facts: np.ndarray) -> np.ndarray:
    passes = np.ones(len(facts), bool)
    taken, width, height = facts["taken"], facts["width"], facts["height"]
    if where.after:
        passes &= taken >= str(where.after).encode()
    if where.before:
        # "~" sorts after whatever can follow within that period.
        passes &= (taken != b"") & (taken < f"{where.before}~".encode())
    if where.min_megapixels is not None:
        passes &= width * height / 1e6 >= where.min_megapixels
    if where.max_megapixels is not None:
        passes &= width * height / 1e6 <= where.max_megapixels
    if where.orientation:
        passes &= np.sign(width - height) == (1, -1, 0)[ORIENTATIONS.index(where.orientation)]
    if where.types:
        formats = [
            spelling.encode() for name in where.types for spelling in _SPELLINGS[name].split()
        ]
        passes &= np.isin(facts["format"], formats)
    return passes
