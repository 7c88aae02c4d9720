"""Find the picture files below a folder."""

import fnmatch
import heapq
import os
import re
import stat
from collections.abc import Iterator, Sequence
from pathlib import Path

from cbir.images.formats import SUFFIXES
from cbir.index.records import Entry

# What systems, NAS boxes and photo tools leave among photos, besides names that start with a dot.
_CLUTTER = re.compile(
    rb"\..*|@eaDir|@Recycle|@Recently-Snapshot|#recycle|#snapshot|\$RECYCLE\.BIN|RECYCLER"
    rb"|System Volume Information|lost\+found|__MACOSX|Network Trash Folder|Thumbs\.db"
    rb"|desktop\.ini|.*\.lrdata",
    re.IGNORECASE | re.DOTALL,
)
_SUFFIXES = tuple(suffix.encode() for suffix in SUFFIXES)


def stamp_of(status: os.stat_result) -> str:
    # The change time also catches swapped names, and editors that put the old date back.
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def size_in(stamp: str) -> int:
    return int(stamp.partition(" ")[0])


def exclude_pattern(root: Path, given: str | os.PathLike[str]) -> str:
    """A pattern as the scan reads it, from a name, a glob, or a path as a shell completes it."""
    pattern = os.path.normpath(os.path.expanduser(given))
    for base in (root, os.path.realpath(root)):
        if (place := Path(os.path.abspath(pattern))).is_relative_to(base) and (
            os.path.isabs(pattern) or (os.sep in pattern and place.exists())
        ):
            return place.relative_to(base).as_posix()
    return pattern.replace(os.sep, "/").strip("/")


def _is_within(path: bytes, folder: bytes) -> bool:
    return os.path.join(path, b"").startswith(os.path.join(folder, b""))


class Scan:
    """Iterate for the files. Afterwards the attributes say where the walk could not see."""

    def __init__(
        self,
        root: Path,
        exclude: Sequence[str] = (),
        ignore: Path | None = None,
        within: bytes = b".",
    ) -> None:
        """`within` is the root's path from the folder that the `exclude` patterns start at."""
        self._within = b"" if within == b"." else within + b"/"
        self._root = os.fsencode(os.path.realpath(root))
        self._exclude = exclude
        self._visited = {os.fsencode(os.path.realpath(ignore))} if ignore else set()
        self._visited.discard(self._root)
        self.unreadable: dict[bytes, str] = {}
        self.not_pictures: dict[bytes, str] = {}
        # Empty folders and dangling links: what an unplugged drive leaves behind.
        self.empty_folders: list[bytes] = []
        self.mounts: list[bytes] = []
        # Each link to a folder elsewhere, with its target.
        self.links: dict[str, str] = {}
        # No picture at all, not even an excluded one.
        self.has_no_pictures = True

    def __iter__(self) -> Iterator[Entry]:
        # Linked folders wait until the real ones are done, so that a folder keeps its own name.
        links = [(b"", self._root)]
        while links:
            folders = [heapq.heappop(links)]
            while folders:
                folder, real = folders.pop()
                if real in self._visited:
                    continue
                self._visited.add(real)
                children: list[tuple[bytes, bytes]] = []
                yield from self._list(folder, real, children)
                for path, place in children:
                    target = os.path.realpath(place)
                    if target == place:
                        folders.append((path, place))
                    elif not _is_within(self._root, target) and not _is_within(target, self._root):
                        heapq.heappush(links, (path, target))
                        self.links[os.fsdecode(path)] = os.fsdecode(target)

    def _list(
        self, folder: bytes, real: bytes, children: list[tuple[bytes, bytes]]
    ) -> Iterator[Entry]:
        prefix = folder + b"/" if folder else b""
        is_empty = True
        try:
            # Windows cannot take bytes here.
            if folder and os.path.ismount(os.fsdecode(real)):
                self.mounts.append(folder)
            with os.scandir(real) as items:
                for item in items:
                    if _CLUTTER.fullmatch(item.name) or item.path in self._visited:
                        continue
                    is_empty = False
                    path = prefix + item.name
                    if self._is_excluded(path, item.name):
                        self.has_no_pictures = False
                    elif entry := self._classify(path, item, children):
                        self.has_no_pictures = False
                        yield entry
        except OSError as error:
            self.unreadable[folder] = f"the folder cannot be read ({error.strerror})"
        else:
            if is_empty:
                self.empty_folders.append(folder)

    def _classify(
        self, path: bytes, item: os.DirEntry[bytes], children: list[tuple[bytes, bytes]]
    ) -> Entry | None:
        is_named_as_picture = item.name.lower().endswith(_SUFFIXES)
        if item.is_symlink() and not os.path.exists(item.path):
            if is_named_as_picture:
                self.not_pictures[path] = "the link leads nowhere"
            # A picture that went with its whole folder may be on an unplugged drive.
            if not is_named_as_picture or not os.path.isdir(
                os.path.dirname(os.path.realpath(item.path))
            ):
                self.empty_folders.append(path)
            return None
        try:
            if item.is_dir():
                children.append((path, item.path))
            elif is_named_as_picture:
                status = item.stat()
                if stat.S_ISREG(status.st_mode):
                    return Entry(path, stamp_of(status))
                self.not_pictures[path] = "it is a pipe or a device, not a file"
        except OSError as error:
            self.unreadable[path] = f"it cannot be read ({error.strerror})"
        return None

    def _is_excluded(self, path: bytes, name: bytes) -> bool:
        return bool(self._exclude) and any(
            text == pattern or fnmatch.fnmatchcase(text.lower(), pattern.lower())
            for text in (os.fsdecode(self._within + path), os.fsdecode(name))
            for pattern in self._exclude
        )
