"""Run the extraction job on a Dask cluster. Files travel as bytes, so workers need no mount."""

import time
from collections.abc import Sequence
from concurrent.futures import CancelledError, Future
from functools import cache
from typing import Any

from cbir.errors import CbirError
from cbir.features import extractors, models
from cbir.images import HeavyImageError
from cbir.index import pipeline
from cbir.index.extract import Job
from cbir.workers import WorkerLostError

_CONNECT_SECONDS = 10
_RECOUNT_SECONDS = 5
NO_WORKER_SECONDS = 60


class ClusterBackend:
    # Each task costs the scheduler some milliseconds.
    batch_files = 64

    def __init__(self, address: str) -> None:
        try:
            import distributed
        except ImportError:
            raise CbirError(
                "Indexing on a cluster needs Dask. Install it with `pip install distributed`."
            ) from None
        self._address = address
        try:
            self._client = distributed.Client(
                address, timeout=_CONNECT_SECONDS, set_as_default=False
            )
        except (OSError, ValueError) as error:
            raise CbirError(
                f"No Dask scheduler answers at {address}. Check the address. ({error})"
            ) from error
        self._executor = self._client.get_executor(pure=False)
        self._threads = 0
        self._counted_at = -float("inf")
        self._staffed_at = time.monotonic()

    def size(self) -> int:
        """Follows workers as they come and go, and gives up on a cluster that has none."""
        now = time.monotonic()
        if now - self._counted_at > _RECOUNT_SECONDS:
            try:
                self._threads = sum(self._client.nthreads().values())
            except Exception as error:
                raise self._lost() from error
            self._counted_at = now
            if self._threads:
                self._staffed_at = now
            elif now - self._staffed_at > NO_WORKER_SECONDS:
                raise CbirError(
                    f"The cluster at {self._address} has no workers. Start some and run again; "
                    "finished work is kept."
                )
        return max(self._threads, 1)

    def submit(self, batch: list[Job]) -> Future[list[pipeline.Outcome]]:
        relayed: Future[list[pipeline.Outcome]] = Future()
        if not isinstance(batch[0].source, bytes):
            # Too large to send: this hands it to the pipeline's own process.
            relayed.set_result([HeavyImageError()])
            return relayed
        fingerprints = [each.fingerprint for each in batch[0].extractors]
        try:
            remote = self._executor.submit(_extract_remotely, batch, fingerprints)
        except Exception as error:
            raise self._lost() from error
        remote.add_done_callback(lambda done: self._relay(done, relayed))
        return relayed

    def release(self) -> None:
        """The workers' memory is not this machine's."""

    def close(self) -> None:
        self._client.close()

    def _relay(self, remote: Future[Any], relayed: Future[Any]) -> None:
        from distributed import KilledWorker

        try:
            relayed.set_result(remote.result())
        except KilledWorker:
            relayed.set_exception(WorkerLostError())
        except (CbirError, MemoryError) as error:
            relayed.set_exception(error)
        except (CancelledError, OSError):
            relayed.set_exception(self._lost())
        except Exception as error:
            relayed.set_exception(CbirError(f"A cluster worker failed: {error!r}"))

    def _lost(self) -> CbirError:
        return CbirError(
            f"Lost the Dask scheduler at {self._address}. Run again when it is back; "
            "finished work is kept."
        )


def _extract_remotely(batch: list[Job], fingerprints: Sequence[str]) -> list[pipeline.Outcome]:
    names = [each.name for each in batch[0].extractors if each.name in models.MODELS]
    if set(fingerprints) - {each.fingerprint for each in extractors.with_models(names)}:
        raise CbirError("A cluster worker runs another version of cbir. Install the same on all.")
    for name in names:
        models.prepare(name)
    return _own_backend().submit(batch).result()


@cache
def _own_backend() -> pipeline.LocalBackend:
    """A decoder that crashes or hangs must not take the Dask worker with it."""
    return pipeline.LocalBackend()
