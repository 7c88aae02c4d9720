"""What an update tells its caller."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

# Called with a stage's name, the units done, and their total (0 while it is unknown).
# An exception from it stops the update, and finished work is kept.
Progress = Callable[[str, int, int], None]


@dataclass(frozen=True)
class Skipped:
    path: Path
    reason: str


@dataclass(frozen=True)
class PassedOver:
    """Files with one suffix that is no picture's, or folders of previews. `names` has a few."""

    kind: str
    count: int
    names: list[str]


@dataclass
class Report:
    added: int = 0
    changed: int = 0
    moved: int = 0
    removed: int = 0
    unchanged: int = 0
    # Pictures kept although their folder is empty or gone, as it is when a drive is unplugged.
    held: int = 0
    skipped: list[Skipped] = field(default_factory=list)
    # Contents whose features came from another index, and the saved searches that did.
    reused: int = 0
    adopted: list[str] = field(default_factory=list)

    def counts(self) -> dict[str, int]:
        """The last two are left out while they are zero."""
        counts = vars(self) | {"skipped": len(self.skipped), "adopted": len(self.adopted)}
        return {name: n for name, n in counts.items() if n or name not in ("reused", "adopted")}
