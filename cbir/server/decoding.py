"""Decode in other processes, so that no file can crash or hang the server."""

import io
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from cbir import images
from cbir.images import UnreadableImageError
from cbir.workers import WorkerLostError, Workers

LARGE_SIDE = 1600
WORKERS = 2
_SECONDS = 60


class Decoder:
    def __init__(self) -> None:
        self._workers = Workers(WORKERS, _SECONDS)
        # One huge picture can take over a gigabyte to decode.
        self._trusting = threading.Lock()

    def large(self, path: Path) -> bytes:
        """An upright sRGB JPEG without metadata, to fill a screen."""
        return self._run(_large, path)

    @contextmanager
    def tried(self, trial: Callable[..., None], *arguments: Any) -> Iterator[None]:
        """Run `trial` in a worker. If that survives, the block may decode the same bytes here.

        Passing on the worker's pixels would be quicker, but the library knows a picture by its
        bytes, and every interface must give the same ranking.
        """
        self._run(trial, *arguments)
        with self._trusting:
            yield

    def close(self) -> None:
        self._workers.shutdown()

    def _run(self, job: Callable[..., Any], *arguments: Any) -> Any:
        try:
            return self._workers.submit(job, *arguments).result()
        except WorkerLostError as error:
            raise UnreadableImageError(
                f"Cannot decode this picture: {error}. Try another copy of it."
            ) from error


def try_examples(sources: list[tuple[str, bytes]], is_cropped: bool) -> None:
    """Each comes with the name by which the user knows it."""
    from cbir.index.pictures import CROP_SIDE

    for name, source in sources:
        try:
            images.decode(source, CROP_SIDE) if is_cropped else images.decode(source)
        except UnreadableImageError as error:
            raise UnreadableImageError(f"Cannot use {name}: {error}.") from None


def try_search_file(data: bytes) -> None:
    from cbir.search import file

    jpegs = (each.jpeg for each in file.read(data)[2] if each.answer != "source")
    try_examples([("a picture in the search file", jpeg) for jpeg in jpegs], is_cropped=False)


def _large(path: Path) -> bytes:
    encoded = io.BytesIO()
    images.decode(path, side=LARGE_SIDE).image.save(encoded, "JPEG", quality=88)
    return encoded.getvalue()
