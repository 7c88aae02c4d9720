"""Matches with their boxes: as a COCO file of detections, or cut out."""

import io
from collections.abc import Container, Sequence
from concurrent.futures import Future
from functools import partial
from os import listdir
from pathlib import Path

from cbir import images
from cbir.export.folder import add_keyword
from cbir.export.lists import to_json
from cbir.export.target import Names, new_file, unreadable
from cbir.index.hits import Hit
from cbir.index.index import Index
from cbir.index.pictures import in_pixels
from cbir.index.records import Box
from cbir.index.report import Skipped
from cbir.workers import WorkerLostError, Workers

ROUGH = "Except for those that you drew, the boxes are made by a model, and are rough."
# A crop is cut from a decode of at most about this many pixels on the short side.
_SIDE = 4000
_SECONDS = 120

Labelled = Sequence[tuple[Hit, str | None]]


def to_coco(index: Index, labelled: Labelled, drawn: Container[int]) -> bytes:
    """File names are relative to the photo folder, and pixels are those of the upright picture."""
    hits, folders = [hit for hit, _ in labelled if hit.box], index.folders
    pictures, annotations = [], []
    sizes = index.details([hit.content for hit in hits])
    for number, (hit, size) in enumerate(zip(hits, sizes, strict=True), 1):
        name = folders.relative(hit.path)
        pictures.append(
            {"id": number, "file_name": name, "width": size.width, "height": size.height}
        )
        if hit.box:
            left, top, right, bottom = in_pixels(hit.box, size.width, size.height)
            annotations.append(
                {
                    "id": number,
                    "image_id": number,
                    "category_id": 1,
                    "bbox": [left, top, right - left, bottom - top],
                    "area": (right - left) * (bottom - top),
                    "iscrowd": 0,
                    "score": hit.score,
                    "drawn": hit.content in drawn,
                }
            )
    return to_json(
        {
            "info": {"description": f"The matches of a search in cbir. {ROUGH}"},
            "images": pictures,
            "annotations": annotations,
            "categories": [{"id": 1, "name": labelled[0][1] or "match"}],
        }
    )


def write_crops(labelled: Labelled, folder: Path, xmp: bool) -> list[Skipped]:
    """JPEG files without metadata. A crop that is there already is not added again."""
    folder.mkdir(parents=True, exist_ok=True)
    names, skipped = Names(listdir(folder)), []
    # In other processes, so that no file can crash the server that exports it.
    with Workers(None, _SECONDS) as workers:
        step = 4 * workers.count
        for start in range(0, len(labelled), step):
            some = [each for each in labelled[start : start + step] if each[0].box]
            jobs = [workers.submit(_cut, hit.path, hit.box) for hit, _ in some]
            for (hit, label), job in zip(some, jobs, strict=True):
                if isinstance(jpeg := _outcome(hit, job), Skipped):
                    skipped.append(jpeg)
                    continue
                target = folder / names.take(f"{hit.path.stem}.jpg", partial(_holds, folder, jpeg))
                if not target.exists():
                    with new_file(target) as file:
                        file.write(jpeg)
                if xmp and label and (problem := add_keyword(target, label)):
                    skipped.append(problem)
    return skipped


def _outcome(hit: Hit, job: Future[bytes]) -> bytes | Skipped:
    try:
        return job.result()
    except (OSError, images.UnreadableImageError, WorkerLostError) as error:
        return unreadable(hit.path) or Skipped(hit.path, str(error))


def _holds(folder: Path, jpeg: bytes, name: str) -> bool:
    return (folder / name).is_file() and (folder / name).read_bytes() == jpeg


def _cut(path: Path, box: Box) -> bytes:
    image, encoded = images.decode(path, _SIDE).image, io.BytesIO()
    image.crop(in_pixels(box, *image.size)).save(encoded, "JPEG", quality=92)
    return encoded.getvalue()
