"""What each group of features, and the views' use of neighbours, adds to precision.

    python scripts/ablate_features.py DATA/corel1k DATA/corel5k DATA/flowers17 DATA/dtd10

A picture's class is its sub-folder. Each cell of the Markdown table gives first-page P@20, then
mAP after 10 and after 50 marks, of a simulated user who drives the default search.
"""

import argparse
import shutil
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
from PIL import Image
from tqdm import tqdm

import cbir
from cbir.evaluation import Protocol, headline, labels_from_folders, measure
from cbir.features import views
from cbir.features.look import GROUPS
from cbir.features.views import View, fit_view
from cbir.index import cache

Fit = Callable[[str, np.ndarray], View]
DEFAULT = ["color", "texture"]


def without_group(field: str, group: str, name: str, raw: np.ndarray) -> View:
    if name != field:
        return fit_view(name, raw)
    kept = np.repeat([each != group for each in GROUPS[field]], list(GROUPS[field].values()))
    view = fit_view(name, raw * kept)
    return View(view.mean, view.projection * kept[:, None])


def without_neighbors(name: str, raw: np.ndarray) -> View:
    with patch.object(views, "_agreed_directions", lambda rows: np.eye(rows.shape[1], dtype="f4")):
        return fit_view(name, raw)


def variants() -> Iterator[tuple[str, Fit, list[str]]]:
    """A title, how to fit the views, and which views to search by."""
    yield "default", fit_view, DEFAULT
    for field in GROUPS:
        yield f"`{field}` alone", fit_view, [field]
    for field in DEFAULT:
        for group in GROUPS[field]:
            yield f"without {group}", partial(without_group, field, group), DEFAULT
    yield "views without neighbours", without_neighbors, DEFAULT


def score(folder: Path, index: Path, fit: Fit, features: list[str], protocol: Protocol) -> str:
    # The index keeps its raw rows, and fits the views again when their cache is gone.
    shutil.rmtree(index / cache.FOLDER, ignore_errors=True)
    with patch.object(cache, "fit_view", fit), cbir.Collection(folder, index) as photos:
        photos.update(workers=1)
        labels = labels_from_folders(photos.root, photos.paths)
        found = headline(measure(partial(photos.search, features=features), labels, protocol))
    return " ".join(f"{x:.3f}" for x in (found["first_page"], found["map"][1], found["map"][-1]))


def trim(folder: Path, target: Path) -> Path:
    """Copy the JPEG files without their outer 4%, where a scanned slide shows its mount."""
    for path in folder.glob("*/*.jpg"):
        copy = target / path.relative_to(folder).with_suffix(".bmp")
        copy.parent.mkdir(parents=True, exist_ok=True)
        with Image.open(path) as image:
            x, y = round(0.04 * image.width), round(0.04 * image.height)
            image.crop((x, y, image.width - x, image.height - y)).save(copy)
    return target


def column(folder: Path, protocol: Protocol) -> dict[str, str]:
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        cells = {
            title: score(folder, scratch / "index", fit, features, protocol)
            for title, fit, features in tqdm(list(variants()), folder.name, disable=None)
        }
        trimmed = trim(folder, scratch / "trimmed")
        cells["default, edges trimmed"] = score(
            trimmed, scratch / "trimmed-index", fit_view, DEFAULT, protocol
        )
    return cells


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folders", type=Path, nargs="+", help="JPEG files in class folders")
    parser.add_argument("--queries", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()

    protocol = Protocol(queries=args.queries, seed=args.seed)
    columns = [column(folder, protocol) for folder in args.folders]
    print("| Features |", " | ".join(folder.name for folder in args.folders), "|")
    print("|---" * (len(columns) + 1) + "|")
    for title in columns[0]:
        print(f"| {title} |", " | ".join(cells[title] for cells in columns), "|")


if __name__ == "__main__":
    main()
