"""A model's built files: where they are, whether they are whole, and having them built.

Each version of a model has a folder. Its manifest, written last, holds every file's size, time
and hash, and the folder that the weights came from if the user named one.
"""

import hashlib
import importlib.util
import json
import os
import pickle
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import xxhash

from cbir.errors import CbirError
from cbir.features.models.catalogue import Model, find_model
from cbir.places import models_dir

Progress = Callable[[str, int, int], None]

MANIFEST = "manifest.json"


@dataclass(frozen=True)
class Order:
    """What the converter's process is asked to do."""

    model: Model
    folder: Path
    weights: Path | None
    may_download: bool


def can_run() -> bool:
    return importlib.util.find_spec("onnxruntime") is not None


def require_runtime() -> None:
    if not can_run():
        raise CbirError(
            "Models need ONNX Runtime, which has no build for this computer and this Python. "
            "Use Python 3.13, as with `uv run --python 3.13 cbir`."
        )


def is_ready(name: str) -> bool:
    """Whether the model is built. Reads a file only if it has been touched since."""
    model = find_model(name)
    folder = model_folder(model)
    return all(is_whole(folder, file, trust_time=True) for file in model.built_files)


def prepare(
    name: str,
    weights: Path | None = None,
    progress: Progress | None = None,
    *,
    may_download: bool = True,
) -> None:
    """Download the model, or read it from the folder `weights`, and build it, unless it is ready.

    `progress` gets the stage's text, the amount done and the total. It may raise to stop the work.
    """
    require_runtime()
    if not is_ready(name):
        model = find_model(name)
        source = None if weights is None else Path(weights).expanduser().absolute()
        _convert(Order(model, model_folder(model), source, may_download), progress)


def checked_path(model: Model, file: str) -> Path:
    """A built file, checked by its hash, and rebuilt without the network if it fails."""
    require_runtime()
    folder = model_folder(model)
    if not is_whole(folder, file):
        _convert(Order(model, folder, None, may_download=False), None)
    return folder / file


def model_folder(model: Model) -> Path:
    return models_dir().absolute() / f"{model.name}-{model.version}"


def is_whole(folder: Path, file: str, trust_time: bool = False) -> bool:
    recorded = _manifest(folder).get(file)
    try:
        if not isinstance(recorded, dict):
            return False
        if trust_time and recorded.get("stamp") == _stamp(folder / file):
            return True
        return recorded.get("hash") == _hash(folder / file)
    except OSError:
        return False


def remembered_weights(folder: Path) -> Path | None:
    """The user's folder that the last build read, if it is still there."""
    weights = _manifest(folder).get("weights")
    return Path(weights) if isinstance(weights, str) and os.path.isdir(weights) else None


def write_manifest(folder: Path, files: tuple[str, ...], weights: Path | None) -> None:
    records = {
        file: {"stamp": _stamp(folder / file), "hash": _hash(folder / file)} for file in files
    }
    manifest = {"weights": weights and str(weights), **records}
    (folder / MANIFEST).write_text(json.dumps(manifest))


def _manifest(folder: Path) -> dict[str, Any]:
    try:
        return dict(json.loads((folder / MANIFEST).read_bytes()))
    except (OSError, TypeError, ValueError):
        return {}


def _stamp(path: Path) -> list[int]:
    status = path.stat()
    return [status.st_size, status.st_mtime_ns]


def _hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, xxhash.xxh3_128).hexdigest()


def _convert(order: Order, progress: Progress | None) -> None:
    """Run the converter in a process of its own, which takes its memory with it when it ends."""
    environment = os.environ | {
        "PYTHONPATH": os.pathsep.join(filter(None, sys.path)),
        "HF_HUB_DISABLE_TELEMETRY": "1",
        # Plain HTTPS streams to disk, reports steady progress and stops when asked.
        "HF_HUB_DISABLE_XET": "1",
        "HF_HUB_VERBOSITY": "error",
    }
    command = [sys.executable, "-P", "-m", "cbir.features.models.convert"]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, env=environment, bufsize=0) as child:
        assert child.stdin
        assert child.stdout
        try:
            child.stdin.write(pickle.dumps(order))
            # Start-up hooks of other packages may print too.
            for message in (json.loads(line) for line in child.stdout if line.startswith(b'{"')):
                if "error" in message:
                    raise CbirError(message["error"])
                if progress:
                    progress(*message["progress"])
        except BaseException:
            child.terminate()
            raise
    if child.returncode:
        raise CbirError(
            f"Building {order.model.name} stopped with exit code {child.returncode}. "
            "Check that 2 GB of memory is free, and try again."
        )
