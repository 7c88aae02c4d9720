"""The extraction job: file contents in, features and thumbnails out. It runs anywhere."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import xxhash

from cbir import images
from cbir.errors import CbirError
from cbir.features import look, models, regions
from cbir.features.oklab import oklab
from cbir.images import formats
from cbir.index.records import Content
from cbir.threads import one_blas_thread

# So many squares and their intermediate arrays fit a core's cache.
_SQUARES_AT_ONCE = 8


@dataclass(frozen=True)
class Extractor:
    """Named arrays that are computed together, and stored as one packed row."""

    name: str
    version: str
    fields: Mapping[str, tuple[int, ...]]

    @cached_property
    def fingerprint(self) -> str:
        settings = repr((formats.VERSION, self.version, dict(self.fields)))
        return f"{self.name}:{xxhash.xxh3_64_hexdigest(settings.encode())}"

    @cached_property
    def dtype(self) -> np.dtype:
        return np.dtype([(name, "<f2", shape) for name, shape in self.fields.items()])

    def pack(self, arrays: Mapping[str, np.ndarray]) -> list[bytes]:
        columns = [np.asarray(arrays[name], "<f2") for name in self.fields]
        return [b"".join(part.tobytes() for part in row) for row in zip(*columns, strict=True)]

    def unpack(self, rows: Iterable[bytes | None]) -> np.ndarray:
        """A record array, with zeros for a missing row."""
        blank = bytes(self.dtype.itemsize)
        return np.frombuffer(b"".join([row or blank for row in rows]), self.dtype)


EXTRACTORS = {
    "look": Extractor("look", look.VERSION, look.FIELDS),
    "regions": Extractor("regions", f"{look.SIDE} {regions.VERSION}", regions.FIELDS),
} | {
    name: Extractor(name, model.version, {name: (model.dimensions,)})
    for name, model in models.MODELS.items()
}
EXTRACTOR_OF = {field: each for each in EXTRACTORS.values() for field in each.fields}
BUILT_IN = ("look", "regions")
_DESCRIBERS = {"look": look.describe, "regions": regions.describe}


@dataclass(frozen=True)
class Job:
    """One content, and the extractors that it still needs. Only huge files travel as paths."""

    digest: bytes
    source: bytes | Path
    extractors: tuple[str, ...]


def extract(jobs: Sequence[Job], memory: int | None = None) -> list[Content | CbirError]:
    """A content for each job, or why there is none. All jobs name the same extractors."""
    decoded: list[images.Picture | CbirError] = []
    for job in jobs:
        try:
            decoded.append(images.decode(job.source, memory=memory))
        except (images.UnreadableImageError, images.HeavyImageError) as error:
            decoded.append(error)
    pictures = [each for each in decoded if not isinstance(each, CbirError)]
    features = iter(describe(pictures, jobs[0].extractors))
    return [
        each if isinstance(each, CbirError) else content_of(each, job.digest, next(features))
        for job, each in zip(jobs, decoded, strict=True)
    ]


@one_blas_thread()
def describe(
    pictures: Sequence["images.Picture"], names: Sequence[str], threads: int = 1
) -> list[dict[str, bytes]]:
    """Each picture's packed rows, by fingerprint."""
    described: list[dict[str, bytes]] = []
    for start in range(0, len(pictures), _SQUARES_AT_ONCE):
        batch = [picture.image for picture in pictures[start : start + _SQUARES_AT_ONCE]]
        if _DESCRIBERS.keys() & names:
            lab = oklab(np.stack([look.square(image) for image in batch]))
        rows: list[dict[str, bytes]] = [{} for _ in batch]
        for name in names:
            if name in _DESCRIBERS:
                arrays = _DESCRIBERS[name](lab)
            else:
                arrays = {name: models.embed_images(name, batch, threads)}
            for row, packed in zip(rows, EXTRACTORS[name].pack(arrays), strict=True):
                row[EXTRACTORS[name].fingerprint] = packed
        described += rows
    return described


def content_of(picture: "images.Picture", digest: bytes, features: dict[str, bytes]) -> Content:
    return Content(
        digest,
        picture.pixel_hash,
        picture.width,
        picture.height,
        picture.format,
        picture.taken,
        picture.thumbnail(),
        features,
    )


def missing(fingerprints: Iterable[str], names: Iterable[str]) -> tuple[str, ...]:
    held = set(fingerprints)
    return tuple(name for name in names if EXTRACTORS[name].fingerprint not in held)


def complete(content: Content, names: Iterable[str], threads: int = 1) -> Content:
    """Add missing features from the thumbnail, which is all there is of a picture with no file."""
    if wanted := missing(content.features, names):
        [rows] = describe([images.decode(content.thumbnail)], wanted, threads)
        return replace(content, features={**content.features, **rows})
    return content


def field_of(contents: Sequence[Content], name: str) -> np.ndarray:
    extractor = EXTRACTOR_OF[name]
    return extractor.unpack(each.features[extractor.fingerprint] for each in contents)[name]
