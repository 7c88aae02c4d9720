"""The errors that users see."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

Interface = Literal["python", "command", "page"]


@dataclass(frozen=True)
class Remedy:
    """One piece of advice, as each interface would follow it.

    If an update puts the fault right, `update` has its arguments, and `button` the page's label.
    """

    python: str
    command: str
    page: str
    button: str | None = None
    update: Mapping[str, object] | None = None


class CbirError(Exception):
    """Something that the user can put right. The message names the cause and the remedy.

    A remedy that differs between interfaces is given apart. `str` words it for Python.
    """

    def __init__(self, message: str = "", remedy: Remedy | None = None) -> None:
        super().__init__(message)
        self.remedy = remedy

    def __str__(self) -> str:
        return self.worded("python")

    def worded(self, interface: Interface) -> str:
        cause = super().__str__()
        return f"{cause} {getattr(self.remedy, interface)}" if self.remedy else cause


class NotFoundError(CbirError):
    """A picture or search that is not in the collection."""


class DiskFullError(CbirError):
    """The index cannot be written. What it holds can still be searched."""


UPDATE = Remedy(
    "Call `update()`, with all drives plugged in.",
    "Run `cbir index FOLDER`, with all drives plugged in.",
    "Rescan the folder, with all drives plugged in.",
    "Rescan",
    {},
)
PRUNE = Remedy(
    "If they are gone for good, call `update(prune=True)`.",
    "If they are gone for good, run `cbir index FOLDER --prune`.",
    "If they are gone for good, choose “Remove them”.",
)


def add_model(name: str) -> Remedy:
    return Remedy(
        f"Add it with `update(model={name!r})`.",
        f"Add it with `cbir index FOLDER --model {name}`.",
        "You can add it under Library.",
        f"Add {name}",
        {"model": name},
    )
