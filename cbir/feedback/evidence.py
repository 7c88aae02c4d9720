"""What a search knows: its examples, its marks and a sample of everything else."""

from dataclasses import dataclass

import numpy as np

# How many pseudo-random pictures stand for "everything else".
BACKGROUND = 100


@dataclass(frozen=True)
class Items:
    """Pictures as the learners see them.

    `vectors` is float32 (n, d): the views side by side, each of unit length, or all zero where
    a model's vector is missing. `affinity` (n,) is the cosine with the words of a text search.
    """

    vectors: np.ndarray
    affinity: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.vectors)

    def take(self, rows: np.ndarray | slice | list[int]) -> "Items":
        return Items(self.vectors[rows], None if self.affinity is None else self.affinity[rows])


@dataclass(frozen=True)
class Evidence:
    """`layout` names each view's columns, and `labels` is +1 or -1 for each marked picture.
    Any of the three groups of pictures may be empty."""

    layout: dict[str, slice]
    examples: Items
    marked: Items
    labels: np.ndarray
    background: Items

    def answers(self) -> tuple[Items, np.ndarray]:
        """The marked pictures, then the examples, with their labels."""
        labels = np.concatenate([self.labels, np.ones(len(self.examples))])
        return join(self.marked, self.examples), labels


def join(*groups: Items) -> Items:
    affinities = [group.affinity for group in groups if group.affinity is not None]
    vectors = np.concatenate([group.vectors for group in groups])
    return Items(vectors, np.concatenate(affinities) if affinities else None)
