"""Measure both grades of duplicate, beside ImageHash's pHash.

    python scripts/benchmarks/duplicates.py DATA/corel1k [--only same similar alike] [--scale N]

Each photo gets one version of each kind. One is found if it shares a group with its original, and a
group is right if all of it comes from one photo. Duplicates that the folder already holds count as
wrong. `alike` counts the false groups among 2,000 pictures that differ in a line or a patch.
`--scale` times a collection of collages, of which a twentieth are copies and a twentieth similar.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from functools import cache, partial
from pathlib import Path

import imagehash
import numpy as np
import psutil
from PIL import Image
from scipy.sparse.csgraph import connected_components

import cbir
import edits
import lookalikes

PHASH_BITS = 8
PARTS = ("same", "similar", "alike")


def phash_labels(paths: list[Path]) -> dict[str, np.ndarray]:
    """Groups by pHash as it comes, and by the nearest of its hashes in eight poses."""

    def hashes(path: Path) -> list[np.ndarray]:
        image = Image.open(path).convert("L").resize((32, 32), Image.Resampling.LANCZOS)
        posed = [image, *map(image.transpose, Image.Transpose)]
        return [np.packbits(imagehash.phash(each).hash) for each in posed]

    codes = np.array([hashes(path) for path in paths]).view(np.uint64)[..., 0]
    near = np.array(
        [np.bitwise_count(pose[:, None] ^ codes[:, 0]) <= PHASH_BITS for pose in codes.T]
    )
    graphs = {"pHash": near[0], "pHash, 8 poses": near.any(0)}
    return {name: connected_components(graph, directed=False)[1] for name, graph in graphs.items()}


def labels_of(folder: Path, similar: bool) -> tuple[list[Path], dict[str, np.ndarray]]:
    with cbir.Collection(folder, f"{folder}-index") as photos:
        photos.update()
        paths, started = photos.paths, time.perf_counter()
        leaders = {path: group[0] for group in photos.duplicates(similar=similar) for path in group}
    print(f"\n{folder.name}: {len(paths):,} files in {time.perf_counter() - started:.1f} s")
    own = np.unique_inverse([str(leaders.get(path, path)) for path in paths])[1]
    return paths, {"cbir": own} | phash_labels(paths)


def measure(paths: list[Path], wanted: Iterable[str], labels: np.ndarray) -> dict[str, float]:
    kinds = np.array([path.parent.name for path in paths])
    numbers = np.array([int(path.stem) for path in paths])
    is_original, is_wanted = kinds == edits.ORIGINAL, np.isin(kinds, list(wanted))
    joined = labels == labels[is_original][np.argsort(numbers[is_original])][numbers]
    groups = [numbers[(labels == label) & (is_wanted | is_original)] for label in set(labels)]
    others = sorted(set(kinds[~is_wanted & ~is_original]))
    return {
        "found": joined[is_wanted].mean(),
        **{f"  {kind}": joined[kinds == kind].mean() for kind in wanted},
        "groups right": float(np.mean([len(set(x)) == 1 for x in groups if len(x) > 1] or [True])),
        **{f"kept apart: {kind}": 1 - joined[kinds == kind].mean() for kind in others},
    }


def falsely_joined(paths: list[Path], labels: np.ndarray) -> dict[str, float]:
    kinds, is_joined = np.array([x.parent.name for x in paths]), np.bincount(labels)[labels] > 1
    return {f"falsely grouped: {x}": is_joined[kinds == x].mean() for x in sorted(set(kinds))}


def show(columns: dict[str, dict[str, float]]) -> None:
    print(" " * 32, *(f"{name:>15}" for name in columns))
    for row in next(iter(columns.values())):
        print(row.ljust(32), *(f"{column[row]:15.1%}" for column in columns.values()))


@cache
def opened(path: Path) -> Image.Image:
    return Image.open(path).convert("RGB").resize((384, 256))


def write_collages(folder: Path, sources: list[Path], start: int) -> None:
    """A thousand files. Each collage is made of parts of four photos."""
    rng, kinds = np.random.default_rng(start), ([*edits.COPIES.values()], [*edits.SIMILAR.values()])
    (folder := folder / str(start)).mkdir(parents=True)
    for number in range(900):
        collage = Image.new("RGB", (240, 160))
        x, y = (rng.uniform(0.3, 0.7, 2) * collage.size).astype(int).tolist()
        for box in ((0, 0, x, y), (x, 0, 240, y), (0, y, x, 160), (x, y, 240, 160)):
            left, top = rng.integers(200), rng.integers(140)
            part = (left, top, left + box[2] - box[0], top + box[3] - box[1])
            collage.paste(opened(sources[int(rng.integers(len(sources)))]).crop(part), box)  # type: ignore[arg-type]
        collage.save(folder / f"{number}.jpg", quality=85)
        if number < 100:
            edit, quality = kinds[number % 2][number // 2 % len(kinds[number % 2])]
            edit(collage, rng).save(folder / f"{number}-{PARTS[number % 2]}.jpg", quality=quality)


def at_scale(folder: Path, sources: list[Path], count: int) -> None:
    """Whole commands, with the most memory that they and their workers held together."""
    if not folder.exists():
        with ProcessPoolExecutor() as pool:
            list(pool.map(partial(write_collages, folder, sources[:1000]), range(0, count, 1000)))
    with cbir.Collection(folder, index := f"{folder}-index") as photos:
        photos.update()
        for key in ("same groups", "similar groups"):
            photos.index.set_setting(key, {})
        print(f"\n{photos.count():,} collages")
    for grade, flags in (("same", []), ("similar", ["--similar"])):
        command = [sys.executable, "-m", "cbir", "duplicates", str(folder), "--index-dir", index]
        for run in ("first", "repeat"):
            with tempfile.TemporaryFile("w+") as output:
                started, peak = time.perf_counter(), 0
                process = psutil.Popen(command + flags, stdout=output, stderr=subprocess.DEVNULL)
                while process.poll() is None:
                    with suppress(psutil.Error):
                        family = [process, *process.children()]
                        peak = max(peak, sum(each.memory_info().rss for each in family))
                    time.sleep(0.2)
                took = time.perf_counter() - started
                output.seek(0)
                groups = [each.split("\n") for each in output.read().split("\n\n") if each]
            found = sum(f"-{grade}.jpg" in " ".join(each) for each in groups) / (count / 20)
            right = np.mean(
                [len({x.rpartition("-s")[0] or x[:-4] for x in y}) == 1 for y in groups]
            )
            cost = f"{took:.1f} s, {peak / 1e6:.0f} MB"
            print(f"{grade}, {run}: {cost}; {found:.1%} found, {right:.1%} right")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, help="a folder tree of JPEG files")
    parser.add_argument("--only", nargs="*", choices=PARTS, default=PARTS)
    parser.add_argument("--photos", type=int, default=300)
    parser.add_argument("--scale", type=int, help="also time so many pictures, such as 100000")
    parser.add_argument("--work", type=Path, help="keep the generated folders here, and reuse them")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    sources = sorted(p for p in args.folder.rglob("*") if p.suffix.lower() in {".jpg", ".jpeg"})
    if not sources:
        parser.error(f"{args.folder} has no JPEG files")
    sources = [sources[at] for at in np.random.default_rng(args.seed).permutation(len(sources))]
    with tempfile.TemporaryDirectory() as scratch:
        for part in args.only:
            folder, rng = Path(args.work or scratch, part), np.random.default_rng(args.seed)
            wanted = edits.COPIES if part == "same" else edits.SIMILAR
            if part == "alike" and not folder.exists():
                lookalikes.write(folder, 2000, sources, rng)
            elif not folder.exists():
                frames = edits.FRAMES if part == "same" else {}
                edits.write(folder, sources[: args.photos], {**wanted, **frames}, rng)
            paths, methods = labels_of(folder, part == "similar")
            judge = (
                partial(falsely_joined, paths)
                if part == "alike"
                else partial(measure, paths, wanted)
            )
            show({name: judge(labels) for name, labels in methods.items()})
        if args.scale:
            at_scale(Path(args.work or scratch, "collages"), sources, args.scale)


if __name__ == "__main__":
    main()
