"""`cbir tune`."""

import argparse
import re
from dataclasses import asdict

from cbir.cli import common
from cbir.cli.tag import up_to_date
from cbir.svm.kernels import KERNELS
from cbir.svm.tuners import TUNERS
from cbir.tagging import Tuning, forget_tuning, tune
from cbir.tagging.tuning import DEFAULT_BUDGET, DEFAULT_TUNER

_EXAMPLES = """examples:
  cbir tune ~/sorted --tuner genetic
  cbir tune ~/Pictures --examples ~/sorted --kernel mixed --budget 200"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = _EXAMPLES
    common.add_collection(parser)
    add = parser.add_argument
    add("--examples", metavar="DIR", help="the class folders (default: those of FOLDER)")
    add("--tuner", choices=TUNERS, default=DEFAULT_TUNER, help="default: %(default)s")
    add("--kernel", choices=KERNELS, default="rbf", help="default: %(default)s")
    add(
        "--budget",
        metavar="N",
        type=int,
        default=DEFAULT_BUDGET,
        help="how many settings to try (default: %(default)s)",
    )
    add("--reset", action="store_true", help="go back to the default settings")


def run(args: argparse.Namespace) -> None:
    if args.reset:
        forget_tuning(common.existing(args))
        common.note("The default settings are in use.")
        return
    photos = up_to_date(args)
    with common.progress_bars() as progress:
        options = {"tuner": args.tuner, "kernel": args.kernel, "budget": args.budget}
        result = tune(photos, args.examples, progress=progress, **options)
    common.note_skipped(result.skipped)
    if args.json:
        common.write_json({key: x for key, x in asdict(result).items() if key != "skipped"})
        return
    found = result.settings
    mix = ",".join(f"{kind}={share:.2f}" for kind, share in found.mix.items())
    kernel = re.sub(r"\d+\.\d+", lambda number: f"{float(number[0]):.3g}", str(found.kernel))
    common.write_lines(
        [
            f"Tuned on {result.tuned_on:,} pictures: C={found.C:.3g}, {kernel}, mix {mix}",
            f"Accuracy on {result.held_out:,} held-out pictures: "
            f"{result.before:.1%} before, {result.after:.1%} after",
            f"Stored for `cbir tag`. To search with this mix, add --mix {mix}"
            if result.stored
            else _why_not_stored(result),
        ]
    )


def _why_not_stored(result: Tuning) -> str:
    if result.wins <= result.losses:
        return "Not stored: the new settings are no better."
    return (
        f"Not stored: they put {result.wins:,} right and {result.losses:,} wrong, "
        "a lead that could be chance. More examples would tell."
    )
