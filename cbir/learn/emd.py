"""The earth mover's distance between bags of regions (Rubner, Tomasi and Guibas, 2000).

A signature is (regions, 1 + d): each row is a weight, then a descriptor. The ground distance
is Euclidean and weights are scaled to sum to one, so the distance is a metric.
"""

from dataclasses import dataclass

import numpy as np

# The columns of a picture's signature: colour and edges, then local binary patterns.
LOOK, PATTERNS = slice(1, -11), slice(-11, None)

_CHUNK = 8192
_BATCH = 32
_MAX_PIVOTS = 100_000
_OPTIMAL = 1
# Bounds are computed in float32; this share of the descriptors' length covers its rounding.
_SLACK = 2e-3


def split(signatures: np.ndarray, dtype: type = np.float64) -> tuple[np.ndarray, np.ndarray]:
    """Weights (..., regions) that sum to one, and descriptors (..., regions, d)."""
    signatures = np.asarray(signatures, dtype)
    weights = signatures[..., 0]
    return weights / weights.sum(-1, keepdims=True), signatures[..., 1:]


def ground_costs(query: np.ndarray, descriptors: np.ndarray) -> np.ndarray:
    """Distances (n, r, s) from r descriptors to each of n bags of s descriptors."""
    from scipy.spatial.distance import cdist

    costs = cdist(query, descriptors.reshape(-1, query.shape[1]))
    return np.ascontiguousarray(costs.reshape(len(query), *descriptors.shape[:2]).swapaxes(0, 1))


def transport(
    supply: np.ndarray, demands: np.ndarray, costs: np.ndarray
) -> list[tuple[np.ndarray, float]]:
    """The cheapest plan and its cost, for one supply (r,), demands (n, s) and costs (n, r, s)."""
    # `ot.emd2` spends nine tenths of its time on checks and conversions around this solver.
    from ot.lp.emd_wrap import emd_c

    solved = []
    for demand, cost in zip(demands, costs, strict=True):
        plan, total, _, _, status = emd_c(supply, demand, cost, _MAX_PIVOTS, 1)
        if status != _OPTIMAL:
            raise ArithmeticError(f"POT found no optimal transport plan (result code {status})")
        solved.append((plan, total))
    return solved


def distances(query: np.ndarray, signatures: np.ndarray) -> np.ndarray:
    """The exact distance (n,) from one signature to each of n."""
    supply, sources = split(query)
    found = np.empty(len(signatures))
    for start in range(0, len(signatures), _CHUNK):
        demands, sinks = split(signatures[start : start + _CHUNK])
        solved = transport(supply, demands, ground_costs(sources, sinks))
        found[start : start + _CHUNK] = [total for _, total in solved]
    return found


def rough_costs(
    query: np.ndarray, signatures: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """In float32: the supply (r,), the demands (s, n) and the ground distances (s, r, n).

    With pictures on the last axis, what follows works on long contiguous rows.
    """
    supply, sources = split(query, np.float32)
    bags = np.asarray(signatures, np.float32)
    demands, sinks = np.ascontiguousarray(bags[..., 0].T), bags[..., 1:].transpose(1, 2, 0)
    costs = (-2 * sources) @ sinks
    costs += np.einsum("sdn,sdn->sn", sinks, sinks, order="C")[:, None]
    costs += (sources**2).sum(1, keepdims=True)
    return supply, demands / demands.sum(0), np.sqrt(np.maximum(costs, 0, out=costs), out=costs)


def lower_bounds(query: np.ndarray, signatures: np.ndarray) -> np.ndarray:
    """Values (n,) that never exceed `distances`, at a small share of its cost.

    Any feasible solution of the dual problem is a bound. We take each row's least cost, then
    each column's least remainder, and the same the other way round.
    """
    supply, demands, costs = rough_costs(query, signatures)
    out, back = costs.min(0), costs.min(1)
    forward = supply @ out + (demands * (costs - out).min(1)).sum(0)
    backward = (demands * back).sum(0) + supply @ (costs - back[:, None]).min(0)
    longest = np.linalg.norm(split(query)[1], axis=1).max()
    return np.maximum(forward, backward) * (1 - _SLACK) - _SLACK * longest


def relaxed_distances(signatures: np.ndarray) -> np.ndarray:
    """A quick stand-in (n, n) for the distances within a short list.

    Each region moves to the nearest in the other bag, however full that is (Kusner et al.,
    2015). We take the mean of both directions, not the larger.
    """
    weights, descriptors = split(signatures, np.float32)
    count, regions, size = descriptors.shape
    points = descriptors.swapaxes(0, 1).reshape(-1, size)
    lengths = np.vecdot(points, points)
    squares = points @ (-2 * points.T)
    squares += np.where(weights.T.ravel() > 0, lengths, np.inf)[:, None]
    least = squares.reshape(regions, count, -1).min(0) + lengths
    one_way = (np.sqrt(least.clip(0)).reshape(count, regions, count) * weights.T).sum(1)
    np.fill_diagonal(one_way, 0)
    return (one_way + one_way.T) / 2


def nearest(queries: np.ndarray, signatures: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """The k rows nearest to any of the queries (q, regions, 1 + d), and their distances.

    The answer is that of solving every pair, with ties in row order.
    """
    rows, found = np.empty(0, np.intp), np.empty(0)
    for start in range(0, len(signatures) if k > 0 else 0, _CHUNK):
        chunk = np.asarray(signatures[start : start + _CHUNK], np.float32)
        for query in queries:
            bounds = lower_bounds(query, chunk)
            waiting = np.argsort(bounds)
            while True:
                if len(rows) == k:
                    waiting = waiting[bounds[waiting] <= found[-1]]
                if not len(waiting):
                    break
                batch, waiting = np.split(waiting, [max(_BATCH, k - len(rows), k // 8)])
                rows = np.concatenate([rows, start + batch])
                found = np.concatenate([found, distances(query, chunk[batch])])
                rows, found = _best(rows, found, k)
    return rows, found


def _best(rows: np.ndarray, found: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    order = np.lexsort((rows, found))
    _, first = np.unique(rows[order], return_index=True)
    order = order[np.sort(first)[:k]]
    return rows[order], found[order]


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
    The regions are a model's if `kind` is "subject", and else those of colour and texture.
    """

    query_labels: np.ndarray
    hit_labels: np.ndarray
    flows: tuple[Flow, ...]
    distance: float
    kind: str = "color"


def explain(
    query_regions: np.ndarray,
    query_blocks: np.ndarray,
    hit_regions: np.ndarray,
    hit_blocks: np.ndarray,
) -> Explanation:
    """Explain one match from the two pictures' rows of "regions" and "blocks"."""
    supply, sources = split(query_regions)
    demands, sinks = split(hit_regions[None])
    costs = ground_costs(sources, sinks)
    [(plan, distance)] = transport(supply, demands, costs)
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
