"""Tell pictures that are gone from those on a drive that is away, or swapped for another."""

import os
import shutil
from contextlib import closing, suppress
from pathlib import Path

from cbir.errors import PRUNE, CbirError
from cbir.features.extractors import REGIONS
from cbir.index import digests, edits, extract, pipeline
from cbir.index.records import Content
from cbir.index.report import Report
from cbir.index.scan import Scan
from cbir.index.stamps import changed_at, size_in
from cbir.index.store import changes, contents, files
from cbir.index.store.database import Connection, set_setting, setting

# So few pictures may well all be replaced on purpose.
_FEWEST_SWAPPED = 3
_SAMPLE = 12
_MOST_OF_ONE_SIZE = 20
_UNPLUGGED = "it is suddenly empty or out of reach, as if unplugged"
_SWAPPED = "it holds none of its pictures, but others, as if it were another drive"


class EmptyRootError(CbirError):
    """The folder had pictures and now holds none of them."""


def check(
    sql: Connection, root: Path, scan: Scan, backend: pipeline.Backend, prune: bool
) -> list[bytes]:
    """Refuse a root that is away. Return the mounts and links behind which is another drive."""
    kept = "If it is on a drive, plug that in. Nothing was removed from the index."
    if b"" in scan.unreadable:
        raise CbirError(f"{root}: {scan.unreadable[b'']}. {kept}")
    count = 0 if prune else files.count(sql)
    if count and scan.has_no_pictures and not scan.unreadable:
        raise EmptyRootError(f"{root} is empty of pictures, but held {count:,}. {kept}", PRUNE)
    drives = [b"", *scan.mounts, *map(os.fsencode, scan.links)]
    swapped = [each for each in drives if count and _is_swapped(sql, root, each, scan, backend)]
    if b"" in swapped:
        raise EmptyRootError(
            f"{root} holds none of its {count:,} pictures, but others. If they are on another "
            "drive, plug that in. Nothing in the index was changed.",
            PRUNE,
        )
    known = setting(sql, "drives", {})
    present = {os.fsdecode(x): _identity(root, x) for x in drives if x not in swapped}
    if known | present != known:
        set_setting(sql, "drives", known | present)
    for folder in swapped:
        changes.pass_over(sql, folder)
    return swapped


def _identity(root: Path, folder: bytes) -> list[int]:
    """The folder's number and its drive's size. A device's number changes with each plugging in."""
    with suppress(OSError):
        return [os.stat(path := root / os.fsdecode(folder)).st_ino, shutil.disk_usage(path).total]
    return []


def _is_swapped(
    sql: Connection, root: Path, folder: bytes, scan: Scan, backend: pipeline.Backend
) -> bool:
    """Whether a sample of its pictures is nowhere in the collection, even as an edit."""
    if not changes.is_all_changed(sql, folder):
        return False
    sample = changes.sample(sql, folder, _SAMPLE)
    # What was written into the same folder since the last scan, under the same names, is the
    # user's own work.
    is_same_place = setting(sql, "drives", {}).get(os.fsdecode(folder)) == _identity(root, folder)
    is_rewritten = is_same_place and all(
        now and changed_at(now) > setting(sql, "scanned", 0) for *_, now in sample
    )
    if len(sample) < _FEWEST_SWAPPED or is_rewritten or scan.in_cloud:
        return False

    def read(path: bytes) -> tuple[bytes, bytes | Path]:
        with suppress(OSError):
            return digests.read(root / os.fsdecode(path))
        return b"", b""

    for _, stamp, _, digest, _ in sample:
        alike = changes.found_of_size(sql, size_in(stamp), _MOST_OF_ONE_SIZE)
        if any(read(path)[0] == digests.of_bytes(digest) for path in alike):
            return False
    # Names that differ only in their folder or suffix may be those of converted or tagged files.
    successors = changes.namesakes(sql, [path for path, *_ in sample])
    formers, jobs = {}, []
    for path, _, number, *_ in sample:
        for digest, source in map(read, successors[path]):
            formers[digest] = contents.get(sql, number)
            jobs.append(extract.Job(digest, source, (REGIONS,)))
    with closing(pipeline.run(jobs, backend)) as results:  # type: ignore[type-var]
        outcomes = [(formers[digest], new) for some in results for digest, new in some]
    return not any(
        old and isinstance(new, Content) and edits.looks_alike(old, new) for old, new in outcomes
    )


def settle(
    sql: Connection,
    scan: Scan,
    unreadable: dict[bytes, str],
    swapped: list[bytes],
    report: Report,
    prune: bool,
) -> int:
    """Remove what is surely gone, and return how many pictures were spared in doubt."""
    changes.forget_old_skips(sql)
    spared = 0
    for path, reason in (scan.unreadable | unreadable).items():
        spared += changes.keep(sql, path)
        changes.skip(sql, path, None, reason)
    for path, reason in scan.not_pictures.items():
        changes.skip(sql, path, None, reason)
    # Some systems remove a mount point with its drive.
    lost_mounts = {os.fsencode(path) for path in setting(sql, "mounts", [])} - set(scan.mounts)
    mounts = set(scan.mounts)
    causes = dict.fromkeys([*scan.empty_folders, *lost_mounts], _UNPLUGGED)
    # A folder that was held stays so while it has other files, and one that it lost is still away.
    lost = {os.fsencode(x): os.fsencode(y) for x, y in setting(sql, "refilled", {}).items()}
    refilled = {x: y for x, y in lost.items() if changes.is_still_away(sql, x, y)}
    refilled |= changes.refilled_folders(sql, _FEWEST_SWAPPED)
    held = {} if prune else {os.fsdecode(x): os.fsdecode(y) for x, y in refilled.items()}
    set_setting(sql, "refilled", held)
    causes |= dict.fromkeys([*swapped, *refilled], _SWAPPED)
    for path in [] if prune else sorted(causes):
        if count := changes.keep(sql, path):
            report.held += count
            mounts |= {path} & lost_mounts
            changes.skip(sql, path, None, f"{causes[path]}, so its pictures ({count:,}) are kept")
    set_setting(sql, "mounts", sorted(map(os.fsdecode, mounts)))
    report.removed += changes.remove_vanished(sql)
    return spared + report.held
