"""The options that describe a search, for `cbir search` and `cbir export`."""

import argparse
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import cbir
from cbir.cli import common
from cbir.errors import CbirError

if TYPE_CHECKING:
    from cbir.collection import Collection
    from cbir.search import Search

_OPTIONS = ("text", "method", "features", "ranker", "learner", "selector", "mix", "strictness")
_MARKS = {
    "relevant": "mark these as right",
    "irrelevant": "mark these as wrong",
    "unmark": "take back a saved search's marks on these",
}
_FILTERS = ("after", "before", "min_megapixels", "max_megapixels", "orientation", "types")


def names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",")]


def box(text: str) -> list[float]:
    return [float(number) for number in names(text)]


def mix(text: str) -> dict[str, float]:
    pairs = (name.partition("=") for name in names(text))
    return {kind: float(share or 1) for kind, _, share in pairs}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("images", metavar="IMAGE", nargs="*", help="examples, from anywhere")
    add = parser.add_argument_group("what to look for").add_argument
    add("--text", metavar="WORDS", help="words; needs `cbir index --model siglip2`")
    add(
        "--crop",
        metavar="L,T,R,B",
        type=box,
        help="look for this part of the example, in shares from 0 to 1 or in pixels",
    )
    add("--saved", metavar="NAME", help="start from a saved search")
    for name, meaning in _MARKS.items():
        add(f"--{name}", metavar="PATH", nargs="+", action="extend", default=[], help=meaning)
    add("--strictness", metavar="S", type=float, help="where matches end: -1 looser, 1 stricter")
    add("--sort", choices=("score", "date"), default="score", help="the order of the matches")

    add = parser.add_argument_group("filters").add_argument
    add("--no-filter", action="store_true", help="drop a saved search's filter")
    add("--in", dest="sub_folder", metavar="SUBFOLDER", help="only pictures below this folder")
    add("--after", metavar="DATE", help="taken in or after 2019, 2019-07 or 2019-07-31")
    add("--before", metavar="DATE", help="taken in or before such a date")
    add("--min-megapixels", metavar="N", type=float, help="at least this large")
    add("--max-megapixels", metavar="N", type=float, help="at most this large")
    add("--orientation", metavar="NAME", help="landscape, portrait or square")
    add("--type", dest="types", metavar="TYPES", type=names, help="such as jpeg,heic,raw")

    add = parser.add_argument_group("method").add_argument
    add("--method", metavar="NAME", help="default, or classic: the method as first published")
    add(
        "--features",
        metavar="NAMES",
        type=names,
        help="any of color, texture, dinov2, siglip2, classic; or subimages",
    )
    add("--ranker", metavar="NAME", help="before any mark: fused, vector, emd, citation or parts")
    add("--learner", metavar="NAME", help="lssvm, csvm, rocchio, none, or another of cbir.svm")
    add("--selector", metavar="NAME", help="variance, boundary, committee, top or random")
    add("--mix", metavar="KINDS", type=mix, help="pin it: color, or color=1,texture=2,subject=4")


def _given(args: argparse.Namespace, options: tuple[str, ...]) -> dict[str, Any]:
    return {name: vars(args)[name] for name in options if vars(args)[name] is not None}


def search_from(args: argparse.Namespace, photos: "Collection") -> "Search":
    options, filters = _given(args, _OPTIONS), _given(args, _FILTERS)
    if args.sub_folder:
        filters["folder"] = args.sub_folder
    if args.saved is None:
        if not args.images and not args.text:
            args.images, args.relevant = args.relevant[:1], args.relevant[1:]
        search = photos.search(args.images, crop=args.crop, where=cbir.Filter(**filters), **options)
    elif args.images or args.crop:
        raise CbirError("A saved search has its own examples. Add pictures with --relevant.")
    else:
        search = photos.searches.open(args.saved, peek=True)
        kept = {} if args.no_filter else asdict(search.query.where)
        search.adjust(where=cbir.Filter(**kept | filters), **options)
    search.mark(args.relevant, args.irrelevant, cleared=args.unmark)
    if search.query.where and not search.results(1):
        common.note(f"No unmarked picture passes the filter: {search.query.where.summary()}.")
    return search
