"""`cbir duplicates`."""

import argparse
import sys
from typing import TYPE_CHECKING

from cbir.cli import common
from cbir.errors import UPDATE, CbirError

if TYPE_CHECKING:
    from cbir.duplicates.groups import Copy, Group


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "An empty line ends a group. The best original is first. Nothing is deleted.\n"
        "Only --extras is a list of files that can go: a group also holds links, and a RAW's JPEG."
    )
    common.add_collection(parser)
    add = parser.add_mutually_exclusive_group().add_argument
    add("--similar", action="store_true", help="also crops, borders, watermarks, turns and bursts")
    add("--extras", action="store_true", help="only the files that repeat a better one")
    add("--different", metavar="PATH", nargs="+", help="never group these pictures again")
    add("--forget-different", action="store_true", help="take back every --different")
    add = parser.add_argument
    add(
        "--details", action="store_true", help="with sizes, dates and differences, as on a terminal"
    )
    add("-z", "--null", action="store_true", help="with --extras: end each path with NUL")


def run(args: argparse.Namespace) -> None:
    from cbir.duplicates import finder

    if args.null and not args.extras:
        raise CbirError("Only the extra copies can be listed with NUL. Add --extras.")
    photos = common.indexed(args)
    if args.different:
        photos.mark_different(*args.different)
        common.note("These will not be grouped again.")
        return
    if args.forget_different:
        photos.unmark_different()
        return
    with common.progress_bars() as progress:
        groups = photos.duplicates(similar=args.similar, progress=progress)
    known = finder.find(photos.index.catalog(), args.similar)
    if len(groups) < len(known) or not all(each.is_present for each in groups):
        common.note(f"Some files are gone or have changed since the last scan. {UPDATE.command}")
    if args.extras:
        _write_extras(groups, args)
        return
    if args.json:
        common.write_json([[*map(_record, x.copies)] for x in groups] if args.details else groups)
    elif args.details or sys.stdout.isatty():
        common.write_lines(line for x in groups for line in (*map(_line, x.copies), ""))
    else:
        common.write_lines(line for group in groups for line in (*group, ""))
    if not args.json:
        files = sum(map(len, groups))
        common.note(f"{len(groups):,} groups of {files:,} files. --extras lists those that can go.")


def _write_extras(groups: list["Group"], args: argparse.Namespace) -> None:
    from cbir.export.lists import LISTS, extra_records

    extras = extra_records(groups, str)
    if args.json or args.null:
        common.write(LISTS["json" if args.json else "nul"](extras))
    else:
        common.write_lines(each["path"] for each in extras)
    size = common.size_text(sum(each["bytes"] for each in extras))
    common.note(f"{len(extras):,} extra copies, {size}")


def _record(copy: "Copy") -> dict[str, object]:
    record = {name: value for name, value in vars(copy).items() if name != "hit"}
    return record | {"taken": copy.taken and copy.taken.isoformat()}


def _line(copy: "Copy") -> str:
    pixels, date = f"{copy.width}x{copy.height}", f"{copy.taken:%Y-%m-%d}" if copy.taken else ""
    how = f"  ({', '.join(copy.differences)})" if copy.differences else ""
    return (
        f"{copy.role:9} {common.size_text(copy.bytes):>8} {pixels:>10} {date:10}  {copy.path}{how}"
    )
