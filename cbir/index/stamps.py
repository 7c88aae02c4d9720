"""What a file's status tells without reading it."""

import os

# Windows: offline, recall on open, and recall on data access. macOS: dataless.
_REMOTE_ATTRIBUTES, _DATALESS = 0x1000 | 0x40000 | 0x400000, 0x40000000


def stamp_of(status: os.stat_result) -> str:
    # The change time also catches swapped names, and editors that put the old date back.
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def size_in(stamp: str) -> int:
    return int(stamp.partition(" ")[0])


def changed_at(stamp: str) -> int:
    return max(map(int, stamp.split()[1:]))


def is_unchanged(status: os.stat_result, stamp: str) -> bool:
    """By size and modification time, since a new link or permission also moves the change time."""
    return stamp.startswith(f"{status.st_size} {status.st_mtime_ns} ")


def is_placeholder(status: os.stat_result) -> bool:
    """Whether reading the file would make OneDrive, iCloud or the like download it."""
    attributes, flags = getattr(status, "st_file_attributes", 0), getattr(status, "st_flags", 0)
    return bool(attributes & _REMOTE_ATTRIBUTES or flags & _DATALESS)
