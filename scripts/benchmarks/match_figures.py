"""The figures of docs/matches.md: how good the set of matches is, however people mark.

python scripts/benchmarks/match_figures.py habits DATA/corel1k --work DIR [--model dinov2]
python scripts/benchmarks/match_figures.py stopping DATA/corel1k --work DIR [--model dinov2]
python scripts/benchmarks/match_figures.py absent DATA/voc-a --work DIR --model siglip2
python scripts/benchmarks/match_figures.py strangers DATA/corel1k --work DIR [--model dinov2]
"""

import argparse
import tempfile
from collections.abc import Mapping
from pathlib import Path

import numpy as np

import cbir
from cbir.evaluation import labels_from_folders
from cbir.evaluation.metrics import curves
from cbir.evaluation.user import Trial, simulate
from cbir.tagging import Tagger

RARE, EVERY = 10, 4
# The habit, its rounds and the marks in each.
HABITS = {
    "5 crosses": ("crosses", 1, 5),
    "5 ticks": ("ticks", 1, 5),
    "10 answers": ("answers", 1, 10),
    "30 answers": ("answers", 3, 10),
}
# None of these was used to fit the calibration.
ABSENT = (
    "submarine,elephant,koala,flamingo,jellyfish,pyramid,telescope,saxophone,accordion,peacock,"
    "rhinoceros,camel,space shuttle,coffee grinder,sunflower field,ostrich,hedgehog,harp,"
    "bulldozer,seahorse"
)

Classes = Mapping[Path, str]


def thinned(folder: Path, work: Path) -> Path:
    """Links to the pictures, with only ten left in every fourth class."""
    for number, source in enumerate(sorted(x for x in folder.resolve().iterdir() if x.is_dir())):
        files = sorted(source.iterdir())
        files = files if number % EVERY else files[:: max(len(files) // RARE, 1)][:RARE]
        (target := work / "photos" / source.name).mkdir(parents=True, exist_ok=True)
        for file in files:
            if not (target / file.name).exists():
                (target / file.name).symlink_to(file)
    return work / "photos"


def queries_of(classes: Classes, count: int, seed: int) -> dict[str, list[Path]]:
    rng, names = np.random.default_rng(seed), list(classes.values())
    sizes = {name: names.count(name) for name in set(names)}
    kinds = {
        kind: sorted(path for path in classes if (sizes[classes[path]] <= RARE) == (kind == "rare"))
        for kind in ("common", "rare")
    }
    return {kind: [x[at] for at in rng.integers(len(x), size=count)] for kind, x in kinds.items()}


def habits(photos: cbir.Collection, classes: Classes, count: int, seed: int) -> None:
    rows = []
    for kind, queries in queries_of(classes, count, seed).items():
        for name, (habit, rounds, marks) in HABITS.items():
            never = np.zeros((rounds, marks), bool)
            trials = [Trial(path, classes[path], never, never, habit=habit) for path in queries]
            traces = [simulate(photos.search, classes, trial) for trial in trials]
            f1, best = (curves(traces)[metric] for metric in ("f1", "best_f1"))
            if name == "5 crosses":
                rows.append((f"{kind}, no marks", f1[:, 0].mean(), best[:, 0].mean(), 0.0))
            fell = np.mean(f1[:, -1] < f1[:, 0] - 0.1)
            rows.append((f"{kind}, {name}", f1[:, -1].mean(), best[:, -1].mean(), fell))
            if (kind, name) == ("rare", "10 answers"):
                ticks = np.mean([sum(x.in_class for x in t.rounds[1].answers) for t in traces])
    for name, f1_mean, best_mean, fell in rows:
        print(f"{name:20}F1 {f1_mean:.2f}  best cut {best_mean:.2f}  fell by over 0.1 {fell:.0%}")
    f1s, bests, falls = np.array([row[1:] for row in rows]).T
    gaps = bests - f1s
    print(f"mean F1 {f1s.mean():.3f}  gap {gaps.mean():.3f}, at most {gaps.max():.2f}", end="  ")
    print(f"fell at most {falls.max():.0%}  rare targets ticked {ticks / (RARE - 1):.0%}")
    slips(photos, classes, queries_of(classes, count, seed)["common"])


def slips(photos: cbir.Collection, classes: Classes, queries: list[Path]) -> None:
    """One wrong question of the second round is ticked, and a third round follows."""
    caught, alarms = [], []
    for query in queries:
        search, slip = photos.search(query), []
        for number in range(3):
            asked = [hit.path for hit in search.suggest(10)]
            wrong = [path for path in asked if classes[path] != classes[query]]
            if number == 1 and wrong:
                slip = [wrong.pop()]
            search.mark([path for path in asked if path not in wrong], wrong)
        doubted = [hit.path for hit in search.doubts()]
        caught += [path in doubted for path in slip]
        alarms.append(len(set(doubted) - set(slip)))
    print(f"slips caught {np.mean(caught):.0%}  false alarms {np.mean(alarms):.2f}")


def stopping(photos: cbir.Collection, classes: Classes, count: int, seed: int) -> None:
    """Answer for 8 rounds. What do 30 more answers change, where it says so and where not?"""
    found: dict[str, list[tuple[float, ...]]] = {"settled": [], "not settled": []}
    reached = []
    for query in (path for each in queries_of(classes, count, seed).values() for path in each):
        wanted = {path for path in classes if classes[path] == classes[query]}
        search, sets, said = photos.search(query), [], []
        for _ in range(8):
            asked = {hit.path for hit in search.suggest(10)}
            search.mark(asked & wanted, asked - wanted)
            sets.append({hit.path for hit in search.matches()})
            said.append(search.is_settled)
        reached.append(any(said))
        for number in [*range(5)][: said.index(True) + 1 if any(said) else None]:
            now, later = sets[number], sets[number + 3]
            f1s = [2 * len(each & wanted) / (len(each) + len(wanted)) for each in (now, later)]
            change = len(now ^ later) / len(now | later)
            found["settled" if said[number] else "not settled"].append((change, *f1s))
    print(f"searches that settle within 80 answers {np.mean(reached):.0%}")
    for name, rows in found.items():
        if rows:
            change, f1, later_f1 = np.array(rows).T
            print(f"{name:12}{len(rows):4}  changed {change.mean():.1%}", end="  ")
            print(f"by over a tenth {np.mean(change > 0.1):.0%}", end="  ")
            print(f"F1 {f1.mean():.3f} then {later_f1.mean():.3f}")


def absent(photos: cbir.Collection) -> None:
    counts = {words: len(photos.search(text=words).matches()) for words in ABSENT.split(",")}
    print(f"{sum(not x for x in counts.values())} of {len(counts)} give no match:", counts)


def strangers(photos: cbir.Collection, classes: Classes, work: Path, seed: int) -> None:
    """Tag from ten examples each of some classes. The right label of all others is none."""
    names, rng = sorted(set(classes.values())), np.random.default_rng(seed)
    for known in (3, len(names) // 2, len(names)):
        figures = []
        for _ in range(5):
            with tempfile.TemporaryDirectory(dir=work) as examples:
                for name in (chosen := rng.permutation(names)[:known].tolist()):
                    members = [path for path in classes if classes[path] == name]
                    Path(examples, name).mkdir()
                    for at in rng.permutation(len(members))[:10]:
                        Path(examples, name, members[at].name).symlink_to(members[at])
                for label_all in (False, True):
                    tags = Tagger(photos, examples, label_all=label_all).tags()
                    truth = [x if (x := classes[tag.path]) in chosen else None for tag in tags]
                    right = [
                        x.label == y
                        for x, y in zip(tags, truth, strict=True)
                        if x.source == "model"
                    ]
                    figures.append(np.mean(right))
        default, forced = np.reshape(figures, (-1, 2)).mean(0)
        print(f"{known} of {len(names)} classes: right {default:.1%}, labelling all {forced:.1%}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("figure", choices=["habits", "stopping", "absent", "strangers"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--work", type=Path, required=True, help="for links and the index")
    parser.add_argument("--model")
    parser.add_argument("--queries", type=int, default=60, help="for each of common and rare")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()

    work, is_thinned = args.work.resolve(), args.figure in ("habits", "stopping")
    folder = thinned(args.folder, work) if is_thinned else args.folder
    photos = cbir.Collection(folder, work / ("index" if is_thinned else "whole index"))
    photos.update(model=args.model)
    classes = labels_from_folders(photos.root, photos.paths)
    if args.figure == "absent":
        absent(photos)
    elif args.figure == "strangers":
        strangers(photos, classes, work, args.seed)
    else:
        (habits if args.figure == "habits" else stopping)(photos, classes, args.queries, args.seed)


if __name__ == "__main__":
    main()
