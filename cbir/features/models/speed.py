"""How fast this computer would run a model that it may not have downloaded."""

from functools import cache
from timeit import repeat

import numpy as np

from cbir.features.models.catalogue import Model
from cbir.features.models.embed import session_of

_TOKENS, _WIDTH = 256, 384
_TRIES = 12


def seconds_per_picture(model: Model, cores: int) -> float:
    return model.cost * _seconds_per_block() / cores


@cache
def _seconds_per_block() -> float:
    """Time a transformer's feed-forward block, made of the 8-bit products that the models use."""
    from cbir.features.models.graph import Graph, Linear
    from cbir.features.models.transformer import Mlp, Norm, add_mlp

    def ones(*shape: int) -> np.ndarray:
        return np.ones(shape, np.float32)

    sizes = (4 * _WIDTH, _WIDTH), (_WIDTH, 4 * _WIDTH)
    expand, contract = (Linear(ones(*size), ones(size[0])) for size in sizes)
    block = Mlp(Norm(ones(_WIDTH), ones(_WIDTH)), expand, contract, "none")
    graph = Graph(np.float32, (1, _TOKENS, _WIDTH))
    built = graph.finish(add_mlp(graph, graph.input, block, _TOKENS), _WIDTH, _TOKENS)
    session, tokens = session_of(built.SerializeToString(), 1), ones(1, _TOKENS, _WIDTH)
    return min(repeat(lambda: session.run(None, {graph.input: tokens}), number=1, repeat=_TRIES))
