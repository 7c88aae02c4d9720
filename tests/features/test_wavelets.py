import numpy as np
import pywt
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

from cbir.features import wavelets


def noise(side):
    return np.random.default_rng(side).random((2, 3, side, side), np.float32)


@settings(max_examples=10)
@given(st.integers(48, 140))
def test_decomposition_equals_pywavelets(side):
    planes = noise(side)
    _, *coarse_first = pywt.wavedec2(planes, "db2", level=4)
    for ours, theirs in zip(wavelets.decompose(planes, 4), coarse_first[::-1], strict=True):
        np.testing.assert_allclose(ours, np.stack(theirs, 2), atol=2e-5)


def test_halving_equals_the_approximations_of_pywavelets():
    planes = noise(64)
    # PyWavelets adds one coefficient at each end for a filter of four taps.
    spline = pywt.dwt2(planes[..., 1:-1, 1:-1], "rbio3.1")[0]
    np.testing.assert_allclose(
        2 * wavelets.halve(planes)[..., 1:-1, 1:-1], spline[..., 1:-1, 1:-1], atol=1e-5
    )
    haar = pywt.dwt2(planes, "haar")[0]
    np.testing.assert_allclose(2 * wavelets.average_pairs(planes), haar, atol=1e-5)


def test_halving_keeps_a_flat_plane_flat_up_to_its_border():
    np.testing.assert_allclose(wavelets.halve(np.full((64, 64), 0.5, np.float32)), 0.5, atol=1e-6)


def test_derivatives_equal_scipys_correlations():
    plane = noise(64)[0, 0]
    smooth, slope, curve = [0.25, 0.5, 0.25], [-0.5, 0, 0.5], [1, -2, 1]
    pairs = [(smooth, slope), (slope, smooth), (smooth, curve), (slope, slope), (curve, smooth)]
    expected = np.array([ndimage.correlate(plane, np.outer(y, x)) for y, x in pairs])
    np.testing.assert_allclose(wavelets.derivatives(plane, 1), expected, atol=1e-6)
    np.testing.assert_allclose(wavelets.derivatives(plane, 2), expected[:, ::2, ::2], atol=1e-6)
