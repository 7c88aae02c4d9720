"""Tiny random models in the publishers' layouts, and their forward passes in plain numpy."""

import numpy as np
from scipy.special import erf, softmax
from tokenizers import Tokenizer, models, pre_tokenizers, processors

WIDTH, HEADS, DEPTH, PATCH = 128, 2, 3, 32
WORDS = ["<pad>", "<eos>", "<unk>", "red", "bus", "horse", "雪山"]
VOCABULARY = 5000  # more than the converter reads at once


def _random(shapes):
    rng = np.random.default_rng(0)
    tensors = {}
    for name, shape in shapes.items():
        values = rng.normal(size=shape)
        if name.endswith("bias"):
            values *= 0.2
        elif len(shape) == 1:
            values = 1 + 0.3 * values
        elif not any(part in name for part in ("position", "token", "probe")):
            values /= np.sqrt(np.prod(shape[1:]))
        tensors[name] = values.astype(np.float32)
    return tensors


def _layer(name, *shape):
    return {f"{name}.weight": shape, f"{name}.bias": shape[:1]}


def _mlp(name):
    return _layer(f"{name}.mlp.fc1", 256, WIDTH) | _layer(f"{name}.mlp.fc2", WIDTH, 256)


def dinov2_weights():
    shapes = {
        "embeddings.cls_token": (1, 1, WIDTH),
        "embeddings.position_embeddings": (1, 1 + 10 * 10, WIDTH),
        **_layer("embeddings.patch_embeddings.projection", WIDTH, 3, PATCH, PATCH),
        **_layer("layernorm", WIDTH),
    }
    for name in (f"encoder.layer.{i}" for i in range(DEPTH)):
        shapes |= _mlp(name)
        for part in ("attention.query", "attention.key", "attention.value", "output.dense"):
            shapes |= _layer(f"{name}.attention.{part}", WIDTH, WIDTH)
        for n in (1, 2):
            shapes |= _layer(f"{name}.norm{n}", WIDTH) | {
                f"{name}.layer_scale{n}.lambda1": (WIDTH,)
            }
    return _random(shapes)


def siglip2_weights():
    shapes = {
        "vision_model.embeddings.position_embedding.weight": (7 * 7, WIDTH),
        **_layer("vision_model.embeddings.patch_embedding", WIDTH, 3, PATCH, PATCH),
        **_layer("vision_model.post_layernorm", WIDTH),
        "vision_model.head.probe": (1, 1, WIDTH),
        "vision_model.head.attention.in_proj_weight": (3 * WIDTH, WIDTH),
        "vision_model.head.attention.in_proj_bias": (3 * WIDTH,),
        **_layer("vision_model.head.attention.out_proj", WIDTH, WIDTH),
        **_layer("vision_model.head.layernorm", WIDTH),
        **_mlp("vision_model.head"),
        "text_model.embeddings.token_embedding.weight": (VOCABULARY, WIDTH),
        "text_model.embeddings.position_embedding.weight": (64, WIDTH),
        **_layer("text_model.final_layer_norm", WIDTH),
        **_layer("text_model.head", WIDTH, WIDTH),
    }
    for tower in ("vision_model", "text_model"):
        for name in (f"{tower}.encoder.layers.{i}" for i in range(DEPTH)):
            shapes |= _mlp(name)
            for part in ("q", "k", "v", "out"):
                shapes |= _layer(f"{name}.self_attn.{part}_proj", WIDTH, WIDTH)
            for n in (1, 2):
                shapes |= _layer(f"{name}.layer_norm{n}", WIDTH)
    return _random(shapes)


def save_tokenizer(path):
    vocabulary = {word: number for number, word in enumerate(WORDS)}
    tokenizer = Tokenizer(models.WordLevel(vocabulary, unk_token="<unk>"))
    tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    tokenizer.post_processor = processors.TemplateProcessing([{"seq": "A"}, {"ids": [1]}])
    tokenizer.save(str(path))


def _linear(w, name, x):
    return x @ w[f"{name}.weight"].T + w[f"{name}.bias"]


def _norm(w, name, x):
    x = (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-6)
    return x * w[f"{name}.weight"] + w[f"{name}.bias"]


def _attention(query, key, value):
    heads = zip(*(np.split(x, HEADS, axis=1) for x in (query, key, value)), strict=True)
    return np.hstack([softmax(q @ k.T / np.sqrt(q.shape[1]), axis=1) @ v for q, k, v in heads])


def _patches(w, name, pixels):
    corners = range(0, 224, PATCH)
    tiles = [pixels[y : y + PATCH, x : x + PATCH] for y in corners for x in corners]
    return np.einsum("tyxc,ocyx->to", tiles, w[f"{name}.weight"]) + w[f"{name}.bias"]


def _bicubic(rows, count):
    """Cubic convolution along the first axis, one output at a time, with a = -0.75."""
    a, result = -0.75, []
    for i in range(count):
        centre = (i + 0.5) * len(rows) / count - 0.5
        total = 0
        for j in range(-2, len(rows) + 2):
            d, row = abs(j - centre), rows[min(max(j, 0), len(rows) - 1)]
            if d <= 1:
                total += row * ((a + 2) * d**3 - (a + 3) * d**2 + 1)
            elif d < 2:
                total += row * a * (d**3 - 5 * d**2 + 8 * d - 4)
        result.append(total)
    return np.array(result)


def dinov2_image(w, pixels):
    pixels = (pixels / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    positions = w["embeddings.position_embeddings"][0]
    grid = [_bicubic(row, 7) for row in _bicubic(positions[1:].reshape(10, 10, -1), 7)]
    patches = _patches(w, "embeddings.patch_embeddings.projection", pixels) + np.vstack(grid)
    x = np.vstack([w["embeddings.cls_token"][0] + positions[0], patches])
    for name in (f"encoder.layer.{i}" for i in range(DEPTH)):
        h = _norm(w, f"{name}.norm1", x)
        parts = ("query", "key", "value")
        h = _attention(*(_linear(w, f"{name}.attention.attention.{part}", h) for part in parts))
        x = x + _linear(w, f"{name}.attention.output.dense", h) * w[f"{name}.layer_scale1.lambda1"]
        h = _linear(w, f"{name}.mlp.fc1", _norm(w, f"{name}.norm2", x))
        h = h * (1 + erf(h / np.sqrt(2))) / 2
        x = x + _linear(w, f"{name}.mlp.fc2", h) * w[f"{name}.layer_scale2.lambda1"]
    return _norm(w, "layernorm", x)


def _siglip_mlp(w, name, norm, x):
    h = _linear(w, f"{name}.mlp.fc1", _norm(w, f"{name}.{norm}", x))
    h = h * (1 + np.tanh(np.sqrt(2 / np.pi) * (h + 0.044715 * h**3))) / 2
    return x + _linear(w, f"{name}.mlp.fc2", h)


def _siglip_encoder(w, tower, x):
    x = x + w[f"{tower}.embeddings.position_embedding.weight"]
    for name in (f"{tower}.encoder.layers.{i}" for i in range(DEPTH)):
        h = _norm(w, f"{name}.layer_norm1", x)
        h = _attention(*(_linear(w, f"{name}.self_attn.{part}_proj", h) for part in "qkv"))
        x = _siglip_mlp(w, name, "layer_norm2", x + _linear(w, f"{name}.self_attn.out_proj", h))
    return x


def siglip2_image(w, pixels):
    x = _patches(w, "vision_model.embeddings.patch_embedding", pixels / 127.5 - 1)
    x = _norm(w, "vision_model.post_layernorm", _siglip_encoder(w, "vision_model", x))
    return np.vstack([siglip2_head(w, x), x])


def siglip2_head(w, tokens, is_even=False):
    head = "vision_model.head"
    x = np.vstack([w[f"{head}.probe"][0], tokens])
    x = x @ w[f"{head}.attention.in_proj_weight"].T + w[f"{head}.attention.in_proj_bias"]
    query, key, value = np.split(x, 3, axis=1)
    query = query[:1] * (not is_even)
    x = _linear(w, f"{head}.attention.out_proj", _attention(query, key[1:], value[1:]))
    return _siglip_mlp(w, head, "layernorm", x)[0]


def siglip2_text(w, tokens):
    x = w["text_model.embeddings.token_embedding.weight"][tokens].astype(float)
    x = _norm(w, "text_model.final_layer_norm", _siglip_encoder(w, "text_model", x))
    return _linear(w, "text_model.head", x[-1])


WEIGHTS = {"dinov2": dinov2_weights(), "siglip2": siglip2_weights()}
IMAGE_TOWERS = {"dinov2": dinov2_image, "siglip2": siglip2_image}
