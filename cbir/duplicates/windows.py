"""Propose pairs of which one may be a window of the other, from sketches and vectors alone."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import product

import numpy as np

from cbir.duplicates.neighbours import InvertedFile
from cbir.features.pixels import in_pose
from cbir.features.sketch import SIDE
from cbir.workers import usable_cores

PROPOSAL = np.dtype(
    [("outer", "i4"), ("inner", "i4"), ("window", "i2"), ("pose", "i1"), ("score", "f4")]
)

_KEY_SIDE = 8
# As shares of a side: the blur that a sketch has, and the two whose difference is a key.
_SKETCH_BLUR, _FINE, _COARSE = 0.6 / SIDE, 0.06, 0.12
_STEP, _LEAST_AREA = 0.1, 0.55
# Left, top, right and bottom. First the whole, then the insides of frames and bars.
_CENTRED = [(0, 0, 1, 1)] + [
    (x, y, 1 - x, 1 - y - low)
    for inset in (0.04, 0.075, 0.11)
    for x, y in ((0.72 * inset, inset), (inset, 0.72 * inset))
    for low in (0, 0.8 * y)
]
_CENTRED += [x for bar in (0.125, 0.17, 0.22) for x in ((0, bar, 1, 1 - bar), (bar, 0, 1 - bar, 1))]
_SPANS = [(_STEP * a, 1 - _STEP * b) for a, b in product(range(5), repeat=2) if a + b <= 4]
WINDOWS = np.array(
    _CENTRED
    + [
        (left, top, right, bottom)
        for (left, right), (top, bottom) in product(_SPANS, repeat=2)
        if _LEAST_AREA <= (right - left) * (bottom - top) < 1
    ]
)
# The weight of the vectors' cosine in a pair's score, beside that of the keys.
_VECTOR_WEIGHT = 0.35
_LEAST_SCORE = 0.8
# A window must beat the whole, and another pose the plain one, by a margin. That grows as the
# cosine falls short of a clear one, as it does under a watermark.
_MARGIN, _CLEAR = 0.02, 0.9
# As it is, mirrored, and turned, as by an editor that drops the orientation tag. Turns are sought
# among at most so many pictures.
_POSES, _MOST_TURNED = (0, 3, 6, 7, 1), 20_000
_KEPT = 3
_PIECE = 640
# A window is sought in as many cells as this is times the number of pictures.
_PROBED_PICTURES = 100_000


@cache
def _key_matrices() -> np.ndarray:
    """From a sketch's lightness to the band-passed key of each window: (cells, windows, key)."""
    places, rates = np.linspace(0.12, 0.88, _KEY_SIDE), np.arange(SIDE) * np.pi
    series = np.linalg.inv(np.cos(np.outer((np.arange(SIDE) + 0.5) / SIDE, rates)))

    def resampling(start: float, end: float) -> np.ndarray:
        variance = max((_FINE * (end - start)) ** 2 - _SKETCH_BLUR**2, 0)
        waves = np.cos(np.outer(start + (end - start) * places, rates))
        return waves * np.exp(-0.5 * variance * rates**2) @ series

    blur = np.exp(-0.5 * ((places[:, None] - places) / _COARSE) ** 2)
    blur /= blur.sum(1, keepdims=True)
    high_pass = np.eye(_KEY_SIDE**2) - np.kron(blur, blur)
    matrices = [high_pass @ np.kron(resampling(*x[1::2]), resampling(*x[::2])) for x in WINDOWS]
    return np.ascontiguousarray(np.transpose(matrices, (2, 0, 1)), np.float32)


def _keys(sketches: np.ndarray, windows: int | None = None) -> np.ndarray:
    """Of the first so many windows. They have unit length, and less for a plain picture."""
    matrices = _key_matrices()[:, :windows]
    keys = sketches[:, : SIDE**2].astype(np.float32) @ matrices.reshape(SIDE**2, -1)
    keys = keys.reshape(len(sketches), -1, _KEY_SIDE**2)
    return keys / np.sqrt(np.vecdot(keys, keys) + 1e-6)[..., None]


def _in_poses(keys: np.ndarray, poses: Sequence[int]) -> np.ndarray:
    """From (..., key) to (..., poses, key)."""
    cells = np.arange(_KEY_SIDE**2, dtype=np.int32).reshape(_KEY_SIDE, _KEY_SIDE)
    return keys[..., np.array([in_pose(cells, pose).ravel() for pose in poses])]


def _best_windows(outer: np.ndarray, inner: np.ndarray) -> tuple[np.ndarray, ...]:
    """From keys (n, windows, key) and (n, m, poses, key): cosines, windows and poses (n, m)."""
    cosines = (inner.reshape(len(inner), -1, _KEY_SIDE**2) @ outer.mT).reshape(*inner.shape[:3], -1)
    windows = cosines.argmax(3)
    best = np.take_along_axis(cosines, windows[..., None], 3)[..., 0]
    margins = _MARGIN + (_CLEAR - best).clip(0)
    windows[cosines[..., 0] + margins > best] = 0
    margins[..., 0] = 0
    chosen = (best - margins).argmax(2)[..., None]
    best, windows = (np.take_along_axis(each, chosen, 2)[..., 0] for each in (best, windows))
    return best, windows, np.array(_POSES)[chosen[..., 0]]


def between(sketches: np.ndarray) -> np.ndarray:
    """The two proposals for a pair of sketches, the likelier first."""
    keys = _keys(sketches)
    cosines, windows, poses = (
        x[:, 0] for x in _best_windows(keys, _in_poses(keys[::-1, :1], _POSES))
    )
    found = np.rec.fromarrays([[0, 1], [1, 0], windows, poses, cosines], PROPOSAL)
    return found[np.argsort(-cosines)]


def propose(sketches: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """Up to a few `PROPOSAL`s for each picture, the likeliest first. `vectors` have unit length."""
    count = len(sketches)
    size = min(_PIECE, -(-count // usable_cores()))
    pieces = np.split(np.arange(count, dtype=np.int32), range(size, count, size))
    wholes = np.vstack([_keys(sketches[own], 1)[:, 0] for own in pieces])
    is_small = count <= _MOST_TURNED
    posed = _in_poses(wholes, _POSES if is_small else _POSES[:2])
    sought = posed.transpose(1, 0, 2).reshape(-1, _KEY_SIDE**2) if is_small else wholes
    by_key, by_vector = InvertedFile(sought), InvertedFile(vectors)
    probes = int(np.clip(_PROBED_PICTURES / len(sought), 1, 8))

    def scored(own: np.ndarray) -> np.ndarray:
        keys = _keys(sketches[own])
        # A watermark spoils the keys. A border or the loss of colour spoils the vectors.
        near = [
            by_vector.search(vectors[own, None], own, probes=8, each=3, kept=12),
            by_key.search(keys[:, :1], own, probes=8, each=2, kept=4),
            by_key.search(keys[:, 1:], own, probes, each=1, kept=24),
        ]
        others = np.sort(np.hstack(near) % count, 1)
        cosines, windows, poses = _best_windows(keys, posed[others])
        alike = np.column_stack([np.vecdot(vectors[x], vectors[own]) for x in others.T])
        scores = cosines + _VECTOR_WEIGHT * alike.clip(0)
        scores[(others == own[:, None]) | (np.diff(others, prepend=-1) == 0)] = 0
        fields = np.broadcast_arrays(own[:, None], others, windows, poses, scores)
        # Pictures with one kind of frame score high together, and would crowd out the one inside.
        inside = np.where((windows > 0) & (scores > 0), cosines, 0).argmax(1)
        best = np.c_[np.argsort(-scores)[:, :_KEPT], inside]
        found = np.take_along_axis(np.rec.fromarrays(fields, PROPOSAL), best, 1).ravel()
        return found[found["score"] > _LEAST_SCORE]

    with ThreadPoolExecutor(usable_cores()) as threads:
        found = np.concatenate(list(threads.map(scored, pieces)))
    found = found[np.argsort(-found["score"], kind="stable")]
    ends = np.sort([found["outer"], found["inner"]], 0).astype(np.int64)
    return found[np.sort(np.unique(ends[0] * count + ends[1], return_index=True)[1])]
