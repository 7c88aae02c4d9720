"""Many small jobs over the same large data, on worker processes."""

import pickle
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from cbir.errors import CbirError
from cbir.index.report import Progress
from cbir.workers import Workers


@dataclass(frozen=True)
class Runner:
    """Even a lone worker is a single-threaded process, so their number changes no digit."""

    workers: Workers
    progress: Progress

    def map(self, stage: str, job: Callable[..., Any], tasks: Sequence[Any]) -> list[Any]:
        """`job(task)` for each task. The job, with all that it holds, is sent to a worker once."""
        with tempfile.TemporaryDirectory() as scratch:
            file = Path(scratch, "job")
            file.write_bytes(pickle.dumps(job))
            futures = [self.workers.submit(_run, file, task) for task in tasks]
            results: list[Any] = []
            self.progress(stage, 0, len(tasks))
            for future in futures:
                results.append(future.result())
                self.progress(stage, len(results), len(tasks))
        return results


@contextmanager
def runner_of(count: int | None, progress: Progress | None) -> Iterator[Runner]:
    if count is not None and count < 1:
        raise CbirError("Evaluation needs at least one worker.")
    with Workers(count) as workers:
        yield Runner(workers, progress or (lambda stage, done, total: None))


def _run(file: Path, task: Any) -> Any:
    return _job_in(file)(task)


@lru_cache(maxsize=1)
def _job_in(file: Path) -> Callable[..., Any]:
    return pickle.loads(file.read_bytes())
