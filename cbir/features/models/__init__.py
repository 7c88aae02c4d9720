"""Pretrained models: unit vectors for pictures and words, on ONNX Runtime.

Importing this is quick: the heavy libraries load when a model is first built or run.
"""

from cbir.features.models.cache import can_run, is_ready, prepare
from cbir.features.models.catalogue import MODELS, Model, find_model
from cbir.features.models.embed import Embedding, embed_image, embed_images, embed_text

__all__ = [
    "MODELS",
    "Embedding",
    "Model",
    "can_run",
    "embed_image",
    "embed_images",
    "embed_text",
    "find_model",
    "is_ready",
    "prepare",
]
