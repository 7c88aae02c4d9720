"""The test of whether two sketches show the same picture.

A sketch is a smooth 16x16 plane of lightness and two 4x4 planes of tint, in one row. One is a
copy of the other if, in one of eight poses, a small trim, a blur and a tone curve explain their
difference in every cell. A subject that moved, or a camera that panned, is not explained.
"""

import numpy as np

_SIDE, _TINT_SIDE, _KEY_SIDE = 16, 4, 8
_CELLS = _SIDE**2
# Keys of copies have at least this cosine; those of unrelated photos almost never do.
LIKELY = 0.92
# As shares of the side. A trim of 2% from each edge reads as a zoom of up to 0.027.
_MAX_ZOOM, _MAX_PAN = 0.03, 0.012
_CHUNK = 256


def _poses(side: int) -> np.ndarray:
    """The order of a square's cells (8, side * side) after each turn, mirrored or not."""
    cells = np.arange(side**2).reshape(side, side)
    return np.array([np.rot90(x, turn).ravel() for x in (cells, cells.T) for turn in range(4)])


def _band_pass() -> np.ndarray:
    """A matrix from lightness to a coarser plane without its slow changes or its rim."""
    offsets = np.arange(_SIDE) + 0.5 - np.linspace(2, _SIDE - 2, _KEY_SIDE)[:, None]
    blurs = np.exp(-0.5 * (offsets / np.array([1.0, 3.0])[:, None, None]) ** 2)
    blurs[:, :, [0, -1]] = 0
    narrow, wide = blurs / blurs.sum(2, keepdims=True)
    matrix = (np.kron(narrow, narrow) - np.kron(wide, wide)).T
    return np.where(np.abs(matrix) < 1e-9, 0, matrix).astype(np.float32)


def _derivatives() -> np.ndarray:
    """Matrices for the first and second derivative of a row, through its cosine series."""
    rates = np.arange(_SIDE) * np.pi / _SIDE
    phases = np.outer(np.arange(_SIDE) + 0.5, rates)
    series = np.linalg.inv(np.cos(phases))
    return (np.array([-rates * np.sin(phases), -(rates**2) * np.cos(phases)]) @ series).astype("f4")


_BAND_PASS = _band_pass()
_SLOPE, _CURVATURE = _derivatives()
_SKETCH_POSES = np.hstack(
    [_poses(_SIDE), *(_CELLS + plane * _TINT_SIDE**2 + _poses(_TINT_SIDE) for plane in range(2))]
)
# keys(sketches)[:, KEY_POSES[p]] are the keys of the pictures in pose p.
KEY_POSES = np.hstack([_poses(_KEY_SIDE), np.tile(_KEY_SIDE**2 + np.arange(6), (8, 1))])


def keys(sketches: np.ndarray) -> np.ndarray:
    """Unit rows that copies in the same pose nearly share, whatever their contrast."""
    rows = np.asarray(sketches, np.float32)
    light, tint = rows[:, :_CELLS], rows[:, _CELLS:].reshape(len(rows), 2, _TINT_SIDE**2)
    # A flat picture has no pattern, so its faintly added mean colour becomes its key.
    phases = 100 * np.column_stack([light.mean(1), tint.mean(2)])
    joined = np.hstack([light @ _BAND_PASS, 1e-3 * np.cos(phases), 1e-3 * np.sin(phases)])
    return joined / np.linalg.norm(joined, axis=1, keepdims=True)


def confirm(first: np.ndarray, second: np.ndarray, leeway: float = 1.0) -> np.ndarray:
    """Whether row i of `first` and row i of `second` are copies: bool (n,).

    `leeway` multiplies every tolerance.
    """
    confirmed = (first.view(np.uint16) == second.view(np.uint16)).all(1)
    unequal = np.flatnonzero(~confirmed)
    for start in range(0, len(unequal), _CHUNK):
        rows = unequal[start : start + _CHUNK]
        a, b = first[rows].astype(np.float32), second[rows].astype(np.float32)
        poses = np.einsum("npd,nd->np", keys(b)[:, KEY_POSES], keys(a)).argmax(1)
        confirmed[rows] = _excess(a, np.take_along_axis(b, _SKETCH_POSES[poses], 1)) <= leeway
    return confirmed


def _excess(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The largest ratio of a difference to its tolerance, for pairs in the same pose."""
    mean = ((a + b) / 2)[:, :_CELLS].reshape(-1, _SIDE, _SIDE)
    edits = _edits(mean)
    change = _inner((b - a)[:, :_CELLS].reshape(mean.shape))
    gram = (edits @ edits.mT).astype(np.float64)
    ridge = 1e-3 * np.einsum("nii->ni", gram) + 1e-7
    # Stripes say nothing of a motion along them: a shared ridge keeps it near zero.
    ridge[:, :4] = 4 * ridge[:, :4].mean(1, keepdims=True)
    gram += ridge[:, None] * np.eye(edits.shape[1])
    amounts = np.linalg.solve(gram, edits @ change[..., None]).astype(np.float32).mT
    moved = (amounts[..., :4] @ edits[:, :4])[:, 0]
    toned = (amounts[..., 4:] @ edits[:, 4:])[:, 0]
    unexplained = change - moved - toned
    shift, zoom = np.abs(amounts[:, 0, :2]), np.abs(amounts[:, 0, 2:4])
    slope = np.abs(edits[:, :2]).sum(1).mean(1) / _SIDE
    # Some tone curve maps any plain ramp to any other, so fit one only where there is detail.
    trust = np.minimum(_size(edits[:, -1]) / 0.04, 1)
    noise = 0.0008 + np.minimum(0.13 * slope, 0.007 + 0.03 * slope)
    tints = a[:, _CELLS:], b[:, _CELLS:]
    vividness = (_size(tints[0]) + _size(tints[1])) / 2
    tinted = _size(tints[0] - tints[1])
    # The fit is only first-order, so its error grows with the edits that it finds.
    error = 0.55 * _size(moved) + trust * (0.6 * _size(toned) + 3.5 * tinted)
    ratios = [
        np.abs(unexplained).max(1) / (noise + error),
        # A steep curve can match two pictures that share only a frame or a vignette.
        _detail(unexplained) / (0.0014 + 0.2 * _detail(_inner(mean))),
        zoom.max(1) / _MAX_ZOOM,
        (shift - zoom).max(1) / _MAX_PAN,
        _size(toned) / (0.002 + 0.2 * trust),
        tinted / (0.001 + trust * (0.016 + 0.25 * vividness)),
    ]
    return np.max(ratios, 0)


def _edits(planes: np.ndarray) -> np.ndarray:
    """How planes change (n, 9, cells) with two shifts, two zooms, a cubic curve and a blur."""
    across, down = planes @ (_SIDE * _SLOPE.T), (_SIDE * _SLOPE) @ planes
    reach = np.linspace(-1, 1, _SIDE, dtype=np.float32) * (1 - 1 / _SIDE)
    level = planes - planes.mean((1, 2), keepdims=True)
    squared = level * level
    motions = [across, down, across * reach, down * reach[:, None]]
    curve = [np.ones_like(level), level, squared, squared * level]
    return _inner(np.stack([*motions, *curve, _CURVATURE @ planes + planes @ _CURVATURE.T], 1))


def _inner(planes: np.ndarray) -> np.ndarray:
    """The cells without the rim, which a trim replaces rather than moves."""
    return planes[..., 1:-1, 1:-1].reshape(*planes.shape[:-2], -1)


def _detail(cells: np.ndarray) -> np.ndarray:
    """The typical gap between an inner cell and the mean of its four neighbours."""
    planes = cells.reshape(-1, _SIDE - 2, _SIDE - 2)
    around = planes[:, 2:, 1:-1] + planes[:, :-2, 1:-1] + planes[:, 1:-1, 2:] + planes[:, 1:-1, :-2]
    return _size(_inner(planes) - around.reshape(len(planes), -1) / 4)


def _size(rows: np.ndarray) -> np.ndarray:
    return np.sqrt(np.vecdot(rows, rows) / rows.shape[1])
