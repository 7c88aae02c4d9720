"""The sample collection is small, varied and credited."""

from itertools import combinations
from pathlib import Path

import numpy as np

from cbir.images import decode

SAMPLE = Path(__file__).parents[2] / "image_db"
# By name, so that pictures which a user has dropped in are left out.
PATHS = sorted(
    path for path in SAMPLE.glob("*/*_[0-9][0-9].jpg") if path.name.startswith(path.parent.name)
)


def test_sample_is_small_and_credited():
    credits = (SAMPLE / "README.md").read_text(encoding="utf-8")
    assert 150 <= len(PATHS) <= 300
    assert sum(path.stat().st_size for path in PATHS) < 5_000_000
    assert all(f"| `{path.parent.name}` |" in credits for path in PATHS)


def test_no_two_pictures_are_alike():
    small = [np.asarray(decode(path, side=36).image, np.float32).ravel() for path in PATHS]
    assert min(np.abs(first - second).mean() for first, second in combinations(small, 2)) > 2
