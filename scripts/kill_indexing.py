"""Kill `cbir index` at random moments, and check that the index takes no harm.

python scripts/kill_indexing.py FOLDER --kills 50
"""

import argparse
import random
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

import cbir


def rankings(photos: cbir.Collection) -> list[list[cbir.Hit]]:
    paths = photos.paths
    found: list[list[cbir.Hit]] = []
    for example in paths[:: len(paths) // 3 + 1]:
        search = photos.search(example)
        found.append(search.results(len(paths)))
        asked = search.suggest(10)
        search.mark(asked[:4], asked[4:])
        found.append(search.results(len(paths)))
    return found


def index_for(folder: Path, index_dir: Path, seconds: float | None) -> bool:
    """Run the command, and say whether it had to be killed."""
    words = [sys.executable, "-m", "cbir", "index", folder, "--index-dir", index_dir]
    process = psutil.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    with suppress(psutil.TimeoutExpired):
        if process.wait(seconds):
            raise SystemExit("Indexing failed.")
        return False
    workers = process.children(recursive=True)
    process.kill()
    process.wait()
    deadline = time.monotonic() + 30
    for worker in workers:
        with suppress(psutil.NoSuchProcess):
            while worker.status() != psutil.STATUS_ZOMBIE:
                if time.monotonic() > deadline:
                    raise SystemExit("A worker outlived the indexer.")
                time.sleep(0.01)
    return True


def survives(folder: Path, kills: int, seed: int) -> int:
    """Return how many indexes were finished and compared; exit at the first fault."""
    rng = random.Random(seed)
    with tempfile.TemporaryDirectory() as scratch:
        started = time.monotonic()
        index_for(folder, Path(scratch, "whole"), None)
        duration = time.monotonic() - started
        with cbir.Collection(folder, Path(scratch, "whole")) as photos:
            expected = rankings(photos)
        compared = 0
        while True:
            index_dir = Path(scratch, "interrupted")
            kept = 0
            while index_for(folder, index_dir, rng.uniform(0, 0.8 * duration) if kills else None):
                kills -= 1
                with cbir.Collection(folder, index_dir) as photos:
                    if len(photos.paths) < kept:
                        raise SystemExit("Committed work was lost.")
                    kept = len(photos.paths)
            photos = cbir.Collection(folder, index_dir)
            if rankings(photos) != expected:
                raise SystemExit("The interrupted index ranks differently.")
            photos.forget()
            compared += 1
            if not kills:
                return compared


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    compared = survives(args.folder, args.kills, args.seed)
    print(f"After each of {args.kills} kills the index opened, and no worker was left.")
    print(f"All {compared} finished indexes rank exactly as an uninterrupted one.")
