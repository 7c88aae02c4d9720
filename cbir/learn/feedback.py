"""What a learner is given: the examples, the marks, and a sample of everything else."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

# Pictures, by their rows in a catalog's arrays.
Rows = NDArray[np.intp]

# How many pseudo-random pictures stand for "everything else".
BACKGROUND = 100
# The int8 code of a unit vector is the vector times this.
CODE_SCALE = 127
_PIECE_BYTES = 1 << 17


def side_by_side(widths: Mapping[str, int]) -> dict[str, slice]:
    ends = np.cumsum(list(widths.values())).tolist()
    return {name: slice(end - widths[name], end) for name, end in zip(widths, ends, strict=True)}


class Layout(dict[str, slice]):
    """The columns of each view in a vector. `kinds` has the kind of similarity of each.

    The first `whole_width` columns describe a whole picture, and any others one of its regions.
    """

    def __init__(self, widths: Mapping[str, int], kinds: Mapping[str, str]) -> None:
        super().__init__(side_by_side(widths))
        self.width = self.whole_width = sum(widths.values())
        self.kinds = {name: kinds[name] for name in widths}

    def with_regions(self, name: str, width: int) -> "Layout":
        widths = {view: columns.stop - columns.start for view, columns in self.items()}
        layout = Layout(widths | {name: width}, self.kinds | {name: "subject"})
        layout.whole_width = self.width
        return layout

    @property
    def has_regions(self) -> bool:
        return self.whole_width < self.width


@dataclass(frozen=True)
class Bags:
    """Pictures as bags of instances (regions, frames, pages), of which the first is the whole.

    An instance's vector is the views side by side, each of unit length, or all zero where a
    model's vector is missing. `instances` is (n, instances, d). With `shared` (n, s), those
    columns come first in all of a picture's vectors, and `instances` has the rest as int8 codes.
    `affinity` (n,) or (n, instances) is the cosine with a search's words.
    """

    instances: np.ndarray
    affinity: np.ndarray | None = None
    shared: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.instances)

    def __getitem__(self, chosen: np.ndarray | slice) -> "Bags":
        affinity, shared = (None if x is None else x[chosen] for x in (self.affinity, self.shared))
        return Bags(self.instances[chosen], affinity, shared)

    @property
    def vectors(self) -> np.ndarray:
        """Those of the first instances, (n, d)."""
        return self.instances[:, 0] if self.shared is None else self.at(0).vectors

    def at(self, chosen: np.ndarray | int) -> "Bags":
        """One instance of each picture."""
        index = np.arange(len(self)), chosen
        vectors, affinity = self.instances[index], self.affinity
        if self.shared is not None:
            vectors = np.hstack([self.shared, vectors / np.float32(CODE_SCALE)])
        if affinity is not None and affinity.ndim == 2:
            affinity = affinity[index]
        return Bags(vectors[:, None], affinity)


def project(codes: np.ndarray, direction: np.ndarray) -> np.ndarray:
    """The products (n, instances) of int8 codes (n, instances, d), in pieces that stay in cache."""
    flat, scaled = codes.reshape(-1, len(direction)), (direction / CODE_SCALE).astype(np.float32)
    products, step = np.empty(len(flat), np.float32), _PIECE_BYTES // len(direction)
    for start in range(0, len(flat), step):
        piece = slice(start, start + step)
        np.matmul(flat[piece].astype(np.float32), scaled, out=products[piece])
    return products.reshape(codes.shape[:2])


@dataclass(frozen=True)
class Feedback:
    """`labels` is +1 or -1 for each marked picture. Any of the three groups may be empty.

    `mix` is the user's pin on the shares of colour, texture and subject, if there is one. `trust`
    has this collection's prior weights of colour and texture, where they are not the usual ones.
    `passed` are unmarked results that the user passed over, and `presumed` their weights, above
    zero for those presumed right.
    """

    layout: Layout
    examples: Bags
    marked: Bags
    labels: np.ndarray
    background: Bags
    mix: Mapping[str, float] | None = None
    trust: Mapping[str, float] = field(default_factory=dict)
    passed: Bags | None = None
    presumed: np.ndarray = field(default_factory=lambda: np.zeros(0))

    def labelled(self) -> tuple[Bags, np.ndarray]:
        """The marked pictures, then the examples, with their labels."""
        labels = np.concatenate([self.labels, np.ones(len(self.examples))])
        return join(self.marked, self.examples), labels


def join(*groups: Bags) -> Bags:
    """First instances only, which are what a learner trains on."""
    affinities = [group.affinity for group in groups if group.affinity is not None]
    instances = np.concatenate([group.instances[:, :1] for group in groups])
    return Bags(instances, np.concatenate(affinities) if affinities else None)


def best_of(values: np.ndarray, count: int) -> np.ndarray:
    """The indices of the largest values, in no special order."""
    return np.argpartition(-values, min(count, len(values)) - 1)[:count]
