import numpy as np
import pytest
from PIL import Image

from cbir.features import blocks, regions
from cbir.features.oklab import oklab
from cbir.learn import emd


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
    for signature, planes in zip(described["regions"], described["blocks"], strict=True):
        assert signature[:, 0].sum(dtype=float) == pytest.approx(1, abs=2e-3)
        assert set(np.flatnonzero(signature[:, 0])) == set(planes[-1].ravel())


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

    others = [stripes(10.7, 3), stripes(24.7, 0), stripes(10.7, 0).rotate(90)]
    query, *rest = describe([stripes(10.7, 0), *others])["regions"]
    shifted, coarser, turned = emd.distances(query, np.array(rest))
    assert 2 * shifted < min(coarser, turned)


def test_patterns_equal_a_count_pixel_by_pixel():
    side = 2 * blocks.GRID
    light = np.random.default_rng(0).integers(0, 5, (side, side)).astype(np.float32) / 4
    expected = np.zeros((blocks.GRID, blocks.GRID, blocks.PATTERNS))
    for y, x in np.ndindex(side - 2, side - 2):
        patch = light[y : y + 3, x : x + 3].ravel()
        ring = patch[[0, 1, 2, 5, 8, 7, 6, 3]] > patch[4]
        changes = np.sum(ring != np.roll(ring, 1))
        expected[(y + 1) // 2, (x + 1) // 2, {4: 9, 6: 10, 8: 10}.get(changes, ring.sum())] += 1
    assert np.array_equal(blocks.patterns(light[None]).ravel(), expected.ravel())


def test_rankers_know_the_columns_of_a_signature():
    row = np.empty(regions.FIELDS["regions"][1])
    assert (len(row[emd.LOOK]), len(row[emd.PATTERNS])) == (blocks.SIZE, blocks.PATTERNS)


def test_rows_change_only_with_the_version(described):
    sizes = [np.abs(rows[0].astype(float)).mean() for rows in described.values()]
    assert (regions.VERSION, sizes) == (
        "regions-4",
        pytest.approx([1.5651, 1.4517, 0.3946], rel=5e-3),
    )
