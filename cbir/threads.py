"""Keep BLAS to one thread while cbir computes.

Its threads wait for each other by spinning, so on a busy machine (one that is indexing, say) a
small product or eigenproblem takes a hundred times as long. Its rounding also changes with their
number, and every interface should give the same answer. Where more cores help, we split the work.
"""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any, Generic, TypeVar

from threadpoolctl import ThreadpoolController

T = TypeVar("T")

_lock = threading.Lock()
_limits = ExitStack()
_users = 0


@cache
def _controller(has_scipy: bool) -> ThreadpoolController:
    """Finding the libraries is slow. scipy brings its own, so the answer depends on it."""
    return ThreadpoolController()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """The limit is the whole process's, so the last thread to leave lifts it."""
    global _users
    with _lock:
        if not _users:
            controller = _controller("scipy.linalg" in sys.modules)
            _limits.enter_context(controller.limit(limits=1, user_api="blas"))
        _users += 1
    try:
        yield
    finally:
        with _lock:
            _users -= 1
            if not _users:
                _limits.close()


class cached_property(Generic[T]):
    """As Python 3.12's. In 3.11 all instances share a lock, so two threads can deadlock."""

    def __init__(self, function: Callable[[Any], T]) -> None:
        self._function, self.__doc__ = function, function.__doc__

    def __get__(self, instance: Any, owner: type | None = None) -> T:
        if instance is None:
            return self  # type: ignore[return-value]
        value = vars(instance)[self._function.__name__] = self._function(instance)
        return value
