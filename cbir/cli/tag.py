"""`cbir tag`."""

import argparse
import os
import sys
from typing import TYPE_CHECKING

from cbir.cli import common
from cbir.errors import CbirError
from cbir.svm.classifiers import CLASSIFIERS
from cbir.text import one_line, printable

if TYPE_CHECKING:
    from cbir.collection import Collection
    from cbir.tagging import Tag, Tagger

_EXAMPLES = """examples:
  cbir tag ~/Pictures --examples ~/sorted
  cbir tag ~/Pictures --saved buses --saved trams --min-confidence 0.8 --json
  cbir tag ~/Pictures --examples ~/sorted --least-certain 20
  cbir tag ~/Pictures --examples ~/sorted --correct a.jpg buses --to ~/tagged --format link"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = _EXAMPLES
    common.add_collection(parser)
    add = parser.add_argument_group("what to learn from").add_argument
    add("--examples", metavar="DIR", help="a folder with a sub-folder for each class")
    add("--saved", metavar="NAME", action="append", help="a saved search as a class (repeat it)")
    add(
        "--correct",
        metavar=("PATH", "LABEL"),
        nargs=2,
        action="append",
        default=[],
        help="store a picture's right label; an empty label takes that back",
    )
    add("--reject", metavar="PATH", action="append", default=[], help="store that it has no class")
    add("--label-all", action="store_true", help="also label the pictures that fit no class")
    add(
        "--classifier",
        metavar="NAME",
        choices=CLASSIFIERS,
        help=f"{', '.join(CLASSIFIERS)} (default: an LS-SVM chosen by size)",
    )
    add = parser.add_argument_group("what to print or write").add_argument
    add(
        "--min-confidence",
        metavar="P",
        type=float,
        default=0.0,
        help="leave pictures below this confidence, from 0 to 1, unlabelled",
    )
    add("--label", metavar="NAME", help="only the pictures with this label")
    add("--least-certain", metavar="N", type=int, help="only the N most doubtful pictures")
    add("--to", metavar="TARGET", help="a new .csv, .json, .nul or .zip file, or a folder")
    add("--format", metavar="NAME", help="csv, json, nul, zip, copy or link (default: by TARGET)")
    add("--xmp", action="store_true", help="add sidecars with the label as a keyword")


def run(args: argparse.Namespace) -> None:
    from cbir.tagging import Tagger

    if (args.examples is None) == (args.saved is None):
        raise CbirError("Give either --examples DIR, or --saved NAME for each class.")
    if args.to is None and (args.format or args.xmp):
        raise CbirError("--format and --xmp describe an export. Name its target with --to.")
    if args.least_certain is not None and (args.to or args.min_confidence):
        raise CbirError("--least-certain goes with neither --to nor --min-confidence.")
    photos = up_to_date(args)
    tagger = Tagger(
        photos,
        args.examples,
        searches=args.saved or (),
        classifier=args.classifier,
        label_all=args.label_all,
    )
    if args.correct or args.reject:
        tagger.correct({path: label or None for path, label in args.correct}, args.reject)
    common.note_skipped(tagger.skipped)
    common.note(_summary(tagger, len(photos.index.catalog().listing)))
    chosen = {"label": args.label, "min_confidence": args.min_confidence}
    if args.to is not None:
        common.note_exported(args.to, tagger.export(args.to, args.format, xmp=args.xmp, **chosen))
    if args.least_certain is not None:
        _show(tagger.least_certain(args.least_certain, args.label), args.json)
    elif args.to is None or args.json:
        _show(tagger.tags(**chosen), args.json)


def up_to_date(args: argparse.Namespace) -> "Collection":
    """Sorting pictures into class folders moves them, so the index is refreshed each time."""
    photos = common.indexed(args)
    try:
        common.update(photos)
    except CbirError as error:
        common.note(f"Using the index as it is. {error.worded('command')}")
    return photos


def _summary(tagger: "Tagger", pictures: int) -> str:
    strangers = pictures - sum(tagger.counts().values())
    rest = f" Of no class, and so unlabelled: {strangers:,}." if strangers else ""
    counts, accuracy = tagger.example_counts, tagger.accuracy
    measured = "unknown, as no class has two examples" if accuracy is None else f"{accuracy:.1%}"
    return (
        f"Learned {len(counts):,} classes from {sum(counts.values()):,} examples "
        f"({tagger.solver}). Cross-validated accuracy: {measured}.{rest}"
    )


def _show(tags: list["Tag"], as_json: bool) -> None:
    if as_json:
        common.write_json([tag.record() for tag in tags])
        return
    labels = {label: printable(label or "-") for label in {tag.label for tag in tags}}
    if sys.stdout.isatty():
        width = max(map(len, labels.values()), default=0)
        common.write_lines(f"{labels[t.label]:{width}}  {t.confidence:.2f}  {t.path}" for t in tags)
    else:
        lines = (f"{labels[t.label]}\t{t.confidence:.4f}\t{one_line(str(t.path))}\n" for t in tags)
        common.write(os.fsencode("".join(lines)))
