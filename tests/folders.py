"""Small photo folders to change at will, and ways to look at their indexes."""

import io
import subprocess
import sys
from concurrent.futures import Future

from PIL import Image

from cbir.index.extract import extract
from cbir.places import sample_dir

CLASSES = ("cat", "coffee", "rocket")


def photo(kind, number):
    return sorted((sample_dir() / kind).glob("*.jpg"))[number].read_bytes()


def put(path, data):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    return path


def fill(folder, each=4):
    for kind in CLASSES:
        for number in range(each):
            put(folder / kind / f"{number}.jpg", photo(kind, number))
    return folder


def with_comment(jpeg, comment=b"five stars"):
    """The same pixels in other bytes, as a program that rewrites tags leaves them."""
    return jpeg[:2] + b"\xff\xfe" + (len(comment) + 2).to_bytes(2) + comment + jpeg[2:]


def edited(data, change=lambda image: image, format="JPEG", **options):
    output = io.BytesIO()
    change(Image.open(io.BytesIO(data))).save(output, format, **options)
    return output.getvalue()


def names(photos, members=None):
    paths = photos.paths if members is None else [getattr(x, "path", x) for x in members]
    return [path.relative_to(photos.root).as_posix() for path in paths]


def counts(report):
    kinds = ("added", "changed", "moved", "removed", "unchanged", "held")
    return {kind: getattr(report, kind) for kind in kinds if getattr(report, kind)}


def ranking(photos, example):
    hits = photos.search(example).results(10**6)
    return list(zip(names(photos, hits), [hit.score for hit in hits], strict=True))


def command(*arguments, **options):
    words = [sys.executable, "-m", "cbir", *map(str, arguments)]
    return subprocess.run(words, capture_output=True, **{"input": b"", "timeout": 300} | options)


class InlineBackend:
    batch_files = 16

    def __init__(self):
        self.extracted = []

    def size(self):
        return 1

    def submit(self, batch):
        self.extracted += batch
        future = Future()
        future.set_result(extract(batch))
        return future

    def close(self):
        pass

    release = close
