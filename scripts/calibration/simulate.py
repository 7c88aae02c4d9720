"""Simulate searches of many habits, and keep each ranking's signals with the truth, for fit.py.

python scripts/calibration/simulate.py WORK DATA/corel1k DATA/corel5k ... DATA/voc-a

A folder has a sub-folder for each class, or a boxes.csv. Each gives several collections, with
some classes thinned or removed, and all the folders together give mixed ones.
"""

import argparse
import pickle
import shutil
import tempfile
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

import cbir
from cbir.evaluation.label_csv import labels_from_csv
from cbir.evaluation.labels import Labels, area, labels_from_folders, things_in
from cbir.index.records import Box
from cbir.learn.signals import features

Things = Mapping[Path, Mapping[str, Sequence[Box]]]

MIXED = "mixed"
MANY_CLASSES = 30
HABITS = {"answers": 0.33, "crosses": 0.25, "ticks": 0.25, "both": 0.08, "half answers": 0.09}
ABSENT = (
    "giraffe,zebra,penguin,octopus,volcano,pizza,sushi,violin,piano,lighthouse,windmill,tractor,"
    "helicopter,microscope,chess board,pineapple,snowman,cactus,kangaroo,butterfly,crocodile,"
    "a wedding cake,an x-ray,fireworks,a hot air balloon,a typewriter,a coral reef,the moon,"
    "a mushroom,a tiger in the grass,a frog,a spider web,a screenshot of a spreadsheet,a trumpet,"
    "a wrench,a panda,a dolphin,a baseball game,an igloo,a galaxy,a sewing machine,a squirrel,"
    "a strawberry,a gorilla,a pumpkin,a ballet dancer,a lobster,a satellite"
)
SPOKEN = {"africa": "african people", "diningtable": "dining table", "tvmonitor": "tv monitor"}


@dataclass(frozen=True)
class Task:
    """One collection, drawn by `seed` from the indexed folder `base`."""

    base: Path
    things: Things
    seed: int
    searches: int
    is_narrow: bool


def indexed(
    work: Path, name: str, model: str | None, folders: Sequence[Path]
) -> tuple[Path, Things]:
    """Link the folders' pictures into one, and index that. Returns what each link shows."""
    base, things = work / f"{name} {model}", {}
    labels: Labels
    for folder in folders:
        paths = sorted(folder.rglob("*.jpg"))
        links = [base / "photos" / folder.name / path.relative_to(folder) for path in paths]
        for link, path in zip(links, paths, strict=True):
            link.parent.mkdir(parents=True, exist_ok=True)
            if not link.exists():
                link.symlink_to(path)
        if (boxes := folder / "boxes.csv").exists():
            labels, _ = labels_from_csv(boxes.read_bytes(), boxes, folder, paths)
        else:
            labels = labels_from_folders(folder, paths)
        # In a mix, a whole set is a class too: any flower, any texture.
        whole: dict[str, Any] = {folder.name: []} if name == MIXED and len(paths) < 1500 else {}
        for link, path in zip(links, paths, strict=True):
            own = things_in(labels[path]) if path in labels else {}
            things[link.relative_to(base)] = {**own, **whole}
    cbir.Collection(base / "photos", base / "index").update(model)
    return base, things


def thinned(things: Things, seed: int, rng: np.random.Generator) -> list[Path]:
    """Every fifth collection is tiny, and in a large set most have only some of the classes."""
    names, kept = sorted({name for each in things.values() for name in each}), set(things)
    members = {name: [path for path in things if name in things[path]] for name in names}
    if seed % 5 == 4:
        share = rng.uniform(80, 300) / len(things)
        return [path for path in things if rng.random() < share]
    if len(names) > MANY_CLASSES and seed > 1:
        small = [name for name in names if len(members[name]) < 500]
        kept = {x for name in rng.permutation(small)[: rng.integers(8, 25)] for x in members[name]}
    for name in names:
        if len(members[name]) < 500 and rng.random() < 0.35:
            sizes = float(rng.integers(3)), np.exp(rng.uniform(1.6, 3)), rng.uniform(20, 50)
            own = [path for path in members[name] if path in kept]
            size = int(rng.choice(sizes, p=[0.15, 0.7, 0.15]))
            kept -= {own[place] for place in rng.permutation(len(own))[size:]}
    return sorted(kept)


def narrowed(things: Things, rng: np.random.Generator) -> list[Path]:
    """Two to twelve classes of uneven sizes, as in the folder of one shoot or one trip."""
    names = [name for name, size in sorted(class_sizes_of(things).items()) if size < 500]
    count = min(round(np.exp(rng.uniform(0.5, 2.5))), len(names) - 2)
    kept, most = set(), np.exp(rng.uniform(2.2, 5.5))
    for name in rng.permutation(names)[:count]:
        members = [path for path in things if name in things[path]]
        size = max(int(most * rng.uniform(0.2, 1)), 2)
        kept |= {members[place] for place in rng.permutation(len(members))[:size]}
    return sorted(kept)


def simulate(task: Task) -> list[dict[str, Any]]:
    rng = np.random.default_rng([task.seed, *task.base.name.encode()])
    with tempfile.TemporaryDirectory() as scratch:
        # A copy of the index has every picture's features already.
        copy = shutil.copytree(task.base, Path(scratch).resolve() / "copy", symlinks=True)
        photos = cbir.Collection(copy / "photos", copy / "index")
        kept = (
            narrowed(task.things, rng) if task.is_narrow else thinned(task.things, task.seed, rng)
        )
        for path in set(task.things) - set(kept):
            (copy / path).unlink()
        photos.update(prune=True)
        things = {copy / path: task.things[path] for path in kept}
        sets = {path.parts[1] for path in kept}
        present = class_sizes_of(things).keys()
        strangers = [x for x, own in task.things.items() if own and not own.keys() & present]
        states = [x for _ in range(task.searches) for x in one_search(photos, things, rng)]
        for place in rng.permutation(len(strangers))[: task.is_narrow * task.searches // 5]:
            search = photos.search(task.base / strangers[place])
            states += marked(search, set(), rng)
        return [state | {"sets": sets} for state in states]


def one_search(
    photos: cbir.Collection, things: Things, rng: np.random.Generator
) -> Iterator[dict[str, Any]]:
    sizes = class_sizes_of(things)
    weights = np.array([4 if size > 400 else 2 if size <= 20 else 1 for size in sizes.values()])
    name = list(sizes)[rng.choice(len(sizes), p=weights / weights.sum())]
    members = [path for path in things if name in things[path]]
    examples = [members[x] for x in rng.permutation(len(members))[: rng.choice([1] * 18 + [2, 4])]]
    box = max(things[examples[0]][name], key=area, default=None)
    options: dict[str, Any] = {}
    if rng.random() < 0.04:
        options["learner"] = rng.choice(["csvm", "rocchio"]).item()
    if "siglip2" in photos.models and rng.random() < 0.65:
        examples = examples if rng.random() < 0.1 else []
        if not examples and rng.random() < 0.35:
            name, members = rng.choice(ABSENT.split(",")).item(), []
        options["text"] = "a photo of " * (rng.random() < 0.25) + SPOKEN.get(name, name)
    elif box and area(box) > 0.02 and len(examples) == 1 and rng.random() < 0.4:
        options["crop"] = box
    elif rng.random() < 0.04:
        options["mix"] = rng.choice(["color", "texture"]).item()
    return marked(photos.search(examples, **options), set(members), rng)


def marked(
    search: cbir.Search, wanted: set[Path], rng: np.random.Generator
) -> Iterator[dict[str, Any]]:
    """The ranking before any mark, and those of two users with different habits."""
    yield from state_of(search, wanted)
    for habit in rng.choice(list(HABITS), 2, replace=False, p=list(HABITS.values())).tolist():
        while search.undo():
            pass
        noise = rng.choice([0, 0.05], p=[0.85, 0.15])
        rounds = [1, 1, 1, 2, 2, 3, 3, 3, 5, 8] if habit == "answers" else [1] * 8 + [2, 2, 3]
        for number in range(rng.choice(rounds)):
            seen = looked_at(search, habit, rng)
            right = [path for path in seen if (path in wanted) != (rng.random() < noise)]
            right, wrong = given(habit, right, [path for path in seen if path not in right], rng)
            if not (right or wrong):
                break
            search.mark(right, wrong)
            if number in (0, 1, 2, 4, 7):
                yield from state_of(search, wanted)


def class_sizes_of(things: Things) -> dict[str, int]:
    return Counter(name for each in things.values() for name in each)


def looked_at(search: cbir.Search, habit: str, rng: np.random.Generator) -> list[Path]:
    if "answers" in habit:
        return [hit.path for hit in search.suggest(10)]
    if habit == "both":
        return [hit.path for hit in search.results(int(rng.integers(5, 40))) if rng.random() < 0.8]
    depth = search.tally(0).unmarked if habit == "crosses" and rng.random() < 0.6 else 60
    seen = [hit.path for hit in search.results(depth)]
    # Some people mark whichever pictures catch their eye.
    return [seen[place] for place in rng.permutation(len(seen))] if rng.random() < 0.3 else seen


def given(
    habit: str, right: list[Path], wrong: list[Path], rng: np.random.Generator
) -> tuple[list[Path], list[Path]]:
    most = rng.choice([1, 2, 3, 3, 5, 5, 5, 5, 5, 5, 8, 8, 15])
    if habit == "half answers":
        return (right, []) if rng.random() < 0.7 else ([], wrong)
    return {"ticks": (right[:most], []), "crosses": ([], wrong[:most])}.get(habit, (right, wrong))


def state_of(search: cbir.Search, wanted: set[Path]) -> Iterator[dict[str, Any]]:
    """Nothing, if no picture is left to rank."""
    with search._current() as ranking:
        evidence = ranking.calibration.evidence
        if not len(evidence.scores):
            return
        ranked = ranking.unsettled(len(ranking.candidates))
        hits = ranking.catalog.paths(ranked.rows).one_each().hits()
    is_wanted = np.array([hit.path in wanted for hit in hits[evidence.near_copies :]], int)
    edges = evidence.edges.astype(int)
    yield {
        "features": {name: x.astype(np.float32) for name, x in features(evidence).items()},
        "sizes": np.diff(edges),
        "wanted": np.add.reduceat(is_wanted, edges[:-1]),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("work", type=Path, help="for the indexes and the simulated searches")
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--model")
    parser.add_argument("--collections", type=int, default=5, help="from a set of few classes")
    parser.add_argument("--searches", type=int, default=80, help="in each collection")
    parser.add_argument("--mixed", type=Path, nargs="*", default=[], help="folders to mix")
    parser.add_argument(
        "--narrow", action="store_true", help="few classes; some examples of others"
    )
    args = parser.parse_args()

    sets = {folder.name: [folder.resolve()] for folder in args.folders}
    if args.mixed:
        sets[MIXED] = [folder.resolve() for folder in args.mixed]
    tasks = []
    for name, folders in sets.items():
        base, things = indexed(args.work.resolve(), name, args.model, folders)
        count = args.collections * (2 if len(class_sizes_of(things)) > MANY_CLASSES else 1)
        tasks += [Task(base, things, seed, args.searches, args.narrow) for seed in range(count)]
    with ProcessPoolExecutor() as pool:
        states = [state for each in pool.map(simulate, tasks) for state in each]
    (args.work / f"searches {args.model}{' narrow' * args.narrow}.pickle").write_bytes(
        pickle.dumps(states)
    )
    print(f"{len(states):,} rankings in {len(tasks)} collections")


if __name__ == "__main__":
    main()
