"""The pre-norm transformer that every tower shares (Dosovitskiy et al., 2021).

A graph takes one picture or one phrase, so tokens have the shape (1, tokens, width). A picture
has enough tokens to keep a core busy, and its vector cannot depend on its neighbours in a batch.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cbir.features.models.graph import Graph, Linear

HEAD_WIDTH = 64
EPSILON = 1e-6


@dataclass(frozen=True)
class Norm:
    gain: np.ndarray
    bias: np.ndarray


@dataclass(frozen=True)
class Attention:
    query: Linear
    key: Linear
    value: Linear
    output: Linear


@dataclass(frozen=True)
class Mlp:
    norm: Norm
    expand: Linear
    contract: Linear
    gelu: str  # ONNX's name for the approximation: "none" or "tanh"


@dataclass(frozen=True)
class Block:
    norm: Norm
    attention: Attention
    mlp: Mlp


def normalise(graph: Graph, x: str, norm: Norm) -> str:
    return graph.op("LayerNormalization", x, norm.gain, norm.bias, epsilon=EPSILON)


def attend(graph: Graph, askers: str, x: str, attention: Attention) -> str:
    heads = len(attention.query.bias) // HEAD_WIDTH
    mixed = graph.op(
        "Attention",
        graph.linear(askers, attention.query),
        graph.linear(x, attention.key),
        graph.linear(x, attention.value),
        q_num_heads=heads,
        kv_num_heads=heads,
    )
    return graph.linear(mixed, attention.output)


def add_mlp(graph: Graph, x: str, mlp: Mlp, tokens: int) -> str:
    hidden = graph.linear(normalise(graph, x, mlp.norm), mlp.expand)
    hidden = graph.op("Gelu", hidden, approximate=mlp.gelu)
    return graph.op("Add", x, graph.linear_after_gelu(hidden, mlp.contract, tokens))


def encode(
    graph: Graph, x: str, blocks: Sequence[Block], tokens: int, keep: int | None = None
) -> str:
    """Run the blocks. With `keep`, the last block computes and returns that token alone."""
    for block in blocks:
        askers = normed = normalise(graph, x, block.norm)
        if keep is not None and block is blocks[-1]:
            x = graph.op("Gather", x, np.array([keep]), axis=1)
            askers = graph.op("Gather", normed, np.array([keep]), axis=1)
            tokens = 1
        x = graph.op("Add", x, attend(graph, askers, normed, block.attention))
        x = add_mlp(graph, x, block.mlp, tokens)
    return x
