"""Where cbir keeps its own files. None of them is ever inside a photo folder."""

import os
from pathlib import Path

import platformdirs

from cbir.errors import CbirError

AnyPath = str | os.PathLike[str]


def absolute(path: AnyPath) -> Path:
    if not isinstance(path, str | os.PathLike) or not os.fspath(path) or "\0" in os.fspath(path):
        raise CbirError(f"{path!r} is not a path. Name a file or a folder.")
    return Path(os.path.abspath(os.path.expanduser(path)))


def spellings(typed: str) -> list[str]:
    """A path as it was typed, then without the spaces and quotes that copying it may have added."""
    bare = typed.strip().strip("\"'“”‘’").strip()  # noqa: RUF001
    return list(dict.fromkeys([typed, bare or typed, bare.replace("\\ ", " ") or typed]))


def is_same_folder(first: AnyPath, second: AnyPath) -> bool:
    """Where names ignore case, one folder has many spellings."""
    try:
        one, other = os.stat(first), os.stat(second)
    except (OSError, ValueError):
        return Path(first) == Path(second)
    if not (one.st_ino and other.st_ino):
        # WebDAV, and SSHFS on Windows, give every file the number 0.
        return Path(os.path.realpath(first)) == Path(os.path.realpath(second))
    return os.path.samestat(one, other)


def home() -> Path:
    return Path(os.environ.get("CBIR_HOME") or platformdirs.user_data_dir("cbir", appauthor=False))


def indexes_dir() -> Path:
    return home() / "indexes"


def models_dir() -> Path:
    return home() / "models"


def token_file() -> Path:
    return home() / "token"


def sample_dir() -> Path:
    """The demo pictures: inside the package in a wheel, beside it in a checkout."""
    package = Path(__file__).resolve().parent
    return package / "image_db" if (package / "image_db").is_dir() else package.parent / "image_db"
