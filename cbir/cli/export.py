"""`cbir export`."""

import argparse
from pathlib import Path

from cbir.cli import common, query
from cbir.errors import CbirError

_EXAMPLES = """examples:
  cbir export ~/Pictures --saved buses --to buses.csv
  cbir export ~/Pictures --saved buses --to ~/buses --format link --xmp
  cbir export ~/Pictures --saved buses --to buses.coco.json
  cbir export ~/Pictures bus.jpg -k 50 --to buses.zip
  cbir export ~/Pictures --features color,texture --to features.parquet"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = _EXAMPLES
    common.add_collection(parser, json=False)
    add = parser.add_argument_group("where to").add_argument
    add(
        "--to",
        metavar="TARGET",
        type=Path,
        required=True,
        help="a new .csv, .json, .nul or .zip file, or a folder; for features, .npz or .parquet",
    )
    add(
        "--format",
        metavar="NAME",
        help="csv, json, nul, coco, zip, copy, link or crops (default: by TARGET)",
    )
    add("-k", metavar="N", type=int, help="the best N unmarked results, in place of the matches")
    add("--xmp", action="store_true", help="add sidecars with the saved search's name as a keyword")
    query.configure(parser)


def run(args: argparse.Namespace) -> None:
    from cbir.export.boxes import ROUGH
    from cbir.export.export import BOX_FORMATS, format_of

    photos = common.indexed(args)
    if args.to.suffix.lower() in (".npz", ".parquet") and not args.format:
        if args.images or args.saved or "text" in query.given(args):
            raise CbirError("Features are exported for the whole collection. Leave out the search.")
        photos.export_features(args.to, query.given(args).get("features", ()))
        common.note_exported(args.to, [])
    else:
        search = query.search_from(args, photos)
        skipped = search.export(args.to, args.format, k=args.k, order=args.sort, xmp=args.xmp)
        if (args.format or format_of(args.to)) in BOX_FORMATS:
            common.note(ROUGH)
        common.note_exported(args.to, skipped)
