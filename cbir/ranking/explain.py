"""Why two pictures match: which regions the earth mover's distance paired."""

from dataclasses import dataclass

import numpy as np

from cbir.ranking import emd


@dataclass(frozen=True)
class Flow:
    """A share of the area that moves between two regions, and their ground distance."""

    query_region: int
    hit_region: int
    mass: float
    cost: float


@dataclass(frozen=True)
class Explanation:
    """Each picture's square grid of region numbers, and the flows, heaviest first.

    A grid covers its whole upright picture. `distance` is the sum of mass times cost.
    """

    query_labels: np.ndarray
    hit_labels: np.ndarray
    flows: tuple[Flow, ...]
    distance: float


def explain(
    query_regions: np.ndarray,
    query_blocks: np.ndarray,
    hit_regions: np.ndarray,
    hit_blocks: np.ndarray,
) -> Explanation:
    """Explain one match from the two pictures' rows of "regions" and "blocks"."""
    supply, sources = emd.split(query_regions)
    demands, sinks = emd.split(hit_regions[None])
    costs = emd.ground_costs(sources, sinks)
    [(plan, distance)] = emd.transport(supply, demands, costs)
    flows = [
        Flow(int(i), int(j), float(plan[i, j]), float(costs[0, i, j]))
        for i, j in np.argwhere(plan > 1e-9)
    ]
    return Explanation(
        query_blocks[-1].astype(int),
        hit_blocks[-1].astype(int),
        tuple(sorted(flows, key=lambda flow: -flow.mass)),
        distance,
    )
