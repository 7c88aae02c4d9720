"""Time the SVM methods against their baselines, in CPU seconds on one thread.

    python scripts/benchmarks/svm.py incremental
    python scripts/benchmarks/svm.py letter TABLES_FOLDER
    python scripts/benchmarks/svm.py large
    python scripts/benchmarks/svm.py tag PHOTO_FOLDER... --indexes DIR

A photo folder has a sub-folder for each class. Its index is kept in DIR, and is not timed.
"""

import argparse
import resource
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from unittest.mock import patch

import numpy as np
from sklearn.model_selection import GridSearchCV
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

import cbir
from cbir import svm
from cbir.tagging import Settings, Tag, Tagger, model, settings_for
from cbir.tagging.solvers import FixedSize, TrainingSet
from svm_claims import incremental_against_inverting, mean_and_error, print_table, split, timed


def grid_searched_svc(X: np.ndarray, y: np.ndarray, folds: int) -> GridSearchCV:
    """Three values of C, by three of gamma around scikit-learn's default."""
    scale = 1 / (X.shape[1] * X.var())
    grid = {"C": [1, 10, 100], "gamma": [scale / 3, scale, scale * 3]}
    return GridSearchCV(SVC(), grid, cv=folds).fit(X, y)


def incremental(args: argparse.Namespace) -> Iterator[list[str]]:
    yield ["Steps", "Largest difference", "Updating, s", "Re-inverting, s", "Times faster"]
    difference, ours, theirs = incremental_against_inverting(1000, seed=0)
    yield ["1,000", f"{difference:.0e}", f"{ours:.2f}", f"{theirs:.1f}", f"{theirs / ours:.0f}"]


def letter(args: argparse.Namespace) -> Iterator[list[str]]:
    yield ["Method", "Accuracy", "Tuning, training and testing, s"]
    X, y, *test = split(args.tables / "letter.csv", seed=0, training=16_000)
    tuned = svm.TunedClassifier(svm.FixedSizeLSSVMClassifier(prototypes=4000))
    for name, run in {
        "Tuned fixed-size LS-SVM": lambda: tuned.fit(X, y).score(*test),
        "Grid-searched SVC": lambda: grid_searched_svc(X, y, folds=3).score(*test),
    }.items():
        accuracy, seconds = timed(run)
        yield [name, f"{100 * accuracy:.2f}", f"{seconds:.1f}"]


def large(args: argparse.Namespace) -> Iterator[list[str]]:
    """The solver that `tag` chooses at this size, on synthetic unit vectors."""
    yield ["Examples", "Dimensions", "Classes", "Accuracy", "Training, s", "Peak memory, GB"]
    count, dimensions, classes = 50_000, 256, 50
    rng = np.random.default_rng(0)
    codes = rng.integers(classes, size=count + 5000)
    X = rng.standard_normal((len(codes), dimensions), np.float32)
    X += 0.25 * rng.standard_normal((classes, dimensions), np.float32)[codes]
    X /= np.linalg.norm(X, axis=1, keepdims=True)
    taught, default = TrainingSet(X[:count], codes[:count], np.ones(count), classes), Settings({})
    solver, training = timed(FixedSize, default.kernel, default.C, taught)
    _, checking = timed(solver.held_out)
    accuracy = np.mean(solver.outputs(X[count:]).argmax(1) == codes[count:])
    unit = 1 if sys.platform == "darwin" else 1024
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e9
    sizes = map(str, (count, dimensions, classes))
    yield [*sizes, f"{100 * accuracy:.1f}", f"{training + checking:.1f}", f"{peak:.2f}"]


def tag_trial(photos: cbir.Collection, args: argparse.Namespace, seed: int) -> list[float]:
    """Both sides learn from the same pictures, label all, and are scored on the others."""
    paths, rng = photos.paths, np.random.default_rng(seed)
    labels = np.array([path.relative_to(photos.root).parts[0] for path in paths])
    members = (np.flatnonzero(labels == label) for label in np.unique(labels))
    train = np.concatenate([rng.permutation(rows)[: args.per_class] for rows in members])
    X = settings_for(photos).embed(*photos.vectors())

    def tag(folder: str) -> tuple[list[Tag], float | None]:
        tagger = Tagger(photos, folder)
        return tagger.tags(), tagger.accuracy

    with tempfile.TemporaryDirectory() as folder:
        for row in train:
            link = Path(folder, labels[row], f"{row}{paths[row].suffix}")
            link.parent.mkdir(exist_ok=True)
            link.symlink_to(paths[row])
        (tags, reported), ours = timed(tag, folder)
        with patch.object(model, "PSEUDO_LABELS_PER_CLASS", 0):
            unaided = np.array([each.label for each in tag(folder)[0]])
    predicted, theirs = timed(
        lambda: grid_searched_svc(X[train], labels[train], args.folds).predict(X)
    )

    test = np.array([each.source == "model" for each in tags])
    right = (np.array([each.label for each in tags]) == labels)[test]
    confidence = np.array([each.confidence for each in tags])[test]
    miscalibration = np.abs(np.bincount((confidence * 9.999).astype(int), confidence - right)).sum()
    plain, svc = (np.mean((each == labels)[test]) for each in (unaided, predicted))
    return [right.mean(), plain, svc, reported or 0, miscalibration / len(right), ours, theirs]


def tag(args: argparse.Namespace) -> Iterator[list[str]]:
    yield [
        "Set",
        "tag",
        "Without self-training",
        "SVC",
        "Lead",
        "Trials won",
        "Reported",
        "Calibration error",
        "Times faster",
    ]
    for folder in args.photos:
        photos = cbir.Collection(folder, args.indexes / folder.name)
        photos.update()
        trials = np.array([tag_trial(photos, args, seed) for seed in range(args.seeds)])
        ours, plain, svc, reported, error, our_seconds, svc_seconds = trials.T
        yield [
            folder.name,
            *map(mean_and_error, (ours, plain, svc, ours - svc)),
            f"{np.sum(ours > svc)} of {len(trials)}",
            f"{100 * reported.mean():.1f}",
            f"{100 * error.mean():.1f}",
            f"{np.median(svc_seconds / our_seconds):.1f}",
        ]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    commands = parser.add_subparsers(required=True)
    parsers = {run: commands.add_parser(run.__name__) for run in (incremental, letter, large, tag)}
    for run, each in parsers.items():
        each.set_defaults(run=run)
    parsers[letter].add_argument("tables", type=Path)
    parsers[tag].add_argument("photos", type=Path, nargs="+")
    parsers[tag].add_argument("--indexes", type=Path, required=True)
    parsers[tag].add_argument("--per-class", type=int, default=20)
    parsers[tag].add_argument("--seeds", type=int, default=5)
    parsers[tag].add_argument("--folds", type=int, default=5, help="of the grid search")
    args = parser.parse_args()
    with threadpool_limits(1):
        print_table(args.run.__name__, args.run(args))


if __name__ == "__main__":
    main()
