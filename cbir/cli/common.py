"""What the commands share: options, progress on stderr, and results on stdout."""

import argparse
import os
import sys
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import cbir
from cbir.errors import DiskFullError
from cbir.index.report import PassedOver, Progress, Report, Skipped
from cbir.text import one_line, printable

if TYPE_CHECKING:
    from cbir.collection import Collection

_MOST_SKIPPED_SHOWN = 20
_LOG_SECONDS = 10


def add_collection(
    parser: argparse.ArgumentParser, *, json: bool = True, default: str | None = None
) -> None:
    """`default` says what is meant without a folder, which makes it optional."""
    summary = "the folder of pictures" + (f" (default: {default})" if default else "")
    parser.add_argument("folder", metavar="FOLDER", nargs="?" if default else None, help=summary)
    parser.add_argument(
        "--index-dir", metavar="DIR", help="keep the index here, not in the user's data folder"
    )
    if json:
        parser.add_argument("--json", action="store_true", help="print JSON")


def existing(args: argparse.Namespace, *, follow: bool = True) -> "Collection":
    """With `follow`, the index of a library that has moved here counts too."""
    return cbir.Collection(args.folder, args.index_dir, create=False, follow=follow)


def indexed(args: argparse.Namespace) -> "Collection":
    """Open the collection, and index it first if it is new."""
    photos = cbir.Collection(args.folder, args.index_dir)
    if not photos.is_indexed or not photos.count():
        try:
            report = update(photos)
        except DiskFullError as error:
            if not photos.count():
                raise
            note(f"{error} Going on with the {photos.count():,} pictures that are indexed.")
            return photos
        note(summary(report.counts()))
        note_skipped(report.skipped)
        if not photos.count():
            raise cbir.CbirError(
                f"{photos.root} holds no readable pictures. Name a folder that does."
            )
    return photos


def update(photos: "Collection", **options: Any) -> Report:
    with progress_bars() as progress:
        return photos.update(progress=progress, **options)


def summary(counts: Mapping[str, int]) -> str:
    names = {
        "held": "kept although out of reach",
        "reused": "known from another index",
        "adopted": "saved searches brought along",
    }
    shown = {names.get(name, name): n for name, n in counts.items() if n or name not in names}
    return ", ".join(f"{count:,} {name}" for name, count in shown.items())


@contextmanager
def progress_bars() -> Iterator[Progress]:
    """One bar for each stage that lasts, with its rate and the time left."""
    from tqdm import tqdm

    # The default lock imports multiprocessing, and on macOS starts a process of its own.
    tqdm.set_lock(threading.RLock())
    bars: dict[str, Any] = {}

    def show(stage: str, done: int, total: int) -> None:
        if stage not in bars:
            close()
            bars[stage] = tqdm(
                desc=printable(stage),
                total=total or None,
                initial=done,
                unit="",
                unit_scale=total > 100_000,
                delay=0.3,
                smoothing=0.05,
                dynamic_ncols=True,
                mininterval=0.1 if sys.stderr.isatty() else _LOG_SECONDS,
            )
        bars[stage].update(done - bars[stage].n)

    def close() -> None:
        while bars:
            bars.popitem()[1].close()

    try:
        yield show
    finally:
        close()


def note(message: object) -> None:
    print(printable(message), file=sys.stderr)


def note_skipped(skipped: Sequence[Skipped]) -> None:
    for each in skipped[:_MOST_SKIPPED_SHOWN]:
        note(f"Skipped {each.path}: {each.reason}")
    if len(skipped) > _MOST_SKIPPED_SHOWN:
        note(f"... and {len(skipped) - _MOST_SKIPPED_SHOWN:,} more.")


def kinds_text(passed_over: Sequence[PassedOver]) -> str:
    return ", ".join(f"{each.count:,} {each.kind}" for each in passed_over)


def note_exported(target: object, skipped: Sequence[Skipped]) -> None:
    note_skipped(skipped)
    if skipped:
        raise cbir.CbirError(f"Wrote {target}, but had to leave out files ({len(skipped):,}).")
    note(f"Wrote {target}")


def write(data: bytes) -> None:
    sys.stdout.flush()
    sys.stdout.buffer.write(data)
    sys.stdout.buffer.flush()


def write_json(value: object) -> None:
    from cbir.export import to_json

    write(to_json(value))


def write_lines(lines: Iterable[str | Path]) -> None:
    """Down a pipe a name keeps its bytes, so that the next program can open the file."""
    tidy = printable if sys.stdout.isatty() else one_line
    write(b"".join(os.fsencode(tidy(str(line))) + b"\n" for line in lines))


def size_text(size: float) -> str:
    if size < 1e5:
        return f"{size / 1e3:.0f} kB"
    return f"{size / 1e9:.1f} GB" if size >= 1e9 else f"{size / 1e6:.1f} MB"


def confirm(question: str, is_given: bool) -> None:
    if not is_given and ask(f"{question} [y/N]") not in ("y", "yes"):
        raise cbir.CbirError("Nothing was deleted. To delete without being asked, add --yes.")


def ask(question: str) -> str:
    """A line from the user, or "" if there is nobody to answer."""
    print(printable(question), end=" ", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower()
