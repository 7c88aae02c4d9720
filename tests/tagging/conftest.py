import shutil

import numpy as np
import pytest
from PIL import Image

import cbir

COLOURS = {"blue": (40, 60, 200), "green": (40, 170, 60), "red": (200, 50, 40)}


def paint(path, colour, seed):
    rng = np.random.default_rng(seed)
    grain = {"blue": (12, 2), "green": (2, 12), "red": (4, 4)}[colour]
    cells = rng.normal(0, 15, (96 // grain[0], 96 // grain[1], 3))
    blotches = np.kron(cells, np.ones((*grain, 1)))
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray((COLOURS[colour] + blotches).clip(0, 255).astype(np.uint8)).save(path)


@pytest.fixture(name="paint")
def paint_fixture():
    return paint


@pytest.fixture(scope="session")
def _library(tmp_path_factory):
    """Each colour has 4 pictures in sorted/COLOUR and 8 in unsorted, named after it."""
    root = tmp_path_factory.mktemp("library")
    for seed in range(36):
        colour = list(COLOURS)[seed % 3]
        folder = f"sorted/{colour}" if seed < 12 else "unsorted"
        paint(root / "photos" / folder / f"{colour}-{seed}.png", colour, seed)
    with cbir.Collection(root / "photos", root / "index") as photos:
        photos.update(workers=1)
    return root


@pytest.fixture
def photos(_library, tmp_path):
    for name in ("photos", "index"):
        shutil.copytree(_library / name, tmp_path / name)
    with cbir.Collection(tmp_path / "photos", tmp_path / "index") as collection:
        yield collection
