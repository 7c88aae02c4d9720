"""Pictures and words to unit vectors. Nothing here touches the network."""

import os
from collections.abc import Callable, Sequence
from functools import cache
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from cbir.errors import CbirError
from cbir.features.models.cache import checked_path
from cbir.features.models.catalogue import (
    IMAGE_GRAPH,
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

_SHORT_SIDE_BEFORE_CROP = 256
_MOST_CHARACTERS = 4096  # far more than 64 tokens hold; it bounds the tokenizer's work


def embed_images(model: Model, images: Sequence[Image.Image], threads: int = 1) -> np.ndarray:
    """Unit float32 rows, (n, dimensions), for upright RGB pictures. Rows are independent."""
    square = SQUARES[model.architecture]
    rows = np.empty((len(images), model.dimensions), np.float32)
    for row, image in zip(rows, images, strict=True):
        row[:] = _run(_session(model, IMAGE_GRAPH, threads), np.asarray(square(image)))
    return rows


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
    return _run(_session(model, TEXT_GRAPH, 1), (words["step"] * words["levels"])[None])


def _centre_crop(image: Image.Image) -> Image.Image:
    """The middle 224 pixels of the picture at 256 on its short side.

    Only that part is resampled: a thin strip would be enormous at that size.
    """
    size = np.array(image.size)
    resized = size * _SHORT_SIDE_BEFORE_CROP // size.min()
    corner = (resized - SIDE) // 2
    left, top, right, bottom = np.ravel([corner, corner + SIDE] * (size / resized))
    return image.resize((SIDE, SIDE), Image.Resampling.BICUBIC, (left, top, right, bottom))


def _squeeze(image: Image.Image) -> Image.Image:
    return image.resize((SIDE, SIDE), Image.Resampling.BILINEAR)


# How each publisher makes a picture square.
SQUARES: dict[str, Callable[[Image.Image], Image.Image]] = {
    "dinov2": _centre_crop,
    "siglip2": _squeeze,
}


def _run(session: "InferenceSession", inputs: np.ndarray) -> np.ndarray:
    vector = session.run(None, {"input": inputs})[0].ravel()
    return vector / np.sqrt(np.square(vector).sum())


@cache
def _session(model: Model, file: str, threads: int) -> "InferenceSession":
    # Official builds report to Microsoft unless this is set before they start.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.add_session_config_entry("session.force_spinning_stop", "1")
    # The graphs are written with fused operators, so the optimiser would only delay the start.
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    path = checked_path(model, file)
    return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])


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
