"""Update a collection in the background, and say how far that is."""

import logging
import threading
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from time import monotonic
from typing import Any, Literal

from pydantic import BaseModel, Field, computed_field

from cbir.collection import Collection
from cbir.errors import CbirError
from cbir.features import models
from cbir.index.absence import EmptyRootError
from cbir.text import encodable

Phase = Literal["idle", "running", "stopping", "done", "stopped", "failed"]


class BusyError(CbirError):
    """Another update of the collection is running."""


class _StoppedError(Exception):
    pass


class Update(BaseModel, frozen=True):
    """The running update, or the last one. `total` is 0 while it is unknown."""

    # Counts this process's updates of the collection, so that a poller can tell them apart.
    number: int = 0
    phase: Phase = "idle"
    model: str | None = None
    stage: str = ""
    done: int = 0
    total: int = 0
    # Units of `done` a second, since the stage began.
    rate: float | None = None
    report: dict[str, int] | None = Field(
        default=None,
        description="Counts: added, changed, moved, removed, unchanged, held and skipped. "
        "If other indexes gave some: the contents reused, and the saved searches adopted.",
    )
    error: str | None = None
    is_root_empty: bool = Field(
        default=False, description="It failed as the folder is suddenly empty."
    )

    @property
    def is_running(self) -> bool:
        return self.phase in ("running", "stopping")

    @computed_field  # type: ignore[prop-decorator]
    @property
    def seconds_left(self) -> float | None:
        return max(self.total - self.done, 0) / self.rate if self.total and self.rate else None


class Updater:
    """Runs one update at a time. `state` is an immutable snapshot, for any thread to read."""

    def __init__(self, photos: Collection) -> None:
        self.state = Update()
        self._photos = photos
        self._changed = threading.Condition()
        self._stage_began = (0.0, 0)
        # The model that an unfinished update has begun to add to the index.
        self._begun: str | None = None

    def start(self, model: str | None = None, **choices: bool) -> Update:
        """A request that the running update already meets joins it."""
        if model is not None:
            models.find_model(model)
        with self._changed:
            state = self.state
            if not state.is_running:
                self.state = Update(number=state.number + 1, phase="running", model=model)
                threading.Thread(target=self._run, args=(model, choices), daemon=True).start()
            elif (
                state.phase == "stopping"
                or any(choices.values())
                or model not in (None, state.model)
            ):
                raise BusyError("This folder is being indexed. Wait for that, or stop it first.")
            return self.state

    def current(self) -> Update:
        """The state. One that offers to go on with a model lapses once that model is dropped."""
        with self._changed:
            if self._begun and not self.state.is_running and not self._is_remembered(self._begun):
                self.state, self._begun = Update(number=self.state.number + 1), None
            return self.state

    def _is_remembered(self, model: str | None) -> bool:
        with suppress(CbirError):
            return model in self._photos.index.setting("models", [])
        return False

    def stop(self) -> Update:
        """It stops at its next step, and keeps the finished work."""
        with self._changed:
            if self.state.is_running:
                self.state = self.state.model_copy(update={"phase": "stopping"})
            return self.state

    def wait(self, seconds: float | None = None) -> Update:
        with self._changed:
            self._changed.wait_for(lambda: not self.state.is_running, seconds)
            return self.state

    def _run(self, model: str | None, choices: Mapping[str, Any]) -> None:
        ended = partial(Update, number=self.state.number, phase="failed", model=model)
        try:
            report = self._photos.update(model, progress=self._advance, **choices)
            state = ended(phase="done", report=report.counts())
        except _StoppedError:
            state = ended(phase="stopped")
        except CbirError as error:
            state = ended(
                error=encodable(error.worded("page")),
                is_root_empty=isinstance(error, EmptyRootError),
            )
        except Exception:
            logging.getLogger(__name__).exception("Indexing failed")
            state = ended(error="Indexing failed. The server's log says why.")
        with self._changed:
            self.state = state
            self._begun = model if state.phase != "done" and self._is_remembered(model) else None
            self._changed.notify_all()

    def _advance(self, stage: str, done: int, total: int) -> None:
        with self._changed:
            if self.state.phase == "stopping":
                raise _StoppedError
            now = monotonic()
            if stage != self.state.stage or done < self.state.done:
                self._stage_began = (now, done)
            seconds, units = now - self._stage_began[0], done - self._stage_began[1]
            rate = units / seconds if units and seconds else None
            news = {"stage": stage, "done": done, "total": total, "rate": rate}
            self.state = self.state.model_copy(update=news)
