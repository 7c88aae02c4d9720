"""The folders and the file manager of the machine that runs the page."""

import os
import subprocess
import sys
from pathlib import Path

from cbir.errors import CbirError
from cbir.places import spellings

_MOST_FOLDERS = 500


def meant(typed: str, within: Path) -> Path:
    """The folder that someone means by what they typed. It need not exist."""
    paths = [within / os.path.expanduser(each) for each in spellings(typed)]
    return next(filter(os.path.isdir, paths), paths[min(1, len(paths) - 1)])


def full_path(typed: str) -> Path:
    """A relative path is refused, since the user cannot see the server's working directory."""
    if "\0" in typed or not (path := meant(typed, Path())).is_absolute():
        raise CbirError(f"Give the folder's full path, such as {Path.home() / 'Pictures'}.")
    return path


def folders_in(folder: Path) -> list[Path]:
    """The visible sub-folders by name; none if the folder cannot be read."""
    _, names, _ = next(os.walk(folder), (None, [], None))
    visible = sorted((name for name in names if not name.startswith(".")), key=str.casefold)
    return [folder / name for name in visible[:_MOST_FOLDERS]]


def reveal(path: Path) -> None:
    """`path` is absolute, so no program takes it for an option."""
    commands = {"darwin": ["open", "-R", str(path)], "win32": ["explorer", "/select,", str(path)]}
    command = commands.get(sys.platform, ["xdg-open", str(path.parent)])
    try:
        subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)
    except OSError as error:
        raise CbirError(f"Cannot start {command[0]}. Copy the picture's path instead.") from error
