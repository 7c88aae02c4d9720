"""`cbir eval`."""

import argparse
from dataclasses import fields
from pathlib import Path

import cbir
from cbir.cli import common
from cbir.errors import CbirError
from cbir.evaluation.article import repeat_article
from cbir.evaluation.comparison import compare
from cbir.evaluation.document import text_lines
from cbir.evaluation.methods import NAMED, ON_A_MODEL, USUAL, parse_methods
from cbir.evaluation.metrics import CUTOFFS
from cbir.evaluation.parallel import runner_of
from cbir.evaluation.report import FILES, Results
from cbir.evaluation.setting import LabelFile, Setting
from cbir.evaluation.user import HABITS, STARTS, Protocol
from cbir.export import new_file

_EXAMPLES = """  All but the last three take :features=, :ranker=, :learner=,
  :selector= and :mix=.

examples:
  cbir eval photos --to report.html
  cbir eval photos --labels labels.csv --noise 0.1
  cbir eval photos --labels boxes.csv --model dinov2 --start box
  cbir eval photos --methods default,classic,textbook
  cbir eval photos --methods default,features=color,learner=csvm:selector=boundary
  cbir eval photos --habit crosses --rounds 1 --per-round 5
  cbir eval photos --article"""


def numbers(text: str) -> list[int]:
    return [int(number) for number in text.split(",")]


def configure(parser: argparse.ArgumentParser) -> None:
    methods = "".join(f"  {name:15}{method.about}\n" for name, method in NAMED.items())
    parser.epilog = f"methods:\n{methods}{_EXAMPLES}"
    common.add_collection(parser)
    add = parser.add_argument_group("what to measure").add_argument
    add("--labels", metavar="CSV", type=Path, help="path, label and box (default: class folders)")
    add(
        "--methods",
        "--method",
        metavar="NAMES",
        action="append",
        help=f"see below (default: {','.join(USUAL)})",
    )
    add("--model", metavar="NAME", help="measure with this model too; later searches are as before")
    add("--article", action="store_true", help="repeat the source article's experiment")

    add = parser.add_argument_group("the simulated user").add_argument
    add(
        "--start",
        choices=STARTS,
        default=Protocol.start,
        help="from a whole picture (default), a box of the labels, or the class's name as words",
    )
    add(
        "--habit",
        choices=HABITS,
        default=Protocol.habit,
        help="answer the questions (default), only cross out wrong matches, or only tick results",
    )
    for name, metavar, meaning in (
        ("queries", "N", "how many searches"),
        ("rounds", "N", "rounds of marks in a search"),
        ("per_round", "N", "marks in a round"),
        ("noise", "SHARE", "the share of wrong answers"),
        ("skip", "SHARE", "the share of skipped questions"),
        ("seed", "N", "for the queries and the slips"),
    ):
        default = getattr(Protocol, name)
        flag, about = f"--{name.replace('_', '-')}", f"{meaning} (default: {default:g})"
        add(flag, metavar=metavar, type=type(default), default=default, help=about)

    add = parser.add_argument_group("output").add_argument
    add(
        "--to",
        metavar="FILE",
        type=Path,
        action="append",
        default=[],
        help="write a new .html report, or raw results as .csv or .json; may be repeated",
    )
    add("--full", action="store_true", help="print every metric by round, and each class")
    add("-k", metavar="K,K", type=numbers, default=CUTOFFS, help="cut-offs (default: 20,100)")
    add("--workers", metavar="N", type=int, help="how many processes (default: one a core)")


def run(args: argparse.Namespace) -> None:
    for target in args.to:
        if target.suffix[1:].lower() not in FILES:
            raise CbirError(f"Cannot tell what to write to {target}. Use .html, .csv or .json.")
        # Checked first, so that a name that is taken does not waste a long run.
        with new_file(target):
            pass
        target.unlink()
    results = _results(args)
    for target in dict.fromkeys(args.to):
        with new_file(target) as file:
            file.write(FILES[target.suffix[1:].lower()](results))
        common.note(f"Wrote {target}")
    if args.json:
        common.write_json(results.summary())
    else:
        lines = text_lines(results.document(), full=args.full)
        common.write("".join(f"{line}\n" for line in lines).encode())


def _results(args: argparse.Namespace) -> Results:
    protocol = Protocol(**{each.name: vars(args)[each.name] for each in fields(Protocol)})
    plain = ON_A_MODEL if args.model and args.start == "picture" else ()
    usual = ["classic"] if args.article else [*USUAL, *plain]
    methods = parse_methods(args.methods or usual)
    labels = LabelFile.read(args.labels) if args.labels else None
    photos = cbir.Collection(args.folder, args.index_dir)
    # Always: a picture that has moved to another folder has changed its class.
    common.note_skipped(common.update(photos, workers=args.workers).skipped)
    if args.model:
        with common.progress_bars() as progress:
            photos = photos.with_model(args.model, workers=args.workers, progress=progress)
    setting = Setting.of(photos, labels)
    with common.progress_bars() as progress, runner_of(args.workers, progress) as runner:
        if args.article:
            return repeat_article(photos, setting, methods, protocol, runner, model=args.model)
        return compare(photos, setting, methods, protocol, runner, model=args.model, cutoffs=args.k)
