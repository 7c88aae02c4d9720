"""The truth that a search is measured against: the classes of each labelled picture."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from cbir.errors import CbirError
from cbir.index.records import Box

# The classes in a picture that may have several, each with its boxes if they are known.
Things = Mapping[str, Sequence[Box]]
# Keyed by the absolute paths that a search's hits carry.
Labels = Mapping[Path, str | Things]


def things_in(label: str | Things) -> Things:
    return {label: ()} if isinstance(label, str) else label


def class_sizes(labels: Labels) -> Counter[str]:
    return Counter(name for label in labels.values() for name in things_in(label))


def has_boxes(labels: Labels) -> bool:
    return any(boxes for label in labels.values() for boxes in things_in(label).values())


def area(box: Box) -> float:
    return (box[2] - box[0]) * (box[3] - box[1])


def labels_from_folders(root: Path, paths: Iterable[Path]) -> dict[Path, str]:
    """A picture's class is its own folder, such as "animals/cats". One in `root` has none."""
    return {path: path.parent.relative_to(root).as_posix() for path in paths if path.parent != root}


def one_class_each(labels: Labels) -> dict[Path, str] | None:
    plain = {path: label for path, label in labels.items() if isinstance(label, str)}
    return plain if len(plain) == len(labels) else None


def members_of_classes(labels: Mapping[Path, str], at_least: int) -> list[Path]:
    """The pictures whose class has at least so many, in path order."""
    sizes = Counter(labels.values())
    return sorted(path for path, label in labels.items() if sizes[label] >= at_least)


def check_labels(labels: Labels, pictures: int) -> list[str]:
    """Refuse labels that can measure nothing, and say how the odd ones will be treated."""
    sizes = class_sizes(labels)
    if len(sizes) < 2:
        found = f"only the class {next(iter(sizes))!r}" if sizes else "no labelled picture"
        raise CbirError(
            f"Evaluation needs two classes or more, and there is {found}. Put each class in a "
            "sub-folder of its own, or give a CSV of path and label."
        )
    if max(sizes.values()) < 2:
        raise CbirError("No class has two pictures, so there is nothing to find. Add more.")
    notes = []
    if unlabelled := pictures - len(labels):
        notes.append(f"Pictures with no label: {unlabelled:,}. They are neither marked nor scored.")
    if alone := sorted(label for label, size in sizes.items() if size == 1):
        notes.append(
            f"Classes of one picture: {len(alone):,}, such as {alone[0]!r}. "
            "They count as wrong results, and are never a query."
        )
    if inner := sorted(label for label in sizes if label.rpartition("/")[0] in sizes):
        notes.append(f"{inner[0]!r} counts as a class of its own, apart from the one around it.")
    spellings: dict[str, str] = {}
    for label in sorted(sizes):
        if (other := spellings.setdefault(label.casefold(), label)) != label:
            notes.append(f"{other!r} and {label!r} differ only in case, and count as two classes.")
            break
    return notes
