"""Search for random crops of a folder's photos, as parts and as whole pictures.

    python scripts/benchmarks/parts.py DATA/corel1k [--area 0.25]

A crop lies anywhere in its photo, is up to 1.5 times as wide or as tall in shape, and is given
as a new JPEG. P@20 is the share of the other results that come from the photo's sub-folder.
"""

import argparse
import io
import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

import cbir

RANKERS = {"as a part": "parts", "as a whole picture": "fused"}


def random_crop(path: Path, area: float, rng: np.random.Generator) -> bytes:
    image = ImageOps.exif_transpose(Image.open(path)).convert("RGB")
    size = np.minimum(np.sqrt(area * 1.5 ** (rng.uniform(-1, 1) * np.array([1, -1]))), 1)
    corner = rng.uniform(0, 1 - size)
    file = io.BytesIO()
    image.crop(tuple(np.r_[corner, corner + size] * (image.size * 2))).save(
        file, "JPEG", quality=85
    )
    return file.getvalue()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--index-dir", type=Path, help="keep the index between runs")
    parser.add_argument("--area", type=float, nargs="+", default=[0.25], help="shares of a photo")
    parser.add_argument("--queries", type=int, default=300)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as scratch,
        cbir.Collection(args.folder, args.index_dir or scratch) as photos,
    ):
        photos.update()
        paths, rng = photos.paths, np.random.default_rng(args.seed)
        sources = [paths[i] for i in rng.permutation(len(paths))[: args.queries]]
        print(f"area  {'search':20}source first  in top 10  P@20   median ms")
        for area in args.area:
            crops = [random_crop(path, area, rng) for path in sources]
            for name, ranker in RANKERS.items():
                runs, times = [], []
                for source, crop in zip(sources, crops, strict=True):
                    started = time.perf_counter()
                    found = [hit.path for hit in photos.search(crop, ranker=ranker).results(21)]
                    times.append(1000 * (time.perf_counter() - started))
                    alike = [path.parent == source.parent for path in found if path != source]
                    runs.append((found[0] == source, source in found[:10], np.mean(alike[:20])))
                first, top, precision = np.mean(runs, 0)
                figures = f"{first:<14.1%}{top:<11.1%}{precision:<7.3f}{np.median(times):.0f}"
                print(f"{area:<6}{name:20}{figures}")


if __name__ == "__main__":
    main()
