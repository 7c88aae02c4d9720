"""`cbir list`."""

import argparse
from dataclasses import asdict

from cbir.cli import common


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "An index that was placed with --index-dir is not listed."
    parser.add_argument("--json", action="store_true", help="print JSON")


def run(args: argparse.Namespace) -> None:
    from cbir.index.status import Status, known

    found = known()
    readable = [each for each in found if isinstance(each, Status)]
    common.note_skipped([each for each in found if not isinstance(each, Status)])
    if args.json:
        common.write_json([asdict(each) for each in readable])
    elif readable:
        common.write_lines(
            f"{each.pictures:>10,} pictures {common.size_text(each.index_bytes):>10}  "
            f"{each.folder}{'' if each.is_present else ' (not there now)'}"
            for each in readable
        )
    else:
        common.note("No folder has been indexed yet. Start with `cbir ui FOLDER`.")
