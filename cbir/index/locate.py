"""Find a folder's index, or make one, and follow a library that has moved."""

import os
import re
import secrets
from collections.abc import Iterator
from contextlib import suppress
from itertools import count
from pathlib import Path

import xxhash
from filelock import FileLock

from cbir import places
from cbir.errors import UPDATE, CbirError
from cbir.index import digests
from cbir.index.scan import Scan
from cbir.index.stamps import is_placeholder, size_in
from cbir.index.store import files
from cbir.index.store.database import FILE_NAME, Database, set_setting, setting

_SAMPLE = 24
_TRIAL = "cbir-with-"


def known_directories() -> list[Path]:
    return sorted(file.parent for file in places.indexes_dir().glob(f"*/{FILE_NAME}"))


def trial_directory(directory: Path, model: str) -> Path:
    """Where an index keeps a twin with one more model, for evaluations."""
    return directory / f"{_TRIAL}{model}"


def trials_in(directory: Path) -> list[Path]:
    return sorted(file.parent for file in directory.glob(f"{_TRIAL}*/{FILE_NAME}"))


def relatives(directory: Path) -> list[Path]:
    """The indexes that may know the same pictures. One that the user placed stands alone."""
    known = known_directories() if directory.parent == places.indexes_dir() else []
    return [each for each in known if each != directory]


def donors(directory: Path) -> list[Path]:
    is_trial = directory in trials_in(directory.parent)
    return [directory.parent] if is_trial else [*trials_in(directory), *relatives(directory)]


def root_of(database: Database) -> Path | None:
    with database.read() as sql:
        root = setting(sql, "root")
    return root and Path(root)


def with_id(collection_id: str) -> tuple[Path, Path] | None:
    """The root and the index folder of a known collection."""
    for database, root in _readable_indexes():
        with database.read() as sql:
            if setting(sql, "id") == collection_id:
                return root, database.directory
    return None


def open_index(folder: Path, directory: Path | None, *, create: bool, follow: bool) -> Database:
    real = Path(os.path.realpath(folder))
    if os.path.isfile(real):
        raise CbirError(f"{folder} is a file. Name the folder that holds the pictures.")
    try:
        return _open(folder, real, directory or _default_directory(real, follow), create)
    except OSError as error:
        raise CbirError(
            f"Cannot keep an index in {directory or places.indexes_dir()} ({error.strerror}). "
            "Choose another index folder."
        ) from error


def _open(folder: Path, real: Path, directory: Path, create: bool) -> Database:
    if not os.path.exists(directory / FILE_NAME):
        if not os.path.isdir(real):
            raise CbirError(
                f"There is no folder {folder}. Check its name; if it is on a drive, plug that in."
            )
        if not create:
            raise CbirError(f"{folder} has no index.", UPDATE)
    # Thumbnails are as private as the photos.
    directory.mkdir(0o700, parents=True, exist_ok=True)
    # SQLite does not wait its turn when two processes switch a new file to its log mode.
    with FileLock(directory / "open.lock"):
        database = Database(directory)
        _claim(database, real)
    return database


def _claim(database: Database, folder: Path) -> None:
    root = root_of(database)
    if root and places.is_same_folder(root, folder):
        return
    if root and not (_holds_same_paths(database, folder) or _holds_same_files(database, folder)):
        raise CbirError(
            f"The index in {database.directory} belongs to {root}, and {folder} does not hold "
            "those pictures. Choose another index folder."
        )
    with database.write() as sql:
        if root:
            set_setting(sql, "former roots", [*setting(sql, "former roots", []), str(root)])
        set_setting(sql, "root", str(folder))
        set_setting(sql, "id", setting(sql, "id") or secrets.token_hex(8))


def _default_directory(folder: Path, may_follow: bool) -> Path:
    name = re.sub(r"[^\w-]+", "_", folder.name, flags=re.ASCII)[:40]
    own = places.indexes_dir() / f"{name}-{xxhash.xxh3_64_hexdigest(os.fsencode(folder))[:10]}"
    # An unreadable index under the folder's own name is reported, never passed over.
    if (own / FILE_NAME).exists() and _is_free_for(own, folder):
        return own
    others = list(_readable_indexes())
    for database, root in others:
        if places.is_same_folder(root, folder):
            return database.directory
    names = (own.with_name(f"{own.name}-{number}") if number else own for number in count())
    free = next(each for each in names if _is_free_for(each, folder))
    for database, root in others:
        with database.read() as sql:
            is_back = str(folder) in setting(sql, "former roots", [])
        # While the old place still holds the library, this folder is a copy with its own index.
        has_moved = (may_follow or is_back) and not _holds_any_path(database, root)
        if (has_moved or is_back) and _holds_same_paths(database, folder):
            if has_moved:
                return database.directory
            # A backup was opened while this one was unplugged. Now each keeps the marks.
            database.copy_to(free)
            break
    return free


def _is_free_for(directory: Path, folder: Path) -> bool:
    is_used = (directory / FILE_NAME).exists()
    return not is_used or root_of(Database(directory, migrate=False)) in (folder, None)


def _readable_indexes() -> Iterator[tuple[Database, Path]]:
    for directory in known_directories():
        with suppress(CbirError):
            database = Database(directory, migrate=False)
            if root := root_of(database):
                yield database, root


def _sample(database: Database) -> list[tuple[bytes, str, bytes]]:
    with database.read() as sql:
        return [(*file, digests.of_bytes(x)) for *file, x in files.sample(sql, _SAMPLE)]  # type: ignore[misc]


def _holds_any_path(database: Database, folder: Path) -> bool:
    return any(os.path.exists(folder / os.fsdecode(path)) for path, _, _ in _sample(database))


def _holds_same_paths(database: Database, folder: Path) -> bool:
    sample = _sample(database)
    found = sum(_digest(folder, path) == digest for path, _, digest in sample)
    return 2 * found > len(sample)


def _holds_same_files(database: Database, folder: Path) -> bool:
    """Slower, for a library that was also rearranged. An index of nothing fits any folder."""
    sample = _sample(database)
    sizes = {size_in(stamp) for _, stamp, _ in sample}
    unseen = {digest for _, _, digest in sample}
    for path, stamp, _ in Scan(folder):
        if 2 * len(unseen) <= len(sample):
            break
        if size_in(stamp) in sizes:
            unseen.discard(_digest(folder, path))
    return os.path.isdir(folder) and 2 * len(unseen) <= len(sample)


def _digest(folder: Path, path: bytes) -> bytes:
    file = folder / os.fsdecode(path)
    with suppress(OSError):
        if file.is_file() and not is_placeholder(file.stat()):
            return digests.read(file)[0]
    return b""
