"""Pretrained models: unit vectors for pictures and words, on ONNX Runtime."""

from cbir.features.models.catalogue import MODELS, Model, find_model

__all__ = ["MODELS", "Model", "find_model"]
