"""Take pictures and features elsewhere. Nothing that exists is ever overwritten."""

import os
from collections.abc import Sequence
from pathlib import Path

from cbir.engine.hits import Hit
from cbir.errors import CbirError
from cbir.export.arrays import write_features
from cbir.export.lists import LISTS, records_of, to_csv, to_json
from cbir.export.pictures import to_folder, zip_chunks
from cbir.export.target import new_file
from cbir.index.report import Skipped

__all__ = [
    "FORMATS",
    "LISTS",
    "new_file",
    "records_of",
    "to_csv",
    "to_json",
    "write",
    "write_features",
    "zip_chunks",
]

FORMATS = (*LISTS, "zip", "copy", "link")


def format_of(target: Path, format: str | None) -> str:
    suffix = target.suffix[1:].lower()
    # "Buses 2019.07" is a folder, and "buses.xlsx" is a wish that cannot be met.
    format = format or (suffix if suffix.isalpha() else "copy")
    if format not in FORMATS:
        raise CbirError(f"Cannot export as {format!r}. Name a format: {', '.join(FORMATS)}.")
    return format


def write(
    hits: Sequence[Hit], target: Path, format: str | None, *, root: Path, keyword: str | None = None
) -> list[Skipped]:
    """Return the files that could not be read. A `keyword` goes into XMP sidecars."""
    format = format_of(target, format)
    skipped: list[Skipped] = []
    if target.name == "-":
        raise CbirError("An export goes to a file. For standard output, use `cbir search`.")
    if format not in LISTS and not any(os.path.exists(hit.path) for hit in hits):
        raise CbirError(
            "None of these pictures can be read. If they are on a drive, plug that in."
            if hits
            else "There is no picture to export. Loosen the search or its filter."
        )
    if format in ("copy", "link"):
        if Path(os.path.realpath(target)).is_relative_to(os.path.realpath(root)):
            raise CbirError(f"{target} is inside the photo folder. Export to a folder elsewhere.")
        return to_folder(hits, target, link=format == "link", keyword=keyword)
    if format in LISTS and keyword is not None:
        raise CbirError("XMP sidecars go with pictures. Export as zip, copy or link.")
    with new_file(target) as file:
        if format in LISTS:
            file.write(LISTS[format](records_of(hits)))
        else:
            file.writelines(zip_chunks(hits, keyword, skipped))
    return skipped
