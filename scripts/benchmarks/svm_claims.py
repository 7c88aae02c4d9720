"""Repeat the published claims about the SVM methods, and print our results as Markdown.

    python scripts/benchmarks/svm_claims.py TABLES_FOLDER [--only NAME...] [--seeds N]

The folder holds banana, german, ionosphere, letter, pima, titanic, vehicle and zoo as CSV files
with a header and the label last. Scaling and tuning see only the training half of each split.
"""

import argparse
import time
import warnings
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import precision_recall_fscore_support
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from cbir import svm
from cbir.svm.labels import stratified_order
from cbir.svm.tuners import plain_ant_colony

Split = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]
TUNING_TABLES = ["ionosphere", "vehicle", "zoo"]
LARGE_TABLES = ["banana", "pima", "german", "letter", "titanic"]
BUDGET = 64


def read_table(path: Path) -> tuple[np.ndarray, np.ndarray]:
    cells = np.loadtxt(path, str, delimiter=",", skiprows=1)
    return cells[:, :-1].astype(float), np.unique(cells[:, -1], return_inverse=True)[1]


def split(path: Path, seed: int, training: int | None = None) -> Split:
    """Standardised X, y, test X, test y. The training part is a half unless its size is given."""
    X, y = read_table(path)
    order = stratified_order(y, np.random.default_rng(seed))
    train, test = np.split(order, [training or len(y) // 2])
    scale = StandardScaler().fit(X[train]).transform
    return scale(X[train]), y[train], scale(X[test]), y[test]


def timed(function: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
    """The function's result, and the CPU seconds that it took."""
    start = time.process_time()
    return function(*arguments), time.process_time() - start


def mean_and_error(shares: Iterable[float]) -> str:
    points = 100 * np.array(list(shares))
    return f"{points.mean():.1f} ± {points.std(ddof=1) / np.sqrt(len(points)):.1f}"


def spiral(steps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    angle, radius = steps * np.pi / 16, 6.5 * (104 - steps) / 104
    arm = np.column_stack([radius * np.sin(angle), radius * np.cos(angle)])
    return np.vstack([arm, -arm]), np.repeat([0, 1], len(steps))


def spirals(folder: Path, seeds: range) -> Iterator[list[str]]:
    yield [
        "Training points",
        "Published settings",
        *(f"{name}, worst to best" for name in svm.TUNERS),
    ]
    for trained, tested in [(200, 100), (97, 96)]:
        train, test = spiral(np.arange(trained)), spiral(np.arange(tested) + 0.5)
        published = svm.LSSVMClassifier(svm.RBF(1 / 0.235**2), C=100).fit(*train)
        row = [f"i < {trained}", f"{100 * published.score(*test):.1f}"]
        for tuner in svm.TUNERS:
            models = [svm.TunedClassifier(None, tuner, BUDGET, random_state=s) for s in seeds]
            scores = [100 * model.fit(*train).score(*test) for model in models]
            row.append(f"{min(scores):.1f} to {max(scores):.1f}")
        yield row


def incremental_against_inverting(steps: int, seed: int) -> tuple[float, float, float]:
    """The largest difference in outputs, and the CPU seconds of updating and of re-inverting."""
    rng = np.random.default_rng(seed)
    X = rng.uniform(-5, 5, (steps, 2))
    Y = np.column_stack([np.sinc(X[:, 0]), np.sin(X[:, 1]), np.cos(X.sum(1))])
    Y += rng.normal(0, 0.1, Y.shape)
    kernel, C = svm.RBF(1 / (2 * 1.6**2)), 100

    def update() -> svm.LSSVMRegressor:
        model = svm.LSSVMRegressor(kernel, C)
        for step in range(steps):
            model.partial_fit(X[step : step + 1], Y[step : step + 1])
        return model

    def invert() -> np.ndarray:
        # The matrix is built once, so that this side pays for nothing but inverting.
        system = np.ones((steps + 1, steps + 1))
        system[0, 0], system[1:, 1:] = 0, kernel(X, X) + np.eye(steps) / C
        for size in range(2, steps + 2):
            solved = np.linalg.inv(system[:size, :size])[:, 1:] @ Y[: size - 1]
        return solved

    (model, updating), (solved, inverting) = timed(update), timed(invert)
    difference = model.predict(X) - (kernel(X, X) @ solved[1:] + solved[0])
    return float(np.abs(difference).max()), updating, inverting


def incremental(folder: Path, seeds: range) -> Iterator[list[str]]:
    yield ["Steps", "Largest difference", "Times faster"]
    differences, updating, inverting = np.array(
        [incremental_against_inverting(200, seed) for seed in seeds]
    ).T
    yield ["200", f"{differences.max():.0e}", f"{inverting.sum() / updating.sum():.1f}"]


def tuners(folder: Path, seeds: range) -> Iterator[list[str]]:
    contenders = {**svm.TUNERS, "plain ant": plain_ant_colony}
    yield ["Table", *contenders, "genetic less grid", "ant less genetic", "ant less plain ant"]
    for table in TUNING_TABLES:
        scores = {name: np.empty(len(seeds)) for name in contenders}
        for seed in seeds:
            X, y, *test = split(folder / f"{table}.csv", seed)
            for name, tuner in contenders.items():
                model = svm.TunedClassifier(svm.DAGSVC(), tuner, BUDGET, 3, random_state=seed)
                scores[name][seed] = model.fit(X, y).score(*test)
        pairs = [("genetic", "grid"), ("ant", "genetic"), ("ant", "plain ant")]
        leads = [scores[first] - scores[second] for first, second in pairs]
        yield [table, *map(mean_and_error, [*scores.values(), *leads])]


def mixed(folder: Path, seeds: range) -> Iterator[list[str]]:
    kernels = ["poly", "rbf", "tanh", "mixed"]
    yield ["Table", *(f"{name} P / R / F1" for name in kernels), "F1, mixed less rbf"]
    for table in TUNING_TABLES:
        scores = np.empty((len(kernels), len(seeds), 3))
        for seed in seeds:
            X, y, test_X, test_y = split(folder / f"{table}.csv", seed)
            for row, kernel in enumerate(kernels):
                model = svm.TunedClassifier(
                    svm.DAGSVC(kernel), "genetic", BUDGET, 3, random_state=seed
                )
                scores[row, seed] = precision_recall_fscore_support(
                    test_y, model.fit(X, y).predict(test_X), average="macro", zero_division=0
                )[:3]
        cells = [" / ".join(f"{100 * value:.1f}" for value in row) for row in scores.mean(1)]
        yield [table, *cells, mean_and_error(scores[3, :, 2] - scores[1, :, 2])]


def reduction(folder: Path, seeds: range) -> Iterator[list[str]]:
    yield ["Table", "Method", "Accuracy", "Agrees", "Trained on", "Support vectors", "CPU time"]
    methods = {
        "C-SVM": svm.DAGSVC(),
        "AL-SVM": svm.ActiveSVC(),
        "RS-C-SVC, published": svm.ReducedSVC(published=True),
        "RS-C-SVC, default": svm.ReducedSVC(),
    }
    for table in LARGE_TABLES:
        results = np.empty((len(methods), len(seeds), 5))
        for seed in seeds:
            X, y, test_X, test_y = split(folder / f"{table}.csv", seed)
            tuned = svm.TunedClassifier(svm.DAGSVC(), "grid", 25, 3, 1000, seed).fit(X, y)
            full, expected = tuned.best_estimator_, tuned.predict(test_X)
            for row, model in enumerate(methods.values()):
                _, seconds = timed(model.set_params(kernel=full.kernel, C=full.C).fit, X, y)
                predicted = model.predict(test_X)
                results[row, seed] = (
                    np.mean(predicted == test_y),
                    np.mean(predicted == expected),
                    len(getattr(model, "trained_on_", X)) / len(X),
                    len(model.support_vectors_),
                    seconds,
                )
        for name, runs in zip(methods, results, strict=True):
            _, agrees, share, vectors, seconds = runs.mean(0)
            cost = seconds / results[0, :, 4].mean()
            cells = [f"{agrees:.0%}", f"{share:.0%}", f"{vectors:.0f}", f"{cost:.1f}x"]
            yield [table, name, mean_and_error(runs[:, 0]), *cells]


CLAIMS = {claim.__name__: claim for claim in (spirals, incremental, tuners, mixed, reduction)}


def print_table(title: str, rows: Iterable[list[str]]) -> None:
    print(f"\n### {title}\n")
    for number, row in enumerate(rows):
        print("|", " | ".join(row), "|", flush=True)
        if number == 0:
            print("|---" * len(row) + "|")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", type=Path)
    parser.add_argument("--only", nargs="+", choices=CLAIMS, default=list(CLAIMS))
    parser.add_argument("--seeds", type=int, default=5)
    args = parser.parse_args()
    # The tuners try some hopeless settings.
    warnings.simplefilter("ignore", ConvergenceWarning)
    with threadpool_limits(1):
        for name in args.only:
            print_table(name, CLAIMS[name](args.tables, range(args.seeds)))


if __name__ == "__main__":
    main()
