"""Index truncated and byte-flipped copies of generated files in every format.

    python scripts/fuzz_decoder.py [--count 2000] [--seed 0]

Each copy must be indexed with finite features, or skipped with the decoder's own reason. A crash,
a hang or any other exception is a failure, even though the indexer would contain it.
"""

import argparse
import faulthandler
import random
import sys
import tempfile
import warnings
from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np

import cbir
from cbir.images import UnreadableImageError, decode

HANG_SECONDS = 60


def damage(data: bytes, rng: random.Random) -> bytes:
    if rng.random() < 0.3:
        return data[: rng.randrange(len(data))]
    # Headers and tables of contents, at either end, are where one byte matters most.
    everywhere = range(len(data))
    places = rng.choice([everywhere, everywhere[:64], everywhere[:700], everywhere[-300:]])
    damaged = bytearray(data)
    for place in rng.choices(places, k=rng.choice([1, 2, 4, 16])):
        damaged[place] ^= rng.choice([1 << rng.randrange(8), rng.randrange(1, 256), 255])
    return bytes(damaged)


def fuzz(makers: Mapping[str, Callable[[], bytes]], folder: Path, count: int, seed: int) -> int:
    """Check `count` damaged copies, written under `folder`; return how many were still readable."""
    rng, names, photos = random.Random(seed), list(makers), folder / "photos"
    photos.mkdir()
    readable = set()
    for number in range(count):
        name = names[number % len(names)]
        path = photos / f"{number}-{name}"
        path.write_bytes(damage(makers[name](), rng))
        faulthandler.dump_traceback_later(HANG_SECONDS, exit=True, file=sys.__stderr__ or 2)
        try:
            with warnings.catch_warnings(action="ignore", category=UserWarning):
                decode(path).thumbnail()
            readable.add(path.name)
        except UnreadableImageError:
            pass
        finally:
            faulthandler.cancel_dump_traceback_later()

    collection = cbir.Collection(photos, index_dir=folder / "index")
    report = collection.update()
    if differing := readable ^ {path.name for path in collection.paths}:
        raise AssertionError(f"The decoder and the index disagree on {sorted(differing)}")
    if len(report.skipped) != count - len(readable):
        raise AssertionError("Some unreadable files were not reported")
    for view in ("color", "texture"):
        if not np.isfinite(collection.features(view)).all():
            raise AssertionError(f"Some {view} features are not finite")
    return len(readable)


def main() -> None:
    parser = argparse.ArgumentParser(description="Index damaged copies of generated files.")
    parser.add_argument("--count", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests"))
    from images.makers import GOOD

    faulthandler.enable()
    with tempfile.TemporaryDirectory() as folder:
        readable = fuzz(GOOD, Path(folder), arguments.count, arguments.seed)
    print(
        f"{arguments.count} damaged copies of {len(GOOD)} files: {readable} indexed, "
        f"{arguments.count - readable} skipped; no crash, hang or non-finite feature"
    )


if __name__ == "__main__":
    main()
