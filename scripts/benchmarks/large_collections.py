"""Large collections for the benchmarks, made from a folder of real photos."""

import io
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

import cbir
from cbir.features.extractors import COLOR_TEXTURE, REGIONS
from cbir.index import digests
from cbir.index.records import Entry
from cbir.index.store import contents, files
from cbir.index.store.database import Database, next_generation
from cbir.workers import Workers

# The most that a crop loses from each side.
_TRIM = 0.25
_PER_JOB = 50
_PER_COMMIT = 5000
# Of each number's deviation over the collection.
_NOISE = 0.35


def write_variants(sources: list[Path], folder: Path, rounds: range, trim: float = _TRIM) -> None:
    """Round 0 is the photo itself; each later one is cropped and recoloured in its own way."""
    for source in sources:
        image = Image.open(source).convert("RGB")
        (folder / source.parent.name).mkdir(parents=True, exist_ok=True)
        for number in rounds:
            target = folder / source.parent.name / f"{source.stem}-{number}.jpg"
            if number == 0:
                target.write_bytes(source.read_bytes())
                continue
            rng = np.random.default_rng([number, *source.name.encode()])
            left, top, right, bottom = rng.uniform(0, trim, 4) * (image.size * 2)
            crop = image.crop((left, top, image.width - right, image.height - bottom))
            tones = 255 * np.linspace(0, 1, 256) ** (
                rng.lognormal(0, 0.15) * rng.lognormal(0, 0.08, (3, 1))
            )
            crop.point(tones.round().astype(int).ravel().tolist()).save(target, quality=85)


def grow(photos: Path, count: int, folder: Path, trim: float = _TRIM) -> Path:
    """Fill a folder with `count` distinct JPEG files in class folders, unless that is done."""
    if (folder / ".complete").exists():
        return folder
    sources = sorted(p for p in photos.rglob("*") if p.suffix.lower() in (".jpg", ".jpeg"))
    whole, rest = divmod(count, len(sources))
    extra = [sources[place * len(sources) // rest] for place in range(rest)]
    with Workers() as workers:
        jobs = [
            workers.submit(write_variants, some[start : start + _PER_JOB], folder, rounds, trim)
            for some, rounds in ((sources, range(whole)), (extra, range(whole, whole + 1)))
            for start in range(0, len(some), _PER_JOB)
        ]
        for job in jobs:
            job.result()
    (folder / ".complete").touch()
    return folder


def pad(photos: cbir.Collection, count: int, *, distinct: bool = False) -> None:
    """Add perturbed copies of the real rows through the store. They have no files on disk.

    Each is moved by a share of the difference between two other real pictures, so that the
    noise has the covariance of real features. With `distinct`, none counts as a duplicate.
    """
    database, rng = Database(photos.index_dir), np.random.default_rng(0)
    real = photos.hits(np.arange(min(photos.count(), 100_000)))
    look, stamp = COLOR_TEXTURE, "0 0 0"
    blank = io.BytesIO()
    Image.new("RGB", (8, 8)).save(blank, "JPEG")
    with database.read() as sql:
        numbers = [hit.content for hit in real]
        rows = look.records(contents.features(sql, numbers, look.fingerprint))
    rows = rows.view(np.float16).reshape(len(real), -1)
    noise = rows[rng.integers(len(rows), size=8192)].astype(np.float32) * (_NOISE / 2**0.5)
    for start in range(photos.count(), count, _PER_COMMIT):
        places = np.arange(start, min(start + _PER_COMMIT, count)) % len(real)
        plus, minus = rng.integers(len(noise), size=(2, len(places)))
        perturbed = (rows[places] + noise[plus] - noise[minus]).astype(np.float16)
        with database.write() as sql:
            for serial, (place, row) in enumerate(zip(places, perturbed, strict=True), start):
                original = contents.get(sql, numbers[place])
                assert original is not None
                digest = digests.digest_of(str(serial).encode())
                features = {**original.features, look.fingerprint: row.tobytes()}
                if distinct:
                    record = REGIONS.records([features[REGIONS.fingerprint]]).copy()
                    record["sketch"] = rng.permutation(record["sketch"], axis=1)
                    features[REGIONS.fingerprint] = record.tobytes()
                copy = replace(
                    original,
                    digest=digest,
                    pixel_hash=digest,
                    thumbnail=blank.getvalue(),
                    features=features,
                )
                path = f"{real[place].path.parent.name}/perturbed-{serial}.jpg".encode()
                files.put(sql, Entry(path, stamp), contents.put(sql, copy), None)
            next_generation(sql)
