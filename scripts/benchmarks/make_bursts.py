"""Turn some photos of a folder of classes into bursts: up to ten frames, each cropped a little.

python scripts/benchmarks/make_bursts.py DATA/corel5k WORK/corel5k-bursts --every 5
"""

import argparse
from pathlib import Path

import numpy as np

from large_collections import write_variants


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("target", type=Path)
    parser.add_argument("--every", type=int, default=2, help="take one photo in so many")
    args = parser.parse_args()
    rng = np.random.default_rng(0)
    for source in sorted(args.folder.glob("*/*.jpg"))[:: args.every]:
        write_variants([source], args.target, range(rng.integers(1, 11)), rng.uniform(0.04, 0.25))


if __name__ == "__main__":
    main()
