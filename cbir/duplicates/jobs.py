"""Run a job on many items: in this process while that is quicker, else on every core."""

import importlib
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future
from itertools import islice
from typing import Any, TypeVar

from cbir.errors import CbirError
from cbir.index.report import Progress
from cbir.workers import WorkerLostError, Workers

T = TypeVar("T")

# About what it takes to start the workers.
_INLINE_SECONDS = 0.4


class Runner:
    """Items are drawn only as they are needed, so that few thumbnails are in memory at once."""

    def __init__(self, progress: Progress | None = None) -> None:
        self._progress, self._done = progress, 0
        self._workers: Workers | None = None
        self._spent = 0.0

    def map(
        self, job: Callable[[Sequence[Any]], list[T]], items: Iterable[Any], size: int
    ) -> Iterator[T]:
        """`job` takes `size` items at a time, and gives a result for each."""
        items, running = iter(items), deque[Future[list[T]]]()
        try:
            while batch := list(islice(items, size)):
                if self._progress:
                    self._progress("Comparing pictures", self._done, 0)
                self._done += len(batch)
                if self._spent < _INLINE_SECONDS:
                    started = time.monotonic()
                    results = job(batch)
                    self._spent += time.monotonic() - started
                    yield from results
                    continue
                self._workers = self._workers or Workers()
                running.append(self._workers.submit(job, batch))
                if len(running) > 2 * self._workers.count:
                    yield from running.popleft().result()
            while running:
                yield from running.popleft().result()
        except WorkerLostError as error:
            raise CbirError(f"Comparing the pictures failed: {error}. Try again.") from error

    def start_workers(self) -> None:
        """For much work: they get ready while this process prepares it."""
        self._workers, self._spent = self._workers or Workers(), _INLINE_SECONDS
        for _ in range(self._workers.count):
            self._workers.submit(_load)

    def close(self) -> None:
        if self._workers:
            self._workers.shutdown()


def _load() -> None:
    importlib.import_module("cbir.duplicates.compare")
