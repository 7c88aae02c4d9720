"""Extractors: what an index computes for each picture. They are values, which jobs carry along."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from operator import itemgetter

import numpy as np
import xxhash
from PIL import Image

from cbir.features import look, models, regions
from cbir.features.models import packing, segment
from cbir.features.oklab import oklab
from cbir.images import formats


@dataclass(frozen=True)
class Batch:
    """Upright RGB pictures, and the number of threads that a model may use on them."""

    images: Sequence[Image.Image]
    threads: int
    _embedded: dict[str, list[models.Embedding]] = field(default_factory=dict)

    def embedded(self, model: models.Model) -> list[models.Embedding]:
        """One forward pass serves a model's vectors and its regions."""
        if model.name not in self._embedded:
            found = [models.embed_image(model, image, self.threads) for image in self.images]
            self._embedded[model.name] = found
        return self._embedded[model.name]

    @cached_property
    def lab(self) -> np.ndarray:
        return oklab(np.stack([look.square(image) for image in self.images]))


@dataclass(frozen=True)
class Extractor:
    """Named arrays that one function computes, stored as one packed row a picture.

    `shapes` has each array's shape for one picture. `kinds` names the arrays that searches learn
    on, with the kind of similarity that each measures. `derived` arrays are computed on reading.
    Arrays are float16, except the `integers`, which are int8. The extractor called `companion`
    shares this one's work, and is always run with it.
    """

    name: str
    version: str
    shapes: Mapping[str, tuple[int, ...]]
    function: Callable[[Batch], Mapping[str, np.ndarray]]
    kinds: Mapping[str, str]
    derived: Mapping[str, Callable[[np.ndarray], np.ndarray]] = field(default_factory=dict)
    integers: tuple[str, ...] = ()
    companion: str | None = None

    @cached_property
    def fingerprint(self) -> str:
        settings = repr((formats.VERSION, self.version, dict(self.shapes)))
        return f"{self.name}:{xxhash.xxh3_64_hexdigest(settings.encode())}"

    def pack(self, batch: Batch) -> list[bytes]:
        arrays = self.function(batch)
        columns = [np.asarray(arrays[name], self._type(name)) for name in self.shapes]
        return [b"".join(part.tobytes() for part in row) for row in zip(*columns, strict=True)]

    def records(self, rows: Iterable[bytes | None]) -> np.ndarray:
        """A record array of packed rows, with zeros for a missing one."""
        dtype = np.dtype([(name, self._type(name), shape) for name, shape in self.shapes.items()])
        blank = bytes(dtype.itemsize)
        return np.frombuffer(b"".join([row or blank for row in rows]), dtype)

    def unpack(self, rows: Iterable[bytes | None], name: str) -> np.ndarray:
        return self.array(self.records(rows), name)

    def array(self, records: np.ndarray, name: str) -> np.ndarray:
        return self.derived.get(name, itemgetter(name))(records)

    @property
    def offered(self) -> list[str]:
        """The arrays that users can read: for a model's regions, not their packed form."""
        packed = {f"{self.companion}_{name}" for name in packing.ARRAYS}
        return [
            *(self.derived if self.companion else ()),
            *(x for x in self.shapes if x not in packed),
        ]

    def _type(self, name: str) -> str:
        return "i1" if name in self.integers else "<f2"


def _look(batch: Batch) -> dict[str, np.ndarray]:
    return look.describe(batch.lab)


def _regions(batch: Batch) -> dict[str, np.ndarray]:
    return regions.describe(batch.lab)


def _embed(model: models.Model, batch: Batch) -> dict[str, np.ndarray]:
    return {model.name: np.array([each.whole for each in batch.embedded(model)])}


def _embed_regions(model: models.Model, batch: Batch) -> dict[str, np.ndarray]:
    rows = [
        packing.pack(each.regions)
        | {
            "salience": segment.salience(each.numbers, each.regions, each.whole),
            "boxes": segment.bounding_boxes(each.numbers),
            "map": segment.region_map(each.numbers),
        }
        for each in batch.embedded(model)
    ]
    return {f"{model.name}_{name}": np.array([row[name] for row in rows]) for name in rows[0]}


def _unpack_regions(model: str, records: np.ndarray) -> np.ndarray:
    return packing.unpack(*(records[f"{model}_{name}"] for name in packing.ARRAYS))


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


def regions_of(name: str) -> Extractor:
    """A model's regions: their vectors, salience and boxes, and a grid of their numbers."""
    model, count = models.find_model(name), segment.REGIONS
    shapes = {
        f"{name}_mean": (model.dimensions,),
        f"{name}_steps": (count,),
        f"{name}_codes": (count, model.dimensions // 2),
        f"{name}_salience": (count,),
        f"{name}_boxes": (count, 4),
        f"{name}_map": (segment.MAP_SIDE, segment.MAP_SIDE),
    }
    return Extractor(
        f"{name}_regions",
        f"{model.version} {segment.VERSION}",
        shapes,
        partial(_embed_regions, model),
        kinds={},
        derived={f"{name}_regions": partial(_unpack_regions, name)},
        integers=(f"{name}_codes", f"{name}_map"),
        companion=name,
    )


def with_models(names: Iterable[str]) -> tuple[Extractor, ...]:
    """The built-in extractors, then those of these models."""
    return (
        COLOR_TEXTURE,
        REGIONS,
        *(x for name in names for x in (of_model(name), regions_of(name))),
    )


def owner_of(extractors: Iterable[Extractor], array: str) -> Extractor:
    return next(each for each in extractors if array in each.shapes or array in each.derived)


def missing(extractors: Sequence[Extractor], fingerprints: Iterable[str]) -> tuple[Extractor, ...]:
    held = set(fingerprints)
    names = {
        name for x in extractors if x.fingerprint not in held for name in (x.name, x.companion)
    }
    return tuple(each for each in extractors if each.name in names)
