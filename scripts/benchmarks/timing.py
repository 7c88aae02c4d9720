"""Clocks and memory gauges for the benchmarks."""

import statistics
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import psutil

CBIR = Path(sys.executable).with_name("cbir")


def seconds(work: Callable[..., object], *arguments: Any, **options: Any) -> float:
    started = time.perf_counter()
    work(*arguments, **options)
    return time.perf_counter() - started


def median_seconds(work: Callable[[Any], object], inputs: Iterable[Any]) -> float:
    return statistics.median(seconds(work, each) for each in inputs)


@contextmanager
def peak_memory(process: psutil.Process) -> Iterator[Callable[[], float]]:
    """Yields a reading, in MB, of the most that a process and its children have held at once.

    It is resident memory, so it counts mapped files, and shared libraries once in each process.
    """
    peak, done = 0, threading.Event()

    def read() -> float:
        nonlocal peak
        with suppress(psutil.Error):
            family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(each.memory_info().rss for each in family))
        return peak / 1e6

    def watch() -> None:
        # Often at first, to catch a short command; then rarely, to leave the cores alone.
        started = time.perf_counter()
        while not done.wait(min(0.2, 0.02 + 0.1 * (time.perf_counter() - started))):
            read()

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield read
    finally:
        done.set()


def command(*words: object) -> tuple[float, float]:
    """Run a whole command, and return its seconds and its peak memory."""
    started = time.perf_counter()
    process = subprocess.Popen(
        list(map(str, words)), stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    )
    with peak_memory(psutil.Process(process.pid)) as peak:
        _, errors = process.communicate()
        if process.returncode:
            raise SystemExit(errors)
        return time.perf_counter() - started, peak()
