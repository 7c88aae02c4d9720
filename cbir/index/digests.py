"""Know a file by its bytes."""

import hashlib
import os
from pathlib import Path

import xxhash

# A larger file is streamed, here and by the decoder, so that it is never in memory twice.
_MOST_BYTES_HELD = 32_000_000


def digest_of(data: bytes) -> bytes:
    return xxhash.xxh3_128_digest(data)


def turned(digest: bytes, orientation: int | None) -> bytes:
    """A file that a sidecar turns is another content, with the orientation as one more byte."""
    return of_bytes(digest) + bytes([orientation] if orientation else [])


def as_shown(digest: bytes, sidecars: int | None, own: int | None) -> bytes:
    """Given the orientations in a file's sidecar and, if it is known, in the file."""
    return digest if sidecars == own else turned(digest, sidecars)


def of_bytes(digest: bytes) -> bytes:
    return digest[:16]


def read(path: bytes | Path) -> tuple[bytes, bytes | Path]:
    """A file's digest, and what to hand the decoder: its bytes or, if they are many, its path."""
    with open(path, "rb", buffering=0) as file:
        if os.fstat(file.fileno()).st_size <= _MOST_BYTES_HELD:
            data = file.readall()
            return digest_of(data), data
        digest = hashlib.file_digest(file, xxhash.xxh3_128).digest()
        return digest, Path(os.fsdecode(path))
