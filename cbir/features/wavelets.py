"""Wavelet transforms of square float32 planes, with PyWavelets' filters.

A filter along one axis is a banded matrix, which carries the border handling with it. Multiplying
by the blocks that cover the band is many times faster than a convolution loop. Every product is
stacked, one plane at a time, so that no result depends on the rest of a batch.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
import pywt

_LOW, _HIGH = np.array(pywt.Wavelet("haar").filter_bank[:2]) / np.sqrt(2)
# Two undecimated Haar steps give the linear B-spline framelet (Ron and Shen, 1997).
_SMOOTH = tuple(np.convolve(_LOW, _LOW))
_SLOPE = tuple(2 * np.convolve(_LOW, _HIGH))
_CURVE = tuple(4 * np.convolve(_HIGH, _HIGH))
_SPLINE = tuple(np.array(pywt.Wavelet("rbio3.1").dec_lo) / np.sqrt(2))

_BLOCK_ROWS = 16


def decompose(planes: np.ndarray, levels: int) -> list[np.ndarray]:
    """The details that `pywt.wavedec2` gives for db2, of planes (..., side, side).

    Finest level first: its horizontal, vertical and diagonal bands as (..., 3, s, s).
    """
    details = []
    for _ in range(levels):
        low, high = _db2(planes.shape[-1])
        smooth, rough = low.down(planes), high.down(planes)
        details.append(_finish([(low, rough), (high, smooth), (high, rough)]))
        planes = low.across(smooth)
    return details


def halve(planes: np.ndarray) -> np.ndarray:
    """The next approximation of the rbio3.1 wavelet, scaled to keep the mean."""
    step = _mirrored(planes.shape[-1], _SPLINE, 2)
    return step.across(step.down(planes))


def average_pairs(planes: np.ndarray) -> np.ndarray:
    """The next approximation of the Haar wavelet, scaled to keep the mean."""
    step = _mirrored(planes.shape[-1], tuple(_LOW), 2)
    return step.across(step.down(planes))


def derivatives(planes: np.ndarray, stride: int) -> np.ndarray:
    """Framelet responses dx, dy, dxx, dxy, dyy: (..., side, side) to (..., 5, s, s)."""
    filters = [_mirrored(planes.shape[-1], taps, stride) for taps in (_SMOOTH, _SLOPE, _CURVE)]
    halfway = [each.down(planes) for each in filters]
    return _finish([(filters[x], halfway[y]) for x, y in [(1, 0), (0, 1), (2, 0), (1, 1), (0, 2)]])


@dataclass(frozen=True)
class _Filter:
    length: int
    # The outputs that a block writes, the inputs that it reads, and its weights.
    blocks: list[tuple[slice, slice, np.ndarray]]

    @classmethod
    def of(cls, matrix: np.ndarray) -> "_Filter":
        blocks = []
        for rows in np.array_split(np.arange(len(matrix)), max(1, len(matrix) // _BLOCK_ROWS)):
            columns = np.flatnonzero(matrix[rows].any(0))
            outputs, inputs = slice(rows[0], rows[-1] + 1), slice(columns[0], columns[-1] + 1)
            blocks.append((outputs, inputs, np.asfortranarray(matrix[outputs, inputs], np.float32)))
        return cls(len(matrix), blocks)

    def down(self, planes: np.ndarray) -> np.ndarray:
        out = np.empty((*planes.shape[:-2], self.length, planes.shape[-1]), np.float32)
        for outputs, inputs, weights in self.blocks:
            np.matmul(weights, planes[..., inputs, :], out=out[..., outputs, :])
        return out

    def across(self, planes: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
        if out is None:
            out = np.empty((*planes.shape[:-1], self.length), np.float32)
        for outputs, inputs, weights in self.blocks:
            np.matmul(planes[..., inputs], weights.T, out=out[..., outputs])
        return out


def _finish(pairs: list[tuple[_Filter, np.ndarray]]) -> np.ndarray:
    """Filter each array across, and stack the results as (..., len(pairs), s, s)."""
    *leading, side, _ = pairs[0][1].shape
    bands = np.empty((*leading, len(pairs), side, side), np.float32)
    for index, (step, planes) in enumerate(pairs):
        step.across(planes, out=bands[..., index, :, :])
    return bands


@cache
def _db2(side: int) -> tuple[_Filter, ...]:
    return tuple(map(_Filter.of, pywt.dwt(np.eye(side), "db2", "symmetric", axis=0)))


@cache
def _mirrored(side: int, taps: tuple[float, ...], stride: int) -> _Filter:
    """Correlation with `taps` of a signal that is mirrored at its ends."""
    margin = (len(taps) - 1) // 2
    padded = np.pad(np.eye(side), ((margin, margin), (0, 0)), "symmetric")
    windows = np.lib.stride_tricks.sliding_window_view(padded, len(taps), axis=0)
    return _Filter.of(windows[::stride] @ taps)
