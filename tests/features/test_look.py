import numpy as np
import pytest
import pywt
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from scipy import ndimage, stats
from skimage import data

from cbir.features import look
from cbir.features.color import moments
from cbir.features.look import FIELDS, GROUPS, SIDE
from cbir.features.oklab import oklab
from cbir.features.views import fit_view

Y, X = np.indices((SIDE, SIDE))


def describe(*pictures):
    return look.describe(oklab(np.stack(pictures).astype(np.uint8)))


def group(rows, field, name):
    parts = np.split(rows[field].astype(float), np.cumsum(list(GROUPS[field].values()))[:-1], 1)
    return dict(zip(GROUPS[field], parts, strict=True))[name]


def paint(pattern, dark=(30, 30, 30), light=(220, 220, 220)):
    share = pattern.astype(float)[..., None]
    return (1 - share) * dark + share * light


def waves(degrees, period=12):
    along = X * np.cos(np.radians(degrees)) + Y * np.sin(np.radians(degrees))
    return 0.5 + 0.5 * np.sin(2 * np.pi * along / period)


def blobs(seed, size=2):
    return ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=X.shape), size) > 0


def gap_ratio(rows):
    """How far the second row is from the first, as a share of how far the third is."""
    return np.linalg.norm(rows[1] - rows[0]) / np.linalg.norm(rows[2] - rows[0])


@pytest.fixture(scope="module")
def photos():
    return [
        look.square(Image.fromarray(x)) for x in (data.astronaut(), data.chelsea(), data.coffee())
    ]


def test_rows_have_the_declared_shapes(photos):
    rows = describe(*photos)
    assert {name: values.shape[1:] for name, values in rows.items()} == FIELDS
    assert all(values.dtype == np.float16 for values in rows.values())


@pytest.mark.parametrize("size", [(1, 1), (3, 2000), (500, 300)])
def test_any_picture_becomes_a_square(size):
    pixels = look.square(Image.new("RGB", size, (10, 20, 30)))
    np.testing.assert_array_equal(
        pixels, np.full((SIDE, SIDE, 3), (10, 20, 30), np.uint8), strict=True
    )


def test_a_row_is_the_same_to_the_bit_in_any_batch(photos):
    noise = np.random.default_rng(0).integers(0, 256, (14, SIDE, SIDE, 3))
    pictures = [*noise[:5], *photos, *noise[5:]]
    together = describe(*pictures)
    for size in (1, 2, 7):
        batches = [describe(*pictures[i : i + size]) for i in range(0, len(pictures), size)]
        for name, rows in together.items():
            np.testing.assert_array_equal(np.vstack([each[name] for each in batches]), rows)


colors = st.tuples(*[st.sampled_from([0, 1, 127, 254, 255])] * 3)


@pytest.mark.filterwarnings("error")
@settings(max_examples=20)
@given(colors, colors)
def test_extreme_pictures_give_finite_moderate_rows(dark, light):
    patterns = [X < 0, X < 64, X % 2, (X + Y) % 2, X % 4 < 2, X + Y == 0, blobs(0, 0), X / SIDE]
    for rows in describe(*(paint(each, dark, light) for each in patterns)).values():
        assert np.abs(rows).max() < 20


def test_moments_equal_scipys():
    planes = np.random.default_rng(0).gamma(2, size=(2, 3, 16, 16))
    flat = planes.reshape(2, 3, -1)
    expected = [flat.mean(-1), flat.std(-1), np.cbrt(stats.moment(flat, 3, axis=-1))]
    np.testing.assert_allclose(moments(planes), np.hstack(expected))


def test_the_classic_bands_equal_pywavelets(photos):
    _, *levels = pywt.wavedec2(oklab(photos[0][None])[0, 0], "db2", level=4)
    bands = [np.abs(band) for level in levels[::-1] for band in level]
    expected = [*map(np.mean, bands), *map(np.std, bands)]
    np.testing.assert_allclose(group(describe(photos[0]), "classic", "bands")[0], expected, 2e-3)


@pytest.mark.parametrize(
    ("field", "name"),
    [("color", x) for x in ("moments", "palette", "subject")]
    + [("texture", x) for x in ("strokes", "patterns", "shapes")],
)
def test_mirroring_hardly_matters(photos, field, name):
    rows = describe(photos[0], photos[0][:, ::-1], photos[1])
    # Not zero: the finest scale takes every second pixel, and a mirror swaps odd and even.
    assert gap_ratio(group(rows, field, name)) < 0.2


@pytest.mark.parametrize("degrees", [45, 90])
def test_patterns_and_shapes_tolerate_turning_and_strokes_notice_it(degrees):
    rows = describe(paint(waves(0)), paint(waves(degrees)), paint(blobs(0)))
    assert gap_ratio(group(rows, "texture", "patterns")) < 0.4
    assert gap_ratio(group(rows, "texture", "shapes")) < 0.4
    assert gap_ratio(group(rows, "texture", "strokes")) > 0.8


def test_the_subject_is_what_stands_out_in_the_middle():
    disc = np.hypot(X - 64, Y - 64) < 30
    red, yellow, green, blue = (200, 30, 30), (230, 210, 30), (40, 120, 40), (40, 60, 160)
    rows = describe(paint(disc, green, red), paint(disc, blue, red), paint(disc, green, yellow))
    assert (
        gap_ratio(group(rows, "color", "subject")) < 1 < gap_ratio(group(rows, "color", "palette"))
    )


def test_colour_finds_the_colours_and_texture_finds_the_pattern():
    lights = np.array([(240, 60, 50), (240, 220, 60), (80, 220, 90), (90, 130, 250), (220,) * 3])
    inks = [(light // 3, light) for light in lights]
    patterns = [waves(0), waves(90, 6), blobs(0, 1), blobs(1, 4), (X // 8 + Y // 8) % 2]
    rows = describe(*(paint(pattern, *ink) for ink in inks for pattern in patterns))
    ink_of, pattern_of = np.divmod(np.arange(25), 5)
    for name, truth in ("color", ink_of), ("texture", pattern_of):
        vectors = fit_view(name, rows[name]).apply(rows[name])
        nearest = (vectors @ vectors.T - 9 * np.eye(25)).argmax(1)
        assert np.mean(truth[nearest] == truth) >= 0.75, name


def test_rows_change_only_with_the_version():
    """Indexes keep their rows by VERSION. If this fails, raise it and record the new values."""
    rows = describe(paint(waves(30) * blobs(0), (20, 60, 90), (250, 180, 40)))
    recorded = [1.8936, 5.5418, 0.5452, 1.3055, 10.480, 0.9614, 0.4211, 0.2586, 0.5084, 1.5971]
    found = [np.linalg.norm(group(rows, field, name)) for field in GROUPS for name in GROUPS[field]]
    assert (look.VERSION, found) == ("4", pytest.approx(recorded, rel=2e-3))
