"""The truth that a search is measured against: a class for each labelled picture."""

from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path

# Keyed by the absolute paths that a search's hits carry.
Labels = Mapping[Path, str]


def labels_from_folders(root: Path, paths: Iterable[Path]) -> dict[Path, str]:
    """A picture's class is its own folder, such as "animals/cats". One in `root` has none."""
    return {path: path.parent.relative_to(root).as_posix() for path in paths if path.parent != root}


def members_of_classes(labels: Labels, at_least: int) -> list[Path]:
    """The pictures whose class has at least so many, in path order."""
    sizes = Counter(labels.values())
    return sorted(path for path, label in labels.items() if sizes[label] >= at_least)
