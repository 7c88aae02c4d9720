"""The figures of docs/feedback.md, from a folder with one sub-folder a class.

python scripts/benchmarks/feedback_figures.py ablation DATA/corel5k
python scripts/benchmarks/feedback_figures.py mix DATA/dtd10
python scripts/benchmarks/feedback_figures.py cut DATA/corel5k
"""

import argparse
import tempfile
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
from PIL import Image

import cbir
from cbir.evaluation import Protocol, headline, labels_from_folders, measure
from cbir.evaluation.trials import draw_trials
from cbir.evaluation.user import EVERYTHING, simulate
from cbir.learn import lssvm, selectors, smoothing

Labels = Mapping[Path, str]
HUES = 10

# Each row changes one thing: an option of the search, or a constant.
OPTIONS: dict[str, dict[str, Any]] = {
    "default": {},
    "boundary questions": {"selector": "boundary"},
    "committee questions": {"selector": "committee"},
    "top questions": {"selector": "top"},
    "random questions": {"selector": "random"},
    "C-SVM": {"learner": "csvm"},
    "Rocchio": {"learner": "rocchio"},
}
PATCHES: dict[str, AbstractContextManager[Any]] = {
    "no smoothing": patch.object(smoothing, "SMOOTHING", 0.0),
    "no background": patch.object(lssvm, "BACKGROUND_RIDGE", 1e6),
    "no robust weights": patch.object(lssvm, "SLIP_ODDS", 0.0),
    "no worth in finding": patch.object(selectors, "FIND_WORTH", 0.0),
    "fixed mix": patch("cbir.learn.mix.BOOST_PENALTY", 1e6),
}
ROWS = [*OPTIONS, *PATCHES]


def report(name: str, start: Callable[..., Any], labels: Labels, protocol: Protocol) -> None:
    found = headline(measure(start, labels, protocol))
    curve = " ".join(f"{value:.3f}" for value in found["map"])
    print(
        f"{name:30}P@20 {found['first_page']:.3f}  mAP {curve}  "
        f"unmarked {found['unmarked_map']:.3f}  worse {found['made_worse']:.0%}",
        flush=True,
    )


def ablation(photos: cbir.Collection, labels: Labels, protocol: Protocol, rows: list[str]) -> None:
    for name in rows:
        with PATCHES.get(name, nullcontext()):
            report(name, partial(photos.search, **OPTIONS.get(name, {})), labels, protocol)


def mix(labels: Labels, protocol: Protocol, scratch: Path) -> None:
    """Tint every picture at random. The class then says nothing of the hue, nor the hue of it."""
    rng = np.random.default_rng(protocol.seed)
    folder = scratch.resolve() / "tinted"
    folder.mkdir()
    targets: dict[str, dict[Path, str]] = {"hue": {}, "class": {}}
    for number, path in enumerate(sorted(labels)):
        hue, saturation = int(rng.integers(256)), int(rng.integers(40, 160))
        with Image.open(path) as image:
            grey = image.convert("L")
        bands = [Image.new("L", grey.size, hue), Image.new("L", grey.size, saturation), grey]
        tinted = folder / f"{number}.jpg"
        Image.merge("HSV", bands).convert("RGB").save(tinted, quality=90)
        targets["hue"][tinted], targets["class"][tinted] = str(hue * HUES // 256), labels[path]
    photos = cbir.Collection(folder, index_dir=scratch / "tinted index")
    photos.update()
    pins = {"equal": {"color": 1, "texture": 1}, "colour": {"color": 1}, "texture": {"texture": 1}}
    for target, classes in targets.items():
        searches: list[cbir.Search] = []
        report(f"{target}: learned", partial(start_and_keep, photos, searches), classes, protocol)
        print(f"{'':30}colour's share {np.mean([each.mix['color'] for each in searches]):.2f}")
        for name, pinned in pins.items():
            report(f"{target}: {name}", partial(photos.search, mix=pinned), classes, protocol)


def start_and_keep(photos: cbir.Collection, kept: list[cbir.Search], query: Path) -> cbir.Search:
    kept.append(photos.search(query))
    return kept[-1]


def cut(photos: cbir.Collection, labels: Labels, protocol: Protocol) -> None:
    figures = []
    for trial in draw_trials(labels, protocol):
        searches: list[cbir.Search] = []
        simulate(partial(start_and_keep, photos, searches), labels, trial)
        wanted = {path for path, label in labels.items() if label == labels[trial.query]}
        figures.append(judge(searches[0], wanted, trial.query))
    for name in figures[0]:
        print(f"{name:30}{np.mean([each[name] for each in figures]):.3f}")


def judge(search: cbir.Search, wanted: set[Path], query: Path) -> dict[str, float]:
    """Set the matches, the spot check and the doubts of a finished search against the truth."""
    relevant = {hit.path for hit in search.relevant}
    held = relevant | {query}
    matches = {hit.path for hit in search.matches()} | held
    unmarked = [hit.path for hit in search.results(EVERYTHING)]
    found = len(held & wanted) + np.cumsum([False, *(path in wanted for path in unmarked)])
    best = np.max(2 * found / (len(held) + np.arange(len(found)) + len(wanted)))
    f1 = 2 * len(matches & wanted) / (len(matches) + len(wanted))
    figures = {"F1": f1, "F1 of the best cut": best}

    check = search.spot_check()
    asked = {hit.path for hit in check.questions}
    estimate = check.estimate(asked & wanted, asked - wanted)
    for name, interval, truth in (
        ("precision", estimate.precision, len(matches & wanted) / len(matches)),
        ("missed", estimate.missed, len(wanted.intersection(unmarked) - matches)),
    ):
        figures[f"{name}: truth"] = truth
        figures[f"{name}: covered"] = interval.low <= truth <= interval.high
        figures[f"{name}: width"] = interval.high - interval.low

    doubted = [hit.path for hit in search.doubts()]
    figures["doubted marks"] = len(doubted)
    figures["doubted and wrong"] = sum((path in wanted) != (path in relevant) for path in doubted)
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("figure", choices=["ablation", "mix", "cut"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--index-dir", type=Path, help="keep the index between runs")
    parser.add_argument("--model")
    parser.add_argument("--rows", nargs="+", choices=ROWS, default=ROWS, help="of the ablation")
    parser.add_argument("--queries", type=int, default=100)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--noise", type=float, default=0.0, help="share of wrong marks")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()

    protocol = Protocol(args.queries, args.rounds, noise=args.noise, seed=args.seed)
    with tempfile.TemporaryDirectory() as scratch:
        photos = cbir.Collection(args.folder, index_dir=args.index_dir or Path(scratch) / "index")
        photos.update(model=args.model)
        labels = labels_from_folders(photos.root, photos.paths)
        if args.figure == "ablation":
            ablation(photos, labels, protocol, args.rows)
        elif args.figure == "mix":
            mix(labels, protocol, Path(scratch))
        else:
            cut(photos, labels, protocol)


if __name__ == "__main__":
    main()
