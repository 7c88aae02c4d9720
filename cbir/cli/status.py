"""`cbir status`."""

import argparse
from dataclasses import asdict

from cbir.cli import common

_MOST_NAMED = 10


def configure(parser: argparse.ArgumentParser) -> None:
    common.add_collection(parser)


def run(args: argparse.Namespace) -> None:
    status = common.existing(args).status()
    if args.json:
        common.write_json(asdict(status))
        return
    features = [
        name if count == status.pictures else f"{name} (for {count:,} so far)"
        for name, count in status.features.items()
    ]
    facts = {
        "Folder": f"{status.folder}{'' if status.is_present else ' (not there now)'}",
        "Pictures": f"{status.pictures:,} ({status.distinct:,} distinct)",
        "Features": ", ".join(features),
        "Index": f"{status.index_dir} ({common.size_text(status.index_bytes)})",
        "Excluded": ", ".join(status.exclude) or "nothing",
        "Searches": f"{status.saved_searches:,} saved, {status.marked_drafts:,} more with marks",
        "Skipped": f"{len(status.skipped):,}",
    }
    common.write_lines(f"{name:10}{value}" for name, value in facts.items())
    common.write_lines(f"  {each.path}: {each.reason}" for each in status.skipped)
    if status.cut_short:
        common.write_lines(
            [f"Cut short {len(status.cut_short):,}, indexed without their last rows"]
        )
        common.write_lines(f"  {path}" for path in status.cut_short)
    if status.passed_over:
        common.write_lines([f"Passed over: {common.kinds_text(status.passed_over)}"])
    for each in status.passed_over:
        named = each.names[:_MOST_NAMED]
        more = [f"  ... and {each.count - len(named):,} more"] if each.count > len(named) else []
        common.write_lines([*(f"  {status.folder / name}" for name in named), *more])
