"""The options that describe a search, for `cbir search` and `cbir export`."""

import argparse
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from cbir.cli import common
from cbir.errors import CbirError
from cbir.search.filters import Filter
from cbir.search.option import Option, options_of
from cbir.search.options import OPTIONS

if TYPE_CHECKING:
    from cbir.collection import Collection
    from cbir.search.search import Search

_MARKS = {
    "relevant": "mark these as right",
    "irrelevant": "mark these as wrong",
    "unmark": "take back a saved search's marks on these",
}
_FILTERS = options_of(Filter)


def box(text: str) -> list[float]:
    return [float(number) for number in text.split(",")]


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("images", metavar="IMAGE", nargs="*", help="examples, from anywhere")
    add = parser.add_argument_group("what to look for").add_argument
    add(
        "--crop",
        metavar="L,T,R,B",
        type=box,
        help="look for this part of the example, in shares from 0 to 1 or in pixels",
    )
    add("--saved", metavar="NAME", help="start from a saved search")
    for name, meaning in _MARKS.items():
        add(f"--{name}", metavar="PATH", nargs="+", action="extend", default=[], help=meaning)
    add(
        "--box",
        metavar=("PATH", "L,T,R,B"),
        nargs=2,
        action="append",
        default=[],
        help="where in this picture the thing is; it is marked right, unless given as --irrelevant",
    )
    add("--sort", choices=("score", "date"), default="score", help="the order of the matches")
    _add_options(parser.add_argument_group("options"), OPTIONS)
    _add_options(filters := parser.add_argument_group("filters"), _FILTERS)
    filters.add_argument("--no-filter", action="store_true", help="drop a saved search's filter")


def _add_options(group: Any, options: dict[str, Option]) -> None:
    for name, each in options.items():
        flag = each.flag or f"--{name.replace('_', '-')}"
        group.add_argument(
            flag,
            dest=f"_{name}",
            metavar=each.metavar,
            type=each.parse,
            help=each.help,
            action=_Gather,
        )


class _Gather(argparse.Action):
    """Lists that are given twice add up. Of two other values, neither silently wins."""

    def __call__(self, parser: Any, args: argparse.Namespace, value: Any, flag: Any = None) -> None:
        earlier = getattr(args, self.dest)
        if isinstance(earlier, list):
            value = earlier + value
        elif earlier not in (None, value):
            parser.error(f"{flag} is given twice, with different values")
        setattr(args, self.dest, value)


def given(args: argparse.Namespace, options: dict[str, Option] = OPTIONS) -> dict[str, Any]:
    return {name: value for name in options if (value := vars(args)[f"_{name}"]) is not None}


def search_from(args: argparse.Namespace, photos: "Collection") -> "Search":
    options, filters = given(args), given(args, _FILTERS)
    if args.saved is None:
        if not args.images and not options.get("text"):
            args.images, args.relevant = args.relevant[:1], args.relevant[1:]
        search = photos.search(args.images, crop=args.crop, where=Filter(**filters), **options)
    elif args.images or args.crop:
        raise CbirError("A saved search has its own examples. Add pictures with --relevant.")
    else:
        search = photos.saved(args.saved)
        kept = {} if args.no_filter else asdict(search.query.where)
        search.adjust(where=Filter(**kept | filters), **options)
    boxes = {path: text.split(",") for path, text in args.box}
    pointed = [path for path in boxes if path not in args.irrelevant]
    search.mark([*args.relevant, *pointed], args.irrelevant, cleared=args.unmark, boxes=boxes)
    if search.query.where and not search.results(1):
        common.note(f"No unmarked picture passes the filter: {search.query.where.summary()}.")
    return search
