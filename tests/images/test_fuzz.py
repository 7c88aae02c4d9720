"""A short run of scripts/fuzz_decoder.py."""

import runpy
from pathlib import Path

from images.makers import GOOD

SCRIPT = Path(__file__).parents[2] / "scripts" / "fuzz_decoder.py"


def test_damaged_files_are_indexed_with_finite_features_or_skipped(tmp_path):
    count = 4 * len(GOOD)
    readable = runpy.run_path(str(SCRIPT))["fuzz"](GOOD, tmp_path, count, seed=0)
    assert count / 5 < readable < count * 4 / 5
