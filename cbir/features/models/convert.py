"""The process that builds a model. It reads an `Order` and writes lines of JSON for `cache`."""

import json
import pickle
import shutil
import signal
import sys
from pathlib import Path

import numpy as np
from filelock import FileLock, Timeout

from cbir.errors import CbirError
from cbir.features.models import sources, towers
from cbir.features.models.cache import (
    MANIFEST,
    Order,
    is_whole,
    remembered_weights,
    write_manifest,
)
from cbir.features.models.catalogue import (
    IMAGE_GRAPH,
    REGION_GRAPH,
    TEXT_GRAPH,
    TOKENIZER,
    WEIGHTS,
    WORD_VECTORS,
    Model,
)


def report(stage: str, done: int, total: int) -> None:
    print(json.dumps({"progress": [stage, done, total]}), flush=True)


def write_file(model: Model, published: dict[str, Path], target: Path) -> None:
    checkpoint = towers.Checkpoint(published[WEIGHTS])
    graphs = {
        IMAGE_GRAPH: towers.IMAGE_TOWERS[model.architecture],
        REGION_GRAPH: towers.siglip_regions,
        TEXT_GRAPH: towers.siglip_text,
    }
    if target.name in graphs:
        target.write_bytes(graphs[target.name](checkpoint).SerializeToString())
    elif target.name == WORD_VECTORS:
        np.save(target, towers.siglip_words(checkpoint))
    else:
        shutil.copyfile(published[TOKENIZER], target)


def build(order: Order) -> None:
    """Build in a staging folder, so that nobody ever finds part of a file."""
    model, folder = order.model, order.folder
    damaged = [file for file in model.built_files if not is_whole(folder, file)]
    if not damaged:
        return
    for file in damaged:
        (folder / file).unlink(missing_ok=True)  # `is_ready` must not trust it if we fail
    weights = order.weights or remembered_weights(folder)
    published = {
        file.name: sources.from_folder(model, file, weights)
        if weights
        else sources.from_hub(model, file, order.may_download, report)
        for file in model.files
    }
    staging = folder / "staging"
    staging.mkdir(exist_ok=True)
    stage, total = f"Preparing {model.name}", len(model.built_files)
    try:
        for done, file in enumerate(model.built_files):
            report(stage, done, total)
            write_file(model, published, staging / file)
        write_manifest(staging, model.built_files, weights)
        for file in (*model.built_files, MANIFEST):
            (staging / file).replace(folder / file)
        for unused in {*folder.glob("*.onnx")} - {folder / file for file in model.built_files}:
            unused.unlink()
    finally:
        shutil.rmtree(staging)
    report(stage, total, total)


def build_alone(order: Order) -> None:
    try:
        order.folder.mkdir(parents=True, exist_ok=True)
        while True:
            try:
                with FileLock(order.folder / "lock", timeout=1):
                    return build(order)
            except Timeout:
                report(f"Waiting for another process that is preparing {order.model.name}", 0, 1)
    except OSError as error:
        raise CbirError(
            f"Could not build {order.model.name} in {order.folder}: {error}. "
            "Check the free disk space and the permissions, or set CBIR_HOME to another folder."
        ) from error


def main() -> None:
    # The caller handles Ctrl-C and then ends us. Leaving by an exception removes partial files.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    try:
        build_alone(pickle.load(sys.stdin.buffer))
    except CbirError as error:
        print(json.dumps({"error": str(error)}), flush=True)


if __name__ == "__main__":
    main()
