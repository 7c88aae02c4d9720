"""`cbir saved`."""

import argparse
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from cbir.cli import common
from cbir.errors import CbirError
from cbir.limits import MAX_SEARCH_FILE_BYTES

if TYPE_CHECKING:
    from cbir.collection import Collection


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Save one with `cbir search --save NAME`, and run it with --saved NAME."
    common.add_collection(parser)
    add = parser.add_mutually_exclusive_group().add_argument
    add("--rename", nargs=2, metavar=("NAME", "NEW"), help="give one a new name")
    add("--delete", metavar="NAME", help="delete one, with its marks")
    add("--export", nargs=2, metavar=("NAME", "FILE"), help="write one to a new file")
    add("--import", dest="file", metavar="FILE", help="apply such a file to this collection")
    parser.add_argument("--as", dest="name", metavar="NAME", help="import under another name")
    parser.add_argument("-y", "--yes", action="store_true", help="delete without asking")


def run(args: argparse.Namespace) -> None:
    from cbir.export import new_file

    photos = common.indexed(args) if args.file else common.existing(args)
    if args.rename:
        photos.searches.rename(*args.rename)
    elif args.delete is not None:
        search = photos.saved(args.delete)
        if marks := len(search.relevant) + len(search.irrelevant):
            # A script that names the search to delete has nobody to ask.
            is_given = args.yes or not sys.stdin.isatty()
            common.confirm(f"Delete {search.name} with its marks ({marks:,})?", is_given)
        photos.searches.delete(args.delete)
    elif args.export:
        name, target = args.export
        with new_file(Path(target)) as file:
            file.write(photos.searches.to_file(name))
    elif args.file:
        search = photos.searches.from_file(_read(args.file), args.name)
        without = "".join(f", without its {x}, which needs a model" for x in search.dropped)
        common.note(f"Saved as {search.name}{without}")
    else:
        _list(photos, args.json)


def _read(path: str) -> bytes:
    try:
        with open(path, "rb") as file:
            return file.read(MAX_SEARCH_FILE_BYTES + 1)
    except OSError as error:
        raise CbirError(f"Cannot read {path} ({error.strerror}). Check the path.") from error


def _list(photos: "Collection", as_json: bool) -> None:
    rows = [
        {
            name: getattr(each, name)
            for name in ("name", "text", "examples", "relevant", "irrelevant")
        }
        | {"new": photos.searches.count_new(each)}
        | {"filter": photos.saved(each.name or "").query.where.summary()}
        for each in photos.searches.saved()
    ]
    if as_json:
        common.write_json(rows)
    elif rows:
        common.write_lines(
            f"{row['name']}: {row['relevant']} marked right, {row['irrelevant']} wrong"
            + (f", {row['new']} new" if row["new"] else "")
            + (f" (only {row['filter']})" if row["filter"] else "")
            for row in rows
        )
    else:
        common.note("No saved searches. Save one with `cbir search --save NAME`.")
