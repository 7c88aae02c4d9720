import numpy as np
import pytest
from PIL import Image

from cbir.features import regions
from cbir.features.oklab import oklab
from cbir.ranking import emd


def awkward_pixels(side):
    noise = np.random.default_rng(0).integers(0, 256, (3, side, side, 3), np.uint8)
    flat = [np.full_like(noise[0], colour) for colour in (0, 255, (0, 0, 255))]
    return np.stack([*noise, *flat, noise[0] // 128 * 255])


@pytest.mark.parametrize("side", [128, 160, 192])
def test_rows_are_finite_and_independent_of_the_batch(side):
    lab = oklab(awkward_pixels(side))
    together = regions.describe(lab)
    assert {name: rows.shape[1:] for name, rows in together.items()} == regions.FIELDS
    for name, rows in together.items():
        assert rows.dtype == np.float16
        assert np.isfinite(rows).all()
        alone = np.concatenate([regions.describe(one[None])[name] for one in lab])
        assert alone.tobytes() == rows.tobytes()


def test_weights_sum_to_one_and_only_labelled_regions_have_any(described):
    for signature, blocks in zip(described["regions"], described["blocks"], strict=True):
        assert signature[:, 0].sum(dtype=float) == pytest.approx(1, abs=2e-3)
        assert set(np.flatnonzero(signature[:, 0])) == set(blocks[-1].ravel())


def test_no_region_spans_two_colours(describe):
    flag = Image.new("RGB", (120, 120), "red")
    flag.paste("blue", (60, 0, 120, 120))
    left, right = np.hsplit(describe([flag])["blocks"][0, -1], 2)
    assert not set(left.ravel()) & set(right.ravel())


def test_a_mirror_image_is_the_nearest_picture(describe, photos, described):
    mirrored = describe([photo.transpose(Image.Transpose.FLIP_LEFT_RIGHT) for photo in photos])
    for row, query in enumerate(mirrored["regions"]):
        assert emd.distances(query, described["regions"]).argmin() == row


def test_texture_tells_apart_pictures_of_one_colour(describe):
    def stripes(period, phase):
        wave = 128 + 100 * np.sin((np.arange(256) + phase) * 2 * np.pi / period)
        return Image.fromarray(np.tile(wave, (256, 1)).astype(np.uint8))

    others = [stripes(10, 3), stripes(24, 0), stripes(10, 0).rotate(90)]
    query, *rest = describe([stripes(10, 0), *others])["regions"]
    shifted, coarser, turned = emd.distances(query, np.array(rest))
    assert 2 * shifted < min(coarser, turned)
