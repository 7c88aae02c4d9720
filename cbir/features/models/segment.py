"""Group a picture's patch tokens into regions, by Ward's clustering (Ward, 1963)."""

import numpy as np

VERSION = "ward-1"
REGIONS = 16
# The side of the stored grid of region numbers.
MAP_SIDE = 16
# The weight of a patch's position beside its unit token, which keeps regions compact.
_POSITION_WEIGHT = 0.3
_SALIENCE_POWER = 4


def segment(tokens: np.ndarray) -> np.ndarray:
    """Region numbers (rows, columns) for a grid of tokens (rows, columns, d)."""
    from scipy.cluster.hierarchy import fcluster, linkage
    from scipy.spatial.distance import squareform

    grid = tokens.shape[:2]
    positions = (np.indices(grid).reshape(2, -1).T + 0.5) * _POSITION_WEIGHT / min(grid)
    points = np.hstack([unit(tokens.reshape(len(positions), -1)), positions], dtype=np.float32)
    # One matrix product is several times quicker than scipy's pairwise distances.
    gram = points @ points.T
    squares = squareform(gram.diagonal() + gram.diagonal()[:, None] - 2 * gram, checks=False)
    tree = linkage(np.sqrt(squares.clip(0)), "ward")
    return fcluster(tree, REGIONS, "maxclust").reshape(grid) - 1


def mean_tokens(tokens: np.ndarray, numbers: np.ndarray) -> np.ndarray:
    """Shape (REGIONS, d). Where ties leave fewer clusters, the last ones repeat the first."""
    members = (numbers.ravel() == np.arange(REGIONS)[:, None]).astype(np.float32)
    members[~members.any(1)] = members[0]
    return members @ tokens.reshape(numbers.size, -1) / members.sum(1, keepdims=True)


def salience(numbers: np.ndarray, regions: np.ndarray, whole: np.ndarray) -> np.ndarray:
    """Weights that sum to 1: high for a large region that resembles the picture's own vector."""
    areas = np.bincount(numbers.ravel(), minlength=REGIONS)
    weights = np.sqrt(areas) * (regions @ whole).clip(1e-3) ** _SALIENCE_POWER
    return weights / weights.sum()


def bounding_boxes(numbers: np.ndarray) -> np.ndarray:
    """(REGIONS, 4) shares: left, top, right and bottom of each region's largest connected piece."""
    from scipy import ndimage

    members = numbers == np.arange(REGIONS)[:, None, None]
    members[~members.any((1, 2))] = members[0]
    within_a_plane = np.zeros((3, 3, 3), bool)
    within_a_plane[1] = True
    pieces, _ = ndimage.label(members, within_a_plane)
    sizes, spans = np.bincount(pieces.ravel()), ndimage.find_objects(pieces)
    boxes = np.empty((REGIONS, 4))
    for piece in np.argsort(sizes[1:], kind="stable"):
        region, rows, columns = spans[piece]
        boxes[region] = columns.start, rows.start, columns.stop, rows.stop
    return boxes / np.tile(numbers.shape[::-1], 2)


def region_map(numbers: np.ndarray) -> np.ndarray:
    """The region numbers on a square grid of `MAP_SIDE`."""
    centres = (np.arange(MAP_SIDE) + 0.5) / MAP_SIDE
    return numbers[np.ix_(*((centres * side).astype(int) for side in numbers.shape))]


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.sqrt(np.vecdot(vectors, vectors) + 1e-12)[..., None]
