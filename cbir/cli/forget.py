"""`cbir forget`."""

import argparse

from cbir.cli import common


def configure(parser: argparse.ArgumentParser) -> None:
    common.add_collection(parser, json=False)
    parser.add_argument(
        "-y", "--yes", action="store_true", help="do not ask, even if it holds saved work"
    )


def run(args: argparse.Namespace) -> None:
    photos = common.existing(args, follow=False)
    status = photos.status()
    if status.holds_work:
        work = (
            f"{status.saved_searches:,} saved searches, {status.marked_drafts:,} more with marks"
            f"{', and tags or tuned settings' if status.has_settings else ''}"
        )
        common.confirm(f"This index holds {work}. Delete it?", args.yes)
    photos.forget()
    common.note(f"Deleted the index of {photos.root}. The pictures are untouched.")
