"""Know a file by its bytes."""

import hashlib
import os
from pathlib import Path

import xxhash

# A larger file is streamed, here and by the decoder, so that it is never in memory twice.
_MOST_BYTES_HELD = 32_000_000


def digest_of(data: bytes) -> bytes:
    return xxhash.xxh3_128_digest(data)


def read(path: bytes | Path) -> tuple[bytes, bytes | Path]:
    """A file's digest, and what to hand the decoder: its bytes or, if they are many, its path."""
    with open(path, "rb", buffering=0) as file:
        if os.fstat(file.fileno()).st_size <= _MOST_BYTES_HELD:
            data = file.readall()
            return digest_of(data), data
        digest = hashlib.file_digest(file, xxhash.xxh3_128).digest()
        return digest, Path(os.fsdecode(path))
