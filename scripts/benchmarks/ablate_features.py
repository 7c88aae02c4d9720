"""What each group of features, and the views' use of neighbours, adds to precision.

    python scripts/benchmarks/ablate_features.py DATA/corel1k DATA/corel5k DATA/flowers17 DATA/dtd10

A picture's class is its sub-folder. Up to 1,000 pictures are queries, and rank the others by the
cosine of the joined views alone. Each cell of the Markdown table gives P@20, then mAP.
With `--marks GROUP`, whole searches run with and without that group, and a cell is mAP after 50
marks.
"""

import argparse
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from unittest.mock import patch

import numpy as np
from PIL import Image

import cbir
from cbir.evaluation import Protocol, curves, labels_from_folders, measure
from cbir.evaluation.metrics import scores
from cbir.features import look, views
from cbir.features.look import GROUPS
from cbir.features.oklab import oklab

QUERIES, SAMPLE, PAGE = 1000, 4096, 20
DEFAULT = ("color", "texture")
Rows = dict[str, np.ndarray]


def viewed(name: str, raw: np.ndarray) -> np.ndarray:
    sample = np.random.default_rng(0).permutation(len(raw))[:SAMPLE]
    return views.fit_view(name, raw[sample]).apply(raw)


def trimmed_rows(paths: Sequence[Path]) -> Rows:
    """Describe the pictures without their outer 4%, where a scanned slide shows its mount."""

    def square(path: Path) -> np.ndarray:
        with Image.open(path) as image:
            x, y = round(0.04 * image.width), round(0.04 * image.height)
            return look.square(image.crop((x, y, image.width - x, image.height - y)).convert("RGB"))

    batches = [
        look.describe(oklab(np.stack([square(path) for path in paths[start : start + 8]])))
        for start in range(0, len(paths), 8)
    ]
    return {name: np.vstack([batch[name] for batch in batches]) for name in DEFAULT}


def variants(photos: cbir.Collection) -> Iterator[tuple[str, Rows]]:
    """Each row's title, and the views to join."""
    raw = {name: photos.features(name) for name in GROUPS}
    whole = {name: viewed(name, rows) for name, rows in raw.items()}
    default = {name: whole[name] for name in DEFAULT}
    yield "default", default
    for name in GROUPS:
        yield f"`{name}` alone", {name: whole[name]}
    for name in DEFAULT:
        for group in GROUPS[name]:
            kept = np.repeat([each != group for each in GROUPS[name]], list(GROUPS[name].values()))
            yield f"without {group}", default | {name: viewed(name, raw[name] * kept)}
    with patch.object(views, "_agreed_directions", lambda rows: np.eye(rows.shape[1], dtype="f4")):
        whitened = {name: viewed(name, raw[name]) for name in DEFAULT}
    yield "views without step 4", whitened
    trimmed = trimmed_rows(photos.paths)
    yield "default, edges trimmed", {name: viewed(name, trimmed[name]) for name in DEFAULT}


def precision(vectors: np.ndarray, classes: np.ndarray) -> str:
    queries = np.random.default_rng(0).permutation(len(vectors))[:QUERIES]
    found = []
    for query, cosines in zip(queries, vectors[queries] @ vectors.T, strict=True):
        order = np.argsort(-cosines)
        ranks = np.flatnonzero(classes[order[order != query]] == classes[query]) + 1
        found.append(scores(ranks, len(order) - 1, [PAGE]))
    return " / ".join(f"{np.mean([x[key] for x in found]):.3f}" for key in (f"p@{PAGE}", "map"))


def column(folder: Path) -> dict[str, str]:
    with cbir.Collection(folder) as photos:
        photos.update()
        _, classes = np.unique([str(path.parent) for path in photos.paths], return_inverse=True)
        return {
            title: precision(np.hstack(list(joined.values())), classes)
            for title, joined in variants(photos)
        }


def column_with_marks(folder: Path, group: str) -> dict[str, str]:
    weights = next(each for each in views._GROUP_WEIGHTS.values() if group in each)
    cells = {}
    for title, weight in (("default", weights[group]), (f"without {group}", 0)):
        with tempfile.TemporaryDirectory() as scratch, patch.dict(weights, {group: weight}):
            photos = cbir.Collection(folder, scratch)
            photos.update()
            labels = labels_from_folders(photos.root, photos.paths)
            traces = measure(photos.search, labels, Protocol(queries=200, seed=1))
            cells[title] = f"{curves(traces)['map'][:, -1].mean():.3f}"
    return cells


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folders", type=Path, nargs="+", help="JPEG or PNG files in class folders")
    parser.add_argument("--marks", metavar="GROUP", choices=[g for f in DEFAULT for g in GROUPS[f]])
    args = parser.parse_args()
    folders, group = args.folders, args.marks

    columns = [column_with_marks(folder, group) if group else column(folder) for folder in folders]
    print("| Features |", " | ".join(folder.name for folder in folders), "|")
    print("|---" * (len(columns) + 1) + "|")
    for title in columns[0]:
        print(f"| {title} |", " | ".join(cells[title] for cells in columns), "|")


if __name__ == "__main__":
    main()
