"""Extractors: what an index computes for each picture. They are values, which jobs carry along."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from operator import itemgetter

import numpy as np
import xxhash
from PIL import Image

from cbir.features import look, models, regions
from cbir.features.oklab import oklab
from cbir.images import formats


@dataclass(frozen=True)
class Batch:
    """Upright RGB pictures, and the number of threads that a model may use on them."""

    images: Sequence[Image.Image]
    threads: int

    @cached_property
    def lab(self) -> np.ndarray:
        return oklab(np.stack([look.square(image) for image in self.images]))


@dataclass(frozen=True)
class Extractor:
    """Named arrays that one function computes, stored as one packed float16 row a picture.

    `shapes` has each array's shape for one picture. `kinds` names the arrays that searches learn
    on, with the kind of similarity that each measures. `derived` arrays are computed on reading.
    """

    name: str
    version: str
    shapes: Mapping[str, tuple[int, ...]]
    function: Callable[[Batch], Mapping[str, np.ndarray]]
    kinds: Mapping[str, str]
    derived: Mapping[str, Callable[[np.ndarray], np.ndarray]] = field(default_factory=dict)

    @cached_property
    def fingerprint(self) -> str:
        settings = repr((formats.VERSION, self.version, dict(self.shapes)))
        return f"{self.name}:{xxhash.xxh3_64_hexdigest(settings.encode())}"

    def pack(self, batch: Batch) -> list[bytes]:
        arrays = self.function(batch)
        columns = [np.asarray(arrays[name], "<f2") for name in self.shapes]
        return [b"".join(part.tobytes() for part in row) for row in zip(*columns, strict=True)]

    def records(self, rows: Iterable[bytes | None]) -> np.ndarray:
        """A record array of packed rows, with zeros for a missing one."""
        dtype = np.dtype([(name, "<f2", shape) for name, shape in self.shapes.items()])
        blank = bytes(dtype.itemsize)
        return np.frombuffer(b"".join([row or blank for row in rows]), dtype)

    def unpack(self, rows: Iterable[bytes | None], name: str) -> np.ndarray:
        return self.derived.get(name, itemgetter(name))(self.records(rows))


def _look(batch: Batch) -> dict[str, np.ndarray]:
    return look.describe(batch.lab)


def _regions(batch: Batch) -> dict[str, np.ndarray]:
    return regions.describe(batch.lab)


def _embed(model: models.Model, batch: Batch) -> dict[str, np.ndarray]:
    return {model.name: models.embed_images(model, batch.images, batch.threads)}


COLOR_TEXTURE = Extractor(
    "look",
    look.VERSION,
    look.FIELDS,
    _look,
    kinds={"color": "color", "texture": "texture", "classic": "color"},
)
REGIONS = Extractor(
    "regions",
    f"{look.SIDE} {regions.VERSION}",
    regions.FIELDS,
    _regions,
    kinds={"subimages": "color"},
    derived={"subimages": regions.sub_images},
)


def of_model(name: str) -> Extractor:
    model = models.find_model(name)
    shapes = {name: (model.dimensions,)}
    return Extractor(name, model.version, shapes, partial(_embed, model), {name: "subject"})


def with_models(names: Iterable[str]) -> tuple[Extractor, ...]:
    """The built-in extractors, then those of these models."""
    return (COLOR_TEXTURE, REGIONS, *map(of_model, names))


def owner_of(extractors: Iterable[Extractor], array: str) -> Extractor:
    return next(each for each in extractors if array in each.shapes or array in each.derived)


def missing(extractors: Iterable[Extractor], fingerprints: Iterable[str]) -> tuple[Extractor, ...]:
    held = set(fingerprints)
    return tuple(each for each in extractors if each.fingerprint not in held)
