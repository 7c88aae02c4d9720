"""Run extraction jobs in batches, with bounded work in flight, so that a bad file costs itself."""

from collections.abc import Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import closing
from pathlib import Path
from typing import Protocol

from cbir.errors import CbirError
from cbir.images import HeavyImageError
from cbir.index.extract import Job, extract
from cbir.index.records import Content
from cbir.workers import Worker, WorkerLostError, Workers

BATCH_SECONDS = 40.0
ALONE_SECONDS = 120.0
# A file that needs more memory than this to decode is done with no other beside it.
SHARED_MEMORY_BYTES = 500_000_000
_BATCH_BYTES = 6_000_000
_WAKE_SECONDS = 0.25

Outcome = Content | CbirError


class Backend(Protocol):
    """Where the batches run: in local processes, or on a cluster."""

    batch_files: int

    def size(self) -> int: ...

    def submit(self, batch: list[Job]) -> Future[list[Outcome]]: ...

    def release(self) -> None:
        """Give this machine's memory back. Nothing is in flight, and more work may follow."""

    def close(self) -> None: ...


class LocalBackend:
    batch_files = 16

    def __init__(self, size: int | None = None) -> None:
        self._workers = Workers(size, BATCH_SECONDS)

    def size(self) -> int:
        return self._workers.count

    def submit(self, batch: list[Job]) -> Future[list[Outcome]]:
        return self._workers.submit(extract, batch, SHARED_MEMORY_BYTES)

    def release(self) -> None:
        self._workers.release()

    def close(self) -> None:
        self._workers.shutdown()


def run(jobs: Iterable[Job], backend: Backend) -> Iterator[list[tuple[bytes, Outcome]]]:
    """Yield digests with their outcomes as they finish, and an empty list while none does."""
    in_flight: dict[Future[list[Outcome]], list[Job]] = {}

    def collect(per_worker: int) -> Iterator[list[tuple[bytes, Outcome]]]:
        doubtful: list[Job] = []
        while len(in_flight) > backend.size() * (0 if doubtful else per_worker):
            finished: list[tuple[bytes, Outcome]] = []
            for future in wait(in_flight, _WAKE_SECONDS, FIRST_COMPLETED).done:
                batch = in_flight.pop(future)
                try:
                    outcomes = future.result()
                except (WorkerLostError, MemoryError):
                    doubtful += batch
                    continue
                for job, outcome in zip(batch, outcomes, strict=True):
                    if isinstance(outcome, HeavyImageError):
                        doubtful.append(job)
                    else:
                        finished.append((job.digest, outcome))
            yield finished
        if doubtful:
            backend.release()
        for job in doubtful:
            yield [(job.digest, _run_alone(job))]

    for batch in _batches(jobs, backend.batch_files):
        in_flight[backend.submit(batch)] = batch
        yield from collect(2)
    yield from collect(0)


def _run_alone(job: Job) -> Outcome:
    """In a process of its own, since a codec may not give back the memory that it took."""
    try:
        with closing(Worker()) as worker:
            return worker.run(ALONE_SECONDS, extract, [job])[0]
    except WorkerLostError as error:
        return CbirError(f"decoding it failed: {error}")
    except MemoryError:
        return CbirError("there is not enough free memory to decode it")


def _batches(jobs: Iterable[Job], most: int) -> Iterator[list[Job]]:
    filling: dict[tuple[str, ...], list[Job]] = {}
    for job in jobs:
        if isinstance(job.source, Path):
            yield [job]
            continue
        names = tuple(each.name for each in job.extractors)
        batch = filling.setdefault(names, [])
        batch.append(job)
        size = sum(len(each.source) for each in batch if isinstance(each.source, bytes))
        if len(batch) == most or size > _BATCH_BYTES:
            yield filling.pop(names)
    yield from filling.values()
