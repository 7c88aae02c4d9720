"""The publishers' checkpoints as graphs: DINOv2 (Oquab et al., 2024) and SigLIP 2 (Tschannen
et al., 2025). Tensor names are those of `transformers`; sizes come from the tensors' shapes.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from onnx import ModelProto, TensorProto
from safetensors import safe_open

from cbir.features.models.catalogue import SIDE
from cbir.features.models.graph import Graph, Linear
from cbir.features.models.segment import REGIONS
from cbir.features.models.transformer import (
    Attention,
    Block,
    Mlp,
    Norm,
    add_mlp,
    attend,
    encode,
    normalise,
)

_WORDS_AT_ONCE = 4096


@dataclass(frozen=True)
class Checkpoint:
    """The tensors of a safetensors file whose names start with `prefix`."""

    path: Path
    prefix: str = ""
    quantised: bool = True

    def under(self, name: str) -> "Checkpoint":
        return replace(self, prefix=f"{self.prefix}{name}.")

    def tensor(self, name: str, rows: slice = slice(None)) -> np.ndarray:
        # Opened each time: pages of a mapped file would count as our memory until it is closed.
        with safe_open(self.path, "numpy") as file:
            return file.get_slice(self.prefix + name)[rows]

    def shape(self, name: str) -> list[int]:
        with safe_open(self.path, "numpy") as file:
            return file.get_slice(self.prefix + name).get_shape()

    def linear(self, name: str) -> Linear:
        return Linear(self.tensor(f"{name}.weight"), self.tensor(f"{name}.bias"), self.quantised)

    def norm(self, name: str) -> Norm:
        return Norm(self.tensor(f"{name}.weight"), self.tensor(f"{name}.bias"))

    def layers(self, name: str) -> list["Checkpoint"]:
        stack = self.under(name)
        with safe_open(self.path, "numpy") as file:
            names = file.keys()
        inside = [key.removeprefix(stack.prefix) for key in names if key.startswith(stack.prefix)]
        return [stack.under(str(i)) for i in range(len({key.split(".")[0] for key in inside}))]


def dinov2_image(model: Checkpoint) -> ModelProto:
    """(224, 224, 3) uint8 pixels to the class token, then the patch tokens, all normalised."""
    graph = Graph(np.uint8, (SIDE, SIDE, 3))
    projection = model.linear("embeddings.patch_embeddings.projection")
    grid = SIDE // projection.weight.shape[-1]
    positions = model.tensor("embeddings.position_embeddings")[0]
    patches = _embed_patches(
        graph,
        projection,
        _resample_positions(positions[1:], grid),
        mean=(0.485, 0.456, 0.406),
        deviation=(0.229, 0.224, 0.225),
    )
    x = graph.op("Concat", model.tensor("embeddings.cls_token") + positions[0], patches, axis=1)
    blocks = [_dinov2_block(layer) for layer in model.layers("encoder.layer")]
    x = encode(graph, x, blocks, tokens=1 + grid**2)
    x = normalise(graph, x, model.norm("layernorm"))
    return graph.finish(x, positions.shape[1], 1 + grid**2)


def siglip_image(model: Checkpoint) -> ModelProto:
    """(224, 224, 3) uint8 pixels to the attention-pooling head's output, then its inputs."""
    tower = model.under("vision_model")
    graph = Graph(np.uint8, (SIDE, SIDE, 3))
    positions = tower.tensor("embeddings.position_embedding.weight")
    projection = tower.linear("embeddings.patch_embedding")
    x = _embed_patches(graph, projection, positions, mean=(0.5,) * 3, deviation=(0.5,) * 3)
    x = encode(graph, x, _siglip_blocks(tower), tokens=len(positions))
    patches = normalise(graph, x, tower.norm("post_layernorm"))

    head = tower.under("head")
    x = attend(graph, graph.constant(head.tensor("probe")), patches, _siglip_pooling(head))
    x = add_mlp(graph, x, _siglip_mlp(head, "layernorm"), tokens=1)
    x = graph.op("Concat", x, patches, axis=1)
    return graph.finish(x, positions.shape[1], 1 + len(positions))


def siglip_regions(model: Checkpoint) -> ModelProto:
    """Each region's mean token to a vector that can be compared with words.

    It is the pooling head with even attention within the region, and none outside it (after
    TextRegion, Xiao et al., 2025). Attention is then a mean, which commutes with the values.
    """
    head = model.under("vision_model").under("head")
    pooling = _siglip_pooling(head)
    width = len(pooling.value.bias)
    graph = Graph(np.float32, (1, REGIONS, width))
    x = graph.linear(graph.linear(graph.input, pooling.value), pooling.output)
    return graph.finish(add_mlp(graph, x, _siglip_mlp(head, "layernorm"), REGIONS), width, REGIONS)


def siglip_text(model: Checkpoint) -> ModelProto:
    """(1, 64, width) word vectors to the last token's projection. Padding is not masked."""
    tower = model.under("text_model")
    positions = tower.tensor("embeddings.position_embedding.weight")
    graph = Graph(np.float32, (1, *positions.shape))
    x = graph.op("Add", graph.input, positions)
    x = encode(graph, x, _siglip_blocks(tower), tokens=len(positions), keep=-1)
    x = normalise(graph, x, tower.norm("final_layer_norm"))
    head = tower.linear("head")
    return graph.finish(graph.linear(x, head), len(head.bias))


def siglip_words(model: Checkpoint) -> np.ndarray:
    """The vocabulary's vectors as records: a word's vector is its int8 `levels` times `step`.

    They stay outside the graph, so that a query reads 64 rows instead of 256,000.
    """
    name = "text_model.embeddings.token_embedding.weight"
    count, width = model.shape(name)
    words = np.empty(count, [("step", "<f4", (1,)), ("levels", "i1", (width,))])
    for start in range(0, count, _WORDS_AT_ONCE):
        rows = slice(start, min(start + _WORDS_AT_ONCE, count))
        vectors = model.tensor(name, rows)
        step = np.maximum(np.abs(vectors).max(axis=1, keepdims=True), np.float32(1e-20)) / 127
        words["step"][rows], words["levels"][rows] = step, np.rint(vectors / step)
    return words


IMAGE_TOWERS: dict[str, Callable[[Checkpoint], ModelProto]] = {
    "dinov2": dinov2_image,
    "siglip2": siglip_image,
}


def _embed_patches(
    graph: Graph,
    projection: Linear,
    positions: np.ndarray,
    mean: Sequence[float],
    deviation: Sequence[float],
) -> str:
    """The publisher's normalisation and strided convolution, as one float32 product."""
    width, _, patch, _ = projection.weight.shape
    grid = SIDE // patch
    weight = projection.weight.transpose(0, 2, 3, 1) / np.array(deviation)
    bias = projection.bias - (weight * np.array(mean)).sum(axis=(1, 2, 3))
    x = graph.op("Reshape", graph.input, np.array([grid, patch, grid, patch * 3]))
    x = graph.op("Transpose", x, perm=[0, 2, 1, 3])
    x = graph.op("Reshape", x, np.array([1, grid**2, -1]))
    x = graph.op("Cast", x, to=TensorProto.FLOAT)
    x = graph.op("MatMul", x, (weight.reshape(width, -1).T / 255).astype(np.float32))
    return graph.op("Add", x, (positions + bias).astype(np.float32))


def _resample_positions(positions: np.ndarray, grid: int) -> np.ndarray:
    """Shrink a square of position vectors as PyTorch's bicubic `interpolate` does.

    That is Keys's kernel with a = -0.75 and no anti-aliasing, which Pillow does not offer.
    """
    side = round(len(positions) ** 0.5)
    centres = (np.arange(grid)[:, None] + 0.5) * side / grid - 0.5
    taps = np.floor(centres).astype(int) + np.arange(-1, 3)
    d = np.abs(taps - centres)
    weights = np.where(d <= 1, (1.25 * d - 2.25) * d**2 + 1, -0.75 * (((d - 5) * d + 8) * d - 4))
    matrix = np.zeros((grid, side))
    np.add.at(matrix, (np.arange(grid)[:, None], taps.clip(0, side - 1)), weights)
    return np.kron(matrix, matrix) @ positions


def _dinov2_block(layer: Checkpoint) -> Block:
    """The layer scales are folded into the products that come before them."""
    attention = Attention(
        query=layer.linear("attention.attention.query"),
        key=layer.linear("attention.attention.key"),
        value=layer.linear("attention.attention.value"),
        output=layer.linear("attention.output.dense").scaled(layer.tensor("layer_scale1.lambda1")),
    )
    contract = layer.linear("mlp.fc2").scaled(layer.tensor("layer_scale2.lambda1"))
    mlp = Mlp(layer.norm("norm2"), layer.linear("mlp.fc1"), contract, gelu="none")
    return Block(layer.norm("norm1"), attention, mlp)


def _siglip_blocks(tower: Checkpoint) -> list[Block]:
    """The first block stays in float32. Rounding there causes most of the error in the middle
    blocks, where it can change which patch the model turns into a store of global information.
    """
    first, *others = tower.layers("encoder.layers")
    return [
        Block(
            layer.norm("layer_norm1"),
            Attention(*(layer.linear(f"self_attn.{part}_proj") for part in ("q", "k", "v", "out"))),
            _siglip_mlp(layer, "layer_norm2"),
        )
        for layer in (replace(first, quantised=False), *others)
    ]


def _siglip_pooling(head: Checkpoint) -> Attention:
    weights = np.split(head.tensor("attention.in_proj_weight"), 3)
    biases = np.split(head.tensor("attention.in_proj_bias"), 3)
    query, key, value = map(Linear, weights, biases, [head.quantised] * 3)
    return Attention(query, key, value, head.linear("attention.out_proj"))


def _siglip_mlp(layer: Checkpoint, norm: str) -> Mlp:
    return Mlp(layer.norm(norm), layer.linear("mlp.fc1"), layer.linear("mlp.fc2"), gelu="tanh")
