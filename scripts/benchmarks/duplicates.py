"""Group edited copies of real photos, beside ImageHash's pHash.

    python scripts/benchmarks/duplicates.py DATA/corel1k [--photos 300] [--scale 100000]

Each photo gets one copy of each kind. A copy is found if it shares a group with its original,
and a group is right if all of it comes from one photo. Duplicates that the folder already holds
count as wrong. A third of the photos also stand for a burst, with frames that must stay apart.
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import imagehash
import numpy as np
from PIL import Image, ImageEnhance
from scipy.sparse.csgraph import connected_components

import cbir
from cbir.features import duplicates

Edit = Callable[[Image.Image, np.random.Generator], Image.Image]
PHASH_BITS = 8
ORIGINAL = "original"


def trimmed(image: Image.Image, left: float, top: float, right: float, low: float) -> Image.Image:
    width, height = image.size
    return image.crop((left * width, top * height, (1 - right) * width, (1 - low) * height))


def resized(image: Image.Image, rng: np.random.Generator) -> Image.Image:
    scale = rng.uniform(0.3, 0.8)
    return image.resize((round(image.width * scale), round(image.height * scale)))


def turned(image: Image.Image, rng: np.random.Generator) -> Image.Image:
    return image.rotate(90 * int(rng.integers(1, 4)), expand=True)


def developed(image: Image.Image, rng: np.random.Generator) -> Image.Image:
    """What tells a RAW file from its JPEG: white balance, tone curve, saturation and a rim."""
    levels = (np.outer(rng.uniform(0.96, 1.04, 3), np.arange(256)) / 255).clip(0, 1)
    curves = 255 * levels ** rng.uniform(0.75, 1.35)
    toned = ImageEnhance.Color(image.point(curves.round().astype(int).ravel().tolist()))
    return trimmed(toned.enhance(rng.uniform(0.8, 1.25)), *np.tile(rng.uniform(0, 0.015, 2), 2))


def subject_moved(image: Image.Image, rng: np.random.Generator) -> Image.Image:
    left, top = rng.uniform(0.25, 0.5, 2)
    patch = trimmed(image, left, top, 0.8 - left, 0.75 - top)
    frame = image.copy()
    frame.paste(patch, (round((left + 0.05) * image.width), round(top * image.height)))
    return frame


def camera_moved(image: Image.Image, rng: np.random.Generator) -> Image.Image:
    """Pan by 3% of the width. A reflection stands in for what comes into view."""
    step = round(0.03 * image.width)
    wider = np.pad(np.asarray(image), ((0, 0), (step, step), (0, 0)), "reflect")
    return Image.fromarray(wider[:, 2 * step * rng.integers(2) :][:, : image.width])


# Each kind is an edit and a JPEG quality.
COPIES: dict[str, tuple[Edit, int]] = {
    "recompressed": (lambda image, _: image, 25),
    "resized": (resized, 80),
    "mirrored": (lambda image, _: image.transpose(Image.Transpose.FLIP_LEFT_RIGHT), 85),
    "turned": (turned, 85),
    "trimmed": (lambda image, _: trimmed(image, 0.015, 0.015, 0.015, 0.015), 85),
    "developed": (developed, 90),
    "several": (lambda image, rng: resized(turned(developed(image, rng), rng), rng), 60),
}
FRAMES: dict[str, tuple[Edit, int]] = {
    "subject moved": (subject_moved, 90),
    "camera moved": (camera_moved, 90),
}


def make_folder(sources: list[Path], folder: Path, rng: np.random.Generator) -> None:
    """Write KIND/NUMBER.jpg for every photo."""
    for number, source in enumerate(sources):
        image = Image.open(source).convert("RGB")
        kinds = {ORIGINAL: (lambda image, _: image, 95)} | COPIES | ({} if number % 3 else FRAMES)
        for kind, (edit, quality) in kinds.items():
            (folder / kind).mkdir(parents=True, exist_ok=True)
            edit(image, rng).save(folder / kind / f"{number}.jpg", quality=quality)


def phash_labels(paths: list[Path]) -> dict[str, np.ndarray]:
    """Groups by pHash as it comes, and by the nearest of its hashes in eight poses."""

    def hashes(path: Path) -> list[np.ndarray]:
        image = Image.open(path)
        posed = [image, *map(image.transpose, Image.Transpose)]
        return [np.packbits(imagehash.phash(each).hash) for each in posed]

    codes = np.array([hashes(path) for path in paths]).view(np.uint64)[..., 0]
    near = np.array(
        [np.bitwise_count(pose[:, None] ^ codes[:, 0]) <= PHASH_BITS for pose in codes.T]
    )
    graphs = {"pHash": near[0], "pHash, 8 poses": near.any(0)}
    return {name: connected_components(graph, directed=False)[1] for name, graph in graphs.items()}


def measure(paths: list[Path], labels: np.ndarray) -> dict[str, float]:
    kinds = np.array([path.parent.name for path in paths])
    numbers = np.array([int(path.stem) for path in paths])
    of_original = labels[kinds == ORIGINAL][np.argsort(numbers[kinds == ORIGINAL])]
    joined, is_frame = labels == of_original[numbers], np.isin(kinds, list(FRAMES))
    groups = [numbers[(labels == label) & ~is_frame] for label in set(labels)]
    return {
        "copies found": joined[np.isin(kinds, list(COPIES))].mean(),
        **{f"  {kind}": joined[kinds == kind].mean() for kind in COPIES},
        "groups right": float(np.mean([len(set(each)) == 1 for each in groups if len(each) > 1])),
        **{f"kept apart: {kind}": 1 - joined[kinds == kind].mean() for kind in FRAMES},
    }


def at_scale(photos: cbir.Collection, count: int, rng: np.random.Generator) -> None:
    """Group blends of four real sketches. A tenth are copies: blends of the trimmed photos."""
    sketches, kinds = photos.features("sketch"), np.array([p.parent.name for p in photos.paths])
    copies = count // 10
    recipes = rng.integers(np.sum(kinds == ORIGINAL), size=(count - copies, 4))
    blends = [
        sketches[kinds == kind][piece].mean(1).astype(np.float16)
        for kind, chosen in ((ORIGINAL, recipes), ("trimmed", recipes[:copies]))
        for piece in np.array_split(chosen, 100)
    ]
    started = time.perf_counter()
    labels = duplicates.group(np.vstack(blends))
    took, found = time.perf_counter() - started, np.mean(labels[-copies:] == labels[:copies])
    print(f"{count:,} blended sketches grouped in {took:.1f} s; {found:.1%} of their copies found")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, help="a folder tree of JPEG files")
    parser.add_argument("--photos", type=int, default=300)
    parser.add_argument("--scale", type=int, help="also time the grouping of this many sketches")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    rng = np.random.default_rng(args.seed)
    sources = sorted(p for p in args.folder.rglob("*") if p.suffix.lower() in {".jpg", ".jpeg"})
    if not sources:
        parser.error(f"{args.folder} has no JPEG files")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "photos")
        make_folder([sources[i] for i in rng.permutation(len(sources))[: args.photos]], folder, rng)
        with cbir.Collection(folder, Path(scratch, "index")) as photos:
            photos.update()
            paths = photos.paths
            leaders = {path: group[0] for group in photos.duplicates() for path in group}
            own = np.unique([str(leaders.get(path, path)) for path in paths], return_inverse=True)
            methods = {"cbir": own[1]} | phash_labels(paths)
            columns = [measure(paths, labels) for labels in methods.values()]
            print(f"{len(paths):,} files".ljust(28), *(f"{name:>15}" for name in methods))
            for row in columns[0]:
                print(row.ljust(28), *(f"{column[row]:15.1%}" for column in columns))
            if args.scale:
                at_scale(photos, args.scale, rng)


if __name__ == "__main__":
    main()
