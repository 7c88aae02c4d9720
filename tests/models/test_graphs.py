import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from cbir.features.models import towers
from cbir.features.models.graph import Graph, Linear, quantise_weights
from models import tiny


def run(graph, inputs):
    import onnxruntime

    return onnxruntime.InferenceSession(graph.SerializeToString()).run(None, {"input": inputs})[0]


def run_layer(build, x):
    """The first token's output."""
    graph = Graph(np.float32, x.shape)
    first = graph.op("Gather", build(graph), np.array([0]), axis=1)
    return run(graph.finish(first, 32), x).ravel()


def relative_error(found, expected):
    return np.linalg.norm(found - expected) / np.linalg.norm(expected)


@pytest.fixture
def layer():
    rng = np.random.default_rng(0)
    return Linear(rng.standard_normal((32, 256), np.float32), rng.standard_normal(32, np.float32))


@pytest.mark.parametrize("name", tiny.WEIGHTS)
def test_float_image_towers_equal_the_reference(published, name):
    pixels = np.random.default_rng(1).integers(0, 256, (224, 224, 3), np.uint8)
    checkpoint = towers.Checkpoint(published[name] / "model.safetensors", quantised=False)
    found = run(towers.IMAGE_TOWERS[name](checkpoint), pixels)[0]
    assert relative_error(found, tiny.IMAGE_TOWERS[name](tiny.WEIGHTS[name], pixels)) < 1e-5


def test_float_text_tower_equals_the_reference(published):
    weights = tiny.WEIGHTS["siglip2"]
    tokens = np.random.default_rng(1).integers(0, tiny.VOCABULARY, 64)
    checkpoint = towers.Checkpoint(published["siglip2"] / "model.safetensors", quantised=False)
    words = weights["text_model.embeddings.token_embedding.weight"][tokens]
    found = run(towers.siglip_text(checkpoint), words[None]).ravel()
    assert relative_error(found, tiny.siglip2_text(weights, tokens)) < 1e-5


def test_every_word_vector_is_kept_to_half_a_step(published):
    words = towers.siglip_words(towers.Checkpoint(published["siglip2"] / "model.safetensors"))
    exact = tiny.WEIGHTS["siglip2"]["text_model.embeddings.token_embedding.weight"]
    half_step = np.abs(exact).max(axis=1, keepdims=True) / 253
    assert (np.abs(words["step"] * words["levels"] - exact) <= half_step).all()


@settings(derandomize=True, deadline=None, max_examples=60)
@given(arrays(np.float32, (3, 16), elements=st.floats(-1024, 1024, width=32)))
def test_weights_round_to_nearest_and_cannot_saturate_16_bits(weight):
    levels, scale = quantise_weights(weight)
    assert (np.abs(levels * scale - weight.T) <= 0.501 * scale).all()
    pairs = levels.astype(int).reshape(-1, 2, 3)
    assert 255 * np.maximum(pairs, 0).sum(axis=1).max() <= 32767
    assert 255 * np.minimum(pairs, 0).sum(axis=1).min() >= -32768


@pytest.mark.parametrize("tokens", [1, 20])
def test_the_largest_products_do_not_saturate_on_this_processor(tokens):
    layer = Linear(np.ones((32, 256), np.float32), np.zeros(32, np.float32))
    x = np.full((1, tokens, 256), 9, np.float32)
    found = run_layer(lambda graph: graph.linear_after_gelu(graph.input, layer, tokens), x)
    np.testing.assert_allclose(found, 9 * 256, rtol=0.01)


def test_a_huge_token_does_not_drown_the_others(layer):
    x = np.random.default_rng(2).standard_normal((1, 20, 256), np.float32).clip(-0.16)
    x[0, 7, 3] = 2000
    found = run_layer(lambda graph: graph.linear_after_gelu(graph.input, layer, 20), x)
    assert relative_error(found, layer.weight @ x[0, 0] + layer.bias) < 0.02


def test_a_huge_channel_does_not_drown_the_others(layer):
    x = np.random.default_rng(2).standard_normal((1, 20, 256), np.float32)
    x[0, 7, 3], x[0, 8, 3] = 60, -60
    found = run_layer(lambda graph: graph.linear(graph.input, layer), x)
    # One plain 8-bit scale for the range of 120 would leave an error of 0.14.
    assert relative_error(found, layer.weight @ x[0, 0] + layer.bias) < 0.06
