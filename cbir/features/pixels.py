"""The check, on real pixels, of whether two pictures are the same.

One is laid over the other, and a trim, a tone curve and a change of sharpness are fitted. What
compression and resampling leave is spread over the picture, in step with the local contrast. A
changed word or a blink stands out from it.
"""

import io
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image

_POSE_SIDE = 32
_LEAST_SIDE = 32
_COARSE_SIDE = 70
_SAMPLES = 1500
_STEPS = 8
# As a share of the side: a trim of 2% from each edge, and a little more.
_MAX_SHIFT = 0.03
_WINDOW = np.ones((7, 7), np.uint8)
# A spot may differ by so many times the pair's noise, and by this share of its contrast.
_OUTLIER, _LEAST_SHARE = 6.0, 0.03
_PLAIN_GAP = 50


class _Limits(NamedTuple):
    """In levels of 255. `most` and `spread` bound even a noisy pair, and grow with contrast."""

    flat: float
    floor: float
    most: float
    spread: float


_LIGHT, _COLOUR = _Limits(16, 4, 12, 1.9), _Limits(8, 4, 7, 1.3)


@dataclass(frozen=True)
class Difference:
    """As multiples of what a copy may show: all over the picture, and at its worst spot."""

    spread: float
    peak: float

    @property
    def excess(self) -> float:
        return max(self.spread, self.peak)


class Planes(NamedTuple):
    """Lightness, and two planes of colour at a quarter of the size: JPEG keeps little of them."""

    light: np.ndarray
    tints: np.ndarray
    miniature: np.ndarray


def of_image(image: Image.Image) -> Planes:
    coded = np.asarray(image if image.mode == "YCbCr" else image.convert("YCbCr"))
    small = resized(coded, *(max(side // 4, 1) for side in image.size))
    light = cv2.extractChannel(coded, 0)
    return Planes(light, small[..., 1:], miniature(cv2.extractChannel(small, 0)))


def of_jpeg(jpeg: bytes) -> Planes:
    image = Image.open(io.BytesIO(jpeg))
    image.draft("YCbCr", image.size)
    return of_image(image)


def miniature(light: np.ndarray, side: int = _POSE_SIDE) -> np.ndarray:
    """A square with zero mean and unit length."""
    plane = resized(light, side, side).astype(np.float32)
    plane -= plane.mean()
    return plane / (np.linalg.norm(plane) + 1e-6)


def posed_like(first: Planes, second: Planes) -> Planes:
    """The second, mirrored or turned to be most like the first."""
    pose = (second.miniature.ravel()[_POSES] @ first.miniature.ravel()).argmax()
    return Planes(*(in_pose(each, int(pose)) for each in second)) if pose else second


def in_pose(plane: np.ndarray, pose: int) -> np.ndarray:
    """Pose 3 is the mirror image, 1 is upside down, and 6 and 7 are quarter turns."""
    plane = cv2.transpose(plane) if pose >= 4 else plane
    return cv2.flip(plane, pose % 4 - 2) if pose % 4 else plane


_CELLS = np.arange(_POSE_SIDE**2, dtype=np.int32).reshape(_POSE_SIDE, _POSE_SIDE)
_POSES = np.array([in_pose(_CELLS, pose).ravel() for pose in range(8)])


def resized(image: np.ndarray, width: int, height: int) -> np.ndarray:
    # OpenCV averages areas several times faster at exactly half size.
    while image.shape[1] >= 2 * width and image.shape[0] >= 2 * height:
        if image.shape[0] % 2 or image.shape[1] % 2:
            break
        image = cv2.resize(image, None, None, 0.5, 0.5, cv2.INTER_AREA)
    if image.shape[:2] == (height, width):
        return image
    return cv2.resize(image, (width, height), interpolation=cv2.INTER_AREA)


def are_same(first: Planes, second: Planes) -> bool:
    """As `difference`, and quicker for large pictures that are equal but for one spot."""
    if first.light.shape == second.light.shape:
        gaps = cv2.absdiff(cv2.pyrDown(first.light), cv2.pyrDown(second.light))
        if gaps.max() > _PLAIN_GAP and np.count_nonzero(gaps > _LIGHT.most) < 0.001 * gaps.size:
            return False
    return difference(first, second).excess <= 1


def difference(first: Planes, second: Planes) -> Difference:
    """In the pose that fits best, and at the size of the smaller."""
    pair = first, posed_like(first, second)
    height, width = np.minimum(*(each.light.shape for each in pair)).clip(_LEAST_SIDE).tolist()
    middle, quarter = np.float32(128), (2 * (width // 8), 2 * (height // 8))
    light_a, light_b = (resized(each.light, width, height) - middle for each in pair)
    tints_a, tints_b = (cv2.pyrDown(resized(each.tints, *quarter) - middle) for each in pair)
    a, b = cv2.pyrDown(light_a), cv2.pyrDown(light_b)
    edges, rim = _aligned(a, b), 0.0
    if edges.any():
        # A trim takes from every edge of one picture. A pan adds on one side and takes opposite.
        inward, rim = edges * [1, -1, 1, -1], np.abs(edges).max()
        if rim > _MAX_SHIFT or min(inward.max(), -inward.min()) > 0.002 + 0.6 / min(width, height):
            return Difference(np.inf, np.inf)
        b, tints_b = cv2.pyrDown(_warped(light_b, edges)), _warped(tints_b, edges)

    tints = cv2.split(cv2.resize(tints_b, b.shape[::-1]))
    terms = [*_powers(b), cv2.Laplacian(b, -1), *tints]
    light = _judged(_residual(a, b, terms, rim), _contrast(a + b) / 2, _LIGHT)

    level = _powers(resized(b, *tints_b.shape[1::-1]))[:3]
    red, blue = cv2.split(tints_b)
    terms = [
        *level,
        red,
        blue,
        red * level[1],
        blue * level[1],
        *cv2.split(cv2.Laplacian(tints_b, -1)),
    ]
    contrast = _contrast(red) + _contrast(blue) + 40 * _contrast(level[1])
    colour = _judged(_residual(tints_a, tints_b, terms, rim), contrast, _COLOUR)
    spread, peak = np.maximum(light, colour).tolist()
    return Difference(max(spread, _recolouring(tints_a, tints_b, float(a.mean()) + 128)), peak)


def _recolouring(a: np.ndarray, b: np.ndarray, lightness: float) -> float:
    """The change of colour, which the fit hides, over what white balance and saturation explain."""
    own, other, change = (cv2.norm(each) / len(each.flat) ** 0.5 for each in (a, b, a - b))
    return change / (1.5 + 0.03 * lightness + 0.4 * min(own, other))


def _warped(plane: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """`edges` are how far right its left and right edges move, and down its top and bottom."""
    (height, width), (left, right, top, bottom) = plane.shape[:2], edges
    across, down = right - left, bottom - top
    matrix = [[1 + across, 0, left * width + across / 2], [0, 1 + down, top * height + down / 2]]
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(
        plane, np.array(matrix), (width, height), None, flags, cv2.BORDER_REPLICATE
    )


def _aligned(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The `edges` that lay b over a, by Gauss-Newton from coarse to fine (Lucas and Kanade)."""
    edges = np.zeros(4)
    if min(a.shape) > _COARSE_SIDE:
        edges = _aligned(cv2.pyrDown(a), cv2.pyrDown(b))
    (height, width), step = a.shape, _step(a)
    inset = 1 + int(_MAX_SHIFT * min(a.shape))

    def sampled(plane: np.ndarray, down: int = 0, across: int = 0) -> np.ndarray:
        rows = slice(inset + down, height - inset + down, step)
        return plane[rows, inset + across : width - inset + across : step]

    left, right, up, down = (sampled(a, *at) for at in ((0, -1), (0, 1), (-1, 0), (1, 0)))
    level = sampled(a).copy()
    x = np.arange(inset + 0.5, width - inset, step, dtype=np.float32) / width
    y = np.arange(inset + 0.5, height - inset, step, dtype=np.float32)[:, None] / height
    across, along = (right - left) * (width / 2), (down - up) * (height / 2)
    motions = [across * (x - 1), across * -x, along * (y - 1), along * -y]
    terms = [*motions, left + right + up + down - 4 * level, *_powers(level)]
    design = np.array(terms, float).reshape(len(terms), -1)
    gram = design @ design.T
    ridge = 1e-6 * gram.diagonal() + 1e-3
    # Stripes say nothing of a motion along them: a shared ridge keeps it near zero.
    ridge[:4] = 1e-3 * gram.diagonal()[:4].mean() + 0.01 * level.size * width * height
    inverse = np.linalg.inv(gram + np.diag(ridge))[:4]
    for _ in range(_STEPS):
        moved = _warped(b, edges) if edges.any() else b
        change = inverse @ (design @ (sampled(moved) - level).ravel())
        is_slight = np.abs(change).max() * max(a.shape) < 0.1
        if edges.any() or not is_slight:
            edges = (edges + change).clip(-0.1, 0.1)
        if is_slight:
            break
    return edges


def _step(plane: np.ndarray) -> int:
    """A coarser grid than this can miss all of a form's lines."""
    return min(max(round((plane.shape[0] * plane.shape[1] / _SAMPLES) ** 0.5), 1), 3)


def _powers(light: np.ndarray) -> list[np.ndarray]:
    level = light * np.float32(1 / 128)
    squared = level * level
    return [np.ones_like(level), level, squared, squared * level, squared * squared]


def _contrast(plane: np.ndarray) -> np.ndarray:
    return cv2.morphologyEx(plane, cv2.MORPH_GRADIENT, _WINDOW)


def _residual(a: np.ndarray, b: np.ndarray, terms: list[np.ndarray], rim: float) -> np.ndarray:
    """The size of what least squares on `terms` leaves of a - b. It is zero on a trimmed rim."""
    (height, width), step = a.shape[:2], _step(a)
    top, left = (int(rim * side) + 2 if rim else 0 for side in (height, width))
    inner = slice(top, height - top, step), slice(left, width - left, step)
    stacked, change = np.array(terms), np.atleast_3d(a - b).transpose(2, 0, 1)
    design = stacked[:, *inner].reshape(len(terms), -1).astype(float)
    gram = design @ design.T
    gram += np.diag(1e-6 * gram.diagonal() + 1)
    weights = np.linalg.solve(gram, design @ change[:, *inner].reshape(len(change), -1).T)
    fitted = weights.T.astype(np.float32) @ stacked.reshape(len(terms), -1)
    residual = np.abs(change - fitted.reshape(change.shape)).max(0)
    residual[:top] = residual[height - top :] = 0
    residual[:, :left] = residual[:, width - left :] = 0
    return residual


def _judged(residual: np.ndarray, contrast: np.ndarray, limits: _Limits) -> tuple[float, float]:
    """The spread and the peak of a `Difference`."""
    squared, contrast = (residual * residual).ravel(), contrast.ravel()
    is_busy = (contrast > limits.flat).astype(np.float32)
    total, busy, energy = squared.sum(), squared @ is_busy, contrast * contrast
    # This pair's own noise: a level where it is flat, and a share of the contrast elsewhere.
    level = np.sqrt(max(total - busy, 0) / (len(squared) - is_busy.sum() + 1))
    share = np.sqrt(busy / (energy @ is_busy + 1))
    usual = limits.floor + _OUTLIER * level + (_LEAST_SHARE + _OUTLIER * share) * contrast
    allowed = np.minimum(usual, limits.most * (1 + contrast / 50))
    spread = np.sqrt(total / len(squared)) / (1 + np.sqrt(energy.mean()) / 50)
    return spread / limits.spread, (residual.ravel() / allowed).max()
