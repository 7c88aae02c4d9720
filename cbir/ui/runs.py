"""Evaluations run in the background, so that leaving or reloading the view loses nothing."""

import logging
import threading
from collections.abc import Callable

from cbir.errors import CbirError
from cbir.evaluation.report import Results
from cbir.index.report import Progress


class Runs:
    """One collection's run, if any, and the report of the last one that finished."""

    def __init__(self) -> None:
        self.results: Results | None = None
        self.error: CbirError | None = None
        # The stage with how much is done of how much, or None while nothing runs.
        self.progress: tuple[str, int, int] | None = None
        self._stopping = threading.Event()
        self._starting = threading.Lock()

    def start(self, experiment: Callable[[Progress], Results]) -> None:
        with self._starting:
            if self.progress:
                raise CbirError("An evaluation is running. Wait for it, or stop it first.")
            self.progress, self.error = ("Starting", 0, 0), None
        self._stopping.clear()
        threading.Thread(target=self._run, args=[experiment], daemon=True).start()

    def stop(self) -> None:
        self._stopping.set()

    def _run(self, experiment: Callable[[Progress], Results]) -> None:
        try:
            self.results = experiment(self._advance)
        except CbirError as error:
            self.error = error
        except Exception:
            logging.getLogger(__name__).exception("The evaluation failed")
            self.error = CbirError("The evaluation failed. The terminal that runs cbir says why.")
        finally:
            self.progress = None

    def _advance(self, stage: str, done: int, total: int) -> None:
        if self._stopping.is_set():
            raise CbirError("The evaluation was stopped.")
        self.progress = stage, done, total
