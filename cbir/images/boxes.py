"""The boxes that HEIC, AVIF, JPEG 2000 and JPEG XL files are made of (ISO/IEC 14496-12)."""

from collections.abc import Iterator
from typing import IO


def boxes(file: IO[bytes], start: int, end: int) -> Iterator[tuple[bytes, int, int]]:
    """Each box's type and where its contents start and end. A cut box ends beyond `end`."""
    while start + 8 <= end:
        file.seek(start)
        header = file.read(16)
        size, header_size = int.from_bytes(header[:4]), 8
        if size == 1:
            size, header_size = int.from_bytes(header[8:]), 16
        elif size == 0:
            size = end - start
        if size < header_size:
            return
        yield header[4:8], start + header_size, start + size
        start += size


def find_box(file: IO[bytes], start: int, end: int, *kinds: bytes) -> tuple[int, int]:
    """Where the contents of the first box of one of these types start and end."""
    for kind, first, last in boxes(file, start, end):
        if kind in kinds:
            return first, last
    raise EOFError
