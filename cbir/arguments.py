"""Checks on what callers pass."""

from collections.abc import Collection, Iterable
from numbers import Integral
from typing import Any

from cbir.errors import CbirError


def as_list(given: Any) -> list[Any]:
    """One thing or several."""
    if given is None:
        return []
    # Arrays of numbers and open files can be iterated, but are meant as one picture.
    is_pixels = hasattr(given, "dtype") and given.dtype.kind not in "OU"
    is_text = isinstance(given, str | bytes | bytearray | memoryview)
    is_one = is_pixels or is_text or hasattr(given, "read")
    return [given] if is_one or not isinstance(given, Iterable) else list(given)


def count_of(number: int) -> int:
    if isinstance(number, Integral) and number >= 0:
        return int(number)
    raise CbirError(f"Ask for a whole number of pictures, from 0 up, not {number!r}.")


def check_choice(what: str, name: object, choices: Collection[str]) -> None:
    if not isinstance(name, str) or name not in choices:
        raise CbirError(f"There is no {what} called {name!r}. Choose from: {', '.join(choices)}.")
