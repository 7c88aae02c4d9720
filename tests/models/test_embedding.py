import subprocess
import sys

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from PIL import Image
from skimage import data

from cbir.errors import CbirError
from cbir.features.models import MODELS, embed_image, embed_images, embed_text
from models import tiny

pytestmark = pytest.mark.usefixtures("built_home")
both_models = pytest.mark.parametrize("name", tiny.WEIGHTS)


def cosine(unit, other):
    return unit @ other / np.linalg.norm(other)


def published_pixels(name, image):
    """The whole frame, through the publisher's filter."""
    kind = {"siglip2": Image.Resampling.BILINEAR, "dinov2": Image.Resampling.BICUBIC}[name]
    return np.asarray(image.resize((224, 224), kind))


@pytest.fixture(scope="module")
def pictures():
    cat, astronaut = Image.fromarray(data.chelsea()), Image.fromarray(data.astronaut())
    return [cat, astronaut.resize((131, 197)), Image.new("RGB", (50, 50), "white")]


@both_models
def test_pictures_match_the_reference(name, pictures):
    rows = embed_images(MODELS[name], pictures)
    assert (rows.dtype, rows.shape) == (np.float32, (3, tiny.WIDTH))
    for row, picture in zip(rows, pictures, strict=True):
        pixels = published_pixels(name, picture)
        assert cosine(row, tiny.IMAGE_TOWERS[name](tiny.WEIGHTS[name], pixels)[0]) > 0.999


@both_models
def test_a_region_pools_the_tokens_that_it_covers(name, pictures):
    found, weights = embed_image(MODELS[name], pictures[0]), tiny.WEIGHTS[name]
    tokens = tiny.IMAGE_TOWERS[name](weights, published_pixels(name, pictures[0]))[1:]
    assert set(found.numbers.ravel()) == set(range(16))
    for number, vector in enumerate(found.regions):
        own = tokens[found.numbers.ravel() == number]
        pooled = tiny.siglip2_head(weights, own, True) if name == "siglip2" else own.mean(0)
        assert cosine(vector, pooled) > 0.995


@pytest.mark.parametrize("axis", [0, 1])
def test_a_panorama_is_seen_in_tiles_that_keep_their_places(pictures, axis):
    squares = [np.asarray(each.resize((224, 224))) for each in (*pictures, pictures[0])]
    panorama, tiles = Image.fromarray(np.concatenate(squares, axis)), np.roll((4, 1), axis)
    found = embed_image(MODELS["dinov2"], panorama, tiles=tuple(tiles))
    alone = embed_images(MODELS["dinov2"], [Image.fromarray(each) for each in squares])
    assert cosine(found.whole, alone.mean(0)) > 0.9999
    tokens = [tiny.dinov2_image(tiny.WEIGHTS["dinov2"], x)[1:].reshape(7, 7, -1) for x in squares]
    for number, vector in enumerate(found.regions):
        assert cosine(vector, np.concatenate(tokens, axis)[found.numbers == number].mean(0)) > 0.995
    assert embed_image(MODELS["dinov2"], panorama).numbers.shape == tuple(np.roll((21, 7), axis))


@both_models
def test_a_row_depends_on_neither_its_batch_nor_the_threads(name, pictures):
    alone = np.vstack([embed_images(MODELS[name], [picture]) for picture in pictures])
    assert np.array_equal(embed_images(MODELS[name], pictures[::-1])[::-1], alone)
    assert np.array_equal(embed_images(MODELS[name], pictures, threads=2), alone)


@both_models
@settings(derandomize=True, deadline=None, max_examples=15)
@given(st.integers(1, 700), st.integers(1, 700), st.integers(0, 255))
@example(1, 1, 0)
@example(60_000, 1, 255)
def test_any_shape_gives_a_unit_row(name, width, height, grey):
    row = embed_images(MODELS[name], [Image.new("RGB", (width, height), (grey,) * 3)])
    assert np.linalg.norm(row) == pytest.approx(1, abs=1e-5)


def test_no_pictures_give_no_rows():
    assert embed_images(MODELS["dinov2"], []).shape == (0, tiny.WIDTH)


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        (" Red\n BUS ", [3, 4, 1] + [0] * 61),
        ("雪山", [6, 1] + [0] * 62),
        ("horse " * 9999, [5] * 63 + [1]),
    ],
    ids=["lower-cased and padded", "other script", "cut short"],
)
def test_text_matches_the_reference(text, tokens):
    expected = tiny.siglip2_text(tiny.WEIGHTS["siglip2"], tokens)
    assert cosine(embed_text("siglip2", text), expected) > 0.9995


def test_case_and_spacing_change_nothing_but_words_do():
    assert np.array_equal(embed_text("siglip2", "RED\tBus"), embed_text("siglip2", "red bus"))
    assert not np.array_equal(embed_text("siglip2", "red horse"), embed_text("siglip2", "red bus"))


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.text().filter(str.split))
@example("caf\udce9 \0")
def test_any_text_gives_a_unit_vector(text):
    assert np.linalg.norm(embed_text("siglip2", text)) == pytest.approx(1, abs=1e-5)


@pytest.mark.parametrize(
    ("name", "text", "remedy"),
    [
        ("dinov2", "bus", "siglip2"),
        ("siglip2", " \n", "Type"),
        ("clip", "bus", "dinov2 or siglip2"),
    ],
)
def test_mistakes_name_the_remedy(name, text, remedy):
    with pytest.raises(CbirError, match=remedy):
        embed_text(name, text)


def test_importing_loads_no_heavy_library():
    code = "import sys, cbir.features.models; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"onnx", "onnxruntime", "huggingface_hub", "tokenizers", "scipy"} & set(loaded)
