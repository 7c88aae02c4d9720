"""Per-collection normalisation: raw rows in, unit vectors out.

Raw colour and texture rows mix units and repeat themselves. Their view standardises them,
partly whitens them, and then stresses the directions along which near neighbours agree, as
locality preserving projections do (He and Niyogi, 2003). Those directions tell kinds of picture
apart; the others mostly tell one shot from the next. No labels are involved.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from cbir.features.look import GROUPS

# A group's share of the spread, whatever its number of columns.
_GROUP_WEIGHTS = {
    "color": {"moments": 0.9, "coupling": 1.0, "palette": 0.7, "subject": 1.3},
    "texture": {"bands": 1.3, "strokes": 1.2, "patterns": 0.8, "shapes": 1.0},
}
# A twentieth of each group's usual spread among photos. Less than that is not worth stretching.
_LEAST_SPREADS = {
    "color": {"moments": 3e-3, "coupling": 2e-2, "palette": 3e-4, "subject": 3e-4},
    "texture": {"bands": 1e-2, "strokes": 2e-4, "patterns": 1.5e-4, "shapes": 1e-4},
}
# Scaled rows vary by about 3 in all. Below this they differ by rounding alone.
_LEAST_VARIANCE = 0.1
_MODEL_DIMENSIONS = 256
_WHITENED_DIMENSIONS = 256
_DIMENSIONS = 128
# Whitening fades out below this share of the first component's variance...
_WHITENING_FLOOR = 0.004
# ...plus this over the number of shots, as the lesser components of a small sample are noise.
_NOISY_SHOTS = 10
_NEIGHBORS = 8
# Whitened rows with a higher cosine are copies, crops or frames of one burst.
_SAME_SHOT = 0.75
# Added to each variance, as a share of the usual one, before correlations are taken.
_SHRINKAGE = 0.3
# The weight of a direction with no correlation between neighbours: enough to tell pictures apart.
_LEAST_GAIN = 0.05
# Among n pictures that weight is at least this / n, the correlation that chance gives.
_CHANCE_AGREEMENT = 4
_REGION_NEIGHBORS = 5
_REGION_LEAST_GAIN = 0.03
# Pictures whose mean regions have a higher cosine are versions of one shot.
_SAME_REGIONS = 0.9


@dataclass(frozen=True)
class View:
    """An affine map and a scaling to unit length. Dimensions come by falling variance."""

    mean: np.ndarray
    projection: np.ndarray

    @property
    def width(self) -> int:
        return self.projection.shape[1]

    def apply(self, raw: np.ndarray) -> np.ndarray:
        """Turn raw rows (n, size) into float32 unit rows (n, d)."""
        return _unit(np.subtract(raw, self.mean, dtype=np.float32) @ self.projection)


def fit_view(name: str, raw: np.ndarray) -> View:
    """Fit the view of the feature called `name` to a sample (n, size) of a collection's rows."""
    rows = raw.astype(np.float32)
    mean = rows.mean(0, dtype=np.float64).astype(np.float32)
    rows -= mean
    if name in _GROUP_WEIGHTS:
        projection = _look_projection(name, rows)
    elif name == "classic":
        scale = 1 / (rows.std(0) + 1e-4)
        projection = scale[:, None] * _eigen(_scatter(rows * scale))[1]
    else:
        projection = _eigen(_scatter(rows))[1][:, :_MODEL_DIMENSIONS]
    return View(mean, np.ascontiguousarray(projection, np.float32))


def fit_region_view(raw: np.ndarray) -> View:
    """The same for regions (pictures, regions, size), whose neighbours are in other pictures.

    What recurs from picture to picture is kinds of thing, and what does not is pose and light.
    """
    raw = raw[raw.any((1, 2))] if raw.any() else np.ones((1, *raw.shape[1:]))
    count, each, size = raw.shape
    rows = _unit(raw.reshape(-1, size).astype(np.float32))
    rows -= (mean := rows.mean(0))
    variances, axes = (x[..., :_WHITENED_DIMENSIONS] for x in _eigen(_scatter(rows)))
    variances = variances.clip(0) + variances[0] / len(rows) + 1e-9
    components = rows @ axes
    points = _unit((components / variances**0.25)[:, :_DIMENSIONS].copy())
    shots = _unit(points.reshape(count, each, -1).sum(1))
    is_same = np.repeat(shots @ shots.T > _SAME_REGIONS, each, 1)
    neighbors = _nearest(points, _REGION_NEIGHBORS, lambda block: is_same[block // each])
    whitened = components / np.sqrt(variances)
    cross = whitened.T @ whitened[neighbors].mean(1) / len(rows)
    agreement, directions = (x[..., :_DIMENSIONS] for x in _eigen((cross + cross.T) / 2))
    gains = agreement.clip(0) ** 2 + max(_REGION_LEAST_GAIN, _CHANCE_AGREEMENT / len(rows))
    projection = axes / np.sqrt(variances) @ directions * gains
    return View(mean, np.ascontiguousarray(projection, np.float32))


def _look_projection(name: str, rows: np.ndarray) -> np.ndarray:
    scale = _column_scales(name, rows)
    rows = rows * scale
    if np.vecdot(rows, rows).mean() < _LEAST_VARIANCE:
        # As for the texture of flat colours: every picture gets the same vector.
        return np.zeros((rows.shape[1], _DIMENSIONS))
    variances, axes = _principal_axes(rows, _WHITENED_DIMENSIONS)
    components = rows @ axes
    is_distinct = _first_of_each_shot(_unit(components * _whitening(variances, len(rows))))
    whitening = _whitening(variances, int(is_distinct.sum()))
    whitened = _unit(components * whitening)
    agreed = _agreed_directions(whitened[is_distinct])
    final = _unit(whitened @ agreed)
    _, by_variance = _eigen(_scatter(final - final.mean(0)))
    return scale[:, None] * (axes * whitening @ (agreed @ by_variance[:, :_DIMENSIONS]))


def _column_scales(name: str, rows: np.ndarray) -> np.ndarray:
    """Standardise, without blowing up columns that hardly vary, and weigh the groups."""
    sizes = GROUPS[name]
    spreads = np.sqrt(np.einsum("ij,ij->j", rows, rows) / len(rows))
    by_group = np.split(spreads, np.cumsum(list(sizes.values()))[:-1])
    scales = [
        _GROUP_WEIGHTS[name][group]
        / np.sqrt(len(spread))
        / (spread + max(0.1 * spread.mean() + 1e-4, _LEAST_SPREADS[name][group]))
        for group, spread in zip(sizes, by_group, strict=True)
    ]
    return np.hstack(scales).astype(np.float32)


def _principal_axes(rows: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The leading variances and axes of centred rows, by seeded subspace iteration."""
    scatter = _scatter(rows)
    basis = np.random.default_rng(0).standard_normal((len(scatter), count + 32), np.float32)
    for _ in range(2):
        basis = np.linalg.qr(scatter @ basis).Q
    variances, axes = _eigen(basis.T @ scatter @ basis)
    return variances[:count].clip(0), basis @ axes[:, :count]


def _whitening(variances: np.ndarray, shots: int) -> np.ndarray:
    floor = (_WHITENING_FLOOR + _NOISY_SHOTS / shots) * variances[0]
    return 1 / np.sqrt(variances + floor + 1e-6)


def _first_of_each_shot(rows: np.ndarray) -> np.ndarray:
    """Versions of one shot agree on everything, so as neighbours they would teach nothing."""
    is_first = [
        (rows[block] @ rows[: block[-1] + 1].T > _SAME_SHOT).argmax(1) == block
        for block in _blocks(len(rows))
    ]
    return np.hstack(is_first)


def _agreed_directions(rows: np.ndarray) -> np.ndarray:
    """Directions, each scaled by the square of its correlation between neighbours."""
    count = min(_NEIGHBORS, int(np.sqrt(len(rows)) / 2))
    neighbors = _nearest(rows, count)
    # A picture that is everybody's neighbour counts no more than any other.
    degrees = count + np.bincount(neighbors.ravel(), minlength=len(rows))
    damped = rows / np.sqrt(degrees.clip(1), dtype=np.float32)[:, None]
    cross = damped.T @ damped[neighbors].sum(1) / len(rows)
    variances, axes = _eigen(_scatter(rows))
    sphering = axes / np.sqrt(variances + _SHRINKAGE / min(rows.shape))
    agreement, directions = _eigen(sphering.T @ (cross + cross.T) @ sphering)
    least = max(_LEAST_GAIN, _CHANCE_AGREEMENT / len(rows))
    return sphering @ directions * (agreement.clip(0) ** 2 + least)


def _nearest(rows: np.ndarray, count: int, excluded: Callable | None = None) -> np.ndarray:
    """Each unit row's `count` nearest other rows. `excluded(some rows)` masks further ones."""
    neighbors = np.empty((len(rows), count), int)
    for block in _blocks(len(rows)):
        similarity = rows[block] @ rows.T
        if excluded:
            similarity[excluded(block)] = -2
        taken = block
        # For so few, repeated maxima are quicker than a partition.
        for rank in range(count):
            similarity[np.arange(len(block)), taken] = -np.inf
            neighbors[block, rank] = taken = similarity.argmax(1)
    return neighbors


def _blocks(count: int) -> list[np.ndarray]:
    """Row numbers in runs whose similarities to all rows stay in the cache."""
    return np.split(np.arange(count), range(128, count, 128))


def _scatter(rows: np.ndarray) -> np.ndarray:
    return rows.T @ rows / len(rows)


def _eigen(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A symmetric matrix's eigenvalues and eigenvectors, largest first."""
    values, vectors = np.linalg.eigh(matrix)
    return values[::-1], vectors[:, ::-1]


def _unit(rows: np.ndarray) -> np.ndarray:
    """Scale rows to unit length in place. A zero row has no direction, and takes the first."""
    rows[:, 0] += np.vecdot(rows, rows) < 1e-24
    rows /= np.sqrt(np.vecdot(rows, rows))[:, None]
    return rows
