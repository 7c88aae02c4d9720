"""Measure the pretrained models on a folder with one sub-folder of JPEG files per class.

    python scripts/benchmarks/models.py DATA/corel1k --reference-python PATH [--parts speed ...]

fidelity  cosine and retrieval mAP against `transformers` in float32: 200 photos, 50 phrases
text      P@20 of a search for each class's name, and the time of a warm text query
memory    peak of all processes during a first `cbir index --model`, conversion included
speed     the whole `cbir index --model` against a batched `transformers` loop on all cores

PATH is a Python with torch, transformers and pillow; fidelity and speed need it. It runs this
same file, which is why cbir and torch are imported inside functions.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

PHOTOS = 200
BATCH = 16
LOOP_SECONDS = 20
SUBJECTS = ["red bus", "two horses", "an old temple", "pizza", "a yellow rose"]
SETTINGS = ["", " at night", " in the snow", " by the sea, seen from far away", ", a drawing"]
PHRASES = [subject + setting for subject in SUBJECTS for setting in SETTINGS] + [
    *["elephant", "dinosaurs", "Mountains", "BEACH", "people dancing", "a receipt", "x", "2024"],
    *["a birthday cake with candles", "something blue and blurred", "Eiffel Tower", "🐘"],
    *["ein roter Bus", "un cheval blanc", "playa al atardecer", "fiori gialli", "старый дом"],
    *["雪山", "海辺の犬", "코끼리", "حافلة حمراء", "हाथी", "ช้าง", "λουλούδια"],
    "a crowded market with fruit, fish, flowers and many people, " * 10,
]

Figures = dict[str, float]


def reference(job: dict[str, Any]) -> None:
    """Embed the whole frame with the publisher's processor and model. Only the loop is timed."""
    import torch
    from transformers import AutoImageProcessor, AutoModel, AutoTokenizer

    torch.set_grad_enabled(False)
    torch.set_num_threads(job["cores"])
    source = {"pretrained_model_name_or_path": job["repository"], "revision": job["revision"]}
    whole_frame = {"size": {"height": 224, "width": 224}, "do_center_crop": False}
    processor = AutoImageProcessor.from_pretrained(**source, **whole_frame)
    model = AutoModel.from_pretrained(**source, dtype=torch.float32).eval()
    tower = model.vision_model if job["has_text"] else model

    def embed(paths: list[str]) -> np.ndarray:
        pixels = processor([Image.open(path).convert("RGB") for path in paths], return_tensors="pt")
        return tower(**pixels).pooler_output.numpy()

    paths, batches = job["paths"], []
    embed(paths[:2])
    started = time.perf_counter()
    for start in range(0, len(paths), BATCH):
        batches.append(embed(paths[start : start + BATCH]))
        if time.perf_counter() - started > job["seconds"]:
            break
    result: dict[str, Any] = {"seconds": time.perf_counter() - started}
    result["images"] = np.concatenate(batches)
    if job["phrases"]:
        tokens = AutoTokenizer.from_pretrained(**source)(
            [" ".join(phrase.lower().split()) for phrase in job["phrases"]],
            padding="max_length",
            truncation=True,
            max_length=64,
            return_tensors="pt",
        )
        result["phrases"] = model.text_model(tokens["input_ids"]).pooler_output.numpy()
    np.savez(job["output"], **result)


def run_reference(
    python: Path, name: str, paths: list[Path], phrases: list[str], seconds: float, scratch: Path
) -> dict[str, np.ndarray]:
    from cbir.features.models import MODELS
    from cbir.workers import usable_cores

    model, output = MODELS[name], scratch / "reference.npz"
    job = {
        "repository": model.repository,
        "revision": model.revision,
        "has_text": model.has_text,
        "paths": [str(path) for path in paths],
        "phrases": phrases,
        "seconds": seconds,
        "cores": usable_cores(),
        "output": str(output),
    }
    quiet = {"HF_HUB_DISABLE_PROGRESS_BARS": "1", "TRANSFORMERS_VERBOSITY": "error"}
    command = [str(python), __file__, "reference"]
    subprocess.run(command, input=json.dumps(job).encode(), env=os.environ | quiet, check=True)
    with np.load(output) as result:
        return dict(result)


def photos_in(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.suffix.lower() in {".jpg", ".jpeg"})


def copy_sample(folder: Path, target: Path) -> list[Path]:
    """Copy 200 photos, evenly spread over the classes."""
    paths = photos_in(folder)
    sample = paths[:: max(1, len(paths) // PHOTOS)][:PHOTOS]
    for path in sample:
        (target / path.parent.name).mkdir(parents=True, exist_ok=True)
    return [Path(shutil.copy(path, target / path.parent.name)) for path in sample]


def unit(rows: np.ndarray) -> np.ndarray:
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def cosines(label: str, ours: np.ndarray, theirs: np.ndarray) -> Figures:
    values = (ours * unit(theirs)).sum(axis=1)
    return {f"{label} cosine, mean": values.mean(), f"{label} cosine, least": values.min()}


def mean_average_precision(vectors: np.ndarray, classes: np.ndarray) -> float:
    """Each photo queries all the others by cosine."""
    precisions = []
    for query, scores in enumerate(vectors @ vectors.T):
        order = np.argsort(-scores)
        ranks = np.flatnonzero(classes[order[order != query]] == classes[query]) + 1
        precisions.append(np.mean(np.arange(1, len(ranks) + 1) / ranks))
    return float(np.mean(precisions))


def cbir_command(*arguments: str | Path) -> list[str]:
    return [str(part) for part in (Path(sys.executable).with_name("cbir"), *arguments)]


def fidelity(name: str, options: argparse.Namespace, scratch: Path) -> Figures:
    """The "stored" rows also pass through cbir's decoder, which shrinks large photos first."""
    import cbir
    from cbir.features.models import MODELS, embed_images, embed_text

    copy_sample(options.folder, scratch / "photos")
    photos = cbir.Collection(scratch / "photos", index_dir=scratch / "index")
    photos.update(model=name)
    paths, phrases = list(photos.paths), PHRASES if MODELS[name].has_text else []
    theirs = run_reference(options.reference_python, name, paths, phrases, np.inf, scratch)
    ours = embed_images(MODELS[name], [Image.open(path).convert("RGB") for path in paths])
    stored = np.asarray(photos.features(name), np.float32)
    classes = np.array([path.parent.name for path in paths])
    figures = cosines("photo", ours, theirs["images"]) | cosines("stored", stored, theirs["images"])
    figures["mAP, float32"] = mean_average_precision(unit(theirs["images"]), classes)
    figures["mAP, stored"] = mean_average_precision(stored, classes)
    if phrases:
        vectors = np.array([embed_text(name, phrase) for phrase in phrases])
        figures |= cosines("phrase", vectors, theirs["phrases"])
    return figures


def text(name: str, options: argparse.Namespace, scratch: Path) -> Figures:
    import cbir
    from cbir.features.models import MODELS

    if not MODELS[name].has_text:
        return {}
    photos = cbir.Collection(options.folder, index_dir=options.index_dir or scratch / "index")
    photos.update(model=name)
    photos.search(text="a first query, which loads the text tower").results(20)
    precisions, seconds, words = [], [], dict(options.words)
    for label in sorted({path.parent.name for path in photos.paths}):
        started = time.perf_counter()
        hits = photos.search(text=words.get(label, label.replace("_", " "))).results(20)
        seconds.append(time.perf_counter() - started)
        precisions.append(np.mean([hit.path.parent.name == label for hit in hits]))
    return {
        "P@20, mean": float(np.mean(precisions)),
        "P@20, least": float(min(precisions)),
        "warm query, median ms": 1000 * float(np.median(seconds)),
    }


def peak_gigabytes(command: list[str], home: Path) -> float:
    """Resident memory, summed over the process and its descendants, so shared pages count twice."""
    import psutil

    environment = os.environ | {"CBIR_HOME": str(home)}
    silent, peak = subprocess.DEVNULL, 0
    with psutil.Popen(command, env=environment, stdout=silent, stderr=silent) as process:
        while process.poll() is None:
            try:
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(member.memory_info().rss for member in family))
            except psutil.NoSuchProcess:
                continue
            time.sleep(0.02)
    if process.returncode:
        raise SystemExit(f"failed: {' '.join(command)}")
    return peak / 1e9


def memory(name: str, options: argparse.Namespace, scratch: Path) -> Figures:
    from cbir.features.models import MODELS

    folder, home = scratch / "photos", scratch / "home"
    example = copy_sample(options.folder, folder)[0]
    words = ["--text", "red bus"] if MODELS[name].has_text else []
    return {
        "first index, peak GB": peak_gigabytes(
            cbir_command("index", folder, "--model", name), home
        ),
        "search, peak GB": peak_gigabytes(cbir_command("search", folder, example, *words), home),
    }


def speed(name: str, options: argparse.Namespace, scratch: Path) -> Figures:
    """cbir pays for its start, colour and texture too. The loop pays for neither imports nor
    loading, and its rate is taken over 20 seconds. Neither pays for the download.
    """
    paths = photos_in(options.folder)
    environment = os.environ | {"CBIR_HOME": str(scratch / "home")}

    def seconds(command: list[str]) -> float:
        started = time.perf_counter()
        subprocess.run(command, env=environment, check=True, capture_output=True)
        return time.perf_counter() - started

    prepare = f"from cbir.features.models import prepare; prepare({name!r})"
    converting = seconds([sys.executable, "-c", prepare])
    indexing = seconds(cbir_command("index", options.folder, "--model", name))
    loop = run_reference(options.reference_python, name, paths, [], LOOP_SECONDS, scratch)
    loop_rate = len(loop["images"]) / float(loop["seconds"])
    return {
        "conversion, s": converting,
        "cbir index, images/s": len(paths) / indexing,
        "transformers, images/s": loop_rate,
        "times faster": len(paths) / indexing / loop_rate,
        "times faster, with conversion": len(paths) / (indexing + converting) / loop_rate,
    }


PARTS: dict[str, Callable[[str, argparse.Namespace, Path], Figures]] = {
    "fidelity": fidelity,
    "text": text,
    "memory": memory,
    "speed": speed,
}


def main() -> None:
    from cbir.features.models import MODELS, prepare

    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("--reference-python", type=Path, metavar="PATH")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS))
    parser.add_argument("--index-dir", type=Path, help="keep the text part's index between runs")
    parser.add_argument(
        "--words",
        nargs=2,
        action="append",
        default=[],
        metavar=("CLASS", "TEXT"),
        help="search for this text instead of the class's name",
    )
    options = parser.parse_args()
    if {"fidelity", "speed"} & set(options.parts) and not options.reference_python:
        parser.error("the parts fidelity and speed need --reference-python")

    for name in options.models:
        prepare(name)
        for part in options.parts:
            with tempfile.TemporaryDirectory() as scratch:
                for label, value in PARTS[part](name, options, Path(scratch)).items():
                    print(f"{name:9}{part:10}{label:32}{value:9.4f}", flush=True)


if __name__ == "__main__":
    if sys.argv[1:] == ["reference"]:
        reference(json.load(sys.stdin))
    else:
        main()
