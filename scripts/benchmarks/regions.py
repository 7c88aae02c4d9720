"""A model's regions: whether tiles pay, whether tagging gains, and a round in a large collection.

    python scripts/benchmarks/regions.py DATA/voc tiles tagging round [--model dinov2]

The folder needs `boxes.csv`, as `cbir eval --labels` takes it. For `tiles`, its photos are joined
into panoramas and mosaics, and the regions inside one box are the query. `tagging` uses the photos
that have one label. `round` pads a copy of the index with perturbed rows.
"""

import argparse
import shutil
import statistics
import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics import average_precision_score

import cbir
from cbir.evaluation.labels import area, things_in
from cbir.evaluation.setting import LabelFile, Setting
from cbir.features.models import MODELS, embed_image
from cbir.features.models.segment import REGIONS, region_map, unit
from cbir.features.views import fit_region_view
from cbir.learn.mix import fixed_mix
from cbir.learn.regions import weights_in_box
from cbir.tagging import Settings, settings_for
from cbir.tagging.vectors import layout_of, of_rows
from large_collections import pad

LAYOUTS = {"panorama, 1 x 3": (1, 3), "mosaic, 2 x 2": (2, 2)}
CELL = (448, 336)


def labels_of(photos: cbir.Collection) -> dict[Path, dict]:
    labels = Setting.of(photos, LabelFile.read(photos.root / "boxes.csv")).labels
    return {path: dict(things_in(label)) for path, label in sorted(labels.items())}


def tiles(photos: cbir.Collection, args: argparse.Namespace) -> None:
    labels, model = labels_of(photos), MODELS[args.model]
    for name, (rows, columns) in LAYOUTS.items():
        paths = np.array(list(labels))[: args.joined * rows * columns].reshape(-1, rows * columns)
        joined = [Image.new("RGB", (CELL[0] * columns, CELL[1] * rows)) for _ in paths]
        for image, group in zip(joined, paths, strict=True):
            for at, path in enumerate(group):
                corner = (at % columns * CELL[0], at // columns * CELL[1])
                image.paste(Image.open(path).convert("RGB").resize(CELL), corner)
        for layout in ((1, 1), (rows, columns)):
            found = [embed_image(model, image, 2, layout) for image in joined]
            view = fit_region_view(raw := np.array([each.regions for each in found]))
            regions, precisions = view.apply(raw.reshape(-1, raw.shape[2])), []
            for query, group in enumerate(paths):
                for label, boxes in labels[group[0]].items():
                    wanted = np.array([any(label in labels[x] for x in each) for each in paths])
                    box = np.array(max(boxes, key=area)) / (columns, rows, columns, rows)
                    if wanted.mean() < 0.5 and wanted.sum() > 1:
                        inside = weights_in_box(region_map(found[query].numbers), (*box,), REGIONS)
                        scores = regions @ view.apply(unit(inside @ raw[query])[None])[0]
                        pair = (
                            np.delete(x, query)
                            for x in (wanted, scores.reshape(-1, REGIONS).max(1))
                        )
                        precisions.append(average_precision_score(*pair))
            print(f"{name}, seen as {layout}: mAP {np.mean(precisions):.3f}")


def tagging(photos: cbir.Collection, args: argparse.Namespace) -> None:
    single = {path: next(iter(x)) for path, x in labels_of(photos).items() if len(x) == 1}
    classes, catalog, settings = (
        np.array([*single.values()]),
        photos.index.catalog(),
        settings_for(photos),
    )
    rows, layout = catalog.rows_of(map(catalog.require, single)), catalog.layout()
    seen = {
        "whole pictures": Settings(fixed_mix(layout, None)).embed(*photos.vectors(list(single))),
        "as `tag` sees them": settings.embed(of_rows(catalog, rows), layout_of(catalog)),
    }
    targets, rng = classes[:, None] == np.unique(classes), np.random.default_rng(0)
    draws = [
        np.concatenate([rng.permutation(np.flatnonzero(x))[:5] for x in targets.T])
        for _ in range(10)
    ]
    for name, vectors in seen.items():
        ridge, right = KernelRidge(alpha=1 / settings.C, kernel="rbf", gamma=0.75), []
        for known in draws:
            guessed = ridge.fit(vectors[known], targets[known]).predict(vectors).argmax(1)
            right.append(np.delete(guessed == targets.argmax(1), known).mean())
        print(f"tagging from 5 examples a class, {name}: accuracy {np.mean(right):.3f}")


def round_time(photos: cbir.Collection, args: argparse.Namespace) -> None:
    labels = labels_of(photos)
    with tempfile.TemporaryDirectory() as scratch:
        large = cbir.Collection(photos.root, shutil.copytree(photos.index_dir, f"{scratch}/index"))
        pad(large, args.images, distinct=True)
        for start in ("picture", "box"):
            firsts, rounds = [], []
            for path, things in list(labels.items())[:5]:
                boxes = next(iter(things.values()))
                began = time.perf_counter()
                search = large.search(path, crop=boxes[0] if start == "box" else None)
                search.results(60)
                firsts.append(time.perf_counter() - began)
                asked = search.suggest(10)
                for _ in range(5):
                    # Padded rows have no labels, so every other answer is yes.
                    began = time.perf_counter()
                    search.mark(asked[::2], asked[1::2])
                    search.results(60)
                    asked = search.suggest(10)
                    rounds.append(time.perf_counter() - began)
            first, each = (1000 * statistics.median(x) for x in (firsts, rounds))
            print(f"from a {start}: first page {first:.0f} ms, round {each:.0f} ms")
        large.close()


def main() -> None:
    parts = {"tiles": tiles, "tagging": tagging, "round": round_time}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("parts", nargs="+", choices=parts)
    parser.add_argument("--model", default="dinov2")
    parser.add_argument("--index-dir", type=Path, help="keep the index between runs")
    parser.add_argument("--joined", type=int, default=100, help="how many panoramas and mosaics")
    parser.add_argument("--images", type=int, default=100_000)
    args = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as scratch,
        cbir.Collection(args.folder, args.index_dir or scratch) as photos,
    ):
        photos.update(model=args.model)
        for part in args.parts:
            parts[part](photos, args)


if __name__ == "__main__":
    main()
