"""The files that an export reads and writes."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import BinaryIO

import xxhash

from cbir.errors import CbirError
from cbir.index.report import Skipped

# Leaves room for a number, the suffix and ".xmp" within the usual 255 bytes.
_LONGEST_STEM = 220


def unreadable(path: Path) -> Skipped | None:
    try:
        os.close(os.open(path, os.O_RDONLY))
    except OSError as error:
        return cannot_read(path, error)
    return None


def cannot_read(path: Path, error: OSError) -> Skipped:
    return Skipped(path, f"it cannot be read ({error.strerror})")


@contextmanager
def new_file(target: Path, *, may_exist: bool = False) -> Iterator[BinaryIO]:
    """It gets its name only once it is whole. The next try removes what a killed one left."""
    partial = target.parent / f".cbir-{xxhash.xxh3_64_hexdigest(os.fsencode(target.name))}.part"

    def refuse_if_taken() -> None:
        if os.path.lexists(target) and not may_exist:
            raise CbirError(f"{target} exists already. Choose another name.")

    try:
        refuse_if_taken()
        target.parent.mkdir(parents=True, exist_ok=True)
        partial.unlink(missing_ok=True)
        try:
            with partial.open("xb") as file:
                yield file
                is_ours = os.path.samestat(os.fstat(file.fileno()), partial.stat())
            if not is_ours:
                raise CbirError(f"Another export is writing {target}. Wait for that one.")
            refuse_if_taken()
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise CbirError(
            f"Cannot write {target} ({error.strerror}). Choose another place."
        ) from error


class Names:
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
