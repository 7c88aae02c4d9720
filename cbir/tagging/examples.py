"""Labelled examples, from class folders or from saved searches."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from cbir.collection import AnyPath, Collection
from cbir.engine.browse import fold
from cbir.errors import CbirError
from cbir.index.report import Skipped
from cbir.tagging.pictures import Outsider, Pictures

# A search by words alone has no marks to teach with, so its best results stand in.
_STAND_INS = 10


@dataclass(frozen=True)
class Examples:
    """Distinct pictures. `codes` index `classes`.

    `places` leads from a row of the collection to its example. Near copies share one.
    """

    classes: list[str]
    vectors: np.ndarray
    codes: np.ndarray
    places: dict[int, int]
    skipped: list[Skipped]


class _Found(NamedTuple):
    path: Path
    label: str
    # A row of the collection, an outsider, or the reason why there is neither.
    picture: int | Outsider | str


def from_folders(pictures: Pictures, folder: AnyPath) -> Examples:
    """Each folder directly inside `folder` is a class, with all the pictures below it."""
    root = Path(os.path.abspath(os.path.expanduser(folder)))
    if not os.path.isdir(root):
        raise CbirError(f"There is no folder {root}. Give one with a sub-folder for each class.")
    scan = pictures.scan(root)
    names = sorted(os.fsdecode(entry.path) for entry in scan if b"/" in entry.path)
    labels = {root / name: name.partition("/")[0] for name in names}
    described = dict(pictures.describe(root, list(labels)))
    found = [_Found(path, label, described[path]) for path, label in labels.items()]
    for name, reason in (scan.unreadable | scan.not_pictures).items():
        found.append(_Found(root / os.fsdecode(name), "", reason))
    return _gather(pictures, found, f"Put each class's pictures in its own sub-folder of {root}.")


def from_searches(photos: Collection, pictures: Pictures, names: Sequence[str]) -> Examples:
    """Each saved search is a class, with its examples and the pictures marked relevant."""
    found = []
    for name in names:
        search = photos.searches.open(name, peek=True)
        hits = [*search.relevant, *(each.hit for each in search.examples if each.hit)]
        uploads = [each.thumbnail for each in search.examples if not each.hit]
        for hit in hits if hits or uploads else search.results(_STAND_INS):
            position = pictures.find(hit)
            gone = "it has left the collection"
            row = gone if position is None else int(pictures.row_at[position])
            found.append(_Found(hit.path, name, row))
        found += [_Found(Path(name), name, pictures.describe_upload(data)) for data in uploads]
    return _gather(pictures, found, "Name a saved search for each class.")


def _gather(pictures: Pictures, found: Iterable[_Found], remedy: str) -> Examples:
    """Copies count once, or each would vouch for the other in cross-validation."""
    copies: dict[int | bytes, list[_Found]] = {}
    skipped = []
    for each in found:
        if isinstance(each.picture, str):
            skipped.append(Skipped(each.path, each.picture))
        else:
            key = each.picture if isinstance(each.picture, int) else each.picture.vector.tobytes()
            copies.setdefault(key, []).append(each)
    kept = []
    for group in copies.values():
        if len({each.label for each in group}) == 1:
            kept.append(group[0])
        else:
            skipped += [Skipped(each.path, "it is in more than one class") for each in group]
    classes = sorted({each.label for each in kept})
    if len(classes) < 2:
        unusable = f" {skipped[0].path} was skipped: {skipped[0].reason}." if skipped else ""
        raise CbirError(
            f"Examples of at least two classes are needed, and there are {len(classes)}. "
            f"{remedy}{unusable}"
        )
    rows = np.array([each.picture if isinstance(each.picture, int) else 0 for each in kept])
    vectors, sketches = pictures.vectors(rows), pictures.sketches(rows)
    for at, each in enumerate(kept):
        if isinstance(each.picture, Outsider):
            vectors[at], sketches[at] = each.picture
    code_of = {label: code for code, label in enumerate(classes)}
    codes = np.array([code_of[each.label] for each in kept])
    firsts, merged = np.unique_inverse(_first_near_copies(sketches, codes))
    places = {
        each.picture: place
        for each, place in zip(kept, merged.tolist(), strict=True)
        if isinstance(each.picture, int)
    }
    return Examples(classes, vectors[firsts], codes[firsts], places, skipped)


def _first_near_copies(sketches: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Each picture's first version in its own class: an edit may be what tells classes apart."""
    firsts = np.arange(len(codes))
    for code in np.unique(codes):
        members = np.flatnonzero(codes == code)
        for group in fold(sketches[members]):
            firsts[members[group]] = members[group[0]]
    return firsts
