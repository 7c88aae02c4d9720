"""Find the picture files below a folder."""

import fnmatch
import heapq
import os
import stat
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from cbir.images import sidecars
from cbir.images.formats import SUFFIXES
from cbir.index import clutter
from cbir.index.records import Entry
from cbir.index.report import PassedOver
from cbir.index.stamps import is_placeholder, stamp_of

IN_CLOUD = "it is only in the cloud, and reading it would download it"
PREVIEWS = "folder of previews"
_SUFFIXES = tuple(suffix.encode() for suffix in SUFFIXES)
_MOST_KINDS, _MOST_NAMES = 50, 100

_Items = Mapping[bytes, os.DirEntry[bytes]]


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
        self.in_cloud: set[bytes] = set()
        self._others: Counter[str] = Counter()
        self._other_names: defaultdict[str, list[bytes]] = defaultdict(list)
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

    def passed_over(self) -> list[PassedOver]:
        """The commonest kinds first."""
        return [
            PassedOver(kind, count, sorted(map(os.fsdecode, self._other_names[kind])))
            for kind, count in self._others.most_common(_MOST_KINDS)
        ]

    def _pass_over(self, path: bytes, kind: str) -> None:
        self._others[kind] += 1
        if self._others[kind] <= _MOST_NAMES:
            self._other_names[kind].append(path)

    def _list(
        self, folder: bytes, real: bytes, children: list[tuple[bytes, bytes]]
    ) -> Iterator[Entry]:
        prefix = folder + b"/" if folder else b""
        try:
            # Windows cannot take bytes here.
            if folder and os.path.ismount(os.fsdecode(real)):
                self.mounts.append(folder)
            with os.scandir(real) as listed:
                items = {item.name: item for item in listed}
        except OSError as error:
            self.unreadable[folder] = f"the folder cannot be read ({error.strerror})"
            return
        if folder and clutter.holds_previews(real.replace(os.sep.encode(), b"/"), items):
            self._pass_over(folder, PREVIEWS)
            return
        endings = {x for x in sidecars.SUFFIXES if any(name.endswith(x) for name in items)}
        is_empty, others, used = True, set[bytes](), set[bytes]()
        for name, item in items.items():
            if clutter.is_hidden(name) or item.path in self._visited:
                # Before macOS 14, iCloud leaves this in a file's place.
                if name.endswith(b".icloud") and name[:-7].lower().endswith(_SUFFIXES):
                    self.unreadable[prefix + name[1:-7]] = IN_CLOUD
                continue
            is_empty, path = False, prefix + name
            if self._is_excluded(path, name):
                self.has_no_pictures = False
            elif entry := self._classify(path, item, children, others):
                self.has_no_pictures = False
                if endings:
                    entry = entry._replace(sidecars=_sidecars(name, items, endings))
                    used.update(entry.sidecar_names)
                yield entry
        for name in sorted(others - used):
            self._pass_over(
                prefix + name, os.fsdecode(os.path.splitext(name)[1].lower()) or "no suffix"
            )
        if is_empty:
            self.empty_folders.append(folder)

    def _classify(
        self,
        path: bytes,
        item: os.DirEntry[bytes],
        children: list[tuple[bytes, bytes]],
        others: set[bytes],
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
                if is_placeholder(status):
                    self.in_cloud.add(path)
                if stat.S_ISREG(status.st_mode):
                    return Entry(path, stamp_of(status))
                self.not_pictures[path] = "it is a pipe or a device, not a file"
            else:
                others.add(item.name)
        except OSError as error:
            self.unreadable[path] = f"it cannot be read ({error.strerror})"
        return None

    def _is_excluded(self, path: bytes, name: bytes) -> bool:
        return bool(self._exclude) and any(
            text == pattern or fnmatch.fnmatchcase(text.lower(), pattern.lower())
            for text in (os.fsdecode(self._within + path), os.fsdecode(name))
            for pattern in self._exclude
        )


def _sidecars(picture: bytes, items: _Items, endings: set[bytes]) -> bytes:
    """As `Entry.sidecars` holds them. The folder has sidecars with these `endings`."""
    found, exists = b"", items.__contains__
    xmp = sidecars.xmp_of(picture, exists) if endings != {b".json"} else None
    takeout = sidecars.takeout_of(picture, exists) if b".json" in endings else None
    for name in filter(None, (xmp, takeout)):
        with suppress(OSError):
            status = items[name].stat()
            if stat.S_ISREG(status.st_mode) and not is_placeholder(status):
                found += b"%s\0%s\0" % (name, stamp_of(status).encode())
    return found
