"""Wavelet transforms of square planes, with PyWavelets' filters.

A filter along one axis is a banded matrix. At these sizes a float32 matrix product is many
times faster than a convolution loop. Every product is stacked, one plane at a time, so that
no result depends on the rest of a batch.
"""

from functools import cache

import numpy as np
import pywt

_LOW, _HIGH = np.array(pywt.Wavelet("haar").filter_bank[:2]) / np.sqrt(2)
# Two undecimated Haar steps give the linear B-spline framelet (Ron and Shen, 1997).
_SMOOTH = tuple(np.convolve(_LOW, _LOW))
_SLOPE = tuple(2 * np.convolve(_LOW, _HIGH))
_CURVE = tuple(4 * np.convolve(_HIGH, _HIGH))
_SPLINE = tuple(np.array(pywt.Wavelet("rbio3.1").dec_lo) / np.sqrt(2))


def decompose(planes: np.ndarray, levels: int) -> tuple[np.ndarray, list[np.ndarray]]:
    """What `pywt.wavedec2` gives for db2, on float32 planes (..., side, side).

    Returns the approximation and, finest level first, each level's horizontal, vertical and
    diagonal details as (..., 3, s, s).
    """
    details = []
    for _ in range(levels):
        step = _db2(planes.shape[-1])
        both = step @ planes @ step.T
        half = len(step) // 2
        top, bottom = both[..., :half, :], both[..., half:, :]
        planes = top[..., :half]
        details.append(np.stack([bottom[..., :half], top[..., half:], bottom[..., half:]], -3))
    return planes, details


def halve(planes: np.ndarray) -> np.ndarray:
    """The next approximation of the rbio3.1 wavelet, scaled to keep the mean."""
    step = _filter(planes.shape[-1], _SPLINE, 2)
    return step @ planes @ step.T


def average_pairs(planes: np.ndarray) -> np.ndarray:
    """The next approximation of the Haar wavelet, scaled to keep the mean."""
    step = _filter(planes.shape[-1], tuple(_LOW), 2)
    return step @ planes @ step.T


def derivatives(planes: np.ndarray, stride: int) -> np.ndarray:
    """Framelet responses dx, dy, dxx, dxy, dyy: (..., side, side) to (..., 5, s, s)."""
    filters = [_filter(planes.shape[-1], taps, stride) for taps in (_SMOOTH, _SLOPE, _CURVE)]
    across = [planes @ matrix.T for matrix in filters]
    side = len(filters[0])
    responses = np.empty((*planes.shape[:-2], 5, side, side), np.float32)
    for index, (x, y) in enumerate([(1, 0), (0, 1), (2, 0), (1, 1), (0, 2)]):
        np.matmul(filters[y], across[x], out=responses[..., index, :, :])
    return responses


@cache
def _db2(side: int) -> np.ndarray:
    return np.vstack(pywt.dwt(np.eye(side), "db2", "symmetric", axis=0)).astype(np.float32)


@cache
def _filter(side: int, taps: tuple[float, ...], stride: int) -> np.ndarray:
    """The matrix that correlates a signal with `taps`, mirrored at its ends."""
    margin = (len(taps) - 1) // 2
    padded = np.pad(np.eye(side), ((margin, margin), (0, 0)), "symmetric")
    windows = np.lib.stride_tricks.sliding_window_view(padded, len(taps), axis=0)
    return (windows[::stride] @ taps).astype(np.float32)
