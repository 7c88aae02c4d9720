"""Pictures, their regions and words to unit vectors. Nothing here touches the network."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from cbir.errors import CbirError
from cbir.features.models import segment
from cbir.features.models.cache import checked_path
from cbir.features.models.catalogue import (
    IMAGE_GRAPH,
    REGION_GRAPH,
    SIDE,
    TEXT_GRAPH,
    TEXT_TOKENS,
    TOKENIZER,
    WORD_VECTORS,
    Model,
    find_model,
)

if TYPE_CHECKING:
    from onnxruntime import InferenceSession
    from tokenizers import CompiledTokenizer

# A picture at least this many times as long as it is high, or the reverse, is cut into tiles.
_PANORAMA = 2.5
_TILE_ASPECT = 4 / 3
_MOST_TILES = 5
# The filter of each publisher's preprocessing.
_FILTERS = {"dinov2": Image.Resampling.BICUBIC, "siglip2": Image.Resampling.BILINEAR}
_MOST_CHARACTERS = 4096  # far more than 64 tokens hold; it bounds the tokenizer's work


@dataclass(frozen=True)
class Embedding:
    """A picture's unit vector (d,), its regions' (regions, d), and a grid of region numbers."""

    whole: np.ndarray
    regions: np.ndarray
    numbers: np.ndarray


def embed_image(
    model: Model, image: Image.Image, threads: int = 1, tiles: tuple[int, int] | None = None
) -> Embedding:
    """The model sees the whole frame of an upright RGB picture, squeezed into a square.

    With several `tiles` (rows, columns) it sees each, and the picture's vector is their mean.
    """
    rows, columns = tiles or tiles_for(*image.size)
    pixels = np.asarray(image.resize((SIDE * columns, SIDE * rows), _FILTERS[model.architecture]))
    squares = pixels.reshape(rows, SIDE, columns, SIDE, 3).swapaxes(1, 2).reshape(-1, SIDE, SIDE, 3)
    outputs = np.array([_run(_session(model, IMAGE_GRAPH, threads), each) for each in squares])
    side = round((outputs.shape[1] - 1) ** 0.5)
    tokens = outputs[:, 1:].reshape(rows, columns, side, side, -1).swapaxes(1, 2)
    tokens = tokens.reshape(rows * side, columns * side, -1)
    numbers = segment.segment(tokens)
    regions = segment.mean_tokens(tokens, numbers)
    if model.has_text:
        regions = _run(_session(model, REGION_GRAPH, threads), regions[None])
    whole = segment.unit(segment.unit(outputs[:, 0]).sum(0))
    return Embedding(whole, segment.unit(regions), numbers)


def embed_images(model: Model, images: Sequence[Image.Image], threads: int = 1) -> np.ndarray:
    """The whole pictures' float32 rows, (n, dimensions). Rows are independent."""
    rows = [embed_image(model, image, threads).whole for image in images]
    return np.array(rows, np.float32).reshape(-1, model.dimensions)


def tiles_for(width: int, height: int) -> tuple[int, int]:
    aspect = max(width, height) / min(width, height)
    count = 1 if aspect < _PANORAMA else min(round(aspect / _TILE_ASPECT), _MOST_TILES)
    return (1, count) if width > height else (count, 1)


def embed_text(name: str, text: str) -> np.ndarray:
    """A unit float32 vector, (dimensions,), for the first 63 tokens of the text."""
    model = find_model(name)
    if not model.has_text:
        raise CbirError(f"The model {name} cannot search by words. Add the model siglip2.")
    phrase = " ".join(text.lower().split())[:_MOST_CHARACTERS]
    if not phrase:
        raise CbirError("There are no words to search for. Type a few, such as: red bus.")
    # Undecodable bytes on a command line arrive as lone surrogates, which are not Unicode text.
    phrase = phrase.encode(errors="replace").decode()
    tokens = _tokenizer(model).encode(phrase, encode_special_tokens=True).ids
    words = _word_vectors(model)[tokens]
    [vector] = _run(_session(model, TEXT_GRAPH, 1), (words["step"] * words["levels"])[None])
    return segment.unit(vector)


def _run(session: "InferenceSession", inputs: np.ndarray) -> np.ndarray:
    """Shape (tokens, width)."""
    return session.run(None, {"input": inputs})[0][0]


@cache
def _session(model: Model, file: str, threads: int) -> "InferenceSession":
    return session_of(checked_path(model, file), threads)


def session_of(graph: Path | bytes, threads: int) -> "InferenceSession":
    # Official builds report to Microsoft unless this is set before they start.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.add_session_config_entry("session.force_spinning_stop", "1")
    # The graphs are written with fused operators, so the optimiser would only delay the start.
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])


@cache
def _tokenizer(model: Model) -> "CompiledTokenizer":
    from tokenizers import Padding, Tokenizer, Truncation

    tokenizer = Tokenizer.from_file(str(checked_path(model, TOKENIZER)))
    tokenizer.padding = Padding(length=TEXT_TOKENS, pad_id=0, pad_token="<pad>")
    tokenizer.truncation = Truncation(TEXT_TOKENS)
    return tokenizer.compile()


@cache
def _word_vectors(model: Model) -> np.ndarray:
    return np.load(checked_path(model, WORD_VECTORS), mmap_mode="r")
