"""Worker processes that can crash or hang without harm.

`multiprocessing` would import the user's main script again, cannot stop one stuck worker, and
leaves workers behind after `kill -9`. These are fresh interpreters on a pair of pipes, and each
exits when its pipe closes.
"""

import os
import pickle
import queue
import subprocess
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import suppress
from typing import IO, Any

from cbir.errors import CbirError

_THREAD_LIMITS = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "OPENCV_FOR_THREADS_NUM",
)
# By default glibc hands large arrays back to the system, and pays page faults for the next ones.
_KEEP_FREED_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(2**25), "MALLOC_TRIM_THRESHOLD_": str(2**26)}


class WorkerLostError(CbirError):
    """The job's process crashed, or was stopped for taking too long."""


def usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


class Worker:
    """One process, started on first use and again after it is lost."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None

    def run(self, timeout: float | None, job: Callable[..., Any], *arguments: Any) -> Any:
        process = self._process or self._start()
        assert process.stdin is not None
        assert process.stdout is not None
        timer = threading.Timer(timeout or threading.TIMEOUT_MAX, process.kill)
        timer.daemon = True
        timer.start()
        try:
            _send(process.stdin, (job, arguments))
            error, result = pickle.load(process.stdout)
        except (EOFError, OSError, pickle.UnpicklingError):
            self.close()
            timed_out = timer.finished.is_set()
            raise WorkerLostError(
                f"the worker took more than {timeout:g} seconds"
                if timed_out
                else "the worker crashed"
            ) from None
        finally:
            timer.cancel()
        if error is not None:
            raise error
        return result

    def kill(self) -> None:
        if process := self._process:
            process.kill()

    def close(self) -> None:
        self.kill()
        if self._process:
            with suppress(OSError), self._process:
                self._process = None

    def _start(self) -> subprocess.Popen[bytes]:
        self._process = process = subprocess.Popen(
            [sys.executable, "-P", "-c", "from cbir.workers import serve; serve()"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ
            | dict.fromkeys(_THREAD_LIMITS, "1")
            | _KEEP_FREED_MEMORY
            | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
            # Ctrl-C is the parent's business.
            start_new_session=True,
        )
        assert process.stdout is not None
        # Start-up hooks of other packages may print before the greeting.
        if not any(line.endswith(b"cbir worker\n") for line in process.stdout):
            self.close()
            raise CbirError("A worker process could not start. Check the cbir installation.")
        return process


class Workers(Executor):
    """A pool of single-threaded processes. A job is a function that they can import."""

    def __init__(self, count: int | None = None, timeout: float | None = None) -> None:
        self.count = count or usable_cores()
        self._timeout = timeout
        self._threads = ThreadPoolExecutor(self.count)
        self._workers = [Worker() for _ in range(self.count)]
        self._idle = list(self._workers)
        self._running: set[Future[Any]] = set()

    def submit(self, job: Callable[..., Any], /, *arguments: Any) -> Future[Any]:  # type: ignore[override]
        future = self._threads.submit(self._run, job, *arguments)
        self._running.add(future)
        future.add_done_callback(self._running.discard)
        return future

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """Stop at once: whoever wanted a result has waited for it."""
        self._threads.shutdown(wait=False, cancel_futures=True)
        while self._running:
            for worker in self._workers:
                worker.kill()
            threading.Event().wait(0.005)
        self.release()

    def release(self) -> None:
        """End the processes, which must all be idle. Later jobs start new ones."""
        for worker in self._workers:
            worker.close()

    def _run(self, job: Callable[..., Any], *arguments: Any) -> Any:
        worker = self._idle.pop()
        try:
            return worker.run(self._timeout, job, *arguments)
        finally:
            self._idle.append(worker)


def _send(pipe: IO[bytes], message: object) -> None:
    pickle.dump(message, pipe, pickle.HIGHEST_PROTOCOL)
    pipe.flush()


def serve() -> None:
    """The worker's side."""
    replies = os.fdopen(os.dup(1), "wb")
    requests = os.fdopen(os.dup(0), "rb")
    # Codecs print their complaints, which must reach neither the pipe nor the terminal.
    for descriptor in (0, 1, 2):
        os.dup2(os.open(os.devnull, os.O_RDWR), descriptor)
    replies.write(b"cbir worker\n")
    replies.flush()
    jobs: queue.SimpleQueue[tuple[Callable[..., Any], tuple[Any, ...]]] = queue.SimpleQueue()

    def listen() -> None:
        # A thread of its own notices the parent's death even in the middle of a job.
        try:
            while True:
                jobs.put(pickle.load(requests))
        finally:
            os._exit(0)

    threading.Thread(target=listen, daemon=True).start()
    while True:
        job, arguments = jobs.get()
        try:
            _send(replies, (None, job(*arguments)))
        except Exception as error:
            _send(replies, (error, None))
