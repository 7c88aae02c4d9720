"""The rules of an export: the same for searches and tags, and for files and streams."""

import os
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cbir.errors import CbirError
from cbir.export import archive, boxes, folder
from cbir.export.lists import LISTS, hit_record, tag_record
from cbir.export.target import new_file, unreadable
from cbir.index.hits import Hit
from cbir.index.index import Index
from cbir.index.report import Skipped
from cbir.places import AnyPath, absolute

FOLDER_FORMATS = ("copy", "link", "crops")
FORMATS = (*LISTS, "coco", "zip", *FOLDER_FORMATS)
BOX_FORMATS = ("coco", "crops")
# These name the pictures, and read none.
_INDEX_ONLY = (*LISTS, "coco")


def format_of(target: Path) -> str:
    suffix = "coco" if target.name.lower().endswith(".coco.json") else target.suffix[1:].lower()
    # "Buses 2019.07" is a folder, and "buses.xlsx" is an unknown format.
    return suffix if suffix.isalpha() else "copy"


@dataclass(frozen=True)
class Export:
    """Pictures, each with its label: a class, the name of a search, or None.

    With `classes` they are tags: lists have the labels, and each class gets a sub-folder. `only`
    narrows them to one class.
    """

    index: Index
    labelled: Sequence[tuple[Hit, str | None]]
    classes: Sequence[str] = ()
    only: str | None = None
    # The contents whose boxes the user drew.
    drawn: Container[int] = ()

    def records(self, *, relative: bool = False) -> list[dict[str, Any]]:
        """As JSON and CSV list them."""
        name = self.index.folders.relative if relative else str
        chosen = [(hit, label) for hit, label in self.labelled if self.only in (None, label)]
        if self.classes:
            return [tag_record(name(hit.path), label, hit.score) for hit, label in chosen]
        return [hit_record(name(hit.path), hit.score, hit.box) for hit, _ in chosen]

    def check(self, format: str, xmp: bool = False) -> list[Skipped]:
        """Refuse what cannot be exported, and list the files that will be missing."""
        self._refuse_impossible(format, xmp)
        files = [] if format in _INDEX_ONLY else self._files
        return self._boxless(format) + [each for path, _ in files if (each := unreadable(path))]

    def stream(self, format: str, xmp: bool = False, *, relative: bool = False) -> Iterator[bytes]:
        """A list or a ZIP, in pieces. Call `check` first."""
        if format == "zip":
            return archive.stream(self._files, xmp)
        if format == "coco":
            return iter([boxes.to_coco(self.index, self.labelled, self.drawn)])
        records = self.records(relative=relative)
        # A bare list of paths could not tell the unlabelled pictures apart.
        kept = [each for each in records if format != "nul" or each.get("label", "") is not None]
        return iter([LISTS[format](kept)])

    def write(self, target: AnyPath, format: str | None = None, xmp: bool = False) -> list[Skipped]:
        """Return the files that could not be read. By default the suffix gives the format."""
        target = absolute(target)
        format = format or format_of(target)
        if target.name == "-":
            raise CbirError("An export goes to a file. For standard output, leave out the target.")
        self._refuse_impossible(format, xmp)
        if format in FOLDER_FORMATS:
            return self._boxless(format) + self._to_folder(target, format, xmp)
        with new_file(target) as file:
            if format == "zip":
                return archive.write(file, self._files, xmp)
            file.writelines(self.stream(format))
        return self._boxless(format)

    def _boxless(self, format: str) -> list[Skipped]:
        lacking = (hit for hit, _ in self.labelled if format in BOX_FORMATS and not hit.box)
        return [Skipped(hit.path, "it has no box") for hit in lacking]

    def _refuse_impossible(self, format: str, xmp: bool) -> None:
        if format not in FORMATS:
            raise CbirError(f"Cannot export as {format!r}. Name a format: {', '.join(FORMATS)}.")
        if format in BOX_FORMATS and not any(hit.box for hit, _ in self.labelled):
            raise CbirError(
                "These pictures have no boxes. They come from a search by subject, with a model."
            )
        if format in _INDEX_ONLY:
            if xmp:
                raise CbirError("XMP sidecars go with pictures. Export as zip, copy or link.")
            return
        if format == "zip" and self.classes and self.only is None:
            raise CbirError("A ZIP holds one label. Choose one, or export all to a folder.")
        if not (files := self._files):
            raise CbirError("There is no picture to export. Loosen the filter or the minimum.")
        if xmp and files[0][1] is None:
            raise CbirError("XMP sidecars carry the search's name. Save the search first.")
        if all(unreadable(path) for path, _ in files):
            raise CbirError(
                "None of these pictures can be read. If they are on a drive, plug that in."
            )

    @property
    def _files(self) -> list[tuple[Path, str | None]]:
        files = [(hit.path, label) for hit, label in self.labelled if self.only in (None, label)]
        return [each for each in files if each[1] is not None] if self.classes else files

    def _to_folder(self, target: Path, format: str, xmp: bool) -> list[Skipped]:
        places: dict[str | None, Path] = {label: target for _, label in self._files}
        if self.classes:
            places = {x: target / name for x, name in folder.names_of(self.classes).items()}
        library = self.index.folders.rescanned()
        for place in {target, *places.values()}:
            if any(library.names_for(place)):
                raise CbirError(
                    f"{place} is inside the photo folder. Export to a folder elsewhere."
                )
        try:
            if format == "crops":
                return boxes.write_crops(self.labelled, target, xmp)
            if self.classes:
                self._refuse_stale(places)
            return folder.write(self._files, places, format == "link", xmp)
        except OSError as error:
            raise CbirError(
                f"Cannot write to {target} ({error.strerror}). Choose another."
            ) from error

    def _refuse_stale(self, places: dict[str | None, Path]) -> None:
        """An export deletes nothing, so it cannot move a picture to another label's folder."""
        if stale := folder.misplaced([(hit.path, label) for hit, label in self.labelled], places):
            raise CbirError(
                f"An earlier export left pictures under labels that they no longer have "
                f"({len(stale):,}), such as {os.fspath(stale[0])}. Nothing was written. "
                "Export to a new folder, or remove those first."
            )
