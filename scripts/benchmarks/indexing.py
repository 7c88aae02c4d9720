"""The whole `cbir index` command beside the textbook's features, plain decoding, and Dask.

python scripts/benchmarks/indexing.py DATA/corel1k --images 5000 --cluster --writer

The pictures are FOLDER's, topped up with recoloured copies that lose up to a tenth of each side.
"""

import argparse
import shutil
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import Future, ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path
from unittest import mock

import cbir
import large_collections
from cbir import images
from cbir.evaluation.baselines import textbook_features
from cbir.features.extractors import with_models
from cbir.index.extract import Job, extract
from cbir.index.pipeline import Outcome
from cbir.index.records import Content
from cbir.workers import usable_cores
from timing import CBIR, command, seconds


def decode(path: Path) -> None:
    images.decode(path.read_bytes())


def on_all_cores(work: Callable[[Path], object], paths: list[Path]) -> float:
    with ProcessPoolExecutor(usable_cores()) as pool:
        return seconds(lambda: list(pool.map(work, paths, chunksize=4)))


def on_dask(folder: Path, index_dir: Path) -> float:
    """The second of two runs, since a cluster's workers are long since started."""
    from distributed import LocalCluster

    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with LocalCluster(n_workers=usable_cores(), **options) as cluster:
        words = (CBIR, "index", folder, "--index-dir", index_dir)
        for _ in range(2):
            shutil.rmtree(index_dir, ignore_errors=True)
            took, _ = command(*words, "--cluster", cluster.scheduler_address)
        return took


class InstantBackend:
    """Answers every job at once, which leaves the reading, hashing and writing."""

    batch_files = 16

    def __init__(self, content: Content) -> None:
        self._content = content

    def size(self) -> int:
        return 1

    def submit(self, batch: list[Job]) -> Future[list[Outcome]]:
        future: Future[list[Outcome]] = Future()
        future.set_result(
            [replace(self._content, digest=job.digest, pixel_hash=job.digest) for job in batch]
        )
        return future

    def close(self) -> None:
        pass


def writer_alone(folder: Path, index_dir: Path, example: Path) -> float:
    [content] = extract([Job(b"", example, with_models([]))])
    assert isinstance(content, Content)
    with (
        mock.patch("cbir.index.pipeline.LocalBackend", return_value=InstantBackend(content)),
        mock.patch("cbir.index.cache.snapshot"),
    ):
        return seconds(cbir.Collection(folder, index_dir).update)


def start_up(folder: Path, index_dir: Path, example: Path) -> dict[str, float]:
    commands: dict[str, list[object]] = {
        "cbir --help": [CBIR, "--help"],
        "import ot": [sys.executable, "-c", "import ot"],
        "cbir search": [CBIR, "search", folder, example, "--index-dir", index_dir],
    }
    return {
        name: sorted(command(*words)[0] for _ in range(5))[2] for name, words in commands.items()
    }


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    parser.add_argument("--images", type=int, default=5000)
    parser.add_argument("--cluster", action="store_true", help="also on a local Dask cluster")
    parser.add_argument("--writer", action="store_true", help="also the one writer's ceiling")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        folder = large_collections.grow(args.folder, args.images, scratch / "photos", trim=0.1)
        paths = sorted(folder.rglob("*.jpg"))
        own, peak = command(CBIR, "index", folder, "--index-dir", scratch / "index")
        times = {
            "cbir index": own,
            "textbook features": on_all_cores(textbook_features, paths),
            "decoding alone": on_all_cores(decode, paths),
        }
        if args.cluster:
            times["cbir index --cluster"] = on_dask(folder, scratch / "dask")
        if args.writer:
            times["the writer alone"] = writer_alone(folder, scratch / "writer", paths[0])
        for what, took in times.items():
            print(f"{what:22}{len(paths) / took:>9,.1f} images/s{took / own:>7.2f} x the time")
        size = cbir.Collection(folder, scratch / "index").status().index_bytes
        print(f"peak memory {peak:,.0f} MB; index {size / len(paths) / 1000:.1f} kB an image")
        for what, took in start_up(folder, scratch / "index", paths[0]).items():
            print(f"{what:22}{took:>9.2f} s")


if __name__ == "__main__":
    main()
