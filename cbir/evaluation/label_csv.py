"""Labels from a CSV of path and label, and perhaps a box.

The pictures that the index holds settle what a file leaves open: the separator and the column of
paths are those that name the most of them.
"""

import csv
import io
import os
import unicodedata
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath

from cbir.errors import CbirError
from cbir.evaluation.labels import Labels, usual_spellings
from cbir.images.formats import SUFFIXES
from cbir.index.records import Box

_SEPARATORS = "\t;,"
_LABEL_HEADINGS = ("label", "class", "category", "tag")
_SIDES = ("left", "top", "right", "bottom")
_SAVE_AS = 'Save it as "CSV UTF-8".'

# A line number and its cells.
_Row = tuple[int, list[str]]


class _Finder:
    """From a path as someone wrote it to the indexed picture."""

    def __init__(self, root: Path, paths: Sequence[Path], beside: Path) -> None:
        self._root, self._bases = root, (root, beside)
        self._real_root = Path(os.path.realpath(root))
        self._exact = {path.relative_to(root).as_posix(): path for path in paths}
        self._loose = {_loose(name): path for name, path in self._exact.items()}
        counts = Counter(_loose(path.name) for path in paths)
        self._by_file = {_loose(x.name): x for x in paths if counts[_loose(x.name)] == 1}

    def __call__(self, cell: str) -> Path | None:
        written = cell.replace("\\", "/")
        if found := self._exact.get(cell) or self._below_root(written):
            return found
        return self._elsewhere(written) if "/" in written else self._by_file.get(_loose(written))

    def _below_root(self, name: str) -> Path | None:
        return self._exact.get(name) or self._loose.get(_loose(name))

    def _elsewhere(self, written: str) -> Path | None:
        for base in self._bases:
            place = Path(os.path.normpath(base / written))
            for root in (self._root, self._real_root):
                if place.is_relative_to(root) and (
                    found := self._below_root(place.relative_to(root).as_posix())
                ):
                    return found
        # The file was written on another machine, or before the folder moved.
        pieces = f"/{written}".split(f"/{self._root.name}/", 1)
        return self._below_root(pieces[1]) if len(pieces) == 2 else None


def labels_from_csv(
    data: bytes, source: Path, root: Path, paths: Sequence[Path]
) -> tuple[Labels, list[str]]:
    """The labels in the file `source`, which holds `data`, and notes on the rows left out."""
    find = _Finder(root, paths, Path(os.path.abspath(source)).parent)
    rows, path_column = _table(_text(data, source), source, find)
    if path_column is None:
        example = paths[0].relative_to(root).as_posix() if paths else "cats/1.jpg"
        raise CbirError(
            f"No row of {source} names a picture in {root}. Write a path such as {example}, "
            "then a comma, semicolon or tab, then the label."
        )
    pictures = [find(_cell(cells, path_column)) for _, cells in rows]
    # Above the first file name there may be a title and a header.
    start = next(
        place
        for place, (_, cells) in enumerate(rows)
        if pictures[place] or PurePosixPath(_cell(cells, path_column)).suffix.lower() in SUFFIXES
    )
    named = [(row, picture) for row, picture in zip(rows, pictures, strict=True) if picture]
    column = _label_column(source, rows[:start], [row for row, _ in named], path_column)

    header = [cell.lower() for cell in rows[start - 1][1]] if start else []
    sides = [header.index(side) for side in _SIDES] if set(_SIDES) <= set(header) else []
    things: dict[Path, dict[str, list[Box]]] = {}
    written = [
        " ".join(unicodedata.normalize("NFC", _cell(x, column)).split()) for (_, x), _ in named
    ]
    usual = usual_spellings(written)
    for ((line, cells), picture), spelling in zip(named, written, strict=True):
        if label := usual[spelling]:
            boxes = things.setdefault(picture, {}).setdefault(label, [])
            if any(numbers := [_cell(cells, side) for side in sides]):
                boxes.append(_box(numbers, f"Line {line} of {source}"))
    is_plain = not sides and all(len(each) == 1 for each in things.values())
    labels = {path: next(iter(each)) if is_plain else each for path, each in things.items()}
    notes = []
    if lost := [
        row for row, found in zip(rows[start:], pictures[start:], strict=True) if not found
    ]:
        line, cells = lost[0]
        notes.append(
            f"Rows of {source.name} that name no indexed picture: {len(lost):,}, the first on "
            f"line {line} ({_cell(cells, path_column) or 'no path'}). They are left out."
        )
    return labels, notes


def _text(data: bytes, source: Path) -> str:
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise CbirError(f"{source} is not UTF-8 text (see line {line}). {_SAVE_AS}") from error
    if "\0" in text:
        raise CbirError(f"{source} is not UTF-8 text: it has NUL bytes. {_SAVE_AS}")
    return text


def _table(text: str, source: Path, find: _Finder) -> tuple[list[_Row], int | None]:
    """The rows that are not blank, and the column of paths."""
    best: tuple[int, list[_Row], int | None] = (0, [], None)
    for separator in _SEPARATORS:
        reader = csv.reader(io.StringIO(text, None), delimiter=separator, skipinitialspace=True)
        try:
            rows = [(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
        except csv.Error as error:
            raise CbirError(
                f"Cannot read line {reader.line_num} of {source} ({error}). Check its quotes."
            ) from error
        # A line that was not split at all says nothing for this separator.
        split = [cells for _, cells in rows if len(cells) > 1]
        found = Counter(at for cells in split for at, cell in enumerate(cells) if find(cell))
        for column, count in found.most_common(1):
            if count > best[0]:
                best = (count, [row for row in rows if any(row[1])], column)
    return best[1:]


def _label_column(
    source: Path, above: Sequence[_Row], rows: Sequence[_Row], path_column: int
) -> int:
    used = Counter(at for _, cells in rows for at, cell in enumerate(cells) if cell)
    del used[path_column]
    if not used:
        raise CbirError(f"{source} has paths but no labels. Put each label beside its path.")
    for line, cells in rows:
        if any("\n" in cell for cell in cells):
            raise CbirError(
                f"A cell in {source} runs over several lines, up to line {line}. "
                "Close its quotes, or take out the line break."
            )
    if len(used) == 1:
        return next(iter(used))
    header = [cell.lower() for cell in above[-1][1]] if above else []
    for heading in _LABEL_HEADINGS:
        if heading in header:
            for line, cells in rows:
                if any(cells[len(header) :]):
                    raise CbirError(
                        f"Line {line} of {source} has more cells than the header. "
                        "Put quotes around a label that holds the separator."
                    )
            return header.index(heading)
    line = max(rows, key=lambda row: sum(map(bool, row[1])))[0]
    raise CbirError(
        f"Line {line} of {source} has more than a path and a label. Add a header that calls one "
        'column "label", or put quotes around a label that holds the separator.'
    )


def _box(cells: Sequence[str], where: str) -> Box:
    with suppress(ValueError):
        left, top, right, bottom = (float(cell.replace(",", ".")) for cell in cells)
        if 0 <= left < right <= 1 and 0 <= top < bottom <= 1:
            return left, top, right, bottom
    raise CbirError(f"{where} has no proper box. Give its sides as shares of the picture, 0 to 1.")


def _cell(cells: Sequence[str], column: int) -> str:
    return cells[column] if column < len(cells) else ""


def _loose(name: str) -> str:
    """As Windows and macOS compare names: whatever the case, and the spelling of accents."""
    return unicodedata.normalize("NFC", name).casefold()
