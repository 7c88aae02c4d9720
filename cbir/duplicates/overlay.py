"""The geometric check of a similar pair: lay one picture over the other, and see what agrees."""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np
from PIL import Image

from cbir.features.pixels import in_pose

LEAST_DEGREES = 0.6
_AREA = 150 * 100
_GRID = np.stack(np.meshgrid(*[np.linspace(0.08, 0.92, 7)] * 2), -1).reshape(-1, 2)
_LEAST_INLIERS = 9
_CELL = 10
# In levels of 255. Below this, detail is noise.
_LEAST_DETAIL = 2.0
_AGREEING, _LEAST_AGREEING, _LEAST_CELLS = 0.7, 0.45, 8
_LEAST_OVERLAP = 0.4


@dataclass(frozen=True)
class Overlay:
    """How an inner picture lies in an outer one. Areas are shares of the picture named."""

    outer_covered: float
    inner_covered: float
    degrees: float
    pose: int
    # The outer picture is plain wherever the inner one does not cover it.
    is_rest_plain: bool
    # The share of the detail that disagrees, and by how much the inner picture has more there.
    disagreeing: float
    added_detail: float


def overlays(checks: Sequence[tuple[bytes, bytes, Sequence[float], int]]) -> list[Overlay | None]:
    """As `overlay`, for pairs of thumbnails. A picture that has just been removed has none."""
    planes = lru_cache(16)(plane_of)
    return [
        overlay(planes(outer), planes(inner), window, pose) if outer and inner else None
        for outer, inner, window, pose in checks
    ]


def plane_of(jpeg: bytes) -> np.ndarray:
    """A thumbnail's lightness, small enough to compare quickly."""
    image = Image.open(io.BytesIO(jpeg))
    scale = (_AREA / (image.width * image.height)) ** 0.5
    size = [max(round(side * scale), 2 * _CELL) for side in image.size]
    image.draft("L", (size[0], size[1]))
    return cv2.resize(np.asarray(image.convert("L")), size, interpolation=cv2.INTER_LINEAR)


def overlay(
    outer: np.ndarray, inner: np.ndarray, window: Sequence[float], pose: int
) -> Overlay | None:
    """None unless the planes show one scene. `window` is roughly where the inner one lies."""
    (left, top, right, bottom), size = window, outer.shape[::-1]
    inner = in_pose(inner, pose)
    across, down = (
        (right - left) * size[0] / inner.shape[1],
        (bottom - top) * size[1] / inner.shape[0],
    )
    matrix = np.array([[across, 0, left * size[0]], [0, down, top * size[1]], [0, 0, 1]])
    points = ((_GRID * [right - left, bottom - top] + [left, top]) * size).astype(np.float32)
    target = _flattened(outer)
    # The second pass starts close, and so finds more points.
    for least, levels in ((_LEAST_INLIERS - 3, 2), (_LEAST_INLIERS, 1)):
        source = _flattened(_warped(inner, matrix, size))
        moved, status, _ = cv2.calcOpticalFlowPyrLK(
            source,
            target,
            points,
            points.copy(),
            winSize=(13, 13),
            maxLevel=levels,
            criteria=(cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 8, 0.05),
        )
        is_found = np.asarray(status).ravel() > 0
        if is_found.sum() < least:
            return None
        change, inliers = cv2.estimateAffine2D(
            points[is_found], moved[is_found], ransacReprojThreshold=0.6 * levels, maxIters=100
        )
        if change is None or inliers.sum() < least or np.abs(change[:, :2] - np.eye(2)).max() > 0.3:
            return None
        matrix = np.vstack([change, [0, 0, 1]]) @ matrix
        if inliers.mean() > 0.7:
            break
    return _judged(outer, inner, matrix, pose)


def _warped(plane: np.ndarray, matrix: np.ndarray, size: Sequence[int]) -> np.ndarray:
    return cv2.warpAffine(plane, matrix[:2], size, borderMode=cv2.BORDER_REPLICATE)


def _detail(plane: np.ndarray) -> np.ndarray:
    values = plane.astype(np.float32)
    return cv2.GaussianBlur(values, (3, 3), 0) - cv2.blur(values, (7, 7))


def _flattened(plane: np.ndarray) -> np.ndarray:
    """With even light and contrast, so that a watermark or a dark corner does not dominate."""
    values = plane.astype(np.float32)
    values -= cv2.blur(values, (15, 15))
    return cv2.convertScaleAbs(values / (cv2.blur(np.abs(values), (15, 15)) + 4), None, 45, 128)


def _judged(outer: np.ndarray, inner: np.ndarray, matrix: np.ndarray, pose: int) -> Overlay | None:
    size = outer.shape[::-1]
    is_covered = cv2.warpAffine(np.ones_like(inner), matrix[:2], size, flags=cv2.INTER_NEAREST)
    covered = int(is_covered.sum())
    shares = covered / outer.size, covered / (inner.size * np.linalg.det(matrix))
    if min(shares) < _LEAST_OVERLAP:
        return None
    inside = cv2.erode(is_covered, np.ones((7, 7), np.uint8))
    a, b = _detail(outer) * inside, _detail(_warped(inner, matrix, size)) * inside

    def by_cell(plane: np.ndarray) -> np.ndarray:
        return cv2.blur(plane, (_CELL, _CELL))[_CELL // 2 :: _CELL, _CELL // 2 :: _CELL]

    # Only detail that runs both ways counts. Frames and horizons line up in unrelated pictures.
    def corners(plane: np.ndarray) -> np.ndarray:
        x, y = cv2.Sobel(plane, -1, 1, 0, ksize=1), cv2.Sobel(plane, -1, 0, 1, ksize=1)
        xx, yy, xy = by_cell(x * x), by_cell(y * y), by_cell(x * y)
        return (xx + yy - np.hypot(xx - yy, 2 * xy)) / 2

    aa, bb, ab = by_cell(a * a), by_cell(b * b), by_cell(a * b)
    weights = np.minimum(np.maximum(corners(a), corners(b)) / _LEAST_DETAIL**2, 1) * (
        np.minimum(aa, bb) > 0
    )
    cosines = ab / np.sqrt(aa * bb + 1e-6).clip(1e-3)
    agreeing = weights[cosines > _AGREEING].sum()
    if agreeing < max(_LEAST_AGREEING * weights.sum(), _LEAST_CELLS):
        return None
    degrees = np.degrees(np.arctan2(matrix[1, 0] - matrix[0, 1], matrix[0, 0] + matrix[1, 1]))
    differs = (cosines < _AGREEING) & (weights > 0.9) & (by_cell(inside.astype(np.float32)) > 0.99)
    added = (bb - aa)[differs].sum() / ((aa + bb)[differs].sum() + 1e-6)
    if abs(degrees) > LEAST_DEGREES:
        # A turn leaves blank corners, which are no news.
        differs = differs[1:-1, 1:-1]
    rest = outer[cv2.dilate(is_covered, np.ones((5, 5), np.uint8)) == 0]
    return Overlay(
        shares[0],
        float(shares[1]),
        float(degrees),
        pose,
        bool(rest.size and np.mean(np.abs(rest - np.median(rest)) < 8) > 0.9),
        float(differs.sum() / weights.sum()),
        float(added),
    )
