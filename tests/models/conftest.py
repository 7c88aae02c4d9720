import hashlib
import os
from contextlib import contextmanager
from dataclasses import replace

import pytest
from safetensors.numpy import save_file

from cbir.features.models import MODELS, embed, prepare
from cbir.features.models.catalogue import PublishedFile
from models import tiny

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # some tests import onnxruntime themselves


def forget_loaded_models():
    for loader in (embed._session, embed._tokenizer, embed._word_vectors):
        loader.cache_clear()


@pytest.fixture(scope="session")
def published(tmp_path_factory):
    """The folder that stands for each tiny model's repository."""
    folders = {name: tmp_path_factory.mktemp(name) for name in MODELS}
    for name, folder in folders.items():
        save_file(tiny.WEIGHTS[name], folder / "model.safetensors")
    tiny.save_tokenizer(folders["siglip2"] / "tokenizer.json")
    return folders


@contextmanager
def tiny_catalogue(published, home):
    """Put the tiny models in the real ones' place, offline and with empty caches."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CBIR_HOME", str(home))
        patch.setenv("HF_HUB_CACHE", str(home / "hub"))
        patch.setenv("HF_HUB_OFFLINE", "1")
        for name, folder in published.items():
            contents = {path.name: path.read_bytes() for path in sorted(folder.iterdir())}
            files = tuple(
                PublishedFile(file, len(data), hashlib.sha256(data).hexdigest())
                for file, data in contents.items()
            )
            patch.setitem(MODELS, name, replace(MODELS[name], dimensions=tiny.WIDTH, files=files))
        forget_loaded_models()
        yield home


@pytest.fixture
def empty_home(published, tmp_path):
    with tiny_catalogue(published, tmp_path / "home") as home:
        yield home


@pytest.fixture(scope="module")
def built_home(published, tmp_path_factory):
    with tiny_catalogue(published, tmp_path_factory.mktemp("home")) as home:
        for name, folder in published.items():
            prepare(name, folder)
        yield home
