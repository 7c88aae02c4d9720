"""Narrow a search by what is known of a file. Filters choose; they never rank."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING

from cbir.arguments import as_list
from cbir.errors import CbirError
from cbir.images.formats import SUFFIXES
from cbir.places import spellings
from cbir.search.option import names, option

if TYPE_CHECKING:
    import numpy as np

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

    folder: str | Path | Sequence[str | Path] | None = option(
        None,
        "SUBFOLDER",
        "only pictures below it, or below any of several",
        lambda text: [text],
        str | list[str] | None,
        flag="--in",
    )
    after: str | date | None = option(None, "DATE", "taken in or after 2019, 2019-07 or 2019-07-31")
    before: str | date | None = option(None, "DATE", "taken in or before such a date")
    min_megapixels: float | None = option(None, "N", "at least this large", float, float | None)
    max_megapixels: float | None = option(None, "N", "at most this large", float, float | None)
    orientation: str | None = option(None, "NAME", "landscape, portrait or square")
    types: Sequence[str] = option((), "TYPES", "such as jpeg,raw", names, list[str], flag="--type")

    def __post_init__(self) -> None:
        types = [self.types] if isinstance(self.types, str) else self.types or ()
        folders = list(dict.fromkeys(os.fspath(each) for each in as_list(self.folder) if each))
        tidied = {
            "folder": tuple(folders) if len(folders) > 1 else next(iter(folders), None),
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

    @property
    def folders(self) -> list[str]:
        return as_list(self.folder)

    def summary(self) -> str:
        given = {name: value for name, value in vars(self).items() if value not in (None, ())}
        given |= {name: " or ".join(x) for name, x in given.items() if isinstance(x, tuple)}
        return ", ".join(f"{name.replace('_', ' ')} {value}" for name, value in given.items())

    def within(self, catalog: "Catalog") -> "Filter":
        """With its folders as the index names them, so that it survives a move."""
        return replace(self, folder=[_sub_folder(catalog, each) for each in self.folders])

    def check_order(self) -> None:
        """Refuse a range that can hold nothing. A stored one is not checked, so that it opens."""
        if self.after and self.before and str(self.after) > f"{self.before}~":
            raise CbirError(
                f"The dates are in the wrong order: {self.after} is after {self.before}."
            )
        least, most = self.min_megapixels, self.max_megapixels
        if least is not None and most is not None and least > most:
            raise CbirError(f"The sizes are in the wrong order: {least:g} is more than {most:g}.")

    def passes(self, catalog: "Catalog") -> "np.ndarray":
        """Whether each of a catalog's paths meets the conditions."""
        import numpy as np

        passes = np.zeros(len(catalog.listing), bool)
        for folder in self.folders or ["."]:
            passes[catalog.listing.below(os.fsencode(folder))] = True
        if self.after:
            passes &= catalog.dates >= str(self.after).encode()
        if self.before:
            # "~" sorts after whatever can follow within that period.
            passes &= (catalog.dates != b"") & (catalog.dates < f"{self.before}~".encode())
        if replace(self, folder=None, after=None, before=None):
            passes &= self._fits(catalog.facts)[catalog.listing.rows]
        return passes

    def _fits(self, facts: "np.ndarray") -> "np.ndarray":
        import numpy as np

        passes, width, height = np.ones(len(facts), bool), facts["width"], facts["height"]
        if self.min_megapixels is not None:
            passes &= width * height / 1e6 >= self.min_megapixels
        if self.max_megapixels is not None:
            passes &= width * height / 1e6 <= self.max_megapixels
        if self.orientation:
            passes &= np.sign(width - height) == (1, -1, 0)[ORIENTATIONS.index(self.orientation)]
        if self.types:
            formats = [each.encode() for name in self.types for each in _SPELLINGS[name].split()]
            passes &= np.isin(facts["format"], formats)
        return passes


def _sub_folder(catalog: "Catalog", folder: str) -> str:
    typed, root = spellings(folder), catalog.folders.root
    if name := next(filter(None, map(catalog.sub_folder, typed)), None):
        return os.fsdecode(name)
    # People leave out the folders above it, and mix up the case.
    ending = "/" + typed[-1].replace("\\", "/").strip("/").casefold()
    folders = map(os.fsdecode, catalog.listing.folders())
    found = [each for each in folders if f"/{each}".casefold().endswith(ending)]
    if len(found) == 1:
        return found[0]
    if found:
        raise CbirError(f"Several folders have that name. Choose one: {', '.join(found[:8])}.")
    raise CbirError(f"{root} has no sub-folder {folder} with pictures. Check its name.")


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
