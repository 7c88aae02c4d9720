"""`cbir duplicates`."""

import argparse

from cbir.cli import common


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "An empty line ends a group. The largest copy is first. Nothing is deleted."
    common.add_collection(parser)


def run(args: argparse.Namespace) -> None:
    groups = common.indexed(args).duplicates()
    if args.json:
        common.write_json(groups)
    else:
        common.write_lines(str(line) for group in groups for line in (*group, ""))
        common.note(f"{len(groups):,} groups, {sum(map(len, groups)) - len(groups):,} extra copies")
