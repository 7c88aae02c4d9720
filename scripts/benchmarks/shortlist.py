"""What a large collection's shortlist loses against scoring everything, and a round's time
beside the textbook's.

python scripts/benchmarks/shortlist.py WORK/photos-100000 WORK/index-100000

Both routes get the same marks. A picture's class is its folder.
"""

import argparse
import statistics
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np

import cbir
from cbir.evaluation import baselines
from timing import seconds

ROUNDS, PAGE = 5, 60


def answers(query: Path, asked: list[Any]) -> tuple[list[Path], list[Path]]:
    right = [hit.path for hit in asked if hit.path.parent == query.parent]
    return right, [hit.path for hit in asked if hit.path not in right]


def average_precision(search: cbir.Search, query: Path) -> float:
    folder = str(query.parent)
    found = [str(hit.path).startswith(folder) for hit in search.results(10**9)]
    ranks = np.flatnonzero(found) + 1
    return float(np.mean(np.arange(1, len(ranks) + 1) / ranks))


def last_round_seconds(search: Any, query: Path) -> float:
    def take(asked: list[Any]) -> None:
        search.mark(*answers(query, asked))
        search.results(PAGE)
        search.suggest(10)

    return [seconds(take, search.suggest(10)) for _ in range(ROUNDS)][-1]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("index_dir", type=Path)
    parser.add_argument("--queries", type=int, default=20)
    args = parser.parse_args()
    photos = cbir.Collection(args.folder, args.index_dir)
    places = np.random.default_rng(0).choice(photos.count(), args.queries, replace=False)
    queries = [hit.path for hit in photos.hits(places)]
    shared, precision = np.zeros((len(queries), ROUNDS + 1)), np.zeros((len(queries), 2))
    for number, query in enumerate(queries):
        short = photos.search(query)
        with mock.patch("cbir.search.space.SCORE_ALL_UP_TO", 10**12):
            whole = photos.search(query)
        for turn in range(ROUNDS + 1):
            marks = answers(query, short.suggest(10) if turn else [])
            pages = []
            for search in (short, whole):
                search.mark(*marks)
                pages.append({hit.path for hit in search.results(PAGE)})
            shared[number, turn] = len(pages[0] & pages[1]) / PAGE
        precision[number] = [average_precision(search, query) for search in (short, whole)]
    print(f"Share of the top {PAGE} by round:", *(f"{x:.3f}" for x in shared.mean(0)))
    print("mAP with the shortlist {:.4f}, scoring everything {:.4f}".format(*precision.mean(0)))

    # The classic vector is as long as the textbook's, so libsvm does the same work on it.
    vectors = baselines.standardised(photos.features("classic").astype(float))
    starts = {
        "cbir": photos.search,
        "libsvm": baselines.Baseline(photos.paths, vectors, baselines.svm),
    }
    for name, start in starts.items():
        took = statistics.median(last_round_seconds(start(query), query) for query in queries[:9])  # type: ignore[operator]
        print(f"A round, {name}: {1000 * took:.0f} ms")


if __name__ == "__main__":
    main()
