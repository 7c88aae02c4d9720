"""Pictures as copies or links in folders. One that is there already is not added again."""

import errno
import filecmp
import os
import re
import shutil
from collections.abc import Mapping, Sequence
from functools import cache, partial
from pathlib import Path

from cbir.errors import CbirError
from cbir.export import sidecar
from cbir.export.archive import Files
from cbir.export.target import Names, new_file, unreadable
from cbir.index import digests
from cbir.index.report import Skipped
from cbir.text import file_name

# The folder of each label.
Places = Mapping[str | None, Path]
_PRIVILEGE_NOT_HELD = 1314


def names_of(classes: Sequence[str]) -> dict[str, str]:
    """A folder's name for each. A class can be any text, and must not lead out of the target."""
    safe = {each: re.sub(r"^\.|[. ]$", "_", file_name(each)) for each in classes}
    names = Names()
    return {each: names.take(safe[each]) for each in sorted(safe, key=lambda x: x != safe[x])}


def write(files: Files, places: Places, link: bool, xmp: bool) -> list[Skipped]:
    @cache
    def names_in(folder: Path) -> Names:
        folder.mkdir(parents=True, exist_ok=True)
        return Names(os.listdir(folder))

    skipped = []
    for source, label in files:
        if problem := unreadable(source):
            skipped.append(problem)
            continue
        folder = places[label]
        target = folder / names_in(folder).take(source.name, partial(_holds, folder, source))
        if link and not target.exists():
            _link(target, source)
        elif not link and (target.is_symlink() or not target.exists()):
            # A link to the same picture is no copy of it, and is replaced.
            with source.open("rb") as original, new_file(target, may_exist=target.exists()) as copy:
                shutil.copyfileobj(original, copy, 1 << 20)
            status = source.stat()
            os.utime(target, ns=(status.st_atime_ns, status.st_mtime_ns))
        if xmp and label and (problem := add_keyword(target, label)):
            skipped.append(problem)
    return skipped


def _link(target: Path, source: Path) -> None:
    try:
        target.symlink_to(source)
    except OSError as error:
        if getattr(error, "winerror", None) == _PRIVILEGE_NOT_HELD:
            cause = "Windows lets this account make links only in Developer Mode. Turn that on"
        elif error.errno in (errno.EPERM, errno.EOPNOTSUPP, errno.ENOSYS, errno.EINVAL):
            cause = f"The drive of {target.parent} cannot hold links. Choose another drive"
        else:
            raise
        raise CbirError(f"{cause}, or export copies.") from error


def misplaced(files: Files, places: Places) -> list[Path]:
    """The files in a label's folder that are copies of pictures without that label."""
    present = [
        (x, label) for label, place in places.items() for x in place.glob("*") if x.is_file()
    ]
    by_size: dict[int, list[tuple[Path, str | None]]] = {}
    for source, label in files if present else ():
        if source.is_file():
            by_size.setdefault(source.stat().st_size, []).append((source, label))

    @cache
    def labels_by_digest(size: int) -> dict[bytes, str | None]:
        return {digests.read(source)[0]: label for source, label in by_size[size]}

    def is_misplaced(file: Path, label: str | None) -> bool:
        size = file.stat().st_size
        # Most files can be told from every other label's by their size alone.
        is_doubtful = any(own != label for _, own in by_size.get(size, []))
        return is_doubtful and labels_by_digest(size).get(digests.read(file)[0], label) != label

    return [file for file, label in present if is_misplaced(file, label)]


def _holds(folder: Path, source: Path, name: str) -> bool:
    return (folder / name).is_file() and filecmp.cmp(folder / name, source, shallow=False)


def add_keyword(picture: Path, keyword: str) -> Skipped | None:
    beside = picture.with_name(f"{picture.name}.xmp")
    packet = sidecar.with_keyword(keyword, *([beside.read_bytes()] if beside.exists() else []))
    if packet is None:
        return Skipped(beside, "this sidecar has no list of keywords to add to")
    with new_file(beside, may_exist=True) as file:
        file.write(packet)
    return None
