"""What a learner is given: the examples, the marks, and a sample of everything else."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

# Pictures, by their rows in a catalog's arrays.
Rows = NDArray[np.intp]

# How many pseudo-random pictures stand for "everything else".
BACKGROUND = 100


def side_by_side(widths: Mapping[str, int]) -> dict[str, slice]:
    ends = np.cumsum(list(widths.values())).tolist()
    return {name: slice(end - widths[name], end) for name, end in zip(widths, ends, strict=True)}


class Layout(dict[str, slice]):
    """The columns of each view in a vector. `kinds` has the kind of similarity of each."""

    def __init__(self, widths: Mapping[str, int], kinds: Mapping[str, str]) -> None:
        super().__init__(side_by_side(widths))
        self.width = sum(widths.values())
        self.kinds = {name: kinds[name] for name in widths}


@dataclass(frozen=True)
class Bags:
    """Pictures as bags of instances (regions, frames, pages), of which the first is the whole.

    `instances` is float32 (n, instances, d): the views side by side, each of unit length, or all
    zero where a model's vector is missing. `affinity` (n,) is the cosine with a search's words.
    """

    instances: np.ndarray
    affinity: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.instances)

    def __getitem__(self, chosen: np.ndarray | slice) -> "Bags":
        affinity = None if self.affinity is None else self.affinity[chosen]
        return Bags(self.instances[chosen], affinity)

    @property
    def vectors(self) -> np.ndarray:
        """Those of the whole pictures, (n, d)."""
        return self.instances[:, 0]


@dataclass(frozen=True)
class Feedback:
    """`labels` is +1 or -1 for each marked picture. Any of the three groups may be empty.

    `mix` is the user's pin on the shares of colour, texture and subject, if there is one.
    """

    layout: Layout
    examples: Bags
    marked: Bags
    labels: np.ndarray
    background: Bags
    mix: Mapping[str, float] | None = None

    def labelled(self) -> tuple[Bags, np.ndarray]:
        """The marked pictures, then the examples, with their labels."""
        labels = np.concatenate([self.labels, np.ones(len(self.examples))])
        return join(self.marked, self.examples), labels


def join(*groups: Bags) -> Bags:
    """Whole pictures only, which are what a learner trains on."""
    affinities = [group.affinity for group in groups if group.affinity is not None]
    instances = np.concatenate([group.instances[:, :1] for group in groups])
    return Bags(instances, np.concatenate(affinities) if affinities else None)


def best_of(values: np.ndarray, count: int) -> np.ndarray:
    """The indices of the largest values, in no special order."""
    return np.argpartition(-values, min(count, len(values)) - 1)[:count]
