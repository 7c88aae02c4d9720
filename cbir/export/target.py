"""Create a file that is new, and whole or absent."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from cbir.errors import CbirError


@contextmanager
def new_file(target: Path) -> Iterator[BinaryIO]:
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        file = target.open("xb")
        try:
            with file:
                yield file
        except BaseException:
            target.unlink()
            raise
    except FileExistsError as error:
        raise CbirError(f"{error.filename} exists already. Choose another name.") from error
    except OSError as error:
        raise CbirError(
            f"Cannot write {target} ({error.strerror}). Choose another place."
        ) from error
