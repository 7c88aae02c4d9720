"""What the earth mover's distance costs, and what it adds to the first page.

    python scripts/benchmarks/emd.py DATA/corel5k [--model dinov2]

A picture's class is its sub-folder. The pruned search is checked against one `ot.emd2` call
for each picture; only those calls are timed, not their cost matrices.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import ot
from scipy.spatial.distance import cdist

import cbir
from cbir.learn import emd

RANKERS = {
    "vector": "learner without EMD",
    "fused": "learner with EMD (default)",
    "emd": "EMD alone",
    "citation": "EMD citation-kNN",
}
TOP, PAGE, TIMED = 60, 20, 9


def against_brute_force(signatures: np.ndarray, queries: np.ndarray) -> None:
    bags = signatures.astype(float)
    weights = bags[..., 0] / bags[..., 0].sum(1, keepdims=True)
    times = []
    for query in queries:
        costs = [cdist(bags[query, :, 1:], bag[:, 1:]) for bag in bags]
        started = time.perf_counter()
        brute = [ot.emd2(weights[query], *pair) for pair in zip(weights, costs, strict=True)]
        between = time.perf_counter()
        rows, found = emd.nearest(signatures[[query]], signatures, TOP)
        times.append((between - started, time.perf_counter() - between))
        if not np.allclose([np.sort(brute)[:TOP], np.take(brute, rows)], found, 0, 1e-9):
            raise SystemExit(f"The pruned search differs from brute force for row {query}.")
    slow, fast = 1000 * np.median(times, 0)
    print(
        f"Exact top {TOP} of {len(bags):,}: {fast:.1f} ms, and the same by brute force in", end=" "
    )
    print(f"{slow:.0f} ms ({slow / fast:.0f}x)")


def first_pages(photos: cbir.Collection, queries: list[Path]) -> None:
    print(f"{'':28}P@{PAGE}   gain (95% interval)  median ms")
    precisions: dict[str, list[float]] = {ranker: [] for ranker in RANKERS}
    for ranker, name in RANKERS.items():
        times = []
        for query in queries:
            started = time.perf_counter()
            page = photos.search(query, ranker=ranker).results(TOP)[:PAGE]
            times.append(1000 * (time.perf_counter() - started))
            precisions[ranker].append(sum(hit.path.parent == query.parent for hit in page) / PAGE)
        gains = np.subtract(precisions[ranker], precisions["vector"])
        gain = f"{gains.mean():+.3f} +- {1.96 * gains.std() / np.sqrt(len(gains)):.3f}"
        print(f"{name:28}{np.mean(precisions[ranker]):<7.3f}{gain:21}{np.median(times):.0f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--index-dir", type=Path, help="keep the index between runs")
    parser.add_argument("--model", help="also index with this model")
    parser.add_argument("--queries", type=int, default=300)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as scratch,
        cbir.Collection(args.folder, args.index_dir or scratch) as photos,
    ):
        photos.update(model=args.model)
        paths = photos.paths
        queries = np.random.default_rng(args.seed).permutation(len(paths))[: args.queries]
        against_brute_force(photos.features("regions").astype(np.float16), queries[:TIMED])
        first_pages(photos, [paths[query] for query in queries])


if __name__ == "__main__":
    main()
