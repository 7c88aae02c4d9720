"""Groups of files, as a person needs them in order to decide which to keep."""

import os
import stat
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cache, cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np

from cbir.duplicates import versions
from cbir.duplicates.versions import Version
from cbir.features import copies
from cbir.features.sketch import SIDE
from cbir.index import digests
from cbir.index.catalog import Catalog
from cbir.index.hits import Hit
from cbir.index.stamps import is_placeholder, is_unchanged, size_in
from cbir.index.store import contents, files
from cbir.index.store.database import Connection

Role = Literal[
    "best",
    "extra",
    "similar",
    "pair",
    "edit",
    "tagged",
    "lossless",
    "link",
    "linked",
    "hard link",
    "missing",
]

# In the sketch's units, of which white has 1. Recompression stays well below it.
_SAME_TONES = 0.01


@dataclass(frozen=True)
class Copy:
    """One file of a group. Only one whose `role` is "extra" can go without loss.

    docs/duplicates.md explains the roles. Within a group, files with one `picture` number show the
    same picture, and those with one `pixels` number have the very same pixels.
    """

    path: Path
    role: Role
    picture: int
    pixels: int
    bytes: int
    width: int
    height: int
    format: str
    taken: datetime | None
    # In words: how it differs from the best file of its picture, or from the group's first.
    differences: tuple[str, ...]
    hit: Hit


@dataclass(frozen=True)
class _File:
    version: Version
    path: Path
    status: os.stat_result | None
    is_link: bool
    has_sidecar: bool

    @property
    def rank(self) -> tuple:
        """A copy gets a later time, a longer name or a deeper folder."""
        age = -self.status.st_mtime_ns if self.status else 0
        is_real = bool(self.status), not self.is_link
        return *is_real, *self.version.quality[:-1], self.has_sidecar, age, -len(self.version.path)


class Group(list[Path]):
    """Paths, with the best original first. `copies` describes each."""

    def __init__(self, catalog: Catalog, pictures: list[list[_File]]) -> None:
        super().__init__(each.path for picture in pictures for each in picture)
        self._catalog, self._pictures = catalog, pictures
        self._pixels: dict[bytes, int] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(self),)

    @property
    def is_present(self) -> bool:
        return all(file.status for picture in self._pictures for file in picture)

    @property
    def extras(self) -> list[Path]:
        """The files that only repeat a better one."""
        return [path for path, _, _ in self.repeats()]

    def repeats(self) -> list[tuple[Path, int, Path]]:
        """Each of those with its size in bytes, and the best file of its picture."""
        return [
            (file.path, size_in(file.version.stamp), picture[0].path)
            for picture in self._pictures
            for file, role in zip(picture, _roles(self._catalog, picture), strict=True)
            if role == "extra"
        ]

    @cached_property
    def copies(self) -> list[Copy]:
        found, first = [], self._pictures[0][0].version.content
        for number, picture in enumerate(self._pictures):
            for file, role in zip(picture, _roles(self._catalog, picture), strict=True):
                words = _differences(file, picture[0], role)
                if role == "best" and number:
                    from cbir.duplicates.similar import differences

                    role, words = "similar", differences(self._catalog, first, file.version.content)
                found.append(self._copy(file, role, number, words))
        return found

    def _copy(self, file: _File, role: Role, picture: int, words: list[str]) -> Copy:
        version = file.version
        with self._catalog.database.read() as sql:
            date = files.date(sql, version.path) or version.taken
        return Copy(
            file.path,
            role,
            picture,
            self._pixels.setdefault(version.pixel_hash, len(self._pixels)),
            size_in(version.stamp),
            version.width,
            version.height,
            version.format,
            datetime.fromisoformat(date) if date else None,
            tuple(words),
            Hit(file.path, 0.0, version.content, self._catalog.id),
        )


def described(catalog: Catalog, groups: Iterable[Sequence[Sequence[int]]]) -> list[Group]:
    """A group is its pictures, and a picture its contents. Files are looked at as they are now."""
    found = []
    with catalog.database.read() as sql:
        for group in groups:
            pictures = [
                [
                    file
                    for version in versions.read(sql, picture)
                    for path, stamp, sidecars in files.holders(sql, version.content)
                    if (
                        file := _looked_at(
                            sql, catalog, version._replace(path=path, stamp=stamp), bool(sidecars)
                        )
                    )
                ]
                for picture in group
            ]
            ranked = [sorted(each, key=lambda x: x.rank, reverse=True) for each in pictures if each]
            if sum(map(len, ranked)) > 1:
                found.append(Group(catalog, sorted(ranked, key=lambda each: not each[0].status)))
    return found


def _looked_at(
    sql: Connection, catalog: Catalog, version: Version, has_sidecar: bool
) -> _File | None:
    """None if the file holds something else by now."""
    path = catalog.folders.path(version.path)
    try:
        status = os.lstat(path)
        if is_link := stat.S_ISLNK(status.st_mode):
            status = os.stat(path)
        if not is_unchanged(status, version.stamp):
            may_read = stat.S_ISREG(status.st_mode) and not is_placeholder(status)
            if not may_read or contents.find(sql, digests.read(path)[0]) != version.content:
                return None
    except OSError:
        return _File(version, path, None, False, has_sidecar)
    return _File(version, path, status, is_link, has_sidecar)


def _roles(catalog: Catalog, picture: list[_File]) -> list[Role]:
    """For a picture's files, the best first."""
    linked = {os.path.realpath(each.path) for each in picture if each.is_link}
    kept: list[_File] = []

    @cache
    def sketch(content: int) -> np.ndarray:
        return catalog.sketches(np.array([content])).astype(np.float32)

    def is_edit_of(own: Version, other: Version) -> bool:
        if own.content == other.content:
            return False
        pair = np.vstack([sketch(own.content), sketch(other.content)])
        # In sorted order, no pose or trim changes them.
        planes = (np.sort(each, 1) for each in np.split(pair, [SIDE**2], 1))
        if max(np.abs(a - b).mean() for a, b in planes) > _SAME_TONES:
            return True
        # Of two of one size, nothing says which has the right way up, or the right speed.
        is_turned = np.vecdot(*copies.keys(pair)) < copies.LIKELY
        return own.area == other.area and bool(is_turned or not own.is_still)

    def role_of(file: _File) -> Role:
        if not file.status or file.is_link:
            return "link" if file.status else "missing"
        if not kept:
            return "best"
        if any(_is_one_file(file, each) for each in kept):
            return "hard link"
        if len(kept) == 1 and versions.are_raw_and_jpeg(kept[0].version, file.version):
            return "pair"
        if all(is_edit_of(file.version, each.version) for each in kept):
            return "edit"
        if (file.version.taken and not any(x.version.taken for x in kept)) or (
            file.has_sidecar and not any(x.has_sidecar for x in kept)
        ):
            return "tagged"
        if (
            file.version.is_lossless
            and file.version.area == kept[0].version.area
            and not any(x.version.is_lossless for x in kept)
        ):
            return "lossless"
        return "linked" if linked and os.path.realpath(file.path) in linked else "extra"

    roles = []
    for file in picture:
        roles.append(role := role_of(file))
        if role in ("best", "pair", "edit", "tagged", "lossless"):
            kept.append(file)
    return roles


def _is_one_file(first: _File, second: _File) -> bool:
    """Also a folder that is mounted twice, where deleting one would delete both."""
    a, b = first.status, second.status
    return bool(a and b and a.st_ino and os.path.samestat(a, b))


def _differences(file: _File, best: _File, role: Role) -> list[str]:
    own, other = file.version, best.version
    if role == "missing":
        return []
    if role == "link":
        return [f"a link to {Path(os.path.realpath(file.path)).name}"]
    if role in ("hard link", "pair"):
        return [
            "another name for the same file"
            if role != "pair"
            else f"the RAW's {own.format.upper()}"
        ]
    if own.content == other.content or own.pixel_hash == other.pixel_hash:
        words = ["identical" if own.content == other.content else "the same pixels, other tags"]
    else:
        share = (own.area / other.area) ** 0.5
        is_turned = (own.width - own.height) * (other.width - other.height) < 0
        phrases = {
            f"{share:.0%} of the size": share < 0.99,
            "turned": is_turned,
            f"saved as {own.format.upper()}": own.format != other.format,
            "cut short": own.is_cut_short,
        }
        words = [phrase for phrase, holds in phrases.items() if holds] or ["saved again"]
    reasons = {
        "linked": "a link needs it",
        "edit": "may be edited",
        "tagged": "its own date or sidecar",
    }
    return [] if role == "best" else [*words, *filter(None, [reasons.get(role)])]
