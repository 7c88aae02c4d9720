"""What a ranking shows about where its matches end, as features for `calibration`.

The ranking is cut into bands that are about equal in log rank, and each band gets one row. No
feature names a collection, a model or a class, and most are ratios, so that they carry over.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import expit

_BAND_GROWTH = 1.25
# Deeper ranks are too rare in the fitted data to mean more than "deep".
_DEEPEST = 650
_NEIGHBORS = (4, 10)
_LEADERS = 5

Features = dict[str, np.ndarray | float]


@dataclass(frozen=True)
class Graph:
    """The similarities (m, m) among the best pictures, with -2 on the diagonal.

    The first `right` are known to be wanted. The next `unmarked` follow in the order of the
    ranking, and the rest are marked wrong.
    """

    similarity: np.ndarray
    right: int
    unmarked: int


@dataclass(frozen=True)
class Evidence:
    """A ranking of the unmarked pictures but for the examples' `near_copies`, and the marks.

    `scores` descend, and belong to the ascending `ranks`, which may skip in the tail of a large
    collection. `unsmoothed` are the same pictures' scores from the learner alone, on whose scale
    each mark has its `held_out` score. `affinity` is their cosine with a search's words.
    """

    ranks: np.ndarray
    scores: np.ndarray
    unsmoothed: np.ndarray
    affinity: np.ndarray | None
    graph: Graph
    examples: int
    near_copies: int
    labels: np.ndarray
    held_out: np.ndarray
    passed_ranks: np.ndarray
    presumed: np.ndarray
    subject_share: float
    has_regions: bool

    @cached_property
    def edges(self) -> np.ndarray:
        """Of the bands, in ranks."""
        count = round(self.ranks[-1]) + 1
        starts = np.unique((_BAND_GROWTH ** np.arange(100)).round()) - 1
        return np.append(starts[starts < count], count)

    @cached_property
    def centres(self) -> np.ndarray:
        return (self.edges[:-1] + self.edges[1:] - 1) / 2

    def at(self, values: np.ndarray, ranks: np.ndarray | float) -> np.ndarray:
        return np.interp(ranks, self.ranks, values)

    @cached_property
    def sorted_unsmoothed(self) -> np.ndarray:
        return np.sort(self.unsmoothed)[::-1]

    def rank_of(self, held_out: np.ndarray) -> np.ndarray:
        """Where marks would stand if they were unmarked."""
        return np.interp(-held_out, -self.sorted_unsmoothed, self.ranks)


def features(evidence: Evidence) -> dict[str, np.ndarray]:
    """Each has a value for every band."""
    found = _of_scores(evidence) | _of_graph(evidence) | _of_marks(evidence) | _of_start(evidence)
    return dict(zip(found, np.broadcast_arrays(*found.values()), strict=True))


def _of_scores(evidence: Evidence) -> Features:
    """How high a band stands over the ordinary pictures, and how steep the ranking is there."""
    scores, depth, count = evidence.scores, evidence.centres + 1, evidence.edges[-1]
    own, raw = (evidence.at(x, depth - 1) for x in (scores, evidence.sorted_unsmoothed))
    median, low = evidence.at(scores, count * np.array([0.5, 0.9]))
    span = max(scores[:3].mean() - median, 0) + 0.02
    found: Features = {
        "log rank": np.log(depth.clip(max=_DEEPEST)),
        "log share": np.log(depth / count).clip(min=-4),
        "score": own,
        "unsmoothed score": raw,
        "height": (own - median) / span,
        "deviations": np.log1p((own - median).clip(0) / (median - low + 0.02)),
        "median": median,
        "log span": np.log(span),
    }
    for factor in (1.4, 2.5, 6):
        found[f"rise {factor}"] = (evidence.at(scores, depth / factor - 1) - own) / span
        found[f"drop {factor}"] = (own - evidence.at(scores, depth * factor + 1)) / span
    # Smoothing blurs the edge of a group that has fewer members than a picture has neighbours.
    unsmoothed = evidence.sorted_unsmoothed
    span = max(unsmoothed[:3].mean() - median, 0) + 0.02
    for factor in (1.4, 2.5):
        above, below = (
            evidence.at(unsmoothed, x) for x in (depth / factor - 1, depth * factor + 1)
        )
        found[f"unsmoothed rise {factor}"] = (above - raw) / span
        found[f"unsmoothed drop {factor}"] = (raw - below) / span
    return found


def _of_graph(evidence: Evidence) -> Features:
    """Whether the pictures down to a band are a cluster, which few links leave or enter."""
    graph, centres = evidence.graph, evidence.centres
    similarity, size = graph.similarity, len(graph.similarity)
    ours = slice(graph.right, graph.right + graph.unmarked)
    most = min(max(_NEIGHBORS), size)
    nearest = np.argpartition(-similarity, most - 1)[:, :most]
    cosines = np.take_along_axis(similarity, nearest, 1)
    nearest = np.take_along_axis(nearest, np.argsort(-cosines), 1)

    def at(values: np.ndarray) -> np.ndarray:
        return np.interp(centres, np.arange(len(values)), values) if len(values) else centres * 0

    def around(values: np.ndarray) -> np.ndarray:
        """The mean in and near each band."""
        sums, last = np.append(0, values[ours].cumsum()), max(graph.unmarked - 1, 0)
        first = ((centres + 1) / 1.3 - 1).clip(0, last).astype(int)
        stop = np.maximum((centres + 1) * 1.3 + 0.5, first + 1).clip(max=graph.unmarked).astype(int)
        return (sums[stop] - sums[first]) / np.maximum(stop - first, 1)

    found: Features = {
        "within graph": expit((0.8 * graph.unmarked - centres) / 30),
        "density": around(cosines.clip(0).mean(1)),
        "links to right": around((nearest < graph.right).mean(1)),
        "links to wrong": around((nearest >= ours.stop).mean(1)),
    }
    members = np.arange(size) + 1
    for count in _NEIGHBORS:
        links = nearest[:, :count]
        inner = np.bincount(
            np.maximum(links, members[:, None] - 1).ravel(), minlength=size
        ).cumsum()
        incoming = np.bincount(links.ravel(), minlength=size).cumsum().clip(1)
        # Less what chance gives, as in modularity.
        closure, isolation = (
            ((inner / total - members / size) / (1.05 - members / size))[ours]
            for total in (links.shape[1] * members, incoming)
        )
        best_above = np.maximum.accumulate(closure)
        found |= {
            f"closure {count}": at(closure),
            f"isolation {count}": at(isolation),
            f"closure above {count}": at(best_above - closure),
            f"closure below {count}": at(np.maximum.accumulate(closure[::-1])[::-1] - closure),
            f"closure lost {count}": at(np.maximum.accumulate(best_above - closure)),
        }
    # A wanted picture has the example and the leaders among its own nearest (reciprocal ranks).
    leaders = similarity[:, : graph.right + _LEADERS]
    is_other = leaders > -2
    anchors = {
        "right": similarity[:, : max(graph.right, 1)].max(1),
        "leaders": (leaders * is_other).sum(1) / is_other.sum(1).clip(1),
    }
    for name, cosine in anchors.items():
        rank = around(np.log1p(np.count_nonzero(similarity > cosine[:, None], axis=1)))
        found[f"reciprocal rank of {name}"] = rank
        found[f"relative rank of {name}"] = np.tanh((rank - np.log1p(centres).clip(max=6)) / 2)
    return found


def _of_marks(evidence: Evidence) -> Features:
    """How many marks of each kind would stand below, above and near a band, were they unmarked."""
    found: Features = {}
    depth = np.log1p(evidence.centres)
    for name, sign in (("right", 1), ("wrong", -1)):
        below = (
            np.log1p(evidence.rank_of(evidence.held_out[evidence.labels == sign]))[:, None] - depth
        )
        weights = (sign * evidence.presumed).clip(0)
        is_below = expit(3 * (np.log1p(evidence.passed_ranks)[:, None] - depth))
        found |= {
            f"{name} marks": np.log1p(len(below)),
            f"{name} below": np.log1p(expit(3 * below).sum(0)),
            f"{name} above": np.log1p(expit(-3 * below).sum(0)),
            f"{name} near": np.log1p(np.exp(-2 * below**2).sum(0)),
            f"{name} offset": np.tanh(below.sum(0) / (3 * max(len(below), 1))),
            f"presumed {name}": np.log1p(weights.sum()),
            f"presumed {name}, count": np.log1p(np.count_nonzero(weights)),
            f"presumed {name} below": weights @ is_below / max(weights.sum(), 1e-9),
        }
    return found


def _of_start(evidence: Evidence) -> Features:
    """A model's cosine with words has a scale of its own, which tells when nothing fits them."""
    has_words = evidence.affinity is not None
    affinity = evidence.scores * 0 if evidence.affinity is None else evidence.affinity
    ordered = np.sort(affinity)[::-1]
    return {
        "examples": np.log1p(min(evidence.examples, 8)),
        "subject share": evidence.subject_share,
        "has regions": float(evidence.has_regions),
        "has words": float(has_words),
        "affinity": evidence.at(ordered, evidence.centres),
        "best affinity": ordered[:3].mean(),
        "median affinity": evidence.at(ordered, evidence.edges[-1] / 2),
    }
