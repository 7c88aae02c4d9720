"""The truth that a search is measured against: the classes of each labelled picture."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from cbir.errors import CbirError
from cbir.index.records import Box

# The classes in a picture that may have several, each with its boxes if they are known.
Things = Mapping[str, Sequence[Box]]
# Keyed by the absolute paths that a search's hits carry.
Labels = Mapping[Path, str | Things]

_SPLIT = re.compile(
    r"(\w+[-_])?(train(ing|val)?|test(ing)?|val(id(ation)?)?|dev|eval)"
    r"([-_ ]?(set|data|images|\d+))?",
    re.IGNORECASE,
)


def things_in(label: str | Things) -> Things:
    return {label: ()} if isinstance(label, str) else label


def class_sizes(labels: Labels) -> Counter[str]:
    return Counter(name for label in labels.values() for name in things_in(label))


def has_boxes(labels: Labels) -> bool:
    return any(boxes for label in labels.values() for boxes in things_in(label).values())


def area(box: Box) -> float:
    return (box[2] - box[0]) * (box[3] - box[1])


def labels_from_folders(root: Path, paths: Iterable[Path]) -> dict[Path, str]:
    """A picture's class is its own folder, such as "animals/cats". One in `root` has none.

    A data set's splits are no part of a class: "train/cats" and "test/cats" are both "cats".
    """
    folders = {path: path.parent.relative_to(root).parts for path in paths}
    # Among "car" and "plane", "train" is a class. It is a split if it has another beside it.
    splits: dict[tuple[str, ...], set[str]] = {}
    for parts in set(folders.values()):
        for at in (at for at, part in enumerate(parts) if _SPLIT.fullmatch(part)):
            splits.setdefault(parts[:at], set()).add(parts[at])

    def class_of(parts: tuple[str, ...]) -> str:
        are_splits = (
            x in (own := splits.get(parts[:at], ())) and len(own) > 1 for at, x in enumerate(parts)
        )
        return "/".join(x for x, is_split in zip(parts, are_splits, strict=True) if not is_split)

    names = {parts: class_of(parts) for parts in set(folders.values())}
    usual = usual_spellings(names[parts] for parts in folders.values())
    return {path: usual[name] for path, parts in folders.items() if (name := names[parts])}


def usual_spellings(names: Iterable[str]) -> dict[str, str]:
    """For each name, the commonest of those that differ from it only in case or width."""
    counts = Counter(names)
    usual: dict[str, str] = {}
    for name in sorted(counts, key=lambda name: (-counts[name], name)):
        usual.setdefault(_folded(name), name)
    return {name: usual[_folded(name)] for name in counts}


def _folded(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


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
    return notes
