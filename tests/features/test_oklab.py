import numpy as np

from cbir.features.oklab import oklab


def test_matches_the_published_values_of_white_black_and_the_primaries():
    pixels = np.array([[[[255] * 3, [0] * 3, [255, 0, 0], [0, 255, 0], [0, 0, 255]]]], np.uint8)
    published = [
        [1, 0, 0],
        [0, 0, 0],
        [0.62796, 0.22486, 0.12585],
        [0.86644, -0.23389, 0.17950],
        [0.45201, -0.03246, -0.31153],
    ]
    np.testing.assert_allclose(oklab(pixels)[0, :, 0].T, published, atol=1e-4)


def test_greys_have_no_chroma_and_rise_in_lightness():
    lab = oklab(np.repeat(np.arange(256, dtype=np.uint8), 3).reshape(1, 1, 256, 3))[0, :, 0]
    assert np.all(np.diff(lab[0]) > 0)
    np.testing.assert_allclose(lab[1:], 0, atol=1e-6)
