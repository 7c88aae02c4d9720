"""`cbir search`."""

import argparse
import sys
from dataclasses import asdict
from typing import TYPE_CHECKING

from cbir.cli import common, query
from cbir.errors import CbirError

if TYPE_CHECKING:
    from cbir.index.hits import Hit
    from cbir.search.search import Search

_DEFAULT_COUNT = 20
_EXAMPLES = """examples:
  cbir search ~/Pictures bus.jpg
  cbir search ~/Pictures bus.jpg --suggest 10
  cbir search ~/Pictures bus.jpg --relevant a.jpg --irrelevant b.jpg --save buses
  cbir search ~/Pictures --saved buses --matches --sort date"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = _EXAMPLES
    common.add_collection(parser)
    query.configure(parser)
    output = parser.add_argument_group("what to print")
    output.add_argument("-k", metavar="N", type=int, help=f"how many (default: {_DEFAULT_COUNT})")
    output.add_argument("-z", "--null", action="store_true", help="end each path with NUL")
    output.add_argument("--save", metavar="NAME", help="also save the search under this name")
    add = output.add_mutually_exclusive_group().add_argument
    add("--matches", action="store_true", help="all that are believed relevant, marked included")
    add("--new", action="store_true", help="the matches that are new to a saved search")
    add("--suggest", metavar="N", type=int, help="the N pictures most worth marking next")
    add("--marked", choices=("relevant", "irrelevant"), help="the pictures that are marked so")
    add("--doubts", action="store_true", help="the marks that disagree most with the rest")
    add("--spot-check", action="store_true", help="answer a few questions, and judge the matches")
    add("--explain", metavar="PATH", help="the regions that pair this picture with the example")


def run(args: argparse.Namespace) -> None:
    if args.k is not None and args.k < 0:
        raise CbirError("-k is a number of pictures, from 0 up.")
    if args.sort == "date" and not args.matches:
        raise CbirError("Only the matches can be sorted by date. Add --matches.")
    if args.new and args.saved is None:
        raise CbirError("Only a saved search has new pictures. Name one with --saved.")
    photos = common.indexed(args)
    search = query.search_from(args, photos)
    if args.save is not None:
        search.save(args.save)
    elif args.saved is not None and (args.relevant or args.irrelevant or args.unmark or args.box):
        common.note("These marks count for this run only. To store them, add --save NAME.")
    if args.spot_check:
        _spot_check(search, args.json)
    elif args.explain:
        _explain(search, args.explain, args.json)
    else:
        _show(hits := _chosen(search, args)[: args.k], args)
        search.note_shown(hits)
        if not (args.marked or args.doubts or args.new):
            _advise(search, args)


def _chosen(search: "Search", args: argparse.Namespace) -> list["Hit"]:
    if args.matches:
        return search.matches(args.sort)
    if args.new:
        return search.new_matches(peek=True)
    if args.suggest is not None:
        return search.suggest(args.suggest)
    if args.marked:
        return getattr(search, args.marked)
    if args.doubts:
        return search.doubts()
    return search.results(_DEFAULT_COUNT if args.k is None else args.k)


def _advise(search: "Search", args: argparse.Namespace) -> None:
    tally = search.tally(0)
    if args.suggest is not None:
        if tally.is_settled:
            common.note("More answers are unlikely to change the matches much.")
    elif not (tally.unmarked or search.relevant):
        nearest = "Leave out --matches for" if args.matches else "These are"
        common.note(
            f"Nothing {'else ' * bool(tally.total)}here matches. {nearest} the nearest pictures."
        )


def _show(hits: list["Hit"], args: argparse.Namespace) -> None:
    from cbir.export.lists import LISTS, hit_record

    if args.json or args.null:
        records = [hit_record(str(hit.path), hit.score, hit.box) for hit in hits]
        common.write(LISTS["json" if args.json else "nul"](records))
    elif sys.stdout.isatty():
        common.write_lines(f"{hit.score:7.3f}  {hit.path}" for hit in hits)
    else:
        common.write_lines(hit.path for hit in hits)


def _spot_check(search: "Search", as_json: bool) -> None:
    check = search.spot_check()
    answers: dict[str, list[Hit]] = {"y": [], "n": []}
    for number, hit in enumerate(check.questions, 1):
        answer = common.ask(f"{number}/{len(check.questions)} {hit.path}: a match? [y/n/skip]")
        answers.get(answer[:1], []).append(hit)
    estimate = check.estimate(answers["y"], answers["n"])
    if as_json:
        common.write_json(asdict(estimate))
        return
    right, missed = estimate.precision, estimate.missed
    common.write_lines(
        [
            f"About {right.value:.0%} of matches are right ({right.low:.0%} to {right.high:.0%}).",
            f"About {missed.value:,.0f} were missed ({missed.low:,.0f} to {missed.high:,.0f}).",
            "The ranges are 90% intervals.",
        ]
    )


def _explain(search: "Search", path: str, as_json: bool) -> None:
    _, why = search.explain(path)
    if as_json:
        grids = {"query_labels": why.query_labels.tolist(), "hit_labels": why.hit_labels.tolist()}
        common.write_json(asdict(why) | grids)
        return
    rows = [
        "".join(f"{label:2x}" for label in ours)
        + "   "
        + "".join(f"{label:2x}" for label in theirs)
        for ours, theirs in zip(why.query_labels, why.hit_labels, strict=True)
    ]
    flows = [
        f"region {flow.query_region:x} to {flow.hit_region:x}: "
        f"{flow.mass:4.0%} of the area, at distance {flow.cost:.2f}"
        for flow in why.flows
    ]
    heading = f"The example's regions, and the picture's. They are {why.distance:.3f} apart."
    common.write_lines([heading, *rows, *flows])
