"""Pictures as a ZIP, in constant memory. Unreadable files are listed in a note inside."""

import io
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, BinaryIO

from cbir.export import sidecar
from cbir.export.target import Names, cannot_read
from cbir.index.report import Skipped
from cbir.text import file_name, printable

_CHUNK = 1 << 20

# Each with its keyword.
Files = Iterable[tuple[Path, str | None]]


def write(file: BinaryIO, files: Files, xmp: bool) -> list[Skipped]:
    skipped: list[Skipped] = []
    for _ in _fill(zipfile.ZipFile(file, "w"), files, xmp, skipped):
        pass
    return skipped


def stream(files: Files, xmp: bool) -> Iterator[bytes]:
    # Sizes follow the data in a stream, which Java reads only if it is deflated. Level 0 copies.
    spool: Any = _Spool()
    archive = zipfile.ZipFile(spool, "w", zipfile.ZIP_DEFLATED, compresslevel=0)
    for _ in _fill(archive, files, xmp, []):
        if len(spool.data) >= _CHUNK:
            yield spool.drain()
    yield spool.drain()


def _fill(
    archive: zipfile.ZipFile, files: Files, xmp: bool, skipped: list[Skipped]
) -> Iterator[None]:
    """Pauses after each chunk."""
    names = Names()
    with archive:
        for path, keyword in files:
            try:
                source = path.open("rb")
            except OSError as error:
                skipped.append(cannot_read(path, error))
                continue
            name = names.take(file_name(path.name))
            entry: Any = zipfile.ZipInfo.from_file(path, name, strict_timestamps=False)
            entry.compress_type, entry._compresslevel = archive.compression, archive.compresslevel
            with source, archive.open(entry, "w") as member:
                while chunk := source.read(_CHUNK):
                    member.write(chunk)
                    yield
            if xmp and keyword:
                archive.writestr(f"{name}.xmp", sidecar.with_keyword(keyword) or b"")
        if skipped:
            lines = (printable(f"{each.path.name}: {each.reason}") + "\n" for each in skipped)
            archive.writestr("not exported.txt", "".join(lines))


class _Spool(io.RawIOBase):
    """Collects what zipfile writes, to be passed on piece by piece."""

    def __init__(self) -> None:
        self.data = bytearray()

    def write(self, data: Any) -> int:
        self.data += data
        return len(data)

    def drain(self) -> bytes:
        data, self.data = self.data, bytearray()
        return bytes(data)
