"""`cbir index`."""

import argparse
from dataclasses import asdict

import cbir
from cbir.cli import common
from cbir.errors import PRUNE
from cbir.index.scan import IN_CLOUD

_NAMED = "`cbir status FOLDER` names them."


def configure(parser: argparse.ArgumentParser) -> None:
    common.add_collection(parser)
    add = parser.add_argument
    add(
        "--model",
        metavar="NAME",
        help="also search by subject (dinov2, an 88 MB download) or by subject and words "
        "(siglip2, 1.5 GB); remembered",
    )
    add("--weights", metavar="DIR", help="read the model from this folder, and download nothing")
    add("--drop-model", metavar="NAME", help="remove a model's vectors; marks stay")
    add(
        "--exclude",
        metavar="PATTERN",
        action="append",
        default=[],
        help="leave out files and folders with such a name or relative path; remembered",
    )
    add("--clear-excludes", action="store_true", help="forget the remembered patterns")
    add(
        "--prune",
        action="store_true",
        help="confirm that pictures that are suddenly gone are meant to be",
    )
    add("--retry", action="store_true", help="try skipped files again, even if unchanged")
    add("--download", action="store_true", help="also read the files that are only in the cloud")
    add("--workers", metavar="N", type=int, help="how many processes (default: one a core)")
    add("--cluster", metavar="ADDRESS", help="extract on the Dask cluster with this scheduler")


def run(args: argparse.Namespace) -> None:
    photos = cbir.Collection(args.folder, args.index_dir)
    if args.drop_model:
        photos.drop_model(args.drop_model)
    exclude = None
    if args.exclude or args.clear_excludes:
        remembered = [] if args.clear_excludes else photos.status().exclude
        exclude = remembered + args.exclude
    passed = ("model", "weights", "prune", "retry", "download", "workers", "cluster")
    report = common.update(photos, exclude=exclude, **{name: vars(args)[name] for name in passed})
    if args.json:
        common.write_json(asdict(report))
        return
    common.note_skipped(report.skipped)
    if report.held:
        common.note(PRUNE.command)
    if in_cloud := sum(each.reason == IN_CLOUD for each in report.skipped):
        common.note(f"Only in the cloud: {in_cloud:,}. To index those too, add --download.")
    if report.added:
        status = photos.status()
        if status.passed_over:
            common.note(f"Passed over: {common.kinds_text(status.passed_over[:5])}. {_NAMED}")
        if status.cut_short:
            common.note(f"Cut short, but indexed: {len(status.cut_short):,}. {_NAMED}")
    common.write_lines([common.summary(report.counts())])
