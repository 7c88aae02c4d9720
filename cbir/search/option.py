"""How an option is declared, once, for Python, the command line, HTTP and the evaluation."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from typing import Any


@dataclass(frozen=True)
class Option:
    """`parse` reads it from text. In JSON it has the type `json`, within pydantic's `limits`."""

    metavar: str
    help: str
    parse: Callable[[str], Any] = str
    json: Any = str | None
    limits: Mapping[str, Any] = field(default_factory=dict)
    flag: str | None = None


def option(default: Any, *arguments: Any, **keywords: Any) -> Any:
    """A field of a dataclass. The other arguments are those of `Option`."""
    return field(default=default, metadata={"option": Option(*arguments, **keywords)})


def options_of(cls: type) -> dict[str, Option]:
    return {each.name: each.metadata["option"] for each in fields(cls) if each.metadata}


def names(text: str) -> list[str]:
    return [name.strip() for name in re.split("[,+]", text)]


def shares(text: str) -> dict[str, float]:
    pairs = (name.partition("=") for name in names(text))
    return {kind: float(share or 1) for kind, _, share in pairs}
