"""The pictures themselves: copies, links or a ZIP, with XMP sidecars if wanted."""

import filecmp
import html
import io
import os
import re
import shutil
import zipfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import count
from pathlib import Path

from cbir.engine.hits import Hit
from cbir.errors import CbirError
from cbir.export.target import new_file
from cbir.index.report import Skipped
from cbir.text import printable

_CHUNK = 1 << 20
# Leaves room for a number, the suffix and ".xmp" within the usual 255 bytes.
_LONGEST_STEM = 220
_SIDECAR = """<?xpacket begin="\ufeff" id="W5M0MpCehiHzreSzNTczkc9d"?>
<x:xmpmeta xmlns:x="adobe:ns:meta/">
 <rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
  <rdf:Description rdf:about="" xmlns:dc="http://purl.org/dc/elements/1.1/">
   <dc:subject><rdf:Bag><rdf:li>{}</rdf:li></rdf:Bag></dc:subject>
  </rdf:Description>
 </rdf:RDF>
</x:xmpmeta>
<?xpacket end="w"?>
"""


def sidecar(keyword: str) -> bytes:
    return _SIDECAR.format(html.escape(printable(keyword))).encode()


class _Names:
    """Hands out names that differ even on a disk that ignores case, sidecars included."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._earlier = {name.casefold().removesuffix(".xmp") for name in taken}
        self._given: set[str] = set()
        self._uses: Counter[str] = Counter()

    def take(self, wanted: str, is_same: Callable[[str], bool] = lambda name: False) -> str:
        """A free name, or an earlier file's if `is_same` says that it holds this picture."""
        stem, suffix = os.path.splitext(wanted)
        while len(os.fsencode(stem)) > _LONGEST_STEM:
            stem = stem[:-1]
        for number in count(self._uses[wanted]):
            name = f"{stem} ({number + 1}){suffix}" if number else stem + suffix
            key = name.casefold()
            if key not in self._given and (key not in self._earlier or is_same(name)):
                break
        if not self._earlier:
            self._uses[wanted] = number
        self._given.add(key)
        return name


def _holds(folder: Path, source: str, name: str) -> bool:
    return (folder / name).is_file() and filecmp.cmp(folder / name, source, shallow=False)


def _readable(hits: Iterable[Hit], skipped: list[Skipped]) -> Iterator[io.BufferedReader]:
    for hit in hits:
        try:
            source = hit.path.open("rb")
        except OSError as error:
            skipped.append(Skipped(hit.path, f"it cannot be read ({error.strerror})"))
        else:
            with source:
                yield source


def to_folder(
    hits: Iterable[Hit], folder: Path, *, link: bool, keyword: str | None
) -> list[Skipped]:
    skipped: list[Skipped] = []
    try:
        folder.mkdir(parents=True, exist_ok=True)
        names = _Names(os.listdir(folder))
        for source in _readable(hits, skipped):
            target = folder / names.take(
                os.path.basename(source.name), partial(_holds, folder, source.name)
            )
            if target.exists():
                pass  # An earlier export put it there.
            elif link:
                target.symlink_to(source.name)
            else:
                with new_file(target) as copy:
                    shutil.copyfileobj(source, copy, _CHUNK)
                status = os.fstat(source.fileno())
                os.utime(target, ns=(status.st_atime_ns, status.st_mtime_ns))
            beside = target.with_name(f"{target.name}.xmp")
            if keyword is not None and not beside.exists():
                with new_file(beside) as file:
                    file.write(sidecar(keyword))
    except OSError as error:
        raise CbirError(f"Cannot write to {folder} ({error.strerror}). Choose another.") from error
    return skipped


class _Spool(io.RawIOBase):
    """Collects what zipfile writes, to be passed on piece by piece."""

    def __init__(self) -> None:
        self._pieces: list[bytes] = []

    def write(self, data: bytes) -> int:  # type: ignore[override]
        self._pieces.append(bytes(data))
        return len(data)

    def drain(self) -> bytes:
        pieces, self._pieces = self._pieces, []
        return b"".join(pieces)


def zip_chunks(
    hits: Iterable[Hit], keyword: str | None = None, skipped: list[Skipped] | None = None
) -> Iterator[bytes]:
    """Stream a ZIP in constant memory. Unreadable files join `skipped`, and a note inside."""
    spool, names = _Spool(), _Names()
    skipped = [] if skipped is None else skipped
    with zipfile.ZipFile(spool, "w") as archive:
        for source in _readable(hits, skipped):
            # A backslash or a colon would be a path to an extractor on Windows.
            name = names.take(re.sub(r'[\\:*?"<>|]', "_", printable(os.path.basename(source.name))))
            entry = zipfile.ZipInfo.from_file(source.name, name, strict_timestamps=False)
            with archive.open(entry, "w") as member:
                while chunk := source.read(_CHUNK):
                    member.write(chunk)
                    yield spool.drain()
            if keyword is not None:
                archive.writestr(f"{name}.xmp", sidecar(keyword))
        if skipped:
            lines = (printable(f"{each.path.name}: {each.reason}") + "\n" for each in skipped)
            archive.writestr("not exported.txt", "".join(lines))
    yield spool.drain()
